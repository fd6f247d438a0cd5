import math

import numpy as np
import pytest

import gdrun
from gdrun.experiments.plugins import load_plugins
from gdrun.report.catalogue import catalogue
from gdrun.solvers.solver import OPTIMIZERS

pytestmark = pytest.mark.usefixtures("forget_optimizers")

BOWL = {"function": "x^2 + 3y^2", "start": [2, -1], "step_size": 0.05, "max_iterations": 12}
NOISY = {"data": {"samples": 40, "features": 3, "noise": 0.5}, "batch_size": 4, "max_epochs": 30}
ENGINES = pytest.mark.parametrize("engine", ["numpy", "compiled"])
SCALED = """
import gdrun
import numpy as np
from numpy import {bend} as bend

SHARE = {share}

def helper(gradient):
    return {factor} * gradient

@gdrun.rule
def scaled(gradient, state, parameter, t):
    def shared(value):
        return SHARE * value
    return shared(helper(bend(gradient))), ()
"""


def heavy_ball(gradient, state, parameter, t, *, friction=0.1):
    """My own momentum."""
    velocity = (1 - friction) * state[0] + gradient
    return velocity, (velocity,)


def branching(gradient, state, parameter, t):
    if gradient > 1:
        return math.sqrt(gradient), ()
    return gradient / math.log(1 + t), ()


def warming_up(gradient, state, parameter, t):
    return gradient if t < 10 else math.tanh(gradient), ()


def delayed(gradient, state, parameter, t):
    return state[1], (gradient, state[0], parameter)


def in_place(gradient, state, parameter, t):
    parameter *= 0.1
    return gradient + parameter, ()


def selecting(gradient, state, parameter, t):
    return np.where(gradient > 0, np.clip(gradient, -1.0, 1.0), 2 * gradient), ()


def by_hand(function, states):
    """BOWL, one number at a time."""
    end = []
    for value, curvature in ((2.0, 2), (-1.0, 6)):
        state = (0.0,) * states
        for t in range(1, 13):
            direction, state = function(curvature * value, state, value, t)
            value -= 0.05 * direction
        end.append(value)
    return end


def end_of(config, **settings):
    return list(gdrun.run(config, **settings).summary["parameters"].values())


@ENGINES
@pytest.mark.parametrize(
    ("function", "states"),
    [(heavy_ball, 1), (branching, 0), (warming_up, 0), (delayed, 3), (in_place, 0), (selecting, 0)],
)
def test_a_rule_does_what_it_says(function, states, engine):
    assert gdrun.rule(states=states)(function) is function
    assert end_of(BOWL, optimizer=function.__name__, engine=engine) == pytest.approx(
        by_hand(function, states)
    )


def test_a_rule_is_used_like_a_bundled_one():
    gdrun.rule(states=1)(heavy_ball)
    assert ("heavy_ball", "My own momentum.") in [entry[:2] for entry in catalogue()["optimizers"]]
    assert gdrun.check(NOISY, optimizer="heavy_ball")["method"]["options"] == {"friction": 0.1}
    mine, bundled = gdrun.compare(["heavy_ball:friction=0.5", "momentum:beta=0.5"], on=NOISY).summary["runs"]
    assert (mine["step_size"], mine["parameters"]) == (bundled["step_size"], bundled["parameters"])
    runs = gdrun.sweep(BOWL, {"optimizer.friction": [0.5, 1]}, optimizer="Heavy_Ball").summary["runs"]
    assert list(runs[1]["parameters"].values()) == end_of(BOWL) != list(runs[0]["parameters"].values())
    with pytest.raises(gdrun.InputError, match="friction"):
        gdrun.run(BOWL, optimizer={"name": "heavy_ball", "fiction": 1})


def test_auto_finds_a_step_for_an_adaptive_rule_on_single_numbers():
    @gdrun.rule
    def signs(gradient, state, parameter, t):
        return math.copysign(1.0, gradient), ()

    summary = gdrun.run(NOISY, optimizer="signs").summary
    assert summary["gap"] < 0.05 * summary["start_loss"]


@ENGINES
def test_leaving_the_domain_of_math_is_divergence(engine):
    @gdrun.rule
    def root(gradient, state, parameter, t):
        return math.sqrt(gradient), ()

    assert gdrun.run(BOWL, optimizer="root", engine=engine).summary["status"] == "diverged"


def test_a_rule_on_the_whole_vector_is_never_run_one_number_at_a_time():
    @gdrun.rule
    def normalized(gradient, state, parameter, t):
        return gradient / np.sqrt(np.sum(gradient**2)), ()

    long = gdrun.run(BOWL, optimizer="normalized", max_iterations=10**7, stop={"loss": 6.9})
    assert list(long.summary["parameters"].values()) == pytest.approx(
        [2, -1] - 0.05 * np.array([4, -6]) / math.hypot(4, 6)
    )
    with pytest.raises(gdrun.InputError, match=r"normalized.*engine.*numpy"):
        gdrun.run(BOWL, optimizer="normalized", engine="compiled")


