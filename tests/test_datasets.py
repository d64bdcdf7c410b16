"""The loaders on the real files, the downloader on a local server, and the generators."""

import hashlib
import os
import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from nmf_nb import datasets
from nmf_nb.datasets import DataUnavailable, corrupt, make_factors, make_mixtures

SIZES = {  # samples, features, classes
    "digits": (1797, 64, 10),
    "orl": (400, 1024, 40),
    "yale": (165, 1024, 15),
    "pie": (2856, 1024, 68),
    "umist": (575, 644, 20),
    "cbcl": (2429, 361, 0),
    "coil20": (1440, 1024, 20),
    "usps": (1854, 256, 10),
    "isolet": (1560, 617, 26),
    "tox171": (171, 5748, 4),
    "tdt2": (9394, 36771, 30),
    "classic3": (3891, 4303, 3),
    "bbc": (2225, 9635, 5),
    "samson": (9025, 156, 0),
    "jasper": (10000, 198, 0),
    "usgs": (498, 224, 0),
}


def load(name):
    try:
        return getattr(datasets, f"load_{name}")()
    except DataUnavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize("name", datasets._SETS)
def test_every_set(name):
    n, d, k = SIZES[name]
    bunch = load(name)
    X = bunch.data
    assert X.shape == (n, d) and X.dtype == np.float64 and bunch.credit
    assert 0 <= X.min() < X.max() < 1e5
    assert X.format == "csr" if name in ("tdt2", "classic3", "bbc") else X.flags.c_contiguous
    assert np.unique(bunch.get("target", [])).tolist() == list(range(k))
    assert len(bunch.get("target", range(n))) == n
    assert len(bunch.get("target_names", range(k))) == k
    assert len(bunch.get("terms", range(d))) == np.prod(bunch.get("image_shape", d)) == d
    if name in ("usps", "isolet", "cbcl"):
        assert X.min() == 0 and 0.99 < X.max() <= 1


