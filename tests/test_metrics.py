"""The metrics against their definitions, at extreme scales and on bad input."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

from nmf_nb import metrics as m


@pytest.mark.parametrize("n_clusters", [1, 2, 4, 5])
def test_cluster_scores_match_their_definitions(n_clusters):
    rng = np.random.default_rng(n_clusters)
    true, pred = rng.integers(4, size=60), rng.integers(n_clusters, size=60)
    best = max(np.mean(np.array(p)[pred] == true) for p in permutations(range(5)))
    commonest = sum(np.bincount(true[pred == c]).max() for c in set(pred))
    assert m.clustering_accuracy(true, pred) == pytest.approx(best)
    assert m.purity(true, pred) == pytest.approx(commonest / 60)
    assert m.nmi(true, pred) == pytest.approx(normalized_mutual_info_score(true, pred))


@pytest.mark.parametrize("score", [m.clustering_accuracy, m.purity, m.nmi])
@pytest.mark.parametrize(
    "labels",
    [
        [1, "1", None, 1],
        [0.5, -1, 10**12, 0.5],
        np.array([[3], [1], [2], [3]], dtype=np.uint8),
        pd.Series(list("abca"), dtype="category", index=[9, 8, 7, 6]),
        pd.Series(["a", "b", pd.NA, "a"], dtype="string"),
    ],
)
def test_any_label_type(score, labels):
    assert score(labels, [0, 1, 2, 0]) == pytest.approx(1)
    assert score([0, 1, 2, 0], labels) == pytest.approx(1)


def test_matching_is_optimal_and_a_permutation():
    rng = np.random.default_rng(0)
    A, B = rng.random((3, 6)), rng.random((5, 6))
    angles = np.arccos(A @ B.T / np.outer(np.linalg.norm(A, axis=1), np.linalg.norm(B, axis=1)))
    best = min(angles[range(3), p].mean() for p in permutations(range(5), 3))
    order = m.match_components(A, B)
    assert sorted(order) == list(range(5))
    assert m.spectral_angle(A, B) == pytest.approx(best)
    assert m.spectral_angle(A, B, average=False) == pytest.approx(angles[range(3), order[:3]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_scale_does_not_matter(scale):
    A, B = np.random.default_rng(0).random((2, 4, 9))
    a, b = scale * A, scale * B
    a.flags.writeable = b.flags.writeable = False
    ratio = A.sum(axis=1) / np.linalg.norm(A, axis=1)
    assert m.spectral_angle(a, B / scale) == pytest.approx(m.spectral_angle(A, B))
    assert m.abundance_rmse(a, b) / scale == pytest.approx(np.sqrt(np.mean((A - B) ** 2)))
    assert m.hoyer_sparseness(a) == pytest.approx(np.mean((3 - ratio) / 2))
    assert m.hoyer_sparseness(a.T, axis=0) == pytest.approx(m.hoyer_sparseness(a))


@pytest.mark.filterwarnings("error")
def test_zero_vectors():
    assert m.spectral_angle([0, 0], [1, 2]) == pytest.approx(np.pi / 2)
    assert m.spectral_angle([0, 0], [0, 0]) == 0
    assert m.hoyer_sparseness(np.zeros((2, 3))) == 1


def test_unknown_pixels_are_left_out_whole():
    reference = np.array([[1, 0], [9, 9]], dtype=np.uint8)
    masked = np.ma.masked_equal([[0, 1], [5, 0]], 5)
    assert m.abundance_rmse(reference, masked) == pytest.approx(1)
    assert m.abundance_rmse([[0, 1], [np.nan, 0]], reference) == pytest.approx(1)


@pytest.mark.parametrize(
    "function, args, message",
    [
        (m.purity, ([0, 1], [0]), "same samples"),
        (m.nmi, ([], []), "one label per sample"),
        (m.clustering_accuracy, ([0, 1], np.eye(2)), "argmax"),
        (m.clustering_accuracy, ([0, np.nan], [0, 1]), "NaN"),
        (m.spectral_angle, (np.ones((2, 3)), np.ones((3, 2))), "one component per row"),
        (m.match_components, (np.eye(3), np.eye(3)[:2]), "at least as many"),
        (m.spectral_angle, ([1, np.nan], [1, 1]), "NaN"),
        (m.spectral_angle, (np.ones((2, 2, 2)), [1, 1]), "Reshape"),
        (m.abundance_rmse, (np.ones((2, 3)), np.ones(3)), "same shape"),
        (m.abundance_rmse, ([[np.nan, 1]], [[1, 1]]), "Every pixel"),
        (m.abundance_rmse, ([[np.inf, 1]], [[1, 1]]), "infinity"),
        (m.hoyer_sparseness, (np.ones((3, 1)),), "longer axis"),
        (m.hoyer_sparseness, (sparse.eye(3),), "toarray"),
        (m.hoyer_sparseness, (["a", "b"],), "real numbers"),
        (m.hoyer_sparseness, (np.array([1j, 2]),), "real numbers"),
    ],
)
def test_bad_input_is_refused(function, args, message):
    with pytest.raises(ValueError, match=message):
        function(*args)