def test_a_rule_that_numba_cannot_compile_is_named_before_anything_is_written(folder):
    table = {"share": 1.0}

    @gdrun.rule(elementwise=True)
    def lookup(gradient, state, parameter, t):
        return table["share"] * gradient, ()

    assert end_of(BOWL, optimizer="lookup") == end_of(BOWL)
    message = r"(?s)cannot compile the rule lookup.*engine=numpy"
    with pytest.raises(gdrun.InputError, match=message):
        gdrun.run(BOWL, optimizer="lookup", max_iterations=10**7)
    with pytest.raises(gdrun.InputError, match=message):
        over = {"engine": ["numpy", "compiled"]}
        gdrun.sweep(BOWL, over, optimizer="lookup", destination=gdrun.Destination())
    assert not list(folder.iterdir())


@pytest.mark.parametrize("edit", [{"share": 0.25}, {"factor": 3}, {"bend": "arctan"}], ids=str)
def test_an_edit_reaches_the_compiled_loop_and_stops_a_resume(folder, edit):
    def load(**parts):
        (folder / "mine.py").write_text(SCALED.format(**{"share": 0.5, "factor": 2, "bend": "tanh"} | parts))
        load_plugins([folder / "mine.py"])
        compiled = end_of(BOWL, optimizer="scaled", engine="compiled")
        assert compiled == pytest.approx(end_of(BOWL, optimizer="scaled", engine="numpy"))
        return compiled

    first, over = load(), {"optimizer": ["bgd", "scaled"]}
    gdrun.sweep(BOWL, over, destination=gdrun.Destination("out"))
    assert load(**edit) != pytest.approx(first)
    with pytest.raises(gdrun.InputError, match=r"differs from it in plugins\."):
        gdrun.sweep(BOWL, over, resume="out")


def test_a_compiled_plugin_is_found_in_the_cache_by_the_next_command(folder, cli):
    (folder / "mine.py").write_text(SCALED.format(share=0.5, factor=2, bend="positive"))
    arguments = ["run", "bowl", "--plugin", "mine.py", "-s", "optimizer=scaled", "-s", "engine=compiled"]
    for _ in range(2):
        summary = cli(*arguments, "--json", "--no-plots").summary
        assert list(summary["parameters"].values()) == pytest.approx(end_of("bowl"))


def rule_text(signature="mine(g, s, p, t)", body="return g, ()", decorator="@gdrun.rule"):
    return f"import gdrun\n{decorator}\ndef {signature}:\n    {body}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "defines no optimizer"),
        ("x = 1\ndef (", "line 2: SyntaxError"),
        ("\0", "null bytes"),
        ("import no_such_module", "line 1: ModuleNotFoundError"),
        ("raise SystemExit(0)", "line 1: SystemExit"),
        (rule_text("Adam(g, s, p, t)"), "line 2.*bundled optimizer"),
        (rule_text("mine(g, s)"), "four parameters"),
        (rule_text("mine(g, s, p, t, beta=0.9)"), "four parameters"),
        (rule_text("mine(g, s, p, t, *, mode='a')"), "default of mode"),
        (rule_text("mine(g, s, p, t, *, name=1)"), "called name"),
        (rule_text(body="return g"), "tuple of 0"),
        (rule_text(body="return g, (g,)"), "tuple of 0"),
        (rule_text(body="return None, ()"), "TypeError"),
        (rule_text(body="return g * beta, ()"), "NameError.*beta"),
        (rule_text(body="a, b = s"), "ValueError.*unpack"),
        (rule_text(decorator="@gdrun.rule(states=-1)"), "states=N"),
        (rule_text(decorator="@gdrun.rule(1)"), "states=N"),
    ],
)
def test_a_bad_plugin_is_explained(folder, text, message):
    (folder / "mine.py").write_text(text)
    with pytest.raises(gdrun.InputError, match=rf"mine\.py.*{message}"):
        load_plugins([folder / "mine.py"])
    assert "mine" not in OPTIMIZERS


def test_a_plugin_may_be_named_twice_and_hold_any_python(folder):
    extras = "import dataclasses\n@dataclasses.dataclass\nclass A:\n    a: 'int'\n"
    (folder / "mine.py").write_text(extras + rule_text() + "if __name__ == '__main__':\n    1 / 0\n")
    load_plugins([folder / "mine.py"] * 2)
    assert end_of(BOWL, optimizer="mine") == end_of(BOWL)


def clipped(gradient, state, parameter, t, *, most=0.0):
    norm = np.sqrt(np.sum(gradient * gradient))
    return (gradient * min(1.0, most / norm) if most else gradient), ()


def test_only_its_authors_word_gets_a_rule_compiled():
    long = BOWL | {"max_iterations": 10**7}
    for elementwise, engine in ((False, "numpy"), (True, "compiled")):
        gdrun.rule(elementwise=elementwise)(clipped)
        assert gdrun.check(long, optimizer="clipped")["method"]["engine"] == engine


@pytest.mark.parametrize("most", [1e-3, 1, 1e6])
def test_a_rule_that_is_seen_to_mix_coordinates_is_never_compiled(most):
    gdrun.rule(elementwise=True)(clipped)
    with pytest.raises(gdrun.InputError, match="whole vector"):
        gdrun.run(BOWL, optimizer={"name": "clipped", "most": most}, engine="compiled")


def test_a_fault_in_a_module_beside_the_plugin_is_told_at_its_own_line(folder):
    (folder / "beside_mine.py").write_text("x = 1\ny = x / 0\n")
    (folder / "mine.py").write_text("import beside_mine\n")
    with pytest.raises(gdrun.InputError, match=r"beside_mine\.py, line 2: ZeroDivisionError"):
        load_plugins([folder / "mine.py"])