@pytest.mark.parametrize("name", ["orl", "yale", "pie", "cbcl"])
def test_faces_are_upright_positives(name):
    faces = load(name)
    mean = faces.data.mean(axis=0).reshape(faces.image_shape)
    assert np.abs(mean - mean[:, ::-1]).sum() < np.abs(mean - mean[::-1]).sum()
    side = len(mean)
    assert mean[side // 8 : side // 3, side // 4].min() < mean[side // 2, side // 4]  # eye, cheek


def test_a_usps_one_is_a_vertical_stroke():
    usps = load("usps")
    one = usps.data[usps.target == 1].mean(axis=0).reshape(usps.image_shape)
    assert one[:, 7].mean() > 2 * one[7].mean()


@pytest.mark.parametrize("name, first", [("samson", "rock"), ("jasper", "tree")])
def test_scenes_agree_with_their_references(name, first):
    scene = load(name)
    model = (scene.abundances @ scene.endmembers).reshape(scene.data.shape)
    norms = np.linalg.norm(model, axis=1) * np.linalg.norm(scene.data, axis=1)
    assert np.mean((model * scene.data).sum(axis=1) / norms) > 0.98
    assert np.array_equal(scene.cube.reshape(scene.data.shape), scene.data)
    assert scene.endmember_names[0] == first


def test_usgs_is_sorted_reflectance():
    usgs = load("usgs")
    assert (np.diff(usgs.wavelengths) > 0).all() and usgs.data.max() < 1.1
    assert len(usgs.names) == 498 and usgs.names[0] == "Acmite NMNH133746"


def test_names():
    assert {f"load_{name}" for name in SIZES} | {"corrupt"} <= set(datasets.__all__)
    assert pickle.loads(pickle.dumps(datasets.load_orl)) is datasets.load_orl
    with pytest.raises(ValueError, match="Choose from digits, orl"):
        datasets.load("mnist")


GOOD = b"0123456789" * 100


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local server, which stands in for the home of ORL.mat."""
    state = SimpleNamespace(status=200, body=GOOD, length=len(GOOD), hits=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.hits += 1
            self.send_response(state.status)
            self.send_header("Content-Length", str(state.length))
            self.end_headers()
            self.wfile.write(state.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}/ORL.mat"
        state.path = tmp_path / "cache" / "ORL.mat"
        pin = state.url, hashlib.sha256(GOOD).hexdigest()
        monkeypatch.setattr(datasets, "_FILES", {"ORL.mat": pin})
        monkeypatch.setenv("NMF_NB_DATA", str(state.path.parent))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        http.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(server):
    for _ in range(2):
        assert datasets._fetch("ORL.mat").read_bytes() == GOOD and server.hits == 1
    server.path.write_bytes(GOOD[:-1])
    assert datasets._fetch("ORL.mat").read_bytes() == GOOD and server.hits == 2


@pytest.mark.parametrize("fault", [{"status": 404}, {"body": GOOD[:500]}, {"body": GOOD[::-1]}])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(server, fault):
    vars(server).update(fault)
    with pytest.raises(DataUnavailable, match="ORL.mat is missing") as caught:
        datasets.load_orl()
    assert server.url in str(caught.value) and str(server.path) in str(caught.value)
    assert not list(server.path.parent.iterdir())


def test_a_read_only_folder_is_used_but_a_damaged_file_is_not(server):
    datasets._fetch("ORL.mat")
    server.status = 503
    server.path.parent.chmod(0o555)
    try:
        assert datasets._fetch("ORL.mat").read_bytes() == GOOD
        server.path.write_bytes(GOOD[:500])
        with pytest.raises(DataUnavailable, match="damaged"):
            datasets.load_orl()
    finally:
        server.path.parent.chmod(0o755)


@pytest.mark.parametrize("noise", [0, 0.1, 1])
@pytest.mark.parametrize("density", [0, 0.2, 1])
def test_planted_factors(noise, density):
    X, W, C = make_factors(50, 40, 4, noise=noise, density=density, random_state=0)
    assert min(X.min(), W.min(), C.min()) >= 0
    assert all(F.any(axis=axis).all() for F in (W, C) for axis in (0, 1))
    assert np.linalg.norm(X - W @ C) / np.linalg.norm(W @ C) == pytest.approx(noise, rel=1e-3)


@pytest.mark.parametrize("max_purity", [0.25, 0.26, 0.7, 1])
def test_abundances(max_purity):
    scene = make_mixtures(4, 300, snr=np.inf, max_purity=max_purity, random_state=0)
    A = scene.abundances
    assert A.min() >= 0 and A.max() <= max_purity and np.allclose(A.sum(axis=1), 1)
    assert (A.max(axis=0) == 1).all() == (max_purity == 1)
    assert np.array_equal(scene.data, A @ scene.endmembers)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_mixtures_scale_with_their_endmembers(scale):
    plain, scaled = (make_mixtures(s * np.eye(3), 2, random_state=0).data for s in (1, scale))
    assert np.allclose(plain, scaled / scale)


def test_corrupt_changes_a_copy():
    X = np.asfortranarray(np.random.default_rng(0).uniform(1, 2, (40, 10)))
    X.flags.writeable = False
    out = corrupt(X, cells=0.25, rows=0.1, random_state=0)
    changed = out[:40][out[:40] != X]
    assert out.shape == (44, 10) and len(changed) in (99, 100) and set(changed) == {0, X.max()}
    assert np.array_equal(corrupt(X, cells=0, rows=0), X)


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_seeds_repeat(seed):
    for make in (
        lambda s: make_factors(9, 8, 2, noise=0.1, random_state=s)[0],
        lambda s: make_mixtures(3, 9, random_state=s).data,
        lambda s: corrupt(np.eye(20), random_state=s),
    ):
        assert np.array_equal(make(seed(1)), make(seed(1)))
        assert not np.array_equal(make(seed(1)), make(seed(2)))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: make_factors(5, 5, 0), "rank must be an integer of at least 1"),
        (lambda: make_factors(5.5, 5, 2), "n_samples"),
        (lambda: make_factors(5, 5, 2, noise=np.nan), "noise"),
        (lambda: make_mixtures(2.5, 9), "endmembers"),
        (lambda: make_mixtures(4, 9, max_purity=0.2), "from 0.25 to 1"),
        (lambda: make_mixtures(-np.eye(2), 9), "negative"),
        (lambda: corrupt(np.eye(2), cells=10), "cells"),
        (lambda: corrupt(sparse.eye(2)), "toarray"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
