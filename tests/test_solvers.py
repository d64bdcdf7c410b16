"""The guarantees of the engine, checked on the iterates themselves, and each tuned step."""

from itertools import islice

import numpy as np
import pytest
from cases import ALL, KL, TUNED, distance, fitted_values, make, unconverged
from scipy import sparse
from scipy.optimize import nnls
from scipy.special import kl_div
from sklearn.exceptions import ConvergenceWarning

from nmf_nb import NMF, datasets, engine
from nmf_nb.products.core import Gram
from nmf_nb.products.sparse_table import Sparse
from nmf_nb.threads import threads
from nmf_nb.updates.cayley import cayley_codes
from nmf_nb.updates.exact import exact_codes
from nmf_nb.updates.hals import hals_step, sweep
from nmf_nb.updates.unit_codes import unit_codes


@pytest.fixture
def iterates(monkeypatch):
    """Forty states from the start of each descent, before the engine can discard any."""
    seen, iterate = [], engine.iterate

    def spy(problem, state):
        seen.append((problem, list(islice(iterate(problem, state), 40))))
        return iterate(problem, state)

    monkeypatch.setattr(engine, "iterate", spy)
    return seen


def objective(model, problem, W, C):
    """The loss, written out with dense arrays."""
    if getattr(model, "beta_loss", None) == KL:
        return kl_div(problem.X.A.toarray(), W.T @ C).sum()
    X = problem.source.table.T.cross(np.eye(W.shape[1]))
    outliers = getattr(model, "outliers_", np.zeros(len(X), bool))
    loss = np.sum((X - W.T @ C)[~outliers] ** 2)
    if hasattr(model, "alpha"):
        return loss + model.alpha * np.sum((model.penalty_matrix_ @ W.T) ** 2)
    return loss + model.sparsity * np.sum((np.linalg.norm(C, axis=1) @ W) ** 2)


@unconverged
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", ALL)
def test_the_true_loss_never_rises(name, container, X, iterates):
    model = make(name, 5, max_iter=30).fit(container(X))
    problem, states = iterates[-1]
    losses = np.array([objective(model, problem, *state[:2]) for state in states])
    assert np.allclose(losses, [state.loss for state in states], rtol=1e-9)
    assert (np.diff(losses) <= 1e-12 * losses[0]).all() and losses[-1] < losses[0]
    assert (np.diff(model.loss_history_) <= 0).all() and len(model.loss_history_) == model.n_iter_


@unconverged
@pytest.mark.parametrize("init", ["nndsvd", "random"])
@pytest.mark.parametrize("name", ["components", "codes", "components-plain", "codes-plain"])
def test_the_norm_is_exact_after_every_iteration(name, init, X, iterates):
    for data, max_iter in [(X, 1), (X, 50), (np.tile(X, (12, 10)), 1)]:
        model = make(name, 5, init=init, max_iter=max_iter).fit(data)
        fixed = model.embedding_ if "codes" in name else model.components_
        assert np.abs(np.linalg.norm(fixed, axis=1) - 2.5).max() < 1e-12
    for W, C, *_ in iterates[0][1]:
        assert W.min() >= 0 and C.min() >= 0
        assert np.abs(np.linalg.norm(W.T if "codes" in name else C, axis=1) - 1).max() < 1e-12


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("k", "N"), [(1, 1), (3, 47), (7, 96), (17, 97), (40, 3001)])
def test_kernels_match_numpy(k, N, dtype, rng):
    F, other = rng.random((k, N), dtype), rng.random((k, 50), dtype)
    A = sparse.random_array((N, 50), density=0.4, rng=rng, format="csr", dtype=dtype)
    P, G = other @ A.T, other @ other.T
    with threads(1e9):
        assert np.allclose(Sparse(A).cross(other), P, rtol=1e-4)
        assert np.allclose(Sparse(A).fitted(F, other), (F.T @ other)[A.nonzero()], rtol=1e-4)
        assert np.allclose(sweep(F, P, G, count=2), hals_step(hals_step(F, P, G), P, G), atol=1e-4)


