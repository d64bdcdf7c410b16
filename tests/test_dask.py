"""Fits on Dask arrays, on the local scheduler and on a real two-process cluster."""

import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from cases import KL, distance, make, unconverged
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from scipy import sparse

from nmf_nb import NMF, datasets, select_rank, unmix
from nmf_nb.products.distributed import Distributed

X = datasets.make_factors(1200, 40, 4, noise=0.2, random_state=0)[0]
LAZY = da.from_array(X, chunks=(300, -1))


def never(*args, **kwargs):
    raise AssertionError("something was computed")


@pytest.mark.parametrize("blocks", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("name", ["nmf", "components", "codes"])
def test_the_error_matches_the_fit_in_memory(name, blocks):
    lazy, model = LAZY.map_blocks(blocks), make(name, 4)
    W = model.fit_transform(lazy)
    assert isinstance(W, da.Array) and model.converged_
    assert np.isclose(
        model.reconstruction_err_, make(name, 4).fit(X).reconstruction_err_, rtol=0.01
    )
    rebuilt = model.inverse_transform(W).compute()
    assert np.isclose(model.reconstruction_err_, np.linalg.norm(X - rebuilt))
    assert np.isclose(model.score(lazy), model.score(X))


def test_awkward_chunks_dtypes_and_scales():
    counts = np.round(20 * X).astype(np.uint8)
    counts[:500] = 0
    expected = make("nmf", 4).fit(counts).reconstruction_err_
    lazy = da.from_array(counts, chunks=((500, 0, 699, 1), 7))
    assert np.isclose(make("nmf", 4).fit(lazy).reconstruction_err_, expected, rtol=0.01)
    assert np.isclose(
        make("nmf", 4).fit(lazy * 1e-200).reconstruction_err_ * 1e200, expected, rtol=0.01
    )
    assert make("nmf", 4).fit_transform(LAZY.astype("f4")).compute().dtype == np.float32


@unconverged
def test_an_iteration_reads_each_block_once_and_the_graph_does_not_grow():
    reads, sizes = [], []
    counted = LAZY.map_blocks(lambda block: reads.append(1) or block, meta=LAZY._meta)
    with Callback(start=lambda graph: sizes.append(len(graph))):
        model = make("nmf", 4, tol=0, max_iter=12).fit(counted)
    assert len(reads) == LAZY.npartitions * len(sizes) and len(sizes) < 1.5 * model.n_iter_ + 8
    assert len(set(sizes[1:])) == 1


@pytest.mark.parametrize("name", ["gnmf", "pnnmf"])
def test_graph_models_map_lazily_and_refuse_to_fit(name):
    model = make(name, 4).fit(X[:500])
    with dask.config.set(scheduler=never):
        codes, labels = model.transform(LAZY), model.predict(LAZY)
        with pytest.raises(TypeError, match="sample"):
            make(name).fit(LAZY)
    expected = model.transform(X), model.predict(X)
    model.fit(X[500:])  # must not change the lazy results
    assert distance(codes.compute(), expected[0]) < 1e-6
    assert np.array_equal(labels.compute(), expected[1])


def test_what_is_not_supported_is_refused_before_anything_loads():
    with dask.config.set(scheduler=never):
        for call in (lambda: select_rank(LAZY, [2]), lambda: unmix(LAZY, 2)):
            with pytest.raises(TypeError, match="would load whole"):
                call()
        for options in ({"beta_loss": KL}, {"solver": "mu"}):
            with pytest.raises(ValueError, match="Dask array is not supported with"):
                NMF(**options).fit(LAZY)
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            NMF().fit(LAZY[LAZY[:, 0] > 0.1])
    for bad, message in [(LAZY - 1, "Negative"), (LAZY * np.nan, "missing cells")]:
        with pytest.raises(ValueError, match=message):
            NMF().fit(bad)


def test_a_killed_worker_costs_only_time(monkeypatch):
    expected = make("nmf", 4).fit(LAZY)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        spread, passes, code_pass = (LAZY + 0).persist(), [], Distributed.code_pass
        victim = next(iter(client.run(os.getpid).values()))

        def sabotaged(*args):
            passes.append(1)
            if len(passes) == 3:
                os.kill(victim, signal.SIGKILL)
            return code_pass(*args)

        monkeypatch.setattr(Distributed, "code_pass", sabotaged)
        model = make("nmf", 4).fit(spread)
        assert len(passes) > 3 and victim not in client.run(os.getpid).values()
        assert np.allclose(model.embedding_.compute(), expected.transform(X))
    assert np.allclose(model.loss_history_, expected.loss_history_)
