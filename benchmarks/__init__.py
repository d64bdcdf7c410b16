"""Measurements behind the benchmark pages. Run `python -m benchmarks [name ...]`."""
