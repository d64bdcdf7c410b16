"""Face recognition on ORL, and the Cayley step beside other ways to fix a norm."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from nmf_nb import FixedNormNMF, datasets
from nmf_nb.updates.cayley import cayley_codes, cayley_components
from nmf_nb.updates.hals import hals_step
from nmf_nb.updates.multiplicative import multiplicative_step

from .common import load, table


def occlude(X, rng, value, side=12):
    """One square of each 32 x 32 image, at a random place, set to `value`."""
    images = X.reshape(-1, 32, 32).copy()
    for image, (top, left) in zip(images, rng.integers(0, 33 - side, (len(X), 2))):
        image[top : top + side, left : left + side] = value
    return images.reshape(X.shape)


@table
def recognition():
    X, y = load("orl")
    splits = StratifiedShuffleSplit(5, train_size=0.5, random_state=0).split(X, y)
    for seed, (train, test) in enumerate(splits):
        models = {
            "eigenfaces": PCA(40, random_state=seed),
            **{
                f"FixedNormNMF, sparsity={s}": FixedNormNMF(40, sparsity=s, random_state=seed)
                for s in (0, 0.001, 0.01, 0.1)
            },
            "FixedNormNMF, codes": FixedNormNMF(40, constrain="codes", random_state=seed),
        }
        black, masked = (occlude(X[test], np.random.default_rng(seed), v) for v in (0, np.nan))
        for name, model in models.items():
            for codes, between in [("raw", []), ("whitened", [PCA(whiten=True)])]:
                pipeline = make_pipeline(model, *between, KNeighborsClassifier(1, metric="cosine"))
                pipeline.fit(X[train], y[train])
                # Eigenfaces take no NaN, so they get the mean face in the masked cells.
                told = (
                    np.where(np.isnan(masked), model.mean_, masked)
                    if name == "eigenfaces"
                    else masked
                )
                tests = {"clean": X[test], "black square": black, "square masked": told}
                yield {"model": name, "codes": codes} | {
                    k: pipeline.score(A, y[test]) for k, A in tests.items()
                }


def fixed_factor_step(method, F, P, G, axis):
    """One step on a factor whose rows (axis 1) or columns (axis 0) should have unit length."""
    if method == "Cayley":
        return (cayley_components if axis else cayley_codes)(F, P, G)
    if method == "multiplicative, renormalized":
        return normalize(multiplicative_step(F, P, G), axis=axis)
    # A multiplicative step on the loss plus weight / 2 * sum((length² - 1)²).
    weight, squares = np.trace(G) / len(G), (F**2).sum(axis=axis, keepdims=True)
    return F * np.sqrt((P + weight * F) / (G @ F + weight * squares * F + 1e-300))


@table
def claim():
    """All three share a start and the step on the free factor."""
    generated = datasets.make_factors(200, 100, 8, noise=0.05, random_state=0)[0]
    for data, X, k in [("generated", generated, 8), ("ORL", load("orl")[0], 40)]:
        for constrain, axis in [("components", 1), ("codes", 0)]:
            A = X if axis else X.T  # A ≈ free.T @ fixed
            for method in ("Cayley", "multiplicative, renormalized", "penalty"):
                fixed = normalize(np.random.default_rng(0).random((k, A.shape[1])), axis=axis)
                free = np.full((k, len(A)), A.mean() / fixed.mean() / k)
                for _ in range(150):
                    free = hals_step(free, fixed @ A.T, fixed @ fixed.T)
                    fixed = fixed_factor_step(method, fixed, free @ A, free @ free.T, axis)
                    yield {
                        "case": f"{data}, {constrain}",
                        "method": method,
                        "loss": np.sum((A - free.T @ fixed) ** 2) / np.sum(A**2),
                        "norm error": np.abs(np.linalg.norm(fixed, axis=axis) - 1).max(),
                    }


TABLES = [recognition, claim]
