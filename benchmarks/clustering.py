"""PNNMF beside its peers, on clean and corrupted data, and what each of its parts adds."""

from contextlib import nullcontext
from itertools import product
from unittest.mock import patch

import numpy as np
from scipy import sparse
from sklearn import datasets as bundled
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import NMF as SklearnNMF
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize

from nmf_nb import GNMF, NMF, PNNMF, datasets, metrics
from nmf_nb.clustering import neighbours
from nmf_nb.models import pnnmf

from .common import load, table

CLEAN = "orl yale coil20 pie umist usps isolet tox171 digits tdt2 bbc classic3".split()  # noqa: SIM905
CORRUPTED = ["orl", "coil20", "pie", "umist", "usps", "digits"]
SEEDS = range(3)


def cases():
    for condition, names in [("clean", CLEAN), ("corrupted", CORRUPTED)]:
        for name in names:
            X, y = load(name)
            for seed in SEEDS:
                A = X if condition == "clean" else datasets.corrupt(X, random_state=seed)
                yield {"condition": condition, "data": name}, A, y, seed


def scores(method, X, y, seed):
    """Only the true rows are scored; noise rows come after them."""
    labels = method(X, len(set(y)), seed)[: len(y)]
    return {
        "accuracy": metrics.clustering_accuracy(y, labels),
        "NMI": metrics.nmi(y, labels),
    }


def kmeans(X, k, seed):
    return KMeans(k, n_init=10, random_state=seed).fit_predict(X)


def umap_kmeans(X, k, seed):
    from umap import UMAP

    return kmeans(
        UMAP(n_components=5, metric="cosine", min_dist=0, random_state=seed).fit_transform(X),
        k,
        seed,
    )


def spectral(X, k, seed):
    return SpectralClustering(k, affinity="nearest_neighbors", random_state=seed).fit_predict(X)


def gnmf_codes(X, k, seed, start="uniform"):
    """The protocol of Cai et al. Their code starts both factors uniform on [0, 1]."""
    model = GNMF(k, alpha=100, solver="mu", tol=0, max_iter=100, random_state=seed)
    rng, (n, m) = np.random.default_rng(seed), X.shape
    if start == "uniform":
        model.set_params(init="custom").fit(X, W=rng.random((n, k)), H=rng.random((k, m)))
    else:
        model.set_params(init="random").fit(X)
    return model.embedding_ * np.linalg.norm(model.components_, axis=1)


def ours(X, k, seed, **options):
    return PNNMF(k, random_state=seed, **options).fit_predict(X)


PEERS = {
    "k-means": kmeans,
    "NMF + k-means": lambda X, k, s: kmeans(
        normalize(SklearnNMF(k, random_state=s).fit_transform(X)), k, s
    ),
    "GNMF, paper's rule": lambda X, k, s: kmeans(gnmf_codes(X, k, s), k, s),
    "GNMF, our defaults": lambda X, k, s: GNMF(k, random_state=s).fit_predict(X),
    "spectral": spectral,
    "UMAP + k-means": umap_kmeans,
}


@table
def peers():
    for case, X, y, seed in cases():
        for name, method in PEERS.items():
            yield case | {"method": name} | scores(method, normalize(X), y, seed)


def lone_samples(X, nearest, suspects):
    """Outliers as usual, but every other sample is a component of its own."""
    sound = neighbours.credible(X, nearest, suspects) >= 0
    return np.where(sound, np.cumsum(sound) - 1, -1)


def no_groups(found, weights, components, Z, k):
    """One group, so that every link is kept."""
    return np.where(components >= 0, 0, -1)


def plain_start(X, groups, k):
    model = NMF(k, random_state=0).fit(X)
    return model.embedding_.T.copy(), model.components_


def kmeans_on_codes(X, k, seed):
    return kmeans(normalize(PNNMF(k, max_iter=200, random_state=seed).fit_transform(X)), k, seed)


