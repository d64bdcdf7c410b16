"""NMF beside scikit-learn's and nmf-rs, and the time of every other public call."""

import subprocess
import sys
import tempfile
from os import environ

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF as SklearnNMF
from sklearn.preprocessing import normalize

from nmf_nb import GNMF, NMF, PNNMF, FixedNormNMF, consensus, datasets, select_rank, unmix
from nmf_nb.checks import check_matrix
from nmf_nb.least_squares import LeastSquares
from nmf_nb.models.base import workspace
from nmf_nb.products.core import products
from nmf_nb.solvers import solver_steps

from .common import error, load, median_time, table, timed

CASES = {
    "digits": 10,
    "orl": 40,
    "cbcl": 49,
    "coil20": 20,
    "pie": 68,
    "jasper": 4,
    "tdt2": 30,
    "bbc": 20,
}


def factors(kind, X, k, **options):
    model = kind(k, **options)
    return model.fit_transform(X), model.components_


def measure(kind, X, k, seeds=3, **options):
    """Median time and mean relative error."""
    seconds, fits = median_time(lambda s: factors(kind, X, k, random_state=s, **options), seeds)
    return seconds, np.mean([error(X, *fit) for fit in fits])


def side_by_side(X, k, seeds):
    factors(NMF, X, k, max_iter=2)  # compiling is timed apart
    (theirs, their_error), (ours, our_error) = (measure(m, X, k, seeds) for m in (SklearnNMF, NMF))
    times = {"scikit-learn (ms)": 1e3 * theirs, "ours (ms)": 1e3 * ours, "speed-up": theirs / ours}
    return {
        "k": k,
        **times,
        "scikit-learn error": their_error,
        "error ratio": our_error / their_error,
    }


@table
def headline():
    for name, k in CASES.items():
        yield {"data": name, **side_by_side(load(name)[0], k, 5)}


@table
def shapes():
    """Data and ranks that no default was chosen on."""
    rng = np.random.default_rng(1)

    def planted(n, m, rank):
        return datasets.make_factors(n, m, rank, noise=0.3, random_state=1)[0]

    for name, X, k in [
        ("tiny, 40 x 12", planted(40, 12, 4), 3),
        ("small, 300 x 100", planted(300, 100, 12), 8),
        ("tall, 100,000 x 40", planted(100_000, 40, 12), 8),
        ("wide, 100 x 30,000", planted(100, 30_000, 15), 10),
        ("uniform noise, 2,000 x 500", rng.random((2000, 500)), 20),
        (
            "0.02% full, 50,000 x 20,000",
            sparse.random_array((50_000, 20_000), density=2e-4, rng=rng).tocsr(),
            10,
        ),
        ("usps", load("usps")[0], 2),
        ("tox171", load("tox171")[0], 15),
        ("classic3", load("classic3")[0], 3),
        ("classic3", load("classic3")[0], 100),
        ("isolet", load("isolet")[0], 200),
        ("umist", load("umist")[0], 150),
        ("bbc", load("bbc")[0], 200),
    ]:
        yield {"data": name, **side_by_side(X / X.max(), k, 3 if k < 100 else 1)}


@table
def curves():
    """Error against time, from whole runs of growing length."""
    import nmf_rs

    def rust(X, k, max_iter):
        W, H = nmf_rs.nndsvd_init(X, k)
        fit = nmf_rs.nmf(X, k, "ehals", W0=W, H0=H, max_iter=max_iter)
        return fit.W, fit.H

    def rust_random(X, k, max_iter):
        fit = nmf_rs.nmf(X, k, "ehals", seed=0, max_iter=max_iter)
        return fit.W, fit.H

    lengths = [5, 10, 15, 20, 30, 45, 70, 100, 140, 200]
    for name, k in CASES.items():
        X = load(name)[0]
        runs = {
            "ours": (
                lambda X, k, n: factors(NMF, X, k, max_iter=n, tol=1e-5, random_state=0),
                lengths,
            ),
            "scikit-learn": (
                lambda X, k, n: factors(SklearnNMF, X, k, max_iter=n, random_state=0),
                [10, 30, 70, 200],
            ),
        }
        if not sparse.issparse(X):
            runs |= {"nmf-rs, NNDSVD": (rust, lengths), "nmf-rs, random": (rust_random, lengths)}
        for method, (fit, counts) in runs.items():
            fit(X, k, 2)
            for count in counts:
                seconds, result = median_time(
                    lambda _: fit(X, k, count), 3 if method == "ours" else 1
                )
                yield {
                    "data": name,
                    "method": method,
                    "seconds": seconds,
                    "error": error(X, *result[0]),
                }


@table
def floor():
    """The share of an iteration on the true data that is the two bare products."""
    for name, k in CASES.items():
        data = check_matrix(load(name)[0])
        W, C = (np.ascontiguousarray(F, np.float32) for F in factors(NMF, data.values, k))
        W, source = W.T.copy(), products(data, np.float32)
        problem, A = LeastSquares(source, solver_steps("hals")), source.table
        with workspace(data, k):
            whole = median_time(lambda _: problem.step(W, C), 31)[0]
            bare = median_time(lambda _: (A.cross(C), A.T.cross(W)), 31)[0]
        yield {"data": name, "iteration (ms)": 1e3 * whole, "share in products": bare / whole}


