"""Orders the runs of a comparison or a sweep, and says why the first is best."""

import math
from collections.abc import Sequence
from statistics import median_low

from gdrun.results.summary import RunSummary
from gdrun.wording import counted, number


def ranking(runs: Sequence[RunSummary]) -> list[int]:
    """Positions, best first: by epochs to `stop.loss` or `stop.gap`, then by loss, and by epochs in a tie."""
    return sorted(range(len(runs)), key=_keys(runs).__getitem__)


def ranks(runs: Sequence[RunSummary]) -> list[float]:
    """Each run's place, from 1. Those that tie, as all diverged ones do, share the mean of their places."""
    keys = [key[:2] if math.isinf(key[1]) else key for key in _keys(runs)]
    return [sum(other < key for other in keys) + (keys.count(key) + 1) / 2 for key in keys]


def _keys(runs: Sequence[RunSummary]) -> list[tuple[float, ...]]:
    losses = list(map(final_loss, runs))
    # Runs that tie all get the loss of the first among them.
    levels, first, first_converged = list(losses), None, None
    for at in sorted(range(len(runs)), key=losses.__getitem__):
        has_converged = runs[at]["status"] == "converged"
        if has_converged and first_converged is not None and _tie(runs[first_converged], runs[at], 1e-6):
            levels[at] = levels[first_converged]
            continue
        first = first if first is not None and _tie(runs[first], runs[at], 1e-12) else at
        levels[at], first_converged = levels[first], at if has_converged else first_converged

    def key(at: int) -> tuple[float, ...]:
        epochs = runs[at]["epochs"]
        return (0, epochs, levels[at]) if _reached_its_goal(runs[at]) else (1, levels[at], epochs)

    return list(map(key, range(len(runs))))


def validation_loss(run: RunSummary) -> float | None:
    """With repeats, the median over the seeds."""
    if over_seeds := run["repeats"] and run["repeats"].get("validation_losses"):
        median = median_low(math.inf if each is None else each for each in over_seeds)
        return median if median < math.inf else None
    return run["validation_loss"]


def final_loss(run: RunSummary) -> float:
    """Lower is better. The validation loss if rows are held out; infinite if the run diverged."""
    loss = validation_loss(run) if run["data"] and run["data"]["validation_samples"] else run["loss"]
    if run["status"] == "diverged" or loss is None:
        return math.inf
    return -loss if run["problem"]["maximize"] else loss


def _reached_its_goal(run: RunSummary) -> bool:
    return run["status"] == "converged" and run["cause"] in ("loss", "gap")


def _tie(one: RunSummary, other: RunSummary, share: float) -> bool:
    loss = final_loss(one)
    return abs(final_loss(other) - loss) <= share * abs(loss) + min(one["rounding"], other["rounding"])


def best_of(runs: Sequence[RunSummary], order: Sequence[int]) -> tuple[int | None, str]:
    """The best run's position, and why it is best or why none is."""
    best = runs[order[0]]
    if math.isinf(final_loss(best)):
        return None, "every run diverged"
    epochs = counted(best["epochs"], "epoch")
    what = "final" if best["validation_loss"] is None else "validation"
    if _reached_its_goal(best):
        rank = "first" if sum(map(_reached_its_goal, runs)) > 1 else "alone"
        return order[0], f"it met its stop rule {rank}, after {epochs}"
    loss = number(final_loss(best) * (-1 if best["problem"]["maximize"] else 1))
    runner_up = runs[order[min(1, len(order) - 1)]]
    if _tie(best, runner_up, 1e-6) and best["epochs"] < runner_up["epochs"]:
        return order[0], f"it ties for the best {what} loss, at {loss}, with the least work: {epochs}"
    return order[0], f"it has the best {what} loss, {loss}"


def verdict(runs: Sequence[RunSummary], best: int | None, reason: str) -> str:
    return f"No run is best: {reason}." if best is None else f"Best is {runs[best]['name']}: {reason}."
