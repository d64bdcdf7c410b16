"""Run the named benchmarks, or all, and refresh their pages."""

import importlib
import subprocess
import sys

from .common import PAGES, describe_machine

NAMES = ["speed", "clustering", "unmixing", "faces", "scaling"]

for argument in sys.argv[1:] or NAMES:
    name, _, part = argument.partition(".")  # speed.headline runs one table
    if name not in NAMES:
        sys.exit(f"No benchmark is named {name!r}. Choose from {', '.join(NAMES)}.")
    module = importlib.import_module(f".{name}", __package__)
    for table in [getattr(module, part)] if part else module.TABLES:
        table()
    describe_machine(name)
    page = PAGES / f"{name}.ipynb"
    subprocess.run([sys.executable, "-m", "jupyter", "execute", "--inplace", page], check=True)
    subprocess.run(["nbdev_clean", "--fname", page], check=True)
