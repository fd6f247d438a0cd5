"""Prints results. Each ends with the outcome, the advice and where the files are."""

from collections.abc import Mapping, Sequence

from gdrun.report import tables, wording
from gdrun.report.terminal.screen import STATUS_STYLES, Screen, one_line
from gdrun.results.records import ComparisonRecord, Record, RunRecord
from gdrun.results.summary import Check, CheckSummary, ComparisonSummary, RunSummary, SweepSummary
from gdrun.spelling import listing
from gdrun.wording import counted, number

_MOST_PASSED_CHECKS = 20


def print_record(screen: Screen, record: Record, rows: int | None, quiet: bool) -> None:
    if isinstance(record, RunRecord):
        _print_run(screen, record, rows, quiet)
    elif isinstance(record, ComparisonRecord):
        _print_comparison(screen, record.summary, quiet)
    else:
        _print_sweep(screen, record.summary, rows, quiet)


def _print_run(screen: Screen, record: RunRecord, rows: int | None, quiet: bool) -> None:
    summary = record.summary
    if not quiet:
        _print_heading(screen, summary["name"], summary["description"], [summary])
        screen.facts([("method", wording.describe_method(summary)), *_by_hand(summary)])
        screen.table(screen.fitting(*tables.trace(record, rows)))
        screen.table(tables.parameters(summary))
        if (hidden := len(summary["parameters"]) - len(tables.parameters(summary)[0].cells)) > 0:
            screen.say(f"and {hidden:,} more, in summary.json", "dim")
        if summary["predictions"]:
            screen.table(tables.predictions(summary))
        screen.blank()
    screen.say(wording.outcome(summary), f"bold {STATUS_STYLES[summary['status']]}")
    screen.facts(_numbers(summary))
    _print_ending(screen, summary["checks"], summary["advice"])


def _print_heading(
    screen: Screen, name: str, description: str | None, runs: Sequence[RunSummary | CheckSummary]
) -> None:
    screen.say(one_line(f"{name}: {description}" if description else name).strip(), "bold")
    if sources := list(dict.fromkeys(run["source"] for run in runs if run["source"])):
        screen.facts([("from", ", ".join(sources))])
    screen.facts(wording.describe_problem(runs[0]) if runs else [])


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


def _numbers(summary: RunSummary) -> list[tuple[str, str]]:
    loss = number(summary["loss"], 7)
    if summary["optimum"]:
        loss += f", {number(summary['gap'], 3)} from the optimum's {number(summary['optimum']['loss'], 7)}"
    facts, metrics = [(summary["problem"]["loss"], loss)], (summary["metrics"] or {}).items()
    if known := [f"{name} {number(value, 5)}" for name, value in metrics if value is not None]:
        facts.append(
            ("fit", ", ".join(known) + " on the training rows" * (summary["validation_loss"] is not None))
        )
    if summary["validation_loss"] is not None:
        facts.append(("held out", f"validation loss {number(summary['validation_loss'], 7)}"))
    if repeats := summary["repeats"]:
        spread = f"loss quartiles {tables.quartiles(summary)}; {repeats['diverged']} diverged"
        facts.append(("repeats", f"this is the median of {counted(repeats['count'], 'seed')}; {spread}"))
    return facts + _analysis(summary)


def _analysis(summary: RunSummary | CheckSummary) -> list[tuple[str, str]]:
    analysis = summary["analysis"]
    parts = [{True: "convex", False: "not convex", None: ""}[analysis["convex"]]]
    limit = "full-batch step limit" if summary["method"]["sampling"] else "step limit"
    numbers = {"condition": analysis["condition"], limit: analysis["step_limit"]}
    if "optimizer" in summary["method"]["automatic"]:
        numbers |= {
            limit: None,
            "plain descent's step limit": None if "status" in summary else numbers[limit],
        }
    parts += [f"{label} {number(value, 5)}" for label, value in numbers.items() if value]
    if endpoint := analysis["endpoint"]:
        parts.append(
            {"not_stationary": "the end is not stationary", "flat": "the end is flat"}.get(
                endpoint, f"the end is a {endpoint}"
            )
        )
    return [("analysis", ", ".join(filter(None, parts)))] if any(parts) else []


