"""The table of a comparison or a suite, for a paper."""

import math
import re
from collections.abc import Sequence

from gdrun.report import suite
from gdrun.results.summary import ComparisonSummary, RunSummary, SuiteSummary

FIRST_LINE = r"% Written by gdrun. It needs \usepackage{booktabs}."
_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_MISSING = "--"


def table(summary: ComparisonSummary | SuiteSummary) -> str:
    columns, rows = _of_a_suite(summary) if "problems" in summary else _of_a_comparison(summary)  # type: ignore[arg-type]
    lines = [rf"\begin{{tabular}}{{l{'r' * columns}}}", r"\toprule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([FIRST_LINE, *lines, ""])


def _text(text: str) -> str:
    """In braces, so that it cannot be taken for an argument of the line break before it."""

    def escaped(sign: re.Match[str]) -> str:
        return rf"\text{_WORDS[sign[0]]}{{}}" if sign[0] in _WORDS else "\\" + sign[0]

    plain = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    written = re.sub(r"[\\~^<>|{}$&#_%]", escaped, plain)
    return f"{{{written}}}" if written.startswith(("[", "*")) else written


def _number(value: float | None, digits: int = 3, is_best: bool = False) -> str:
    if value is None or not math.isfinite(value):
        return _MISSING
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if value and not -3 <= int(exponent) < 5:
        written = rf"{mantissa}\times10^{{{int(exponent)}}}"
    else:
        written = f"{value:.{max(digits - 1 - int(exponent), 0) if value else 0}f}"
    return rf"{{\boldmath${written}$}}" if is_best else f"${written}$"


def _row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _marked(values: Sequence[float | None], digits: int, sign: int = 1) -> list[str]:
    """The best in bold, and so all that look the same."""
    best = min((each for each in values if each is not None), key=lambda each: sign * each, default=None)
    return [_number(each, digits, _number(each, digits) == _number(best, digits)) for each in values]


def _finals(runs: Sequence[RunSummary], key: str) -> list[str]:
    values = suite.finals(runs, key)
    sign = -1 if key == "loss" and runs[0]["problem"]["maximize"] else 1
    cells = _marked(values, 2 if key == "gap" else 4, sign)
    return [
        "diverged" if run["status"] == "diverged" else cell for run, cell in zip(runs, cells, strict=True)
    ]


def _of_a_comparison(summary: ComparisonSummary) -> tuple[int, list[str]]:
    runs, best = summary["runs"], summary.get("best")
    steps = [run["step_size"] for run in runs]
    closing = [None if run["status"] == "diverged" else run["epochs_to_close"]["99%"] for run in runs]
    columns = {
        "Step size": [_text(step) if isinstance(step, str) else _number(step) for step in steps],
        "Epochs": [_number(run["epochs"]) for run in runs],
        "Loss": _finals(runs, "loss"),
        "Validation loss": _finals(runs, "validation_loss"),
        "Gap": _finals(runs, "gap"),
        r"Epochs to 99\%": _marked(closing, 3),
    }
    columns = {
        heading: cells
        for heading, cells in columns.items()
        if set(cells) - {_MISSING, "diverged"} or heading == "Loss"
    }
    names = [
        rf"\textbf{{{_text(run['name'])}}}" if at == best else _text(run["name"])
        for at, run in enumerate(runs)
    ]
    rows = [_row(*cells) for cells in zip(names, *columns.values(), strict=True)]
    return len(columns), [_row("Method", *columns), r"\midrule", *rows]


def _of_a_suite(summary: SuiteSummary) -> tuple[int, list[str]]:
    """A row for each problem, under a heading for each measure."""
    count, blocks = len(summary["contenders"]), dict[str, list[str]]()
    for problem in summary["problems"]:
        key, label = suite.measure_of(problem)
        blocks.setdefault(f"Final {label}", []).append(
            _row(_text(problem["name"]), *_finals(problem["runs"], key))
        )
    for problem, standing in zip(summary["problems"], summary["standings"], strict=True):
        row = _row(_text(problem["name"]), *_marked(standing["epochs"], 3))
        blocks.setdefault(f"Epochs to {suite.GOALS[standing['goal']]}", []).append(row)
    rows = [_row("", *map(_text, summary["contenders"]))]
    for heading, block in blocks.items():
        rows += [r"\midrule", _row(rf"\multicolumn{{{count + 1}}}{{l}}{{\emph{{{_text(heading)}}}}}"), *block]
    return count, [
        *rows,
        r"\midrule",
        _row("Mean rank", *_marked(summary["mean_ranks"] or [None] * count, 3)),
    ]
