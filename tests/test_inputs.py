"""Every ordinary input fits, or is refused with its cause."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from cases import ALL, TUNED, distance, fitted_values, make, unconverged
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nmf_nb import NMF, datasets, select_rank, unmix

COUNTS = np.round(10 * datasets.make_factors(40, 15, 3, noise=0.1, random_state=0)[0])
DEGENERATE = {
    "zero rows and columns": np.pad(COUNTS, 2),
    "all zero": np.zeros((12, 5)),
    "constant": np.full((12, 5), 7.0),
    "one cell": np.pad([[3.0]], 4),
    "duplicates": np.tile(COUNTS[:3], (10, 1)),
    "tied neighbours": np.eye(12),
    "rank one": np.outer(np.arange(1.0, 13), np.arange(1.0, 6)),
    "two samples": COUNTS[:2],
    "one sample": COUNTS[:1],
    "one feature": np.arange(12.0)[:, None],
}


def untidy(X):
    """CSR with split duplicates, reversed 64-bit indices, explicit zeros and read-only buffers."""
    n, m = X.shape
    parts = np.tile(X[:, ::-1] / 2, 2).ravel(), np.tile(np.arange(m)[::-1], 2 * n)
    A = sparse.csr_array((*parts, np.arange(n + 1) * 2 * m), X.shape)
    for buffer in (A.data, A.indices, A.indptr):
        buffer.flags.writeable = False
    return A


def coo_with_duplicates(X):
    rows, columns = np.tile(X.nonzero(), 2)
    return sparse.coo_matrix((X[rows, columns] / 2, (rows, columns)), X.shape)


def storage(X):
    return X.to_csv() if isinstance(X, pd.DataFrame) else pickle.dumps(X)


FORMS = {
    **{
        t: (lambda X, t=t: X.astype(t))
        for t in ["uint8", "int64", "float16", ">f8", ">i4", "object"]
    },
    **{
        f"{form}_{kind}": getattr(sparse, f"{form}_{kind}")
        for form in ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]
        for kind in ["array", "matrix"]
    },
    "untidy": untidy,
    "duplicates": coo_with_duplicates,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "matrix": lambda X: X.view(np.matrix),
    "unmasked": np.ma.array,
    "list": lambda X: X.tolist(),
    "frame": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: "Sparse[int]", 1: "Float32", 2: object}),
    "round-off": lambda X: np.where(X == 0, -1e-16, X),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("name", TUNED)
def test_degenerate_data_fit(name, case, container):
    X = DEGENERATE[case]
    model = make(name).fit(container(X))
    for F in (model.embedding_, model.components_, model.transform(X + 1), model.loss_history_):
        assert np.isfinite(F).all() and F.min() >= 0
    assert model.reconstruction_err_ <= np.linalg.norm(X)
    if name == "nmf" and np.linalg.matrix_rank(X) <= 3:
        assert distance(fitted_values(model), X) < 2e-3


@unconverged
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in ALL if name not in TUNED])
def test_plain_solvers_take_degenerate_data(name):
    for X in DEGENERATE.values():
        assert np.isfinite(fitted_values(make(name, max_iter=20).fit(X))).all()


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The best rank")
@pytest.mark.parametrize("case", DEGENERATE)
def test_functions_take_degenerate_data(case):
    X = DEGENERATE[case]
    assert np.isfinite(select_rank(X, [1, 2, 3], random_state=0).errors).all()
    result = unmix(X, 3, random_state=0)
    assert np.isfinite(result.endmembers).all() and result.endmembers.min() >= 0
    assert np.allclose(result.abundances[X.any(axis=1)].sum(axis=1), 1)


@pytest.mark.parametrize("name", TUNED)
def test_every_form_gives_the_same_fit_and_is_left_alone(name):
    expected = fitted_values(make(name).fit(COUNTS))
    for form, convert in FORMS.items():
        X = convert(COUNTS.copy())
        before = storage(X)
        assert distance(fitted_values(make(name).fit(X)), expected) < 1e-6, form
        assert storage(X) == before, form


def test_functions_take_every_form():
    ranks, shares = select_rank(COUNTS, [2, 3, 4], random_state=0), unmix(COUNTS, 3, random_state=0)
    for form, convert in FORMS.items():
        X = convert(COUNTS.copy())
        assert np.allclose(select_rank(X, [2, 3, 4], random_state=0).errors, ranks.errors), form
        found = unmix(X, 3, random_state=0).abundances
        assert np.allclose(found, shares.abundances, equal_nan=True), form


@pytest.mark.parametrize("name", TUNED)
def test_booleans_and_large_counts(name):
    for X in (COUNTS > 5, COUNTS.astype(np.int64) * 10**10):
        expected = fitted_values(make(name).fit(X.astype(float)))
        assert distance(fitted_values(make(name).fit(X)), expected) < 1e-9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-30), ("f4", 1e30), ("f8", 1e-200), ("f8", 1e200), ("f8", 1e3)]
)
@pytest.mark.parametrize("name", TUNED)
def test_extreme_scales(name, dtype, scale):
    expected, X = make(name).fit(COUNTS), (COUNTS * scale).astype(dtype)
    model = make(name).fit(X)
    assert model.embedding_.dtype == model.components_.dtype == dtype
    assert distance(fitted_values(model) / scale, fitted_values(expected)) < 1e-3
    assert np.isclose(model.reconstruction_err_ / scale, expected.reconstruction_err_, rtol=1e-3)
    assert np.isclose(model.score(X), expected.score(COUNTS), rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-200, 1000, 1e200])
def test_large_data_fit_the_same_in_any_form(scale):
    X = np.round(50 * datasets.make_factors(900, 400, 6, noise=0.2, random_state=0)[0])
    expected = fitted_values(make("nmf", 6).fit(X))
    assert distance(fitted_values(make("nmf", 6).fit(X * scale)) / scale, expected) < 1e-6
    assert distance(fitted_values(make("nmf", 6).fit(sparse.csr_array(X))), expected) < 1e-3


def with_cell(value):
    X = COUNTS.copy()
    X[7, 2] = X[9, 0] = value
    return X


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (with_cell(-1), "2 in all, the first .-1. at row 7, column 2"),
        (sparse.csc_array(with_cell(-1e-3)), "2 in all, .* row 7, column 2"),
        (with_cell(np.inf), "infinity: 2 in all"),
        (pd.DataFrame(COUNTS).assign(city="Oslo"), "Column 'city' is not numeric"),
        (pd.DataFrame(COUNTS).assign(day=pd.Timestamp(0)), "Column 'day' is not numeric"),
        (np.empty((0, 4)), "empty"),
        (np.ones((5, 4, 4)), "stack of images"),
        (np.ones(5), "Reshape your data"),
        ([["a", "b"]], "not numbers"),
        (COUNTS + 0j, "Complex"),
    ],
)
def test_bad_data_are_refused_with_the_cause(X, message):
    for call in [*(make(name).fit for name in TUNED), lambda X: select_rank(X, [2, 3])]:
        with pytest.raises(ValueError, match=message):
            call(X)


@pytest.mark.parametrize("name", TUNED)
def test_bad_calls_are_refused(name):
    for bad in [{"n_components": 0}, {"n_components": 2.5}, {"tol": -1}, {"solver": "cd"}]:
        with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
            make(name).set_params(**bad).fit(COUNTS)
    with pytest.raises(MemoryError, match="Lower n_components"):
        make(name, 10**8).fit(COUNTS)
    model = make(name).fit(COUNTS)
    with pytest.raises(ValueError, match="X has 14 features"):
        model.transform(COUNTS[:, 1:])
    with pytest.raises(ValueError, match="3 columns"):
        model.inverse_transform(COUNTS)


@pytest.mark.parametrize("name", ["gnmf", "pnnmf"])
def test_graph_models_say_how_to_fill_missing_cells(name):
    with pytest.raises(ValueError, match="NaN.*inverse_transform"):
        make(name).fit(with_cell(np.nan))


def peak_memory(call):
    call()  # compiling allocates too
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@unconverged
@pytest.mark.parametrize("name", TUNED)
def test_sparse_data_stay_sparse(name, rng):
    X = sparse.random_array((6000, 6000), density=0.002, rng=rng)
    assert peak_memory(lambda: make(name, max_iter=5).fit(X).transform(X)) < 6000**2 * 2


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_a_mapped_file_is_never_copied(dtype, tmp_path):
    X = (40 * datasets.make_factors(8000, 1000, 3, noise=0.1, random_state=0)[0]).astype(dtype)
    np.save(tmp_path / "X.npy", X)
    mapped, model = np.load(tmp_path / "X.npy", mmap_mode="r"), make("nmf")
    assert peak_memory(lambda: model.fit(mapped)) < 2 * X.size
    assert np.isclose(model.reconstruction_err_, make("nmf").fit(X).reconstruction_err_, rtol=1e-3)
    assert peak_memory(lambda: model.fit(X)) < 5 * X.size  # in memory: one float32 copy


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_sparse_matrix_is_copied_once(dtype, rng):
    X = sparse.csr_array(7 * rng.random((3000, 3000), dtype) * (rng.random((3000, 3000)) < 0.5))
    model, size = make("nmf"), X.data.nbytes + X.indices.nbytes
    scaled = make("nmf").fit(X / X.max())
    assert peak_memory(lambda: model.fit(X)) < 1.2 * size
    assert np.isclose(model.reconstruction_err_, X.max() * scaled.reconstruction_err_, rtol=1e-4)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, m = draw(st.integers(8, 50)), draw(st.integers(5, 20))
    X = rng.random((n, m)) * (rng.random((n, m)) < draw(st.sampled_from([0.5, 1])))
    return X, draw(st.integers(1, 4))


@pytest.mark.parametrize("name", TUNED)
@given(problems(), st.floats(-100, 100))
def test_properties(name, problem, power):
    (X, k), scale = problem, 10**power
    model = make(name, k)
    W = model.fit_transform(X)
    assert np.array_equal(make(name, k).fit_transform(X), W)
    assert (
        distance(fitted_values(make(name, k).fit(scale * X)) / scale, fitted_values(model)) < 1e-5
    )
    assert distance(make(name, k).fit_transform(sparse.csr_array(X)), W) < 1e-5
    assert distance(model.transform(X), W) < 1e-6
    new = X[::-1] + 0.1
    codes = model.transform(new)
    assert distance(np.vstack([model.transform(row[None]) for row in new[:4]]), codes[:4]) < 1e-6
    assert distance(model.transform(new.astype(np.float32)), codes) < 1e-3
    assert np.array_equal(pickle.loads(pickle.dumps(model)).transform(new), codes)


def test_hashed_features_cost_nothing_and_come_back_as_zeros(rng):
    columns = np.sort(rng.choice(50_000, 15, replace=False))
    wide = sparse.csr_array(COUNTS) @ sparse.eye_array(50_000, format="csr")[columns]
    model = NMF(3, random_state=0).fit(wide)
    assert np.allclose(
        model.components_[:, columns], NMF(3, random_state=0).fit(COUNTS).components_
    )
    assert np.allclose(model.transform(wide), model.embedding_)
