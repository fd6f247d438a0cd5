import copy
import functools
import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gdrun

X = np.random.default_rng(0).normal(size=(50, 2)) * [1, 30] + 5
Y = 1 + X @ [2.0, -0.1] + 0.1 * np.sin(np.arange(50))
ARRAYS = {"data": {"x": X, "y": Y}, "optimizer": {"name": "adam"}, "batch_size": 8, "max_epochs": 3}
KINDS = {
    "run": lambda config: gdrun.run(config, repeats=2),
    "compare": lambda config: gdrun.compare(["bgd", "adam:beta1=0.5"], on=config),
    "sweep": lambda config: gdrun.sweep(config, {"optimizer.beta1": [0.5, 0.9], "data.seed": [0]}),
}
EACH_KIND = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def rosenbrock(theta):
    x, y = theta
    return 100 * (y - x**2) ** 2 + (1 - x) ** 2, [-400 * x * (y - x**2) - 2 * (1 - x), 200 * (y - x**2)]


def run_in(result):
    return result if isinstance(result, gdrun.Result) else getattr(result, "best", None) or result.runs[1]


def test_a_config_is_a_name_a_path_or_a_dict_and_keywords_override(folder):
    (folder / "mine.yaml").write_text("function: x^2\nstart: 8\nmax_iterations: 2\nstep_size: 1\n")
    for source in ("mine", "mine.yaml", Path("mine.yaml"), {"function": "x^2", "start": np.float32(8)}):
        result = gdrun.run(source, step_size=0.25, max_iterations=np.int64(3))
        assert result.trace["parameters.x"].tolist() == [8, 4, 2, 1]


@EACH_KIND
def test_nothing_is_printed_written_or_changed(folder, capfd, make):
    config, numpy_errors = copy.deepcopy(ARRAYS), np.geterr()
    json.dumps(make(config).summary, allow_nan=False)
    np.testing.assert_equal(config, ARRAYS)
    assert config["data"]["x"].flags.writeable
    assert np.geterr() == numpy_errors
    assert capfd.readouterr() == ("", "")
    assert not list(folder.iterdir())


def test_predictions_are_those_of_least_squares():
    weights = np.linalg.lstsq(np.column_stack([np.ones(50), X]), Y)[0]
    frame = pd.DataFrame(X, columns=["a", "b"])
    fit = gdrun.run({"data": {"x": frame, "y": Y}})
    for rows in (X[:3], X[:3].tolist(), frame[["b", "a"]][:3]):
        np.testing.assert_allclose(fit.predict(rows), weights[0] + X[:3] @ weights[1:])


def test_divergence_is_a_status_and_its_predictions_warn():
    result = gdrun.run("bgd", step_size=1)
    assert result.summary["status"] == "diverged"
    with pytest.warns(UserWarning, match="diverged") as caught:
        result.predict([[1, 2]])
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("config", "settings"),
    [
        ("bgd", {}),
        ("hill", {"record_every": 7}),
        ("diverge", {"step_size": 1}),
        ("bowl", {"max_iterations": 0}),
        ("rosenbrock", {"max_iterations": 1234}),
        (ARRAYS, {"data.validation": 0.2, "record_every": "epoch", "max_epochs": 2.5}),
        ({"data": ARRAYS["data"]}, {}),
        ("sgd", {"record_every": 9, "stop.loss": 1}),
    ],
)
def test_the_callback_gets_exactly_the_rows_of_the_trace(config, settings):
    rows = []
    trace = gdrun.run(config, callback=rows.append, **settings).trace
    for row in rows:
        row |= {f"parameters.{name}": value for name, value in row.pop("parameters").items()}
    assert rows[0].keys() == trace.keys()
    for name, column in trace.items():
        np.testing.assert_array_equal(np.array([row[name] for row in rows], dtype=float), column)


def test_a_python_function_descends_as_its_formula_does():
    def spoiling(theta):
        value, gradient = rosenbrock(theta)
        theta[:] = 0
        return value, gradient

    expected = gdrun.run("rosenbrock", max_iterations=50).summary["parameters"]
    for function in (rosenbrock, spoiling, functools.partial(rosenbrock)):
        found = gdrun.run("rosenbrock", function=function, max_iterations=50).summary["parameters"]
        assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: gdrun.run(None),
        lambda: gdrun.run("bowl", learning_rate=1),
        lambda: gdrun.run("bowl", callback="print"),
        lambda: gdrun.run("bowl", jobs=0),
        lambda: gdrun.run("bowl", overrides="step_size=0.1"),
        lambda: gdrun.run({"data": {"x": X, "y": Y[:-1]}}),
        lambda: gdrun.run({"function": rosenbrock}),
        lambda: gdrun.run({"function": lambda theta: 1.0, "start": [0]}),
        lambda: gdrun.run({"function": lambda theta: (1.0, [1, 2]), "start": [0]}),
        lambda: gdrun.run({"function": rosenbrock, "start": [0, 0], "engine": "compiled"}),
        lambda: gdrun.run("bowl").predict([[1, 2]]),
        lambda: gdrun.run("bgd").predict([[1, 2, 3]]),
        lambda: gdrun.run("bgd").predict([[1, 2]], seperator=";"),
        lambda: gdrun.run("bowl").plot(),
        lambda: gdrun.run("bowl", destination=gdrun.Destination("out")).plot("bmp"),
        lambda: gdrun.load("nowhere"),
    ],
)
def test_bad_input_raises_input_error(folder, call):
    with pytest.raises(gdrun.InputError):
        call()


