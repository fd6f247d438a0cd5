import json
import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import rankdata

import gdrun
from gdrun.report import latex
from gdrun.results import standings

# On c·x², a step s shrinks the loss by (1 - 2cs)² an iteration.
CURVATURES, STEPS = [1, 2, 4], [0.05, 0.2, 0.3]
BOWLS = [{"name": f"c{c}", "function": f"{c}x^2", "start": 1, "max_iterations": 40} for c in CURVATURES]
CONTENDERS = [{"name": f"s{step}", "optimizer": "bgd", "step_size": step} for step in STEPS]
FACTORS = np.array([[(1 - 2 * c * step) ** 2 for step in STEPS] for c in CURVATURES])
NOISY = [
    {"name": f"n{n}", "data": {"samples": 40, "features": n, "noise": 0.3}, "batch_size": 10} for n in (2, 3)
]


@pytest.fixture(scope="module")
def suite():
    return gdrun.compare(CONTENDERS, on=BOWLS, max_iterations=8)


def test_the_ranking_is_by_mean_rank(suite):
    means = rankdata(FACTORS.round(12), axis=1).mean(axis=0)
    assert suite.summary["mean_ranks"] == pytest.approx(means)
    assert suite.summary["best"] == suite.summary["ranking"][0] == means.argmin()
    assert [problem["name"] for problem in suite.summary["problems"]] == ["c1", "c2", "c4"]


def test_the_profile_is_of_the_epochs_to_close_the_gap(suite):
    epochs = np.ceil(np.log(0.01) / np.log(FACTORS))
    epochs[(epochs > 8) | (FACTORS >= 1)] = math.inf
    assert standings.ratios(suite.summary["standings"]).tolist() == [
        [each / row.min() if each < math.inf else each for each in row] for row in epochs
    ]
    assert suite.figure("profile").axes[0].lines


def test_a_stop_rule_is_the_goal_where_there_is_one():
    found = gdrun.compare(CONTENDERS[:2], on=BOWLS[:2], stop={"loss": 1e-4}).summary["standings"][0]
    assert (found["goal"], found["epochs"]) == ("stop rule", [None, math.ceil(math.log(1e-4, FACTORS[0, 1]))])


def test_each_problem_is_the_comparison_that_it_is_alone():
    options = {"tune": True, "repeats": 3, "max_epochs": 2}
    together = gdrun.compare(["mbgd", "adam"], on=NOISY, **options).problems[1]
    alone = gdrun.compare(["mbgd", "adam"], on=NOISY[1], **options)
    assert together.summary["trials"] == alone.summary["trials"]
    assert [run.summary["loss"] for run in together.runs] == [run.summary["loss"] for run in alone.runs]


@pytest.mark.usefixtures("forget_optimizers")
def test_tuning_gives_a_declared_step_the_decay_that_bundled_rules_get():
    @gdrun.rule(step=0.001)
    def plain(gradient, state, parameter, t):
        return gradient, ()

    runs = gdrun.compare(
        ["mbgd", "plain", "plain:schedule=constant"], on=NOISY[0], tune=True, max_epochs=2
    ).runs
    assert [run.summary["method"]["schedule"] for run in runs] == ["cosine", "cosine", "constant"]


class Stopper(gdrun.Watch):
    def __init__(self, after):
        super().__init__()
        self.after, self.trials = after, 0

    def advance(self, runs):
        self.trials += runs * (self.stage == "tuning")
        self.interrupted = self.trials >= self.after


@pytest.mark.parametrize("after", [20, 90])
def test_a_stopped_suite_resumes_with_what_is_left(folder, after):
    def race(**more):
        return gdrun.compare(["mbgd", "adam"], on=NOISY, tune=True, max_epochs=1, jobs=1, **more)

    assert race(watch=Stopper(after), destination=gdrun.Destination("out")).summary["interrupted"]
    with pytest.raises(gdrun.InputError, match="resume"):
        race(resume="out", seed=1)
    race(resume="out", watch=(rest := Stopper(math.inf)))
    resumed, whole = gdrun.load("out").summary, race().summary
    assert round(rest.trials) - (4 * 32 - after) in (0, 1)
    assert not resumed["interrupted"]
    assert resumed["standings"] == whole["standings"]
    assert [each["trials"] for each in resumed["problems"]] == [each["trials"] for each in whole["problems"]]


def test_a_bad_pair_is_refused_before_anything_runs(folder):
    with pytest.raises(gdrun.InputError, match=r"On lasso: .*fista"):
        gdrun.compare(["bfgs"], on=["bowl", "lasso"], destination=gdrun.Destination("out"))
    assert not list(folder.iterdir())


def test_the_command_leaves_a_profile_a_page_and_a_table(cli, folder):
    for bowl in BOWLS[:2]:
        Path(f"{bowl['name']}.yaml").write_text(json.dumps(bowl))
    done = cli("compare", "bgd", "adam", "--on", "c1", "--on", "c2", "--latex", "t.tex", "--out", "out")
    assert "Best is bgd" in done.stdout
    assert all((folder / "out" / name).is_file() for name in ("profile.png", "report.html", "c2/loss.png"))
    assert Path("t.tex").read_text() == gdrun.load("out").latex()
    Path("paper.tex").write_text(r"\documentclass{article}")
    assert "would replace" in cli("compare", "bgd", "--on", "c1", "--latex", "paper.tex", exit=2).stderr


def test_the_table_has_the_best_in_bold(suite):
    rows = [line.removesuffix(r" \\").split(" & ") for line in suite.latex().splitlines()]
    assert rows[3] == ["", "s0.05", "s0.2", "s0.3"]
    assert next(row for row in rows if row[0] == "c1")[1:] == [
        "$0.19$",
        r"$2.8\times10^{-4}$",
        r"{\boldmath$4.3\times10^{-7}$}",
    ]


def test_names_stay_text_in_latex(folder):
    contenders = [{"name": name} for name in (r"\input{x} 5% a_b & $#", "[1] ~^<>|")]
    table = latex.table(gdrun.compare(contenders, on=BOWLS[0], optimizer="bgd").summary)
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& \$\#" in table
    if shutil.which("pdflatex"):
        preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        Path("paper.tex").write_text(f"{preamble}\n{table}\\end{{document}}")
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True)


@pytest.mark.parametrize(("stop", "is_met"), [({"loss": -1}, False), ({"loss_change": 1e-9}, True)])
def test_a_minimum_that_is_short_of_the_stop_rule_is_not_the_goal(stop, is_met):
    found = gdrun.compare(["lbfgs"], on=BOWLS[:2], stop=stop).summary
    assert found["problems"][0]["runs"][0]["cause"] == "no_better_point"
    assert (found["standings"][0]["epochs"] != [None]) == is_met


def test_a_diverged_run_has_no_number_in_the_table():
    summary = gdrun.compare(CONTENDERS[:2], on=BOWLS[0]).summary
    summary["runs"][1]["status"] = "diverged"
    assert latex.table(summary).splitlines()[6].endswith(r"diverged & diverged & -- \\")