def _print_ending(screen: Screen, checks: Sequence[Check], advice: Sequence[str]) -> None:
    passed = sum(check["passed"] for check in checks)
    for check in checks:
        if not check["passed"] or passed <= _MOST_PASSED_CHECKS:
            label, style = ("passed", "green") if check["passed"] else ("FAILED", "bold red")
            screen.say(f"{check['name']}: {check['detail']}", label=label, label_style=style, indent=10)
    if passed > _MOST_PASSED_CHECKS:
        screen.say(counted(passed, "check"), label="passed", label_style="green", indent=10)
    for line in advice:
        screen.say(line, label="advice", label_style="bold yellow", indent=10)


def _print_comparison(screen: Screen, summary: ComparisonSummary, quiet: bool) -> None:
    runs = summary["runs"]
    if not quiet:
        _print_heading(screen, summary["name"], None, runs)
        if reference := summary["reference"]:
            where = f" at {_point(reference['parameters'])}" if reference["parameters"] else ""
            where += ", reached from the best end; others may be better" * (reference["kind"] == "local")
            label = "local" if reference["kind"] == "local" else "optimum"
            screen.facts([(label, f"{runs[0]['problem']['loss']} {number(reference['loss'])}{where}")])
        if summary["trials"]:
            screen.facts(
                [("tuned", f"step sizes, in {counted(len(summary['trials']), 'trial')} on other seeds")]
            )
        screen.table(tables.comparison(summary))
        screen.blank()
    screen.say(one_line(wording.verdict(summary)), "bold")
    indent = min(max(10, *(len(run["name"]) + 2 for run in runs)), 24)
    for run in runs:
        screen.say(wording.outcome(run), STATUS_STYLES[run["status"]], run["name"], "bold", indent)
    _print_ending(screen, summary["checks"], [*wording.advice_of(runs), *summary["advice"]])
    # On the comparison itself, a -s would reach every contender.
    if advised := next((run for run in runs if run["advice"] and run["output"]), None):
        screen.facts([("to try", f"advice on one contender: gdrun run {advised['output']} -s …")])


def _point(parameters: Mapping[str, float]) -> str:
    return listing([f"{name} = {number(value)}" for name, value in parameters.items()], 8)


def _print_sweep(screen: Screen, summary: SweepSummary, rows: int | None, quiet: bool) -> None:
    runs, best = summary["runs"], summary["best"]
    if not quiet:
        _print_heading(screen, summary["name"], None, runs[:1])
        columns = tables.sweep(summary, rows)
        # One table reads best, and runs.csv has the columns that find no room in it.
        needed = max(
            (at + 1 for at, column in enumerate(columns) if _tells_the_loss(column, runs)), default=0
        )
        screen.table(screen.fitting(columns[:needed], columns[needed:]))
        if columns and len(columns[0].cells) < len(runs):
            screen.say(f"{len(columns[0].cells)} of {len(runs):,} runs; runs.csv has them all", "dim")
        screen.blank()
    screen.say(one_line(wording.verdict(summary)), "bold")
    if best is not None:
        loss = f"{runs[best]['problem']['loss']} {number(runs[best]['loss'], 7)}"
        screen.facts([("best", f"{loss} at {_point(runs[best]['parameters'])}")])
    screen.facts([("runs", wording.tally(summary))])
    # With no best run, the first one shows what went wrong.
    shown = (
        runs[best] if best is not None else next((run for run in runs if run["status"] == "diverged"), None)
    )
    _print_ending(
        screen, summary["checks"], [*wording.advice_of([shown] if shown else []), *summary["advice"]]
    )


def _tells_the_loss(column: tables.TableColumn, runs: Sequence[RunSummary]) -> bool:
    return column.group == "over seeds" or column.heading in (runs[0]["problem"]["loss"], "validation")


def print_check(screen: Screen, summary: CheckSummary) -> None:
    _print_heading(screen, summary["name"], None, [summary])
    cap = counted(summary["method"]["max_iterations"], "iteration")
    screen.facts([("method", f"{wording.describe_method(summary)}, at most {cap}"), *_by_hand(summary)])
    if summary["optimum"] and summary["optimum"]["parameters"]:
        screen.table(tables.parameters(summary))
    screen.blank()
    screen.say("The config is valid.", "bold green")
    optimum = summary["optimum"]
    least = f"{summary['problem']['loss']} {number(optimum['loss'], 7)}" if optimum else "none is known"
    screen.facts([("optimum", least), *_analysis(summary)])
    _print_ending(screen, [], summary["advice"])
