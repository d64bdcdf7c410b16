"""Missing cells, weights, known components, sparsity, restarts, rank, stability and progress."""

import numpy as np
import pandas as pd
import pytest
from cases import KL, TUNED, WITHOUT_GRAPH, distance, fitted_values, make, unconverged
from scipy import sparse

from nmf_nb import NMF, consensus, datasets, metrics, select_rank


def hide(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


@unconverged
@pytest.mark.parametrize("name", WITHOUT_GRAPH)
def test_missing_cells_add_nothing_to_the_loss(name, X, rng):
    holey = hide(X, 0.2, rng)
    model = make(name).fit(holey)
    errors = fitted_values(model) - X
    assert np.isclose(model.reconstruction_err_, np.linalg.norm(errors[~np.isnan(holey)]))
    assert np.allclose(model.transform(holey), model.embedding_, atol=1e-6)
    full = fitted_values(make(name).fit(X)) - X
    assert np.linalg.norm(errors[np.isnan(holey)]) < 2 * np.linalg.norm(full[np.isnan(holey)])


def test_every_way_to_mark_a_cell_as_missing(X, rng):
    holey = hide(X, 0.2, rng)
    expected = make("nmf").fit_transform(holey)
    masked = np.ma.array(np.nan_to_num(holey, nan=-999), mask=np.isnan(holey))
    frame = pd.DataFrame(holey).astype("Float64")
    for form in (
        masked,
        frame,
        frame.astype(object),
        frame.to_numpy(object),
        sparse.csr_array(holey),
    ):
        assert np.allclose(make("nmf").fit_transform(form), expected)


@unconverged
@pytest.mark.parametrize("name", [name for name in WITHOUT_GRAPH if "codes" not in name])
def test_a_wholly_missing_row_or_column_is_filled_with_zeros(name, X):
    holey = X.copy()
    holey[3], holey[:, 5] = np.nan, np.nan
    filled = fitted_values(make(name).fit(holey))
    assert np.allclose(filled[3], 0) and np.allclose(filled[:, 5], 0)
    assert not fitted_values(make(name).fit(np.full((4, 3), np.nan))).any()


def test_hidden_cells_of_a_real_scene(rng):
    X = datasets.load_samson().data
    holey = hide(X, 0.3, rng)
    blind, seeing = ((fitted_values(make("nmf").fit(A)) - X)[np.isnan(holey)] for A in (holey, X))
    assert np.linalg.norm(blind) < 1.25 * np.linalg.norm(seeing)


@unconverged
@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("name", WITHOUT_GRAPH)
def test_a_weight_is_a_repeat(name, share, X, rng):
    X, weights = hide(X, share, rng), rng.integers(0, 4, len(X))
    weighted = make(name, max_iter=10).fit(X, sample_weight=weights)
    repeated = make(name, max_iter=10).fit(X.repeat(weights, axis=0))
    assert distance(weighted.components_, repeated.components_) < 1e-5
    assert np.isclose(weighted.loss_history_[-1], repeated.loss_history_[-1])


@unconverged
@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("name", WITHOUT_GRAPH)
def test_known_components_are_held(name, share, rng):
    X, _, C = datasets.make_factors(100, 30, 3, noise=0.02, random_state=1)
    model = make(name, known_components=C[1:]).fit(hide(X, share, rng))
    assert metrics.spectral_angle(C[1:], model.components_[:2]) < 1e-12
    if "components" in name:
        assert np.allclose(np.linalg.norm(model.components_, axis=1), 2.5, atol=1e-12)
    else:
        assert np.array_equal(model.components_[:2], C[1:])
    assert "codes" in name or distance(fitted_values(model), X) < 0.1


@unconverged
@pytest.mark.parametrize("name", WITHOUT_GRAPH)
def test_a_custom_start_is_used_and_left_alone(name, X):
    first = make(name).fit(X)
    W, H = first.embedding_.copy(), first.components_.copy()
    second = make(name, init="custom", max_iter=1).fit(X, W=W, H=H)
    assert second.loss_history_[0] <= first.loss_history_[-1] * (1 + 1e-9)
    assert np.array_equal(W, first.embedding_) and np.array_equal(H, first.components_)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        (
            {"beta_loss": KL, "sparsity": 0.1},
            {},
            "kullback-leibler' is not supported with sparsity",
        ),
        ({"init": "custom", "n_init": 2}, {}, "not supported with n_init"),
        ({"init": "custom"}, {}, "needs the starting components"),
        ({"init": "custom"}, {"H": np.ones((2, 25))}, r"H must have shape \(3, 25\)"),
        ({"init": "custom"}, {"H": np.ones((3, 25)), "W": np.ones((3, 60))}, "W must have shape"),
        ({}, {"H": np.ones((3, 25))}, "only with init='custom'"),
        ({"known_components": np.ones((4, 25))}, {}, "at most n_components=3"),
        ({}, {"sample_weight": -np.ones(60)}, "non-negative"),
        ({"random_state": "a"}, {}, "random_state must be"),
    ],
)
def test_no_option_is_ignored(options, arguments, message, X):
    with pytest.raises(ValueError, match=message):
        NMF(3, **options).fit(X, **arguments)


