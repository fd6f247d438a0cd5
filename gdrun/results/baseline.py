"""Holds a result against a stored one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gdrun.results.summary import Check, RunSummary
from gdrun.wording import number

_RANKS = {"converged": 0, "capped": 1, "stalled": 2, "diverged": 3, "interrupted": 4}


@dataclass(frozen=True)
class Baseline:
    runs: Sequence[RunSummary]
    tolerance: float

    def judge(self, runs: Sequence[RunSummary]) -> list[Check]:
        """Runs are paired by name, but two single runs are a pair whatever they are called."""
        if len(runs) == len(self.runs) == 1:
            return list(self._judge_pair("baseline", self.runs[0], runs[0]))
        checks: list[Check] = []
        by_name = {run["name"]: run for run in runs}
        for old in self.runs:
            label = f"{old['name']}: baseline"
            if old["name"] in by_name:
                checks += self._judge_pair(label, old, by_name[old["name"]])
            else:
                checks.append(
                    {"name": label, "passed": False, "detail": "this run of the baseline is missing"}
                )
        return checks

    def _judge_pair(self, label: str, old: RunSummary, new: RunSummary) -> Iterator[Check]:
        if change := problem_change(old, new):
            detail = f"{change}; store a new baseline if that is meant"
            yield {"name": f"{label}.problem", "passed": False, "detail": detail}
            return
        yield {"name": f"{label}.problem", "passed": True, "detail": "unchanged"}
        (old_rank, was), (new_rank, now) = _standing(old), _standing(new)
        yield {"name": f"{label}.status", "passed": new_rank <= old_rank, "detail": f"{now}, was {was}"}
        rounding = new["rounding"] + 1e-12 * abs(old["loss"])
        sign = -1 if old["problem"]["maximize"] else 1
        yield self._no_worse(f"{label}.loss", old["loss"], new["loss"], rounding, sign)
        if old["gap"] is not None:
            # From the baseline's own optimum, which this run need not have sought.
            gap = max(old["gap"] + sign * (new["loss"] - old["loss"]), 0.0)
            yield self._no_worse(f"{label}.gap", old["gap"], gap, rounding)
        if old["status"] == new["status"] == "converged":
            yield self._no_worse(f"{label}.iterations", old["iterations"], new["iterations"], 0.0)

    def _no_worse(self, name: str, old: float, new: float, rounding: float, sign: int = 1) -> Check:
        passed = sign * (new - old) <= self.tolerance * abs(old) + rounding
        detail = f"{number(new)}, was {number(old)}; {number(100 * self.tolerance)}% worse is allowed"
        return {"name": name, "passed": passed, "detail": detail}


def problem_change(old: RunSummary, new: RunSummary) -> str | None:
    was, now = old["problem"], new["problem"]
    if was["digest"] == now["digest"] or (was.get("recipe") and was.get("recipe") == now.get("recipe")):
        return None
    same_data = (old["data"] and old["data"]["digest"]) == (new["data"] and new["data"]["digest"])
    return f"the {'problem' if same_data else 'data'} has changed"


def _standing(run: RunSummary) -> tuple[tuple[int, float], str]:
    repeats = run["repeats"]
    share = repeats["diverged"] / repeats["count"] if repeats else float(run["status"] == "diverged")
    seeds = f" with {repeats['diverged']} of {repeats['count']} seeds diverged" if repeats and share else ""
    return (_RANKS.get(run["status"], 4), share), run["status"] + seeds
