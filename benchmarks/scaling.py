"""Time and memory against size. Each case runs in a process of its own."""

import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage, sparse

import nmf_nb
from nmf_nb import NMF, datasets, metrics
from nmf_nb.clustering.search import Index

from .common import table, timed

SIZES = [20_000, 50_000, 100_000, 200_000]


def warped_digits(n):
    """USPS digits, each turned, stretched and shifted at random: n x 256, float32."""
    usps, rng = datasets.load_usps(), np.random.default_rng(0)
    images, grid = usps.data.reshape(-1, 16, 16), np.indices((16, 16)).reshape(2, -1) - 7.5
    X, source = np.empty((n, 256), np.float32), rng.integers(len(images), size=n)
    for at in range(0, n, 5000):
        which = source[at : at + 5000]
        maps = np.eye(2) + rng.normal(0, 0.08, (len(which), 2, 2))
        y, x = (maps @ grid + 7.5 + rng.normal(0, 0.5, (len(which), 2, 1))).transpose(1, 0, 2)
        X[at : at + 5000] = ndimage.map_coordinates(images, [which[:, None] + 0 * x, y, x], order=1)
    return X, usps.target[source]


def apart(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def status(field):
    """A memory figure of this process, in GiB (Linux)."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 2**20


def graph_case(name, n, seed):
    X, y = warped_digits(n)
    model = getattr(nmf_nb, name)(10, random_state=seed)
    model.fit(X[:3000]).predict(X[3000:3100])  # load the kernels
    fit = timed(model.fit, X)[0]
    predict = timed(model.predict, X[: n // 10] * np.float32(0.99))[0]
    row = {"model": name, "samples": n, "fit (s)": fit, "predict a tenth (s)": predict}
    return row | {
        "peak (GiB)": status("VmHWM"),
        "accuracy": metrics.clustering_accuracy(y, model.labels_),
    }


@table
def graphs():
    for name in ("PNNMF", "GNMF"):
        for n, seed in product(SIZES, range(3)):
            yield apart(graph_case, name, n, seed)


@table
def search():
    """Approximate beside exact search, in a whole fit."""
    for n, seeds in [(50_000, 12), (100_000, 3)]:
        X, y = warped_digits(n)
        for name in ("PNNMF", "GNMF"):
            for seed in range(seeds):
                model, row, lists = getattr(nmf_nb, name)(10, random_state=seed), {}, []
                for kind, limit in [("approximate", Index.exact_up_to), ("exact", np.inf)]:
                    with patch.object(Index, "exact_up_to", limit):
                        row[f"{kind} (s)"] = timed(model.fit, X)[0]
                    row[f"{kind} accuracy"] = metrics.clustering_accuracy(y, model.labels_)
                    lists.append(model.neighbors_)
                recall = (lists[0][:, :, None] == lists[1][:, None]).any(axis=1).mean()
                yield {"model": name, "samples": n, "recall": recall, **row}


def sparse_case():
    """Documents of 250 distinct terms, half of them from the vocabulary of one of 30 topics."""
    n, m, each, rng = 200_000, 30_000, 250, np.random.default_rng(0)
    columns, values = np.empty((n, each), np.int32), rng.random(n * each, np.float32)
    for at in range(0, n, 2000):
        offsets = rng.integers(120, size=(2000, each))
        offsets[:, ::2] = offsets[:, ::2] % 4 + 4 * rng.integers(30, size=(2000, 1))
        columns[at : at + 2000] = offsets + 120 * np.arange(each)
    values += np.float32(0.01)
    X = sparse.csr_array((values, columns.ravel(), np.arange(n + 1, dtype=np.int32) * each), (n, m))
    size = (values.nbytes + columns.nbytes) / 2**30
    NMF(30).fit(X[:2000])
    before = status("VmRSS") - size
    seconds, model = timed(NMF(30, random_state=0).fit, X)
    case = "sparse float32, 200,000 x 30,000, 50 million entries, k = 30; peak includes X"
    return large_row(case, size, seconds, model, status("VmHWM") - before)


def mapped_case(path):
    """The heap is capped at half the file's size. File pages belong to the system's cache."""
    X = np.load(path, mmap_mode="r")
    NMF(10).fit(X[:5000])
    resource.setrlimit(resource.RLIMIT_DATA, (X.nbytes // 2,) * 2)
    seconds, model = timed(NMF(10, random_state=0).fit, X)
    case = "memory-mapped float32, 500,000 x 2,000, k = 10; peak is the cap on the heap"
    return large_row(case, X.nbytes / 2**30, seconds, model, X.nbytes / 2**31)


def large_row(case, size, seconds, model, peak):
    assert model.converged_
    return {
        "case": case,
        "X (GiB)": size,
        "seconds": seconds,
        "iterations": model.n_iter_,
        "peak (GiB)": peak,
    }


@table
def large():
    yield apart(sparse_case)
    with tempfile.TemporaryDirectory() as folder:
        path, rng = Path(folder) / "X.npy", np.random.default_rng(0)
        X = np.lib.format.open_memmap(path, "w+", np.float32, (500_000, 2000))
        C = rng.random((10, 2000), np.float32) ** 4
        for at in range(0, len(X), 5000):
            X[at : at + 5000] = rng.random((5000, 10), np.float32) ** 4 @ C + 0.2 * rng.random(
                (5000, 2000), np.float32
            )
        X.flush()
        yield apart(mapped_case, path)


@table
def cluster():
    """Two worker processes, with blocks of 25,000 rows."""
    import dask.array as da
    from distributed import Client, LocalCluster

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as workers, Client(workers):
        for n in (50_000, 100_000, 200_000):
            X = warped_digits(n)[0]
            spread = da.from_array(X, chunks=(25_000, -1)).persist()
            NMF(10, max_iter=1).fit(spread)
            (far, there), (near, here) = (
                timed(NMF(10, random_state=0).fit, A) for A in (spread, X)
            )
            yield {
                "samples": n,
                "Dask (s)": far,
                "iterations": there.n_iter_,
                "in memory (s)": near,
                "error ratio": there.reconstruction_err_ / here.reconstruction_err_,
            }


TABLES = [graphs, search, large, cluster]
