"""Holds a run's summary against `expect`."""

import math

from gdrun import spelling
from gdrun.config.schema import Bounds, Expect
from gdrun.results.summary import Check, RunSummary
from gdrun.wording import number


def judge(expect: Expect, summary: RunSummary) -> list[Check]:
    checks: list[Check] = []
    if expect.status:
        detail = f"{summary['status']}, expected {' or '.join(expect.status)}"
        checks.append({"name": "status", "passed": summary["status"] in expect.status, "detail": detail})
    for name in ("loss", "gap", "validation_loss", "iterations", "epochs"):
        if bounds := getattr(expect, name):
            checks.append(_within(name, summary[name], bounds))
    parameters = summary["parameters"] or {}
    for typed, bounds in (expect.parameters or {}).items():
        name = spelling.match(typed, parameters) or typed
        checks.append(_within(f"parameters.{name}", parameters[name], bounds))
    repeats = summary["repeats"]
    if repeats and repeats["diverged"] and "diverged" not in (expect.status or ()):
        for check in checks:
            check["passed"] = False
            check["detail"] += f"; {repeats['diverged']} of {repeats['count']} seeds diverged"
    return checks


def _within(name: str, value: float | None, bounds: Bounds) -> Check:
    known = value if value is not None and math.isfinite(value) else math.nan
    demands = {}
    if bounds.min is not None:
        demands[f"at least {number(bounds.min, 10)}"] = known >= bounds.min
    if bounds.max is not None:
        demands[f"at most {number(bounds.max, 10)}"] = known <= bounds.max
    if bounds.near is not None and bounds.within is not None:
        demands[f"within {number(bounds.within)} of {number(bounds.near, 10)}"] = (
            abs(known - bounds.near) <= bounds.within
        )
    found = "unknown" if math.isnan(known) else number(known, 10)
    return {
        "name": name,
        "passed": all(demands.values()),
        "detail": f"{found}, expected {' and '.join(demands)}",
    }


def has_failed(summary: RunSummary) -> bool:
    """Whether it diverged, or `optimizer: auto` missed the answer, and `expect` did not ask for that."""
    status, automatic = summary["status"], summary["method"]["automatic"]
    has_stalled = status == "stalled" and "optimizer" in automatic and summary["cause"] != "separable"
    has_missed = has_stalled or (status == "capped" and "max_iterations" in automatic)
    was_asked_for = any(check["name"] == "status" and check["passed"] for check in summary["checks"])
    # No method can promise a network's minimum.
    has_missed &= summary["problem"]["kind"] != "network"
    return (status == "diverged" or has_missed) and not was_asked_for
