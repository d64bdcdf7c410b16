import matplotlib.pyplot as plt
import numpy as np
import pytest

from nmf_nb import datasets, metrics, unmix

SCENE = datasets.make_mixtures(3, 600, random_state=0)
CUBE = SCENE.data.reshape(20, 30, -1)


def scores(scene, result):
    order = metrics.match_components(scene.endmembers, result.endmembers)
    angle = metrics.spectral_angle(scene.endmembers, result.endmembers)
    return angle, metrics.abundance_rmse(scene.abundances, result.abundances[..., order])


@pytest.mark.parametrize(("name", "angle", "rmse"), [("samson", 0.03, 0.04), ("jasper", 0.06, 0.1)])
def test_real_scenes(name, angle, rmse):
    scene = datasets.load(name)
    found = scores(scene, unmix(scene.cube, len(scene.endmembers), random_state=0))
    assert found[0] < angle and found[1] < rmse


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_results_are_in_the_units_of_the_scene(scale):
    result = unmix(scale * SCENE.data, 3, random_state=0)
    assert max(scores(SCENE, result)) < 0.02
    errors = result.abundances @ result.endmembers / scale - SCENE.data
    assert np.allclose(result.residual / scale, np.sqrt((errors**2).mean(axis=1)), rtol=0.1)


def test_pixels_and_bands_without_data_are_left_out():
    cube = np.ma.array(CUBE.copy())
    cube[0], cube[1, :, 7], cube[2], cube[:, :, 50] = 0, np.nan, np.ma.masked, np.nan
    result = unmix(cube, 3, random_state=0)
    rest = unmix(np.delete(CUBE[3:], 50, 2), 3, random_state=0)
    assert np.isnan(result.abundances[:3]).all() and np.isnan(result.residual[:3]).all()
    assert np.allclose(result.abundances[3:], rest.abundances)
    assert np.isnan(result.endmembers[:, 50]).all()
    assert len(result.plot(SCENE.endmembers, names=["$5_a", "b", "c"])) == 2
    plt.close("all")


def test_slight_negatives_are_accepted_and_fill_values_are_not():
    cube = CUBE - 0.08
    before = cube.copy()
    assert cube.min() < 0 and np.allclose(unmix(cube, 3).abundances.sum(axis=2), 1)
    assert np.array_equal(cube, before)
    cube[0, 0] = -9999
    with pytest.raises(ValueError, match="set those to NaN"):
        unmix(cube, 3)


def test_bad_calls():
    for arguments, message in [((CUBE[0, 0], 3), "its shape is"), ((CUBE, 0), "n_endmembers must")]:
        with pytest.raises(ValueError, match=message):
            unmix(*arguments)
    with pytest.raises(ValueError, match="scale must be"):
        unmix(CUBE, 3, scale="mass")


def test_one_hot_pixel_does_not_cost_a_material():
    X = SCENE.data.copy()
    X[5, 7], X[9] = 5 * X.max(), 2 * X.max()
    result = unmix(X, 3, random_state=0)
    assert metrics.spectral_angle(SCENE.endmembers, result.endmembers) < 0.02
    assert set(np.argsort(result.residual)[-2:]) == {5, 9} and result.scale == "area"
