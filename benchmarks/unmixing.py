"""unmix on two real scenes and on mixtures of USGS spectra."""

from unittest.mock import patch

import numpy as np
from scipy.optimize import nnls
from sklearn.decomposition import NMF as SklearnNMF

from nmf_nb import NMF, datasets, metrics, unmix
from nmf_nb.endmembers import corners, shares, survey

from .common import table, timed


def ours(X, k, seed, **options):
    result = unmix(X, k, random_state=seed, **options)
    return result.endmembers, result.abundances


def without_means(X, k, seed):
    with patch("nmf_nb.unmixing.purest_means", lambda X, C, variability: C):
        return ours(X, k, seed)


def without_nmf(X, k, seed):
    def keep_start(self, X, H):
        self.components_ = H / np.linalg.norm(H, axis=1, keepdims=True)
        return self

    with patch("nmf_nb.FixedNormNMF.fit", keep_start):
        return ours(X, k, seed)


def pure_pixels(X, k, seed):
    """Corners of the centred, denoised data (N-FINDR), then fully constrained least squares."""
    basis = survey(X, k).basis
    Z = X @ basis
    axes = np.linalg.svd(Z - Z.mean(axis=0), full_matrices=False)[2][:-1]
    B = Z[corners(np.c_[(Z - Z.mean(axis=0)) @ axes.T, np.full(len(Z), np.abs(Z).max())])]
    firm = 1e3 * np.abs(B).max()
    return B @ basis.T, np.array([nnls(np.r_[B.T, [[firm] * k]], np.r_[z, firm])[0] for z in Z])


def sklearn(X, k, seed):
    model = SklearnNMF(k, random_state=seed)
    W = model.fit_transform(X / X.max())
    return model.components_, shares(W * model.components_.max(axis=1))


def scores(method, scene, seed):
    k = len(scene.endmembers)
    seconds, (endmembers, abundances) = timed(method, scene.data, k, seed)
    order = metrics.match_components(scene.endmembers, endmembers)
    return {
        "angle": metrics.spectral_angle(scene.endmembers, endmembers),
        "RMSE": metrics.abundance_rmse(scene.abundances.reshape(-1, k), abundances[:, order]),
        "seconds": seconds,
    }


@table
def scenes():
    methods = {
        "unmix": ours,
        "unmix, scale='area'": lambda X, k, seed: ours(X, k, seed, scale="area"),
        "unmix without the purest-pixel means": without_means,
        "unmix without the factorization": without_nmf,
        "pure pixels + constrained least squares": pure_pixels,
        "scikit-learn NMF": sklearn,
    }
    for name in ("samson", "jasper"):
        scene = datasets.load(name)
        ours(scene.data, 3, 0)
        for method, function in methods.items():
            for seed in range(5):
                yield {"scene": name, "method": method, **scores(function, scene, seed)}


@table
def mixtures():
    library, rng = datasets.load_usgs().data, np.random.default_rng(7)
    methods = {
        "unmix": ours,
        "without the factorization": without_nmf,
        "pure pixels + CLS": pure_pixels,
    }
    for seed, k in enumerate([3, 4, 5, 6] * 3):
        spectra = library[rng.choice(len(library), k, replace=False)]
        for snr in (20, 30, 40):
            for pure in ("yes", "no"):
                purity = 1 if pure == "yes" else 0.8
                scene = datasets.make_mixtures(
                    spectra, 2500, snr=snr, max_purity=purity, random_state=seed
                )
                for method, function in methods.items():
                    yield {
                        "pure pixels": pure,
                        "dB": snr,
                        "method": method,
                        **scores(function, scene, seed),
                    }


@table
def missing():
    for name, k in [("samson", 3), ("jasper", 4)]:
        X = datasets.load(name).data
        hidden = np.random.default_rng(0).random(X.shape) < 0.3
        fits = (NMF(k, random_state=0).fit(A) for A in (np.where(hidden, np.nan, X), X))
        blind, seeing = (np.linalg.norm((m.embedding_ @ m.components_ - X)[hidden]) for m in fits)
        yield {
            "scene": name,
            "error on hidden cells, over that of a fit that saw them": blind / seeing,
        }


TABLES = [scenes, mixtures, missing]
