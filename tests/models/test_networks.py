"""Networks, classes and counts: their defaults, their storing, and what is refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdrun


@pytest.mark.parametrize("loss", ["half_mse", "softmax"])
@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_adam_follows_torch_step_for_step(book, activation, loss):
    torch = pytest.importorskip("torch")
    config = {
        "data": book.data_for(loss),
        "loss": loss,
        "model": {"hidden": [5, 3], "activation": activation},
    }
    points = gdrun.run(
        config, optimizer="adam", step_size=0.05, l2=0.01, max_iterations=20
    ).record.trace.parameters
    layers = [
        [torch.tensor(part, requires_grad=True) for part in layer] for layer in book.split(points[0], config)
    ]
    adam, (x, y) = (
        torch.optim.Adam([part for layer in layers for part in layer], 0.05),
        map(torch.tensor, config["data"].values()),
    )
    for _ in range(20):
        adam.zero_grad()
        signal = x
        for weights, bias in layers:
            signal = getattr(torch, activation)(scores := signal @ weights + bias)
        fit = (
            torch.nn.functional.cross_entropy(scores, y.long())
            if loss == "softmax"
            else ((scores[:, 0] - y) ** 2).mean() / 2
        )
        (fit + 0.005 * sum((weights**2).sum() for weights, _ in layers)).backward()
        adam.step()
    assert_allclose(
        points[-1], np.concatenate([part.detach().ravel() for layer in layers for part in layer]), atol=1e-9
    )


@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
def test_a_standardized_network_takes_the_steps_that_it_would_on_scaled_data(book, optimizer):
    x, y = book.data_for("half_mse").values()
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std()
    real = x * [1e4, 1e-3, 1, 50] + [3e5, 0, -7, 2000]
    run = {"model": {"hidden": [6]}, "optimizer": optimizer, "step_size": 0.05, "max_iterations": 30}
    scaled = gdrun.run({"data": {"x": x, "y": y}}, **run)
    in_units = gdrun.run({"data": {"x": real, "y": 1e6 + 3e4 * y}}, standardize=True, **run)
    assert_allclose(in_units.trace["loss"], 9e8 * scaled.trace["loss"], rtol=1e-7)
    assert_allclose(in_units.predict(real), 1e6 + 3e4 * scaled.predict(x), rtol=1e-9)


def test_the_default_learns_a_curve_in_real_units_and_not_the_noise():
    chance = np.random.default_rng(0)
    x = chance.uniform([1e3, 1990, -1e-4], [5e4, 2020, 1e-4], (600, 3))
    y = 3e5 + 1e5 * np.sin(x[:, 0] / 6e3) + 200 * (x[:, 1] - 2005) ** 2 + chance.normal(0, 3e3, 600)
    run = gdrun.run({"data": {"x": x, "y": y, "validation": 0.2}, "model": {"hidden": [32, 32]}}).summary
    assert run["validation_metrics"]["r2"] > 0.98
    # Half of this target is noise, which the network has the room to learn by heart.
    x = chance.normal(size=(400, 8))
    noisy = {"x": x, "y": x[:, 0] + chance.normal(size=400), "validation": 0.4}
    run = gdrun.run({"data": noisy, "model": {"hidden": [32, 32]}}).summary
    assert run["method"]["options"]["weight_decay"] > 0
    assert run["validation_metrics"]["r2"] > 0.2


def test_a_default_network_exits_0_and_is_replayed_and_applied(cli, folder):
    (folder / "xor.csv").write_text("a,b,kind\n0,0,same\n0,1,other\n1,0,other\n1,1,same\n")
    run = cli(
        "run", "xor.csv", "-s", "data.target=kind", "-s", "model.hidden=[16]", "--out", "fit", "--json"
    ).summary
    assert (run["metrics"], run["parameters"], run["warnings"]) == ({"accuracy": 1}, None, [])
    assert {"data.png", "confusion.png", "path.png"} <= {path.name for path in (folder / "fit").iterdir()}
    assert cli("run", "fit/config.yaml", "--json", "--no-plots").summary["loss"] == run["loss"]
    classes = [line.split(",")[-1] for line in cli("predict", "fit", "xor.csv").stdout.split()]
    assert classes == ["class", "same", "other", "other", "same"]


def test_a_large_model_keeps_few_points_but_every_loss(book, folder):
    config = {
        "data": book.data_for("softmax") | {"validation": 0.3},
        "loss": "softmax",
        "model": {"hidden": [300, 300]},
    }
    result = gdrun.run(config, optimizer="adam", step_size=0.001, max_iterations=60, record_every=1)
    stored = gdrun.load(result.save("fit"))
    kept = stored.summary["parameter_iterations"]
    assert (kept[0], kept[-1], len(stored.trace["loss"])) == (0, 60, 61)
    assert np.isfinite(stored.trace["validation_loss"]).all()
    assert 5 < len(kept) == len(np.load("fit/parameters.npy")) < 16
    shorter = gdrun.run(config, optimizer="adam", step_size=0.001, max_iterations=kept[1])
    assert_array_equal(shorter.parameters, np.load("fit/parameters.npy")[1])
    assert sum(path.stat().st_size for path in (folder / "fit").iterdir()) < 20e6


def test_a_confusion_matrix_counts_the_predictions(book):
    x, y = (data := book.data_for("softmax")).values()
    result = gdrun.run({"data": data, "loss": "softmax", "predict": x[:1]})
    predicted, counts = result.predict(x).argmax(axis=1), np.zeros((3, 3))
    np.add.at(counts, (y.astype(int), predicted), 1)
    assert_array_equal(result.record.scene().fit.confusion, [[counts]])
    assert result.summary["metrics"]["accuracy"] == pytest.approx(counts.trace() / 90)
    [row] = result.summary["predictions"]
    assert row["after"] == predicted[0]
    assert_allclose(list(row["probabilities"].values()), result.predict(x)[0])


def test_the_poisson_fit_of_groups_is_their_means():
    result = gdrun.run({"data": {"x": [0, 0, 0, 1, 1], "y": [2, 3, 7, 4e6, 6e6]}, "loss": "poisson"})
    assert_allclose(result.predict([0, 1]), [4, 5e6], rtol=1e-7)
    y, means = np.array([2, 3, 7, 4e6, 6e6]), np.array([4, 4, 4, 5e6, 5e6])
    assert result.summary["metrics"]["deviance"] == pytest.approx(2 * (y * np.log(y / means)).mean())


@pytest.mark.parametrize(
    ("data", "loss"),
    [
        ({"x": [[0, 1], [0, 2], [1, 1], [1, 3], [0, 3]], "y": [3, 5, 0, 0, 4]}, "poisson"),
        ({"x": [1, 2, 5, 6, 5.5, 7, 6.5], "y": list("aabbccb")}, "softmax"),
    ],
)
def test_a_fit_with_no_finite_optimum_says_so_and_the_advised_penalty_cures_it(data, loss):
    run = gdrun.run({"data": data, "loss": loss}).summary
    assert (run["status"], run["cause"], run["optimum"]) == ("stalled", "separable", None)
    l2 = float(run["advice"][0].rpartition("l2=")[2].rstrip("."))
    assert gdrun.run({"data": data, "loss": loss, "l2": l2}).summary["status"] == "converged"


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([1, -2, 3], {"loss": "poisson"}, "counts from 0 up, and y is -2 in row 2"),
        ([0, 0, 0], {"loss": "poisson"}, "some counts above 0"),
        (["a"] * 3, {}, r"holds 1 value \(a\)"),
        (range(3000), {"loss": "softmax"}, "holds 3,000 values"),
        (np.arange(30) / 7, {"loss": "softmax"}, "such as half_mse"),
        ([1, 2, 3], {"model": {"hidden": [10**6, 10**6]}}, "Lower model.hidden"),
        ([1, 2, 3], {"model": {"hidden": []}}, "sizes of its layers"),
        ([1, 2, 3], {"model": {"hidden": [0]}}, "from 1 up"),
        ([1, 2, 3], {"model": {"hidden": 4, "activation": "gelu"}}, "relu, tanh, sigmoid"),
        ([1, 2, 3], {"model": {"layers": [4]}}, "no key layers"),
        (
            [1, 2, 3],
            {"model": {"hidden": 4}, "expect": {"parameters": {"x": {"max": 1}}}},
            "too many to list",
        ),
        ([1, 2, 3], {"optimizer": "saga", "gradient_noise": 0.1}, "remove noise"),
    ],
)
def test_bad_input_is_refused_with_its_cause(y, settings, message):
    with pytest.raises(gdrun.InputError, match=message):
        gdrun.run({"data": {"x": range(len(y)), "y": y}}, **settings)


def test_the_lessons_show_what_they_say():
    ends = {
        name: {run["name"]: run for run in gdrun.compare(name).summary["runs"]}
        for name in ("spirals", "lasso", "variance")
    }
    accuracies = [run["validation_metrics"]["accuracy"] for run in ends["spirals"].values()]
    assert accuracies[0] < 0.9 < 0.98 < accuracies[1]
    assert ends["lasso"]["fista"]["iterations"] < ends["lasso"]["ista"]["iterations"] / 3
    assert ends["variance"]["saga"]["gap"] < 1e-12 < 1e-4 < ends["variance"]["sgd"]["gap"]
    assert gdrun.run("box").summary["parameters"] == pytest.approx(
        {"x": 0.5, "y": 1 + 1.5 * 2.5 / 4}, rel=1e-6
    )
    sweep = gdrun.sweep("overfit")
    training, held_out = np.transpose(
        [(run["loss"], run["validation_loss"]) for run in sweep.summary["runs"]]
    )
    assert (np.diff(training) < 0).all() and min(held_out[[0, -1]]) > 5 * held_out.min()
    assert {"training", "validation"} <= {
        text.get_text() for text in sweep.figure("sweep").subfigs[0].legends[0].texts
    }