VARIANTS = {
    "PNNMF": (ours, {}),
    "no cell repair": (ours, {"fit_repair": lambda *_: None}),
    "no pre-treatment": (lambda *a: ours(*a, pretreat=False), {}),
    "no outliers removed": (
        ours,
        {
            "credible": lambda X, nearest, _: neighbours.islands(
                np.arange(len(nearest)), nearest, len(nearest)
            )
        },
    ),
    "single samples as components": (ours, {"credible": lone_samples}),
    "no groups: NMF start, k-means labels": (
        kmeans_on_codes,
        {"merge": no_groups, "centroid_start": plain_start},
    ),
    "no penalty": (lambda *a: ours(*a, alpha=0), {}),
    "the start alone": (lambda X, k, s: PNNMF(k, max_iter=1, random_state=s).fit(X).groups_, {}),
    "one neighbour": (lambda *a: ours(*a, n_neighbors=1, max_iter=200), {}),
    "the paper's case: one neighbour, solver='mu'": (
        lambda *a: ours(*a, n_neighbors=1, solver="mu", max_iter=200),
        {},
    ),
}


@table
def ablation():
    for case, X, y, seed in cases():
        for name, (method, replaced) in VARIANTS.items():
            with patch.multiple(pnnmf, **replaced) if replaced else nullcontext():
                yield case | {"method": name} | scores(method, X, y, seed)


@table
def outliers():
    for case, X, y, seed in cases():
        model = PNNMF(len(set(y)), random_state=seed).fit(X)
        true, noise = np.split(model.outliers_, [len(y)])
        found = {
            "true rows flagged": true.mean(),
            "noise rows flagged": noise.mean() if len(noise) else np.nan,
        }
        yield case | {"repaired": float(model.repaired_)} | found


@table
def held_out():
    for name in CLEAN:
        X, y = load(name)
        for seed in SEEDS if len(y) > 1000 else []:
            train, test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
            model = PNNMF(len(set(y)), random_state=seed).fit(train)
            yield {
                "data": name,
                "training": metrics.clustering_accuracy(y_train, model.labels_),
                "held out": metrics.clustering_accuracy(y_test, model.predict(test)),
                "predict agrees with labels_": (model.predict(train) == model.labels_).mean(),
            }


@table
def gnmf():
    for name, published in [
        ("coil20", (0.753, 0.875)),
        ("pie", (0.754, 0.886)),
        ("tdt2", (0.886, 0.837)),
    ]:
        X, y = load(name)
        for start, seed in product(["uniform", "fitted to X"], SEEDS):
            k = len(set(y))
            codes = gnmf_codes(normalize(X), k, seed, start)
            labels = KMeans(k, n_init=20, random_state=seed).fit_predict(codes)
            yield {
                "data": name,
                "start": start,
                "accuracy": metrics.clustering_accuracy(y, labels),
                "published accuracy": published[0],
                "NMI": normalized_mutual_info_score(y, labels, average_method="max"),
                "published NMI": published[1],
            }


def cells(rng, sizes, effect):
    """Simulated single-cell counts: negative binomial, uneven depth, then the usual log1p."""
    y, base = np.repeat(range(len(sizes)), sizes), rng.lognormal(-2, 1.5, 2000)
    means = base * np.exp(
        effect * rng.normal(size=(len(sizes), 2000)) * (rng.random((len(sizes), 2000)) < 0.1)
    )
    counts = rng.poisson(rng.gamma(3, means[y] * rng.lognormal(0, 0.4, (len(y), 1)) / 3))
    return sparse.csr_array(np.log1p(1e4 * normalize(counts, "l1"))), y


def other_sets(seed):
    rng = np.random.default_rng(100 + seed)
    for name in ("wine", "breast_cancer", "iris"):
        X, y = getattr(bundled, f"load_{name}")(return_X_y=True)
        yield name, X / X.max(axis=0), y
    yield "cells, unequal types", *cells(rng, [1200, 500, 200, 80, 40], 1.2)
    yield "cells, weak signal", *cells(rng, [300] * 6, 0.7)
    for name in ("usps", "isolet", "coil20", "bbc"):
        X, y = load(name)
        kept = rng.random(len(y)) < rng.permutation(np.geomspace(0.15, 1, y.max() + 1))[y]
        yield f"{name}, unequal classes", X[kept], y[kept]


@table
def others():
    methods = {"PNNMF": ours} | {
        name: PEERS[name] for name in ("k-means", "spectral", "UMAP + k-means")
    }
    for seed in SEEDS:
        for data, X, y in other_sets(seed):
            for name, method in methods.items():
                yield {"data": data, "method": name} | scores(method, normalize(X), y, seed)


TABLES = [peers, ablation, outliers, held_out, gnmf, others]
