"""The graph models on data that they must get right, and what they report."""

import pickle

import numpy as np
import pytest
from cases import make
from scipy import sparse
from sklearn.datasets import make_blobs

from nmf_nb import PNNMF, datasets
from nmf_nb.metrics import clustering_accuracy

both = pytest.mark.parametrize("name", ["gnmf", "pnnmf"])
DIGITS = datasets.load_digits()


@both
@pytest.mark.parametrize("k", [3, 6])
def test_classes_may_alternate_in_the_rows(name, k, rng):
    y = np.arange(600) % k
    X = np.abs((10 * rng.random((k, 300)) ** 2)[y] + rng.normal(0, 0.1, (600, 300)))
    assert clustering_accuracy(y, make(name, k).fit_predict(X)) == 1


def test_a_loose_class_is_not_taken_for_outliers():
    spreads = {"cluster_std": [0.2, 0.2, 0.6], "center_box": (3, 13)}
    X, y = make_blobs([400, 400, 150], 50, random_state=0, **spreads)
    model = make("pnnmf").fit(X)
    assert clustering_accuracy(y, model.labels_) == 1 and model.outliers_.mean() < 0.01


@pytest.mark.parametrize("depth", [1e4, 1e6])
def test_log_counts_of_single_cells_are_not_repaired(depth, rng):
    y = np.repeat(range(4), [400, 200, 80, 40])
    changes = 1.2 * rng.normal(size=(4, 2000)) * (rng.random((4, 2000)) < 0.1)
    counts = rng.poisson((rng.lognormal(-2, 1.5, 2000) * np.exp(changes))[y])
    model = make("pnnmf", 4).fit(np.log1p(depth * counts / counts.sum(axis=1, keepdims=True)))
    assert not model.repaired_ and clustering_accuracy(y, model.labels_) > 0.95


def test_clumps_of_near_copies_use_up_no_cluster(rng):
    X, y = DIGITS.data, DIGITS.target
    clumps = (16 * rng.random((3, 64)) ** 3).repeat(16, axis=0) + 0.1 * rng.random((48, 64))
    labels = make("pnnmf", 10).fit_predict(np.vstack([X, clumps]))
    assert np.bincount(labels).min() > 48 and clustering_accuracy(y, labels[: len(y)]) > 0.8


def test_heavy_noise_does_not_collapse_the_clusters():
    X = datasets.corrupt(DIGITS.data, cells=0.3, random_state=0)
    assert np.bincount(make("pnnmf", 10).fit_predict(X)).max() < len(X) / 3


def test_binary_data_are_not_repaired(rng):
    y = np.arange(1000) % 4
    model = make("pnnmf", 4).fit((rng.random((4, 60)) < 0.4)[y] ^ (rng.random((1000, 60)) < 0.05))
    assert not model.repaired_ and model.outliers_.mean() < 0.02
    assert clustering_accuracy(y, model.labels_) > 0.99


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_corruption_is_repaired_and_noise_rows_are_reported(container):
    X, n = datasets.corrupt(DIGITS.data, random_state=0), len(DIGITS.data)
    X[0, 0] = 2 * X.max()  # one freak cell must not hide the rest
    model = make("pnnmf", 10).fit(container(X))
    assert model.repaired_ and clustering_accuracy(DIGITS.target, model.labels_[:n]) > 0.75
    assert model.outliers_[n:].mean() >= 0.9 and model.outliers_[:n].mean() < 0.01
    assert not model.H_.diagonal()[model.outliers_].any()


@pytest.mark.parametrize("solver", ["hals", "mu"])
def test_outliers_do_not_shape_the_components(solver, rng):
    y = np.arange(300) % 3
    X = np.c_[np.eye(3)[y].repeat(10, axis=1) + 0.1 * rng.random((300, 30)), np.zeros((300, 30))]
    noise = rng.random((20, 60)) ** 3
    model = PNNMF(3, solver=solver, random_state=0).fit(np.vstack([X, noise]))
    assert model.outliers_[300:].all() and model.embedding_[300:].any(axis=1).all()
    assert model.components_[:, 30:].max() < 1e-6


def test_clean_data_are_only_scaled():
    model = make("pnnmf", 10).fit(DIGITS.data)
    unit = DIGITS.data / np.linalg.norm(DIGITS.data, axis=1, keepdims=True)
    assert not model.repaired_ and np.allclose(model.pretreat_samples(DIGITS.data), unit)
    assert np.mean(model.labels_ == model.embedding_.argmax(axis=1)) > 0.99


def test_the_history_is_the_papers_objective_even_with_copies():
    X = DIGITS.data[[*range(300), *range(50), 0, 0]]
    model = PNNMF(10, alpha=5, random_state=0).fit(X)
    XP, W = model.pretreat_samples(X), model.embedding_ / np.linalg.norm(X, axis=1, keepdims=True)
    loss = np.sum((XP - W @ model.components_) ** 2) + 5 * np.sum(((model.H_ - model.B_) @ W) ** 2)
    assert np.isclose(model.loss_history_[-1], loss) and np.array_equal(W[:50], W[300:350])


def test_one_neighbour_is_the_papers_penalty():
    model = PNNMF(10, n_neighbors=1, random_state=0).fit(DIGITS.data[:300])
    rows, columns = model.B_.nonzero()
    assert (model.B_.data == 1).all() and np.array_equal(columns, model.neighbors_[rows, 0])


@both
@pytest.mark.parametrize(
    ("fitted", "asked"), [(np.array, sparse.csr_array), (sparse.csr_array, np.array)]
)
def test_new_samples_are_labelled_as_well_as_the_old(name, fitted, asked):
    X, y = DIGITS.data, DIGITS.target
    model = make(name, 10).fit(fitted(X[::2]))
    assert np.array_equal(model.predict(asked(X[::2])), model.labels_)
    old = clustering_accuracy(y[::2], model.labels_)
    assert clustering_accuracy(y[1::2], model.predict(asked(X[1::2]))) > old - 0.05


@both
@pytest.mark.parametrize("m", [3, 20])
def test_approximate_search_fits_predicts_and_pickles(name, m, rng):
    y = rng.integers(3, size=13_500)
    X = np.eye(3, m)[y] + 0.3 * rng.random((len(y), m))
    model = pickle.loads(pickle.dumps(make(name).fit(X[:13_000])))
    assert clustering_accuracy(y, np.r_[model.labels_, model.predict(X[13_000:])]) > 0.99


def test_noise_rows_among_clean_ones_are_reported_and_no_cell_is_changed():
    X, n = datasets.corrupt(DIGITS.data, cells=0, random_state=0), len(DIGITS.data)
    model = make("pnnmf", 10).fit(X)
    assert (
        not model.repaired_ and model.outliers_[n:].mean() > 0.9 > 0.02 > model.outliers_[:n].mean()
    )
