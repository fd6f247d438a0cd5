"""The tables of a suite, for the terminal, Markdown and the page."""

from collections.abc import Sequence

from gdrun.report.tables import BEST, TableColumn
from gdrun.results.ranking import final_loss
from gdrun.results.summary import ComparisonSummary, RunSummary, SuiteSummary
from gdrun.wording import counted, number

GOALS = {
    "stop rule": "meet the stop rule",
    "99% of the gap": "close 99% of the gap",
    "99% of the best gain": "make 99% of the best gain",
}


def goal_of(summary: SuiteSummary) -> str:
    return ", or to ".join(dict.fromkeys(GOALS[each["goal"]] for each in summary["standings"]))


def measure_of(problem: ComparisonSummary) -> tuple[str, str]:
    """The field that ranks its runs at their end, and what that is called."""
    if any(run["validation_loss"] is not None for run in problem["runs"]):
        return "validation_loss", "validation loss"
    return ("gap", "gap") if problem["reference"] else ("loss", "loss")


def finals(runs: Sequence[RunSummary], key: str) -> list[float | None]:
    """A validation loss is the median over the seeds, as it is ranked. A gap within rounding is 0."""

    def final(run: RunSummary) -> float | None:
        value: float | None = run.get(key)  # type: ignore[assignment]
        if value is None or run["status"] == "diverged":
            return None
        return (
            final_loss(run) if key == "validation_loss" else value * (key != "gap" or value > run["rounding"])
        )

    return list(map(final, runs))


def facts(summary: SuiteSummary) -> list[tuple[str, str]]:
    problems = summary["problems"]
    lines = [
        (
            "suite",
            f"{counted(len(summary['contenders']), 'contender')} on {counted(len(problems), 'problem')}",
        )
    ]
    if trials := sum(len(problem["trials"] or ()) for problem in problems):
        lines.append(("tuned", f"step sizes, for each problem, in {counted(trials, 'trial')} on other seeds"))
    seeds = {run["repeats"]["count"] for problem in problems for run in problem["runs"] if run["repeats"]}
    return lines + [
        ("repeats", f"each run is the median of {' or '.join(map(str, sorted(seeds)))} seeds")
    ] * bool(seeds)


def standings(summary: SuiteSummary) -> list[TableColumn]:
    """A row for each contender, the best first."""
    order, table = summary["ranking"], summary["standings"]
    names = [name + f" {BEST}" * (at == summary["best"]) for at, name in enumerate(summary["contenders"])]
    reached = [sum(each["epochs"][at] is not None for each in table) for at in order]
    return [
        TableColumn("", [names[at] for at in order], numeric=False),
        TableColumn("mean rank", [f"{summary['mean_ranks'][at]:.2f}" for at in order]),
        TableColumn("reached", [f"{count} of {len(table)}" for count in reached]),
        *(
            TableColumn(
                problem["name"],
                [number(each["epochs"][at], 4) for at in order],
                group="epochs to the goal",
                rank=1 + place,
            )
            for place, (problem, each) in enumerate(zip(summary["problems"], table, strict=True))
        ),
    ]


def ends(summary: SuiteSummary) -> list[TableColumn]:
    """A row for each problem, and a column for each contender."""
    problems = summary["problems"]
    measures = list(map(measure_of, problems))
    rows = [finals(problem["runs"], key) for problem, (key, _) in zip(problems, measures, strict=True)]
    cells = [
        ["diverged" if each is None else number(each, 3 if key == "gap" else 5) for each in row]
        for row, (key, _) in zip(rows, measures, strict=True)
    ]
    return [
        TableColumn("problem", [problem["name"] for problem in problems], numeric=False),
        TableColumn("final", [label for _, label in measures], numeric=False),
        *(TableColumn(summary["contenders"][at], [row[at] for row in cells]) for at in summary["ranking"]),
    ]