def to_equal_loss(kind, X, k, plain, **options):
    """The plain solver's time for 1,000 iterations, and the tuned solver's to the same loss."""
    slow, model = timed(
        kind(k, solver=plain, tol=0, max_iter=1000, random_state=0, **options).fit, X
    )
    goal = comparable_loss(model)
    for count in np.unique(np.geomspace(1, 1000, 24).astype(int)):
        tuned = kind(k, max_iter=count, tol=1e-6, random_state=0, **options)
        if comparable_loss(tuned.fit(X)) <= goal:
            return slow, median_time(lambda _: tuned.fit(X))[0]
    return slow, np.nan


def comparable_loss(model):
    """The objective with unit components, since the plain graph rule lets their length drift."""
    if not hasattr(model, "alpha"):
        return model.loss_history_[-1]
    W = model.embedding_ * np.linalg.norm(model.components_, axis=1)
    return model.reconstruction_err_**2 + model.alpha * np.sum((model.penalty_matrix_ @ W) ** 2)


def pairs(name, k):
    """(call, what it is set beside, their seconds, our seconds)"""
    X, y = load(name)
    unit, classes = normalize(X), len(set(y))
    theirs, ours = SklearnNMF(k, random_state=0).fit(X), NMF(k, random_state=0).fit(X)
    for label, rows in [("transform, batch", X), ("transform, one sample", X[:1])]:
        yield (
            label,
            "scikit-learn",
            *(median_time(lambda _: m.transform(rows), 5)[0] for m in (theirs, ours)),
        )
    yield (
        "FixedNormNMF, components",
        "our NMF",
        measure(NMF, X, k, 5)[0],
        measure(FixedNormNMF, X, k, 5)[0],
    )
    yield (
        "FixedNormNMF, codes",
        "solver='cayley'",
        *to_equal_loss(FixedNormNMF, unit, k, "cayley", constrain="codes"),
    )
    yield "GNMF", "solver='mu'", *to_equal_loss(GNMF, unit, classes, "mu")
    PNNMF(classes).fit(X)
    peer = median_time(
        lambda s: KMeans(classes, n_init=10, random_state=s).fit(
            factors(SklearnNMF, unit, classes)[0]
        )
    )
    yield (
        "PNNMF",
        "scikit-learn NMF + k-means",
        peer[0],
        median_time(lambda s: PNNMF(classes, random_state=s).fit(X))[0],
    )


@table
def width():
    for name in ("digits", "coil20", "pie", "bbc", "tdt2"):
        for call, beside, theirs, ours in pairs(name, CASES[name]):
            yield {
                "call": call,
                "beside": beside,
                "data": name,
                "ours (ms)": 1e3 * ours,
                "speed-up": theirs / ours,
            }


@table
def counts():
    """Time to reach the Kullback-Leibler loss at which scikit-learn stops."""
    for name, k in [("digits", 10), ("orl", 40), ("classic3", 10), ("bbc", 20), ("tdt2", 30)]:
        X, options = datasets.load(name).data, {"beta_loss": "kullback-leibler", "random_state": 0}
        X = X / X.max()
        theirs, peer = timed(SklearnNMF(k, solver="mu", **options).fit, X)
        goal = peer.reconstruction_err_**2 / 2
        history = NMF(k, **options).fit(X).loss_history_
        default = timed(NMF(k, **options).fit, X)[0]
        reach = NMF(k, max_iter=int(np.argmax(history <= goal)) + 1, **options)
        ours = timed(reach.fit, X)[0] if history[-1] <= goal else np.nan
        yield {
            "data": name,
            "k": k,
            "scikit-learn (ms)": 1e3 * theirs,
            "speed-up to equal loss": theirs / ours,
            "speed-up at defaults": theirs / default,
            "loss ratio at defaults": history[-1] / goal,
        }


@table
def calls():
    """Calls without a peer, on a small and a large input."""
    for name in ("digits", "coil20", "jasper"):
        X, k = load(name)[0], CASES[name]
        holey = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
        known, graph = NMF(k).fit(X).components_[:2], PNNMF(k).fit(X[::2])
        for label, call, *args in [
            ("NMF, 30% missing", NMF(k).fit, holey),
            ("NMF, sparsity=0.1", NMF(k, sparsity=0.1).fit, X),
            ("NMF, 2 known components", NMF(k, known_components=known).fit, X),
            ("NMF, n_init=10", NMF(k, n_init=10).fit, X),
            ("PNNMF.predict, half the rows", graph.predict, X[1::2]),
            ("select_rank, 2 to 10", select_rank, X, range(2, 11)),
            ("consensus, 20 runs", consensus, NMF(k), X),
            ("unmix", unmix, X, k),
        ]:
            yield {"call": label, "data": name, "ms": 1e3 * median_time(lambda _: call(*args))[0]}


START_UP = """
import time, numpy, sklearn.decomposition
X = numpy.random.default_rng(0).random((500, 300))
start = time.perf_counter(); import nmf_nb; imported = time.perf_counter()
nmf_nb.{0}(5).fit(X); first = time.perf_counter()
nmf_nb.{0}(5).fit(X); second = time.perf_counter()
print(imported - start, (first - imported) - (second - first))
"""


@table
def start_up():
    for model in ("NMF", "PNNMF"):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", START_UP.format(model)]
            env = environ | {"NUMBA_CACHE_DIR": cache}
            cold, warm = (subprocess.check_output(command, env=env).split() for _ in range(2))
        yield {
            "model": model,
            "import, after scikit-learn (s)": float(warm[0]),
            "first fit ever (s)": float(cold[1]),
            "first fit of a later process (s)": float(warm[1]),
        }


TABLES = [headline, shapes, curves, floor, width, counts, calls, start_up]
