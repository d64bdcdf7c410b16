"""The models and solvers that the tests go through."""

import numpy as np
import pytest

from nmf_nb import GNMF, NMF, PNNMF, FixedNormNMF

KL = "kullback-leibler"
TUNED = {
    "nmf": (NMF, {}),
    "counts": (NMF, {"beta_loss": KL}),
    "components": (FixedNormNMF, {"norm": 2.5, "sparsity": 0.01}),
    "codes": (FixedNormNMF, {"norm": 2.5, "constrain": "codes"}),
    "gnmf": (GNMF, {}),
    "pnnmf": (PNNMF, {}),
}
PLAIN = {
    f"{name}-plain": (kind, {**options, "solver": "cayley" if kind is FixedNormNMF else "mu"})
    for name, (kind, options) in TUNED.items()
}
ALL = TUNED | PLAIN
WITHOUT_GRAPH = [name for name, (kind, _) in ALL.items() if kind in (NMF, FixedNormNMF)]

unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def make(name, k=3, **more):
    kind, options = ALL[name]
    return kind(k, **{"random_state": 0, **options, **more})


def fitted_values(model):
    return model.embedding_.astype(float) @ model.components_


def distance(A, B):
    """The distance from A to B, relative to B."""
    peak = np.abs(B).max() or 1
    return np.linalg.norm(A / peak - B / peak) / (np.linalg.norm(B / peak) or 1)
