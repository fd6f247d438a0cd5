import io

import numpy as np
import pytest

import gdrun
from gdrun.results.scene import Scene
from gdrun.results.scene.valley import along_valley


def scene_of(config, **settings):
    return gdrun.run(config, **settings).record.scene()


def holds(landscape, points):
    return bool(((points >= landscape.frame[0]) & (points <= landscape.frame[1])).all())


def test_the_curve_of_one_parameter_shows_the_valley_not_taken():
    landscape = scene_of("valleys").landscape
    x = landscape.mesh[:, 0]
    assert landscape.loss == pytest.approx(x**4 - 3 * x**2 + x)
    assert holds(landscape, np.array([[-1.3008], [1.1309], [2]]))


def test_the_frame_holds_the_path_and_the_optimum_at_one_scale():
    record = gdrun.run("ellipse").record
    landscape = record.scene().landscape
    x, y = np.moveaxis(landscape.mesh, -1, 0)
    assert landscape.loss == pytest.approx(3 * x**2 + 2 * y**2)
    assert landscape.optimum == pytest.approx(np.zeros((1, 2)))
    assert holds(landscape, record.trace.parameters)
    assert np.ptp(x) / np.ptp(y) == pytest.approx(4 / 3)


@pytest.mark.parametrize("across", [0, 1])
def test_the_mesh_follows_a_narrow_valley(across):
    def height_above_floor(mesh):
        return mesh[..., across] - mesh[..., 1 - across] ** 2

    def loss_on(mesh):
        return 1000 * height_above_floor(mesh) ** 2 + (1 - mesh[..., 1 - across]) ** 2

    frame = np.array([[-1.2, -1.2], [1.2, 1.2]])
    mesh = along_valley(loss_on, frame, 41)
    floor = height_above_floor(mesh).take(20, axis=1 - across)
    assert floor[2:-2] == pytest.approx(np.zeros(37), abs=1e-9)
    assert mesh[[0, -1], [0, -1]] == pytest.approx(frame)


def test_a_diverged_run_does_not_shrink_the_landscape_to_a_dot():
    record = gdrun.run("diverge").record
    landscape = record.scene().landscape
    assert np.abs(record.trace.parameters[-1]).max() > 1e4
    assert np.abs(landscape.frame).max() < 30
    assert holds(landscape, record.trace.parameters[:8])


def test_a_diverged_contender_leaves_the_frame_to_the_others():
    together = gdrun.compare(["bgd", "diverge"]).record.scene().landscape
    assert together.frame == pytest.approx(scene_of("bgd").landscape.frame)


def test_a_slice_holds_a_path_that_lies_in_a_plane():
    config = {"function": "a^2 + b^2 + 5c^2 + 5d^2", "start": [1, 2, 3, 4], "step_size": 0.05}
    record = gdrun.run(config).record
    landscape, path = record.scene().landscape, record.trace.parameters
    assert landscape.share == pytest.approx(1)
    assert landscape.origin + landscape.locate(path) @ landscape.basis == pytest.approx(path, abs=1e-9)
    points = landscape.origin + landscape.mesh @ landscape.basis
    assert landscape.loss == pytest.approx(points**2 @ [1, 1, 5, 5])


def test_a_slice_follows_the_parameters_that_matter_whatever_their_units():
    result = gdrun.run("scaling")
    landscape = result.record.scene().landscape
    start = landscape.locate(result.record.trace.parameters[0])
    shown = gdrun.run(
        "scaling", start=(landscape.origin + start @ landscape.basis).tolist(), max_iterations=0
    )
    assert shown.summary["loss"] == pytest.approx(result.summary["start_loss"], rel=0.05)


def test_a_closeup_holds_the_creep_along_the_valley():
    record = gdrun.run("bgd").record
    scene = record.scene()
    assert holds(scene.closeup, np.vstack([record.trace.parameters[5:], [2, 3]]))
    assert (np.ptp(scene.closeup.frame, axis=0) < np.ptp(scene.landscape.frame, axis=0) / 5).all()
    assert scene_of("bowl").closeup is None


