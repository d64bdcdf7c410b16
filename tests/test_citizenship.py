"""scikit-learn's contract, threads, forks, interrupts and imports."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from cases import TUNED, make, unconverged
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_info, threadpool_limits

import nmf_nb
from nmf_nb import GNMF, NMF, PNNMF, FixedNormNMF, datasets
from nmf_nb.least_squares import LeastSquares
from nmf_nb.threads import split, threads

MODELS = [kind(random_state=0) for kind in (NMF, FixedNormNMF, GNMF, PNNMF)]
BIG = datasets.make_factors(2500, 600, 8, noise=0.2, random_state=0)[0]


@unconverged
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_estimator_checks(model):
    estimator_checks.check_estimator(model)
    for check in [
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
        "dataframe_column_names_consistency",
    ]:
        getattr(estimator_checks, f"check_{check}")(type(model).__name__, model)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_grid_search_in_two_processes(model):
    digits, step = datasets.load_digits(), type(model).__name__.lower()
    pipeline = make_pipeline(model, LogisticRegression(max_iter=2000))
    search = GridSearchCV(pipeline, {f"{step}__n_components": [2, 10]}, cv=2, n_jobs=2)
    search.fit(digits.data[:400], digits.target[:400])
    assert search.best_params_ == {f"{step}__n_components": 10} and search.best_score_ > 0.6


def fit_big(name):
    return make(name, 8).fit(BIG).reconstruction_err_


def test_fits_from_several_threads_leave_blas_as_it_was():
    names = ["nmf", "pnnmf", "gnmf", "nmf"]
    expected, before = list(map(fit_big, names)), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(list(pool.map(fit_big, names)), expected, rtol=1e-3)
    assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_after_a_fork():
    names = ["nmf", "pnnmf", "gnmf"]
    expected = list(map(fit_big, names))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.allclose(pool.map_async(fit_big, names).get(120), expected, rtol=1e-3)


def test_a_thread_limit_is_respected():
    with threadpool_limits(1), threads(1e12):
        assert set(split(lambda a, b: threading.get_ident(), 100, 1e12)) == {threading.get_ident()}


def test_an_interrupt_leaves_nothing_behind(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    model, before = NMF(8).fit(BIG), threadpool_info()
    monkeypatch.setattr(LeastSquares, "step", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(BIG)
    assert threadpool_info() == before
    with pytest.raises(ValueError, match="not fitted"):
        model.transform(BIG)


@pytest.mark.parametrize("name", TUNED)
def test_global_random_state_is_not_used(name, X):
    before = np.random.get_state()[1:3]  # noqa: NPY002
    make(name, random_state=None).fit(X)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def python(code, cwd, **env):
    command = [sys.executable, *code]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | env, check=True, text=True, stdout=-1
    ).stdout


def test_an_install_with_nowhere_to_cache_works_and_imports_little(tmp_path):
    """Files stand where numba would make its folders, which stops even root."""
    package = tmp_path / "nmf_nb"
    shutil.copytree(Path(nmf_nb.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for init in package.rglob("__init__.py"):
        (init.parent / "__pycache__").touch()
    code = "import sys, nmf_nb; nmf_nb.NMF(1).fit([[1, 2]]); print(nmf_nb.__file__, *sys.modules)"
    blocked = str(package / "__pycache__")
    path, *loaded = python(["-c", code], tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked).split()
    assert Path(path).parent.samefile(package)
    assert not {"matplotlib", "dask", "nbdev", "fastcore", "pooch", "faiss"} & set(loaded)


def test_the_demo(tmp_path):
    shown = python(["-m", "nmf_nb"], tmp_path)
    assert all(name in shown for name in ("k-means", "GNMF", "PNNMF", "FixedNormNMF"))
    assert (tmp_path / "nmf_nb_demo.png").stat().st_size > 10_000