def test_sparsity_makes_codes_sparser_and_never_empty():
    X = datasets.load_digits().data[:400]
    codes = [make("nmf", 12, sparsity=s).fit_transform(X) for s in (0, 0.01, 0.1, 1, 100)]
    assert (np.diff([metrics.hoyer_sparseness(W) for W in codes]) > 0).all()
    assert all(W.any(axis=1).all() for W in codes)


def test_restarts_keep_the_best():
    X = datasets.load_digits().data[:300]
    losses = [make("nmf", 14, n_init=n).fit(X).loss_history_[-1] for n in (1, 3, 10)]
    assert losses[0] >= losses[1] >= losses[2] and losses[2] < losses[0]


def test_select_rank_finds_the_planted_rank():
    hits = 0
    for seed in range(20):
        rank = 3 + seed % 7
        X = datasets.make_factors(150, 60, rank, noise=0.1, random_state=seed)[0]
        hits += select_rank(X, range(2, 12), random_state=seed).rank == rank
    assert hits >= 18


def test_select_rank_with_missing_cells_and_at_an_edge(X, rng):
    assert select_rank(hide(X, 0.1, rng), range(1, 6), random_state=0).rank == 3
    for ranks in ([1, 2], [4, 5, 6]):
        with pytest.warns(UserWarning, match="edge"):
            assert select_rank(X, ranks, random_state=0).at_edge
    with pytest.raises(ValueError, match="ranks must list"):
        select_rank(X, 5)


@pytest.mark.parametrize("name", ["nmf", "pnnmf"])
def test_consensus_on_clear_clusters(name, rng):
    X = np.kron(np.eye(3), np.ones((400, 5))) + 0.05 * rng.random((1200, 15))
    found = consensus(make(name), X, n_runs=4, random_state=0)
    assert metrics.clustering_accuracy(np.repeat(range(3), 400), found.labels) == 1
    assert found.sample_stability.min() == 1 and np.isclose(found.cophenetic, 1)
    labels = found.labels[found.samples]
    assert len(labels) == 1000 and np.array_equal(found.matrix, labels[:, None] == labels)


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_shown_only_on_request(verbose, X, capsys):
    calls = [lambda name=name: make(name, verbose=verbose).fit(X) for name in TUNED]
    calls.append(lambda: select_rank(X, range(1, 6), verbose=verbose, random_state=0))
    calls.append(lambda: consensus(NMF(3), X, n_runs=2, verbose=verbose))
    for call in calls:
        call()
        shown = "".join(capsys.readouterr())
        assert "loss=" in shown if verbose else not shown


@pytest.mark.parametrize("name", ["nmf", "counts"])
def test_fills_stay_sane_when_half_the_cells_are_missing(name, rng):
    X = datasets.load_digits().data
    holey = hide(X, 0.5, rng)
    hidden, means = np.isnan(holey), np.nanmean(holey, axis=0)
    for W, model in [(None, make(name, 10).fit(holey)), (holey, make(name, 10).fit(X))]:
        fills = fitted_values(model) if W is None else model.transform(W) @ model.components_
        assert fills.max() < 10 * X.max()
        assert np.linalg.norm((fills - X)[hidden]) < 1.2 * np.linalg.norm((means - X)[hidden])


def test_exact_data_are_completed_exactly(rng):
    X = datasets.make_factors(200, 80, 4, random_state=0)[0]
    assert distance(fitted_values(make("nmf", 4, tol=1e-8).fit(hide(X, 0.5, rng))), X) < 1e-5


def test_a_large_offset_hides_neither_the_signal_nor_its_rank(rng):
    signal = rng.gamma(1, size=(300, 4)) @ rng.gamma(1, size=(4, 60))
    errors = fitted_values(make("nmf", 5).fit(signal + 1000)) - signal - 1000
    assert np.linalg.norm(errors) < 0.01 * np.linalg.norm(signal - signal.mean())
    noisy = signal + 1000 + 0.1 * rng.random(signal.shape)
    assert select_rank(noisy, range(2, 9), random_state=0).rank >= 5