def test_a_landscape_from_a_sample_is_lowest_at_the_optimum_of_all_rows():
    result = gdrun.run({"data": {"samples": 30_000, "features": 1, "noise": 1}, "loss": "huber"})
    landscape = result.record.scene().landscape
    lowest = landscape.mesh.reshape(-1, 2)[landscape.loss.argmin()]
    assert not landscape.exact
    assert (np.abs(lowest - landscape.optimum[0]) <= np.ptp(landscape.frame, axis=0) / 70).all()
    assert landscape.loss.min() == pytest.approx(result.summary["optimum"]["loss"], rel=1e-4)


def test_without_an_optimum_a_sample_is_still_centred_on_that_of_all_rows():
    config = {"data": {"samples": 30_000, "features": 2}, "intercept": False, "loss": "logistic"}
    best = list(gdrun.run(config).summary["parameters"].values())
    landscape = scene_of(config, optimizer="mbgd", max_epochs=1, diagnostics=False).landscape
    lowest = landscape.mesh.reshape(-1, 2)[landscape.loss.argmin()]
    assert not landscape.exact and not len(landscape.optimum)
    assert (np.abs(lowest - landscape.locate(np.array(best))) <= np.ptp(landscape.frame, axis=0) / 50).all()


def test_the_frame_stays_near_the_path_among_endless_valleys():
    record = gdrun.run({"function": "x*cos(0.15*pi*x)", "start": 10}, step_size=2, max_iterations=10).record
    assert np.ptp(record.scene().landscape.frame) < 2.5 * np.ptp(record.trace.parameters)


@pytest.mark.parametrize("features", [1, 3])
def test_a_standardized_run_is_drawn_in_a_round_bowl(features):
    x = (
        500
        + [1, 30, 900][:features]
        * np.linalg.qr(np.vander(np.arange(40.0), 4, increasing=True))[0][:, 1:][:, :features]
    )
    data = {"x": x, "y": x.sum(axis=1) + np.arange(40) % 3}
    result = gdrun.run(
        {"data": data}, standardize=True, optimizer="sgd", step_size=0.05, start=0, max_epochs=3
    )
    landscape = Scene.from_arrays(result.record.scene().to_arrays()).landscape
    away = ((landscape.mesh - landscape.optimum[0]) ** 2).sum(axis=-1)
    assert landscape.standardized
    assert landscape.loss == pytest.approx(result.summary["optimum"]["loss"] + away / 2, rel=1e-6)
    corner = landscape.mesh[0, 0]
    assert landscape.locate(landscape.origin + corner @ landscape.basis) == pytest.approx(corner)


def test_contenders_in_different_spaces_are_drawn_in_the_datas_own():
    assert not gdrun.compare("scaling").record.scene().landscape.standardized


def test_a_python_function_is_called_sparingly():
    calls = []

    def bowl(point):
        calls.append(point)
        return point @ point, 2 * point

    record = gdrun.run({"function": bowl, "start": [1, 2], "step_size": 0.1, "max_iterations": 5}).record
    calls.clear()
    landscape = record.scene().landscape
    assert landscape.loss == pytest.approx((landscape.mesh**2).sum(axis=-1))
    assert len(calls) < 500


def test_the_fit_is_the_prediction_before_and_after():
    fit = scene_of("doubling").fit
    assert fit.before[0] == pytest.approx(fit.mesh[:, 0])
    assert fit.after[0] == pytest.approx(1.9999444396553 * fit.mesh[:, 0])


def test_many_features_are_not_stored():
    result = gdrun.run({"data": {"samples": 300, "features": 40}})
    fit = result.record.scene().fit
    assert fit.x.size == fit.mesh.size == 0
    assert fit.after[0] == pytest.approx(fit.y, abs=1e-6)


@pytest.mark.parametrize("config", ["valleys", "bgd", "logistic"])
def test_a_scene_survives_a_file_without_pickles(config):
    arrays, file = scene_of(config).to_arrays(), io.BytesIO()
    np.savez(file, **arrays)
    file.seek(0)
    np.testing.assert_equal(Scene.from_arrays(np.load(file, allow_pickle=False)).to_arrays(), arrays)


@pytest.mark.parametrize("key", ["landscape.mesh", "landscape.loss", "closeup.basis", "fit.y", "fit.after"])
def test_damaged_arrays_are_refused(key):
    arrays = scene_of("bgd").to_arrays()
    with pytest.raises(ValueError, match="do not fit together"):
        Scene.from_arrays(arrays | {key: np.zeros(7)})
    del arrays[key]
    with pytest.raises(KeyError):
        Scene.from_arrays(arrays)
