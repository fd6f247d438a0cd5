"""Someone who names no method gets the answer, or exit 3."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize, minimize_scalar, rosen, rosen_der

import gdrun
from benchmarks import functions
from benchmarks.fits import random_fit
from gdrun.results.expectations import has_failed

X = np.linspace(0, 10, 50)
NOISE = np.random.default_rng(0).standard_normal(50)


def fit(model, start, y, x=X, **settings):
    return gdrun.run({"data": {"x": x, "y": y}, "model": model, "start": start}, **settings).summary


def values(summary):
    return list(summary["parameters"].values())


@pytest.mark.parametrize(
    ("how", "count", "share"), [("near", 400, 0.98), ("search", 80, 0.9), ("ones", 40, 0.3)]
)
def test_random_fits_agree_with_scipy_and_no_miss_is_silent(how, count, share):
    solved = 0
    for case in map(random_fit, range(count)):
        start = {"near": case.start, "search": "search", "ones": dict.fromkeys(case.start, 1)}[how]
        try:
            summary = gdrun.run(case.config(start)).summary
        except gdrun.InputError as error:
            assert how == "ones" and "start" in str(error)
            continue
        solved += summary["status"] == "converged" and case.is_solved_by(summary["loss"])
        assert case.is_solved_by(summary["loss"]) or summary["advice"]
    assert solved >= share * count


@pytest.mark.parametrize("name", functions.FUNCTIONS)
def test_the_functions_of_more_garbow_and_hillstrom(name):
    summary = gdrun.run(functions.config(name)).summary
    assert (summary["status"], summary["analysis"]["endpoint"]) == ("converged", "minimum")
    assert functions.is_solved_by(name, summary["loss"])


@pytest.mark.parametrize(
    ("function", "start", "end"),
    [
        ("(x - 1e9)^2 + 1e-6(y - 5)^2", [0, 0], [1e9, 5]),
        ("1e8(x - 5000)^2 + cos(y)", [0, 2], [5000, np.pi]),
        ("(x - 3)^4 + (y - 1)^2", [0, 0], [3, 1]),
        ("(a - 1 + 10(b - 1))^2 + 5(c - d)^2 + (b - 2c + 1)^4 + 10(a - d)^4", [4, 0, 1, 2], [1] * 4),
        ("x^2 + (y^2 - 1)^2", [1, 0], [0, 1]),
        ("(x - 1)^4", 1e9, [1]),
        ("(x - 2)^2 + exp(-1/x^2)/1e9", -1, [2]),
        (lambda p: (np.abs(p - 1).sum(), np.sign(p - 1)), list(np.linspace(2, 5, 10)), [1] * 10),
        ("4(1/r^12 - 1/r^6)", 3, [2 ** (1 / 6)]),
        ("abs(x - 1) + 2abs(y + 2)", [5, 5], [1, 2]),
        ("8abs(y - x^2) + (1 - x)^2", [-1.2, 1], [1, 1]),
        ("2 - exp(-sqrt(x^2 + y^2)) - cos(x)*cos(y)", [0.3, 0.2], [0, 0]),
        (lambda p: (rosen(p), rosen_der(p)), [0] * 5, [1] * 5),
        (lambda p: (rosen(p), rosen_der(p)), [0] * 60, [1] * 60),
        (lambda p: ((w := np.geomspace(1, 1e8, 80)) @ (p - 1) ** 2, 2 * w * (p - 1)), [0] * 80, [1] * 80),
    ],
)
def test_a_function_ends_at_its_minimum(function, start, end):
    summary = gdrun.run({"function": function, "start": start}).summary
    assert (summary["status"], summary["advice"]) == ("converged", [])
    assert np.abs(values(summary)) == approx(end, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("diagnostics", [True, False])
@pytest.mark.parametrize(
    ("function", "start"),
    [
        *(
            (text, 1)
            for text in ["x + y", "x^3", "exp(x)", "exp(-x^2)", "1/x", "log(x)", "sqrt(x)", "tan(x)"]
        ),
        ("x^2 - y^2", [1, 0]),
        (
            lambda p: ((p[0] ** 2 - 1) ** 2 + p[1:] @ p[1:], np.r_[4 * p[0] ** 3 - 4 * p[0], 2 * p[1:]]),
            [0] + [1] * 60,
        ),
        (lambda p: (-(e := np.exp(-(p - 5) @ (p - 5))), 2 * e * (p - 5)), [0] * 60),
        ("x^3 - 3x*y^2", [0, 0]),
        ("abs(x - y) - (x + y)^2", [1, -1]),
        (lambda p: (np.exp(p).sum(), np.exp(p)), [0] * 60),
        (lambda p: (np.cos(p).sum(), -np.sin(p)), [0] * 60),
    ],
)
def test_where_there_is_no_minimum_to_be_had_the_run_fails(function, start, diagnostics):
    summary = gdrun.run({"function": function, "start": start}, diagnostics=diagnostics).summary
    assert has_failed(summary)
    assert bool(summary["advice"]) == diagnostics


def test_a_miss_exits_3_and_so_does_its_replay_but_not_under_the_users_cap(cli, folder):
    (folder / "c.yaml").write_text("function: 1/x\nstart: 1\n")
    cli("run", "c.yaml", "--out", "first", "--no-plots", exit=3)
    cli("run", "first/config.yaml", "--out", "again", "--no-plots", exit=3)
    assert (folder / "first/trace.csv").read_bytes() == (folder / "again/trace.csv").read_bytes()
    assert (
        cli("run", "c.yaml", "-s", "max_iterations=5", "--no-plots", "--json").summary["status"] == "capped"
    )
    cli("run", "c.yaml", "-s", "expect.status=stalled", "--no-plots")
    assert (
        cli("run", "first", "-s", "step_size=0.1", "--no-plots", "--json").summary["method"]["optimizer"]
        == "bgd"
    )


@pytest.mark.parametrize(
    "config",
    ["spectrum", {"data": {"samples": 50, "features": 3}}, {"data": {"samples": 400, "features": 301}}],
)
def test_what_auto_becomes_can_be_typed(config):
    chosen = gdrun.run(config).summary
    method = {"name": chosen["method"]["optimizer"]} | chosen["method"]["options"]
    typed = gdrun.run(config, optimizer=method, **({} if config == "spectrum" else {"start": 0})).summary
    assert "optimizer" in chosen["method"]["automatic"] and "optimizer" not in typed["method"]["automatic"]
    assert values(typed) == approx(values(chosen), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("width", [4, 320])
@pytest.mark.parametrize("loss", ["half_mse", "logistic", "huber"])
def test_a_linear_fit_at_any_conditioning_is_that_of_the_whitened_columns(loss, width):
    chance = np.random.default_rng(width)
    white = chance.standard_normal((2000, width))
    y = white @ chance.standard_normal(width) / width**0.5 + chance.logistic(size=2000)
    y = 1.0 * (y > 0) if loss == "logistic" else y
    x = white * np.geomspace(1, 1e-6, width) @ np.linalg.qr(chance.standard_normal((width, width)))[0]

    def objective(theta):
        score = white @ theta[1:] + theta[0]
        clipped = np.clip(score - y, -1, 1) if loss == "huber" else score - y
        value, slope = clipped * (score - y - clipped / 2), clipped
        if loss == "logistic":
            value, slope = np.logaddexp(0, score) - y * score, 1 / (1 + np.exp(-score)) - y
        return value.mean(), np.append(slope.mean(), slope @ white / 2000)

    best = minimize(objective, np.zeros(width + 1), jac=True, method="L-BFGS-B", tol=1e-14).fun
    summary = gdrun.run({"data": {"x": x, "y": y}}, loss=loss).summary
    assert (summary["status"], summary["loss"]) == ("converged", approx(best, rel=1e-8))


def test_a_polynomial_in_years_typed_as_a_model():
    y = np.sin(X / 3) + NOISE / 100
    summary = fit("a + b*x + c*x^2 + d*x^3", dict.fromkeys("abcd", 0), y, X + 1990)
    assert summary["status"] == "converged"
    assert summary["loss"] == approx(np.polyfit(X, y, 3, full=True)[1][0] / 100, rel=1e-5)


def test_a_hinge_whose_best_corner_lies_on_a_row():
    y = 2 * np.maximum(X - X[30], 0) + 1 - 2 * (X[30] == X) + NOISE / 10

    def least(corner):
        return np.linalg.lstsq(np.column_stack([np.maximum(X - corner, 0), np.ones(50)]), y)[1][0] / 100

    assert minimize_scalar(least, bounds=(5, 7)).x == approx(X[30], rel=1e-4)
    summary = fit("a*max(x - c, 0) + b", {"a": 1, "c": 3, "b": 0}, y)
    assert (summary["status"], summary["loss"]) == ("converged", approx(least(X[30]), rel=1e-8))


def test_a_best_fit_at_infinity_fails_but_a_redundant_parameter_is_only_named():
    assert has_failed(fit("v*x/(k + x)", {"v": 1, "k": 1}, X + X**2 / 1000))
    summary = fit("a*b*x + c", {"a": 1, "b": 2, "c": 0}, 3 * X + NOISE)
    assert summary["status"] == "converged" and "1 parameter too many" in summary["advice"][0]
    assert summary["parameters"]["a"] * summary["parameters"]["b"] == approx(
        np.polyfit(X, 3 * X + NOISE, 1)[0]
    )


@pytest.mark.parametrize("model", [{}, {"model": "b*(x - m)", "start": {"b": 1, "m": 1}}])
def test_separable_classes_end_early_with_advice_and_do_not_fail(model):
    summary = gdrun.run({"data": {"x": X, "y": 1 * (X > 5)}, "loss": "logistic"} | model).summary
    assert summary["iterations"] < 200 and not has_failed(summary)
    assert "separated" in summary["advice"][0]


@pytest.mark.parametrize("loss", ["half_mse", "logistic", "huber"])
def test_a_fit_no_better_than_a_constant_is_pointed_out(loss):
    summary = gdrun.run({"data": {"x": X, "y": np.arange(50) % 2}}, loss=loss).summary
    assert "no better than a constant" in summary["advice"][0]


def test_a_local_minimum_gets_the_search_which_finds_the_wave_and_not_an_alias():
    y = 3 * np.sin(4.3 * X + 1) + X + NOISE / 10
    (advice,) = fit("a*sin(w*x + p) + b*x", dict.fromkeys("awpb", 1), y)["advice"]
    assert "local minimum" in advice and "start=search" in advice
    assert abs(fit("a*sin(w*x + p) + b*x", "search", y)["parameters"]["w"]) == approx(4.3, rel=0.01)


def test_a_search_finds_two_peaks_under_any_loss_with_positive_widths():
    y = 9e4 * np.exp(-((X - 3) ** 2) / 2) + 4e4 * np.exp(-((X - 7) ** 2) / 0.5) + 100 * NOISE
    model = "a*exp(-(x - m)^2/(2*s^2)) + b*exp(-(x - n)^2/(2*t^2))"
    for loss in ("half_mse", {"name": "huber", "delta": 300}):
        found = fit(model, "search", y, 6000 + X, loss=loss)["parameters"]
        peaks = sorted([[found[name] for name in names] for names in ("ams", "bnt")])
        assert peaks == [approx([4e4, 6007, 0.5], rel=0.01), approx([9e4, 6003, 1], rel=0.01)]


@pytest.mark.parametrize("model", ["a*exp(-k*t)", "2x", "a*y", "a*log(-1 - x^2 - b^2)"])
def test_a_search_that_cannot_be_made_is_refused(model):
    with pytest.raises(gdrun.InputError, match="start"):
        fit(model, "search", X)


@pytest.mark.parametrize("function", ["(x*y)^2", "x^2*y^2"])
def test_the_crossing_of_two_valleys_is_a_minimum(function):
    summary = gdrun.run({"function": function, "start": [1, 2]}).summary
    assert (summary["status"], summary["loss"]) == ("converged", approx(0, abs=1e-20))


def test_a_removable_singularity_is_no_wall_and_an_edge_is_no_summit():
    summary = gdrun.run({"function": "(x - 1)^2 + sin(x)/x", "start": -2}).summary
    assert summary["loss"] == approx(minimize_scalar(lambda x: (x - 1) ** 2 + np.sinc(x / np.pi)).fun)
    assert "edge of the domain" in gdrun.run({"function": "asin(x)", "start": 0}).summary["advice"][0]


@pytest.mark.parametrize(("model", "start"), [("a*x + b", {"a": 0, "b": 0}), ("k*(x - c)", {"k": 1, "c": 2})])
def test_a_formula_on_classes_that_are_separable_in_part(model, start):
    summary = fit(model, start, [0, 0, 0, 1, 1, 1], [1, 2, 3, 3, 4, 5], loss="logistic")
    assert not has_failed(summary) and "separated" in summary["advice"][0]


def test_a_robust_dose_response_is_the_same_in_any_units():
    x, y = (
        np.array([0.1, 1, 3, 10, 30, 100, 300, 1e3, 1e4]),
        [130, 220, 660, 1950, 4600, 7280, 8500, 8840, 9010],
    )
    runs = [
        fit(
            "b + (t - b)/(1 + (c/x)^h)",
            {"b": 100, "t": 9e3, "c": 30 * unit, "h": 1.2},
            y,
            x * unit,
            loss={"name": "huber", "delta": 40},
        )
        for unit in (1, 1e-9)
    ]
    assert [run["status"] for run in runs] == ["converged"] * 2
    assert runs[1]["loss"] == approx(runs[0]["loss"])


def test_a_search_on_many_rows_keeps_them_all_inside_the_domain():
    x = np.linspace(1, 10, 5000)
    x[1233] = 0.8
    assert fit("a*log(x - c)", "search", 2 * np.log(np.maximum(x - 0.9, 0.01)), x)["status"] == "converged"


def test_a_search_on_a_file_whose_columns_the_model_does_not_name(folder):
    (folder / "t.csv").write_text("time,y\n0,8\n1,4\n2,2\n3,1\n")
    with pytest.raises(gdrun.InputError, match="names no column"):
        gdrun.run("t.csv", model="a*exp(-k*t)", start="search")
