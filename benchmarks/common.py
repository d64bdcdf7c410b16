"""Data, timing and result files."""

import platform
import re
import time
import warnings
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_info

from nmf_nb import datasets

PAGES = Path(__file__).parents[1] / "nbs" / "benchmarks"
RESULTS = PAGES / "results"
warnings.simplefilter("ignore")  # the peers warn at their defaults


@cache
def load(name):
    """Float64 data with a maximum of 1, text as tf-idf, and the classes."""
    data = datasets.load(name)
    X = TfidfTransformer().fit_transform(data.data) if sparse.issparse(data.data) else data.data
    return X / X.max(), data.get("target")


def norm(X):
    return np.linalg.norm(X.data if sparse.issparse(X) else X)


def error(X, W, C):
    """The relative Frobenius error, computed the same way for every library."""
    squares = norm(X) ** 2 - 2 * np.vdot(W, X @ C.T) + np.vdot(W.T @ W, C @ C.T)
    return np.sqrt(max(squares, 0)) / norm(X)


def timed(call, *args, **kwargs):
    start = time.perf_counter()
    result = call(*args, **kwargs)
    return time.perf_counter() - start, result


def median_time(call, seeds=3):
    """The median time of `call(seed)`, after a pause that lets idle BLAS threads sleep."""
    time.sleep(0.2)
    times, results = zip(*(timed(call, seed) for seed in range(seeds)))
    return np.median(times), results


def table(rows):
    """Make a generator of rows into a function that saves them as a CSV file."""

    @wraps(rows)
    def save():
        name = f"{rows.__module__.split('.')[-1]}_{rows.__name__}"
        frame = pd.DataFrame(rows())
        RESULTS.mkdir(parents=True, exist_ok=True)
        frame.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.6g")
        print(name, frame.to_string(max_rows=40), sep="\n", flush=True)

    return save


def describe_machine(name):
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    kernels = sorted({lib.get("architecture") or "" for lib in threadpool_info()} - {""})
    versions = [f"{p} {version(p)}" for p in ("numpy", "scipy", "numba", "scikit-learn")]
    (RESULTS / f"{name}_machine.txt").write_text(
        f"{model[1] if model else platform.processor()}, {psutil.cpu_count()} cores, "
        f"BLAS kernels {' and '.join(kernels)}; Python {platform.python_version()}, "
        f"{', '.join(versions)}.\n"
    )