@pytest.mark.parametrize(("k", "first"), [(64, 0), (65, 3), (128, 64), (129, 0), (300, 140)])
def test_a_sweep_in_bands_is_the_plain_sweep(k, first, rng):
    F, other = rng.random((k, 150)), rng.random((k, 400)) ** 4
    other[k - 2] = 0  # a row with no effect on the loss stays as it is
    G = other @ other.T
    P = G @ rng.random(F.shape)
    plain = hals_step(hals_step(F, P, G, first), P, G, first)
    assert np.allclose(sweep(F, P, G, first, count=2), plain, rtol=0, atol=1e-11)


@pytest.mark.parametrize(("k", "m"), [(1, 5), (9, 30), (30, 31), (12, 4), (140, 200)])
def test_exact_codes_match_scipy(k, m, rng):
    C, X = rng.random((k, m)), rng.random((50, m))
    W = exact_codes(None, C @ X.T, Gram(C @ C.T))
    theirs = np.array([nnls(C.T, x)[0] for x in X])
    ours, theirs = (np.linalg.norm(X - codes @ C, axis=1) for codes in (W.T, theirs))
    assert W.min() >= 0 and (ours <= theirs + 1e-7).all()


def test_unit_codes_are_fixed_points_of_the_cayley_step(rng):
    C, X = rng.random((6, 20)), rng.random((80, 20)) * rng.uniform(0.1, 5, (80, 1))
    P, G = C @ X.T, C @ C.T
    W = unit_codes(None, P, Gram(G))
    assert np.allclose(cayley_codes(W, P, G), W, atol=1e-7)


@pytest.mark.parametrize("shape", [(60, 25), (700, 300)])
def test_a_tight_tol_reaches_the_kkt_conditions(shape):
    X = datasets.make_factors(*shape, 4, noise=0.2, random_state=0)[0]
    model = NMF(4, tol=1e-12, max_iter=20_000, random_state=0).fit(X)
    W, C = model.embedding_, model.components_
    R = W @ C - X
    assert model.converged_
    assert np.linalg.norm(np.minimum(W, R @ C.T)) < 1e-8 * np.linalg.norm(X @ C.T)
    assert np.linalg.norm(np.minimum(C, W.T @ R)) < 1e-8 * np.linalg.norm(W.T @ X)


@pytest.mark.parametrize("shape", [(60, 25), (700, 300)])
def test_low_rank_data_are_recovered(shape):
    X = datasets.make_factors(*shape, 5, random_state=0)[0]
    assert distance(fitted_values(NMF(5, random_state=0).fit(X)), X) < 1e-3
    assert distance(fitted_values(NMF(5, tol=1e-10, random_state=0).fit(X)), X) < 1e-7


@pytest.mark.parametrize("name", TUNED)
def test_converged_is_true_only_when_it_is_so(name, X):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        assert not make(name, max_iter=2).fit(X).converged_
    assert len(caught) == 1
    model, tight = make(name).fit(X), make(name, tol=1e-8, max_iter=50_000).fit(X)
    assert model.converged_ and model.loss_history_[-1] < 1.03 * tight.loss_history_[-1]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_no_component_is_left_dead(container):
    X = np.pad(np.kron(np.diag([5.0, 4, 3, 2]), np.ones((5, 6))), 3)
    useless = np.eye(3, X.shape[1])  # they lie on the empty columns
    model = NMF(4, init="custom").fit(container(X), H=np.vstack([X[3], useless]))
    assert distance(fitted_values(model), X) < 1e-6


@pytest.mark.parametrize("name", ["nmf", "counts", "components", "codes"])
def test_results_describe_the_returned_factors(name, X):
    model = make(name, 4).fit(X)
    W, C = model.embedding_, model.components_
    assert np.isclose(model.reconstruction_err_, np.linalg.norm(X - W @ C))
    lengths = np.linalg.norm(C, axis=1)
    assert (np.diff(np.linalg.norm(W, axis=0) * lengths) <= 0).all()
    loss = model.reconstruction_err_**2 + model.sparsity * np.sum((W @ lengths) ** 2)
    loss = kl_div(X, W @ C).sum() if name == "counts" else loss
    assert np.isclose(model.loss_history_[-1], loss)


@pytest.mark.parametrize("name", ["nmf", "components", "gnmf", "pnnmf"])
@pytest.mark.parametrize(("data", "k"), [("orl", 40), ("coil20", 20), ("tdt2", 30)])
def test_defaults_converge_on_real_data(name, data, k):
    model = make(name, k).fit(datasets.load(data).data)
    assert model.converged_ and np.isfinite(model.embedding_).all()
