"""Prints results. Each ends with the outcome, the advice and where the files are."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gdrun.report import suite, tables, wording
from gdrun.report.advice import MOST_PIECES, pieces_of
from gdrun.report.terminal.screen import STATUS_STYLES, Screen, one_line
from gdrun.results.records import ComparisonRecord, Record, RunRecord, SuiteRecord
from gdrun.results.summary import (
    CheckSummary,
    Command,
    ComparisonSummary,
    RunSummary,
    SuiteSummary,
    SweepSummary,
)
from gdrun.spelling import listing
from gdrun.wording import counted, number

_MOST_PASSED_CHECKS = 20


class Detail(NamedTuple):
    """As --rows, --quiet and --verbose ask."""

    rows: int | None = None
    quiet: bool = False
    verbose: bool = False


def print_record(screen: Screen, record: Record | SuiteRecord, detail: Detail) -> None:
    if isinstance(record, SuiteRecord):
        _print_suite(screen, record.summary, detail)
        return
    if isinstance(record, RunRecord):
        _print_run(screen, record, detail)
    elif isinstance(record, ComparisonRecord):
        _print_comparison(screen, record.summary, detail)
    else:
        _print_sweep(screen, record.summary, detail)
    _print_checks(screen, record.summary)
    _print_advice(screen, record.summary, detail.verbose)


def _print_run(screen: Screen, record: RunRecord, detail: Detail) -> None:
    summary = record.summary
    if not detail.quiet:
        _print_heading(screen, summary["name"], summary["description"], [summary])
        screen.facts([("method", wording.describe_method(summary)), *_by_hand(summary) * detail.verbose])
        screen.table(screen.fitting(tables.trace(record, detail.rows)))
        if summary["parameters"]:
            screen.table(parameters := tables.parameters(summary))
            if (hidden := len(summary["parameters"]) - len(parameters[0].cells)) > 0:
                screen.say(f"and {hidden:,} more, in summary.json", "dim")
        if summary["predictions"]:
            screen.table(tables.predictions(summary))
        screen.blank()
    screen.say(wording.outcome(summary), f"bold {STATUS_STYLES[wording.status(summary)]}")
    screen.facts([(summary["problem"]["loss"], wording.final_loss(summary)), *_metrics(summary)])
    screen.facts([*tables.repeats(summary), *wording.analysis(summary) * detail.verbose])


def _print_heading(
    screen: Screen,
    name: str,
    description: str | None,
    runs: Sequence[RunSummary | CheckSummary],
    problem: list[tuple[str, str]] | None = None,
) -> None:
    sources = ", ".join(dict.fromkeys(run["source"] for run in runs if run["source"]))
    if sources.count("bundled config ") == len(runs) > 1:
        sources = sources.replace(", bundled config ", ", ").replace("config", "configs", 1)
    title = f"{name}: {description}" if description else name
    screen.say(one_line(f"{title} ({sources})" if sources else title).strip(), "bold")
    screen.facts(wording.describe_problem(runs[0]) if problem is None else problem)


def _by_hand(summary: RunSummary | CheckSummary) -> list[tuple[str, str]]:
    """A step belongs to the space that it was found in."""
    method = summary["method"]
    if (
        isinstance(method["step_size"], str)
        or "step_size" not in method["automatic"]
        or "optimizer" in method["automatic"]
        or not method["standardize"]
    ):
        return []
    schedule = " -s schedule=cosine" * ("schedule" in method["automatic"])
    schedule += " -s start=constant" * ("start" in method["automatic"])
    return [("", f"by hand: -s step_size={number(method['step_size'])} -s standardize=true{schedule}")]


def _metrics(run: RunSummary) -> list[tuple[str, str]]:
    """The training loss has been told already, and a diverged run has no fit to judge."""
    found = wording.metrics(run) if run["status"] != "diverged" else {}
    found.get("training", {}).pop(run["problem"]["loss"], None)
    texts = {
        rows: ", ".join(f"{name} {number(value, 5)}" for name, value in values.items() if value is not None)
        for rows, values in found.items()
    }
    return [(rows, text) for rows, text in texts.items() if text]


def _print_checks(screen: Screen, summary: Mapping[str, Any]) -> None:
    passed = sum(check["passed"] for check in summary["checks"])
    for check in summary["checks"]:
        if not check["passed"] or passed <= _MOST_PASSED_CHECKS:
            label, style = ("passed", "green") if check["passed"] else ("FAILED", "bold red")
            screen.say(f"{check['name']}: {check['detail']}", label=label, label_style=style, indent=10)
    if passed > _MOST_PASSED_CHECKS:
        screen.say(counted(passed, "check"), label="passed", label_style="green", indent=10)


def _print_advice(screen: Screen, summary: Mapping[str, Any], verbose: bool) -> None:
    pieces = pieces_of(summary, Path(summary["output"]) if summary.get("output") else None)
    if not pieces:
        return
    screen.blank()
    for words, command in pieces if verbose else pieces[:MOST_PIECES]:
        screen.say(one_line(words), label="advice", label_style="bold yellow", indent=10)
        if command:
            screen.command(command)
    if not verbose and pieces[MOST_PIECES:]:
        screen.say(f"--verbose has {len(pieces) - MOST_PIECES} more", "dim", indent=10)
    screen.blank()


def _print_runs(screen: Screen, columns: Sequence[tables.TableColumn], verbose: bool) -> None:
    screen.table(columns if verbose else screen.fitting(tables.ungrouped(columns)))


def _print_comparison(screen: Screen, summary: ComparisonSummary, detail: Detail) -> None:
    runs = summary["runs"]
    if not detail.quiet:
        _print_heading(screen, summary["name"], None, runs)
        if reference := summary["reference"]:
            where = _point(reference["parameters"])
            where += ", reached from the best end; others may be better" * (reference["kind"] == "local")
            label = "local" if reference["kind"] == "local" else "optimum"
            screen.facts([(label, f"{runs[0]['problem']['loss']} {number(reference['loss'])}{where}")])
        if summary["trials"]:
            screen.facts(
                [("tuned", f"step sizes, in {counted(len(summary['trials']), 'trial')} on other seeds")]
            )
        _print_runs(screen, tables.comparison(summary), detail.verbose)
        screen.blank()
    for run in runs if detail.verbose else ():
        screen.say(one_line(f"{run['name']}: {wording.outcome(run)}"), STATUS_STYLES[wording.status(run)])
        screen.facts([*_metrics(run), *wording.analysis(run)])
        screen.blank()
    screen.say(one_line(wording.verdict(summary)), "bold")
    if (best := summary.get("best")) is not None and not detail.verbose:
        screen.facts(_metrics(runs[best]) if runs[best]["validation_loss"] is not None else [])


def _print_suite(screen: Screen, summary: SuiteSummary, detail: Detail) -> None:
    for problem in summary["problems"] if detail.verbose else ():
        _print_comparison(screen, problem, detail._replace(verbose=False))
        _print_advice(screen, problem, True)
        screen.blank()
    if summary["problems"] and not detail.quiet:
        screen.say(one_line(summary["name"]), "bold")
        screen.facts([*suite.facts(summary), ("goal", f"to {suite.goal_of(summary)}")])
        screen.table(suite.ends(summary))
        screen.table(screen.fitting(suite.standings(summary)))
        screen.blank()
    screen.say(one_line(summary["verdict"]), "bold")
    _print_checks(screen, summary)
    # Only what bears on the fairness of the race.
    uneven = [problem for problem in summary["problems"] if problem["advice"] and not detail.verbose]
    if uneven:
        where = listing([problem["name"] for problem in uneven], 4)
        screen.say(
            one_line(f"On {where}: {uneven[0]['advice'][0]}"),
            label="advice",
            label_style="bold yellow",
            indent=10,
        )


def _point(parameters: Mapping[str, float] | None) -> str:
    pairs = [f"{name} = {number(value)}" for name, value in (parameters or {}).items()]
    return f" at {listing(pairs, 4)}" if pairs else ""


def _print_sweep(screen: Screen, summary: SweepSummary, detail: Detail) -> None:
    runs, best = summary["runs"], summary["best"]
    if not detail.quiet:
        _print_heading(screen, summary["name"], None, runs[:1], wording.describe_sweep(summary))
        _print_runs(screen, columns := tables.sweep(summary, detail.rows), detail.verbose)
        if columns and len(columns[0].cells) < len(runs):
            screen.say(f"{len(columns[0].cells)} of {len(runs):,} runs; runs.csv has them all", "dim")
        screen.blank()
    screen.say(one_line(wording.verdict(summary)), "bold")
    if best is not None:
        run = runs[best]
        loss = f"{run['problem']['loss']} {number(run['loss'], 7)}{_point(run['parameters'])}"
        screen.facts([("best", loss), *_metrics(run), *wording.analysis(run) * detail.verbose])
    screen.facts([("runs", wording.tally(summary))])


def print_check(
    screen: Screen, summary: CheckSummary, command: Command | None = None, verbose: bool = False
) -> None:
    """`command` is what would run the config."""
    _print_heading(screen, summary["name"], None, [summary])
    cap = counted(summary["method"]["max_iterations"], "iteration")
    screen.facts([("method", f"{wording.describe_method(summary)}, at most {cap}"), *_by_hand(summary)])
    if summary["optimum"] and summary["optimum"]["parameters"]:
        screen.table(tables.parameters(summary))
    screen.blank()
    screen.say("The config is valid.", "bold green")
    optimum = summary["optimum"]
    least = f"{summary['problem']['loss']} {number(optimum['loss'], 7)}" if optimum else "none is known"
    screen.facts([("optimum", least), *wording.analysis(summary)])
    _print_advice(screen, {**summary, "command": command}, verbose)
