"""What the plots draw, on awkward text, large and degenerate data, and bad input."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from sklearn.decomposition import NMF

from nmf_nb import plots

pytestmark = pytest.mark.filterwarnings("error")
TEXT = ["$5_a", r"$\nonsense$", "_x"]
EYE = np.eye(3)
EYE.flags.writeable = False


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    settings = dict(plt.rcParams)
    yield
    plt.close("all")
    assert dict(plt.rcParams) == settings


def render(drawn):
    drawn.figure.canvas.draw()
    return drawn


def ticks(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plots.convergence(dict.fromkeys(TEXT, [2, 1]), ylabel=TEXT[1]),
        lambda: [plots.gallery(EYE, (1, 3), title=text) for text in TEXT][1],
        lambda: plots.top_terms(EYE, TEXT, titles=TEXT),
        lambda: plots.codes(EYE, TEXT),
        lambda: plots.confusion(TEXT, TEXT),
        lambda: plots.spectra(EYE, names=TEXT),
        lambda: plots.abundances(EYE[None], names=TEXT),
    ],
)
def test_text_is_shown_as_typed(draw):
    render(draw())
    texts = [t for n in plt.get_fignums() for t in plt.figure(n).findobj(Text) if t.get_visible()]
    ours = [t for t in texts if t.get_text() in TEXT]
    assert {t.get_text() for t in ours} == set(TEXT)
    assert not any(t.get_parse_math() for t in ours)


@pytest.mark.parametrize(
    "function, args",
    [
        (plots.convergence, ([0.0],)),
        (plots.rank_scores, ([2], [0], [0], 2)),
        (plots.gallery, ([[0, 0], [np.nan, np.nan]], (1, 2))),
        (plots.neighbour_graph, ([[0, 0]], [-1], [-1])),
        (plots.neighbour_graph, ([[0, 0]], [-1], [0])),
        (plots.codes, ([[0]], [0])),
        (plots.confusion, ([0], [0])),
        (plots.consensus, ([[1]],)),
    ],
)
def test_degenerate_data_is_drawn_on_the_given_axes(function, args):
    ax = plt.figure().add_subplot()
    assert render(function(*args, ax=ax)) is ax and len(plt.get_fignums()) == 1


def test_degenerate_grids():
    render(plots.top_terms([[0, 0]], ["a", "b"]))
    render(plots.spectra([0, 0], [1, 2]))
    render(plots.abundances(np.full((2, 2, 1), np.nan), residual=np.zeros((2, 2))))


def test_many_samples_and_clusters():
    rng = np.random.default_rng(0)
    labels = rng.integers(200, size=20_000)
    ax = render(plots.codes(rng.random((20_000, 30)), labels))
    assert ax.images[0].get_array().shape == (30, 2000) and len(ax.get_xticks()) <= 20
    assert not render(plots.confusion(labels, labels[::-1])).texts
    pairs = np.arange(6000)
    ax = render(plots.neighbour_graph(np.sort(rng.random((6000, 2)), 0), pairs ^ 1, pairs // 2))
    assert len(ax.collections) == 36


def test_convergence_of_a_model_against_time():
    model = NMF()
    model.loss_history_ = [3, 1, 0]
    ax = plots.convergence({"a": model}, times={"a": [0.1, 0.2, 0.4]})
    assert ax.lines[0].get_xydata().tolist() == [[0.1, 3], [0.2, 1], [0.4, 0]]
    assert (ax.get_xlabel(), ax.get_yscale()) == ("time (s)", "linear")


def test_gallery_is_in_reading_order():
    picture = plots.gallery([[1, 2], [4, 0], [0, 9]], (1, 2), columns=2).images[0].get_array()
    assert picture[::2].tolist() == [[0.5, 1, None, 1, 0], [0, 1, None, None, None]]


def test_cut_links_are_those_outside_a_component():
    points = np.c_[range(6), range(6)]
    ax = plots.neighbour_graph(points, [1, 0, 1, 2, 5, 4], [0, 0, 1, 1, -1, -1])
    kept, cut = ([link[0, 0] for link in c.get_segments()] for c in ax.collections[:2])
    assert (kept, cut) == ([0, 1, 3], [2, 4, 5])


def test_confusion_with_unequal_numbers_of_clusters():
    ax = plots.confusion(list("abbccc"), [7, 7, 7, 5, 5, 5])
    assert ax.images[0].get_array().tolist() == [[2, 0], [0, 3], [1, 0]]
    assert ticks(ax.get_yticklabels()) == ["b", "c", "a"]
    assert ticks(ax.get_xticklabels()) == ["7", "5"]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_references_are_matched_and_scaled(scale):
    axes = render(plots.spectra(scale * EYE[::-1], 5 * EYE[:2])).axes
    for ax, row in zip(axes[:2], EYE):
        assert all(np.allclose(line.get_ydata() / scale, row) for line in ax.lines)
    assert [len(ax.lines) for ax in axes] == [2, 2, 1] and axes[2].get_title() == "unmatched"


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: plots.convergence(NMF()), "Fit it first"),
        (lambda: plots.convergence({}), "empty"),
        (lambda: plots.convergence(EYE), "as a dict"),
        (lambda: plots.convergence({"a": [1]}, times={"b": [1]}), "entry for each"),
        (lambda: plots.convergence([2, 1], times=[1]), "one per loss"),
        (lambda: plots.rank_scores([2, 3], [1, 1], [0, 0], 0), "not among"),
        (lambda: plots.gallery(EYE, (2, 2)), "one image per row"),
        (lambda: plots.gallery(EYE, (1, 3), columns=0), "columns"),
        (lambda: plots.top_terms(EYE, ["a"]), "one per column"),
        (lambda: plots.neighbour_graph(EYE, [1, 0, 0], [0, 0, 0]), "Project"),
        (lambda: plots.neighbour_graph(EYE[:, :2], [1, 0, 3], [0, 0, 0]), "row numbers"),
        (lambda: plots.codes(EYE, [0, 1]), "one per row"),
        (lambda: plots.consensus(2 * EYE), "from 0 to 1"),
        (lambda: plots.spectra(EYE, names=["a"]), "one per endmember"),
        (lambda: plots.abundances(EYE), "Reshape"),
        (lambda: plots.abundances(EYE[None], residual=EYE), "per pixel"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not plt.get_fignums()