def test_an_error_in_the_callers_own_code_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        gdrun.run("bowl", callback=lambda row: 1 / 0)
    with pytest.raises(KeyError):
        gdrun.run({"function": lambda theta: {}["oops"], "start": [0]})


@EACH_KIND
@pytest.mark.parametrize("copies", [1, 120], ids=["small", "too large to inline"])
def test_save_and_load_round_trip(folder, make, copies):
    result = make(ARRAYS | {"data": {"x": np.tile(X, (copies, 1)), "y": np.tile(Y, copies)}, "max_epochs": 1})
    assert result.save("first", plots=False) == Path("first")
    gdrun.load("first").save("second", plots=False)
    loaded = gdrun.load((folder / "second").rename("moved"))
    assert type(loaded) is type(result)
    assert json.dumps(loaded.summary) == json.dumps(result.summary).replace('"first', '"second')
    run, stored = run_in(result), run_in(loaded)
    np.testing.assert_equal(stored.trace, run.trace)
    np.testing.assert_equal(stored.predict(X), run.predict(X))
    np.testing.assert_equal(gdrun.run(stored.folder / "config.yaml").trace, run.trace)


def test_a_result_of_a_python_function_is_stored_without_its_code(folder):
    result = gdrun.run({"function": rosenbrock, "start": [0, 0], "max_iterations": 5})
    np.testing.assert_equal(gdrun.load(result.save(plots=False)).trace, result.trace)
    with pytest.raises(gdrun.InputError):
        gdrun.run(result.folder / "config.yaml")


def test_save_numbers_its_folders_draws_and_never_overwrites_unasked(folder):
    result = gdrun.run("valleys")
    assert [result.save(plots=False).as_posix() for _ in "ab"] == [
        "outputs/valleys-001",
        "outputs/valleys-002",
    ]
    with pytest.raises(gdrun.InputError, match="not empty"):
        result.save(result.folder)
    result.save(result.folder, overwrite=True)
    assert {"loss.png", "report.html"} <= {path.name for path in result.folder.iterdir()}


@EACH_KIND
def test_a_notebook_shows_the_summary_and_figures(folder, make):
    result = make(ARRAYS | {"data": {"x": X[:, 0], "y": Y}, "intercept": False, "name": "<i>"})
    html = result._repr_html_()
    assert "data:image/png;base64," in html
    assert "capped" in html.lower()
    assert "&lt;i&gt;" in html
    assert "<i>" not in html
    assert repr(result).startswith(f"<gdrun.{type(result).__name__}")
    assert not list(folder.iterdir())


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_reaches_the_caller_and_stops_the_threads():
    class CtrlC(gdrun.Watch):
        def advance(self, runs):
            if threading.current_thread() is not threading.main_thread() and once.acquire(blocking=False):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    once = threading.Lock()
    endless = {"data": {"samples": 20_000, "features": 5, "noise": 1}, "optimizer": "sgd", "max_epochs": 1e7}
    with pytest.raises(KeyboardInterrupt):
        gdrun.sweep(endless, {"step_size": "log:1e-4:1e-2:8"}, jobs=2, watch=CtrlC())
    for thread in threading.enumerate():
        if thread.name.startswith("gdrun-run"):
            thread.join(60)
            assert not thread.is_alive()


def test_threads_do_not_disturb_each_other():
    def loss(seed):
        return gdrun.run(ARRAYS, seed=seed).summary["loss"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(loss, range(16))) == list(map(loss, range(16)))


TYPED_SCRIPT = """
import numpy as np
import gdrun

@gdrun.rule(states=1)
def mine(g: float, s: tuple[float], p: float, t: float, *, b: float = 0.9) -> tuple[float, tuple[float]]:
    return g, (b * s[0],)

result = gdrun.run({"data": {"x": np.ones((2, 2)), "y": [1, 2]}}, step_size=0.1, callback=print)
loss: float = result.summary["loss"] + result.trace["loss"][0] + result.predict([[1, 2]])[0]
status: str = gdrun.compare(["bgd", {"optimizer": "sgd"}], on="line").summary["runs"][0]["status"]
best: int | None = gdrun.sweep("line", over={"step_size": [0.1, 0.01]}).summary["best"]
name: str = gdrun.load(result.save("outputs/mine")).summary["name"]
direction: float = mine(1.0, (0.0,), 0.0, 1.0)[0]
# Strict mode reports these comments if the mistakes go unseen.
result.summary["los"]  # type: ignore[typeddict-item]
gdrun.runn("bgd")  # type: ignore[attr-defined]
"""


def test_a_users_script_passes_strict_type_checks(folder, monkeypatch):
    pytest.importorskip("mypy")
    (folder / "script.py").write_text(TYPED_SCRIPT)
    monkeypatch.setenv("MYPYPATH", str(Path(gdrun.__file__).parents[1]))
    # The script needs nothing of these, and reading them takes half a minute.
    (folder / "mypy.ini").write_text(
        "[mypy]\n[mypy-torch.*,jax.*,optax.*,distributed.*,numba.*]\nfollow_imports = skip"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "script.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
