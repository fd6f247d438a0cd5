"""Finds each contender's best step size, with the same allowance of trials for all."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from gdrun.config.schema import Config, Expect
from gdrun.experiments.executors import Executor
from gdrun.experiments.plan import Plan
from gdrun.experiments.run import Finished
from gdrun.options import Definition, Spec
from gdrun.results.summary import Trial
from gdrun.solvers.first_order import Rule
from gdrun.solvers.schedules import CONSTANT, COSINE

COARSE_TRIALS, FURTHER_TRIALS = 9, 23
TRIALS = COARSE_TRIALS + FURTHER_TRIALS
# The last trials take turns to refine a few of the best dips.
_LAST_TRIALS, _DIPS = 12, 3
_SEEDS = 3
_SEED_OFFSET = 1_000_003
_DIVERGED = (math.inf,)

# Lower is better.
Rank = tuple[float, ...]
Tried = dict[str, tuple[Rank, Trial]]


@dataclass
class _Search:
    """Steps are `centre` times a power of 2, so that distances between them are plain differences."""

    config: Config
    schedule: str
    centre: float
    ranks: dict[float, tuple[float, ...]] = field(default_factory=dict)

    def step(self, power: float) -> float:
        return float(f"{self.centre * 2.0**power:.4g}")

    @property
    def best(self) -> float:
        if all(rank == _DIVERGED for rank in self.ranks.values()):
            return min(self.ranks, default=0.0)
        return min(self.ranks, key=lambda power: (self.ranks[power], abs(power)))

    def next_powers(self) -> list[float]:
        """A coarse grid; then outward while the best is on the edge; then ever closer around it."""
        if not self.ranks:
            return [2.0 * (index - COARSE_TRIALS // 2) for index in range(COARSE_TRIALS)]
        powers, best = sorted(self.ranks), self.best
        if best in (powers[0], powers[-1]):
            outward = 1 if best == powers[-1] else -1
            return [best + outward * min(max(3.0, abs(best) / 2), 20.0)]
        if abs(self._beside(best) - best) > 0.5:
            return [self._beside(best)]
        # Momentum and noise make the final loss ripple with the step, so a better dip may lie nearby.
        if len(powers) < TRIALS - _LAST_TRIALS:
            nearby = (round(2 * best + half) / 2 for half in sorted(range(-TRIALS, TRIALS), key=abs))
            return [next(power for power in nearby if power not in self.ranks)]
        dips = self._dips()[:_DIPS] or [best]
        return [self._beside(dips[len(powers) % len(dips)])]

    def _beside(self, power: float) -> float:
        """The middle of the wider gap next to a power that has been tried."""
        below = max(other for other in self.ranks if other < power)
        above = min(other for other in self.ranks if other > power)
        return (power + (above if above - power >= power - below else below)) / 2

    def _dips(self) -> list[float]:
        """The powers that beat both their neighbours, the best first."""
        powers, ranks = sorted(self.ranks), self.ranks
        triples = zip(powers, powers[1:], powers[2:], strict=False)
        dips = [power for below, power, above in triples if ranks[power] < min(ranks[below], ranks[above])]
        return sorted(dips, key=ranks.__getitem__)

    def judged(self, power: float, finished: Finished) -> tuple[Rank, Trial]:
        run, rank = finished.summary, _rank(finished)
        return rank, {
            "name": run["name"],
            "step_size": self.step(power),
            "status": "diverged" if rank == _DIVERGED else run["status"],
            "loss": None if rank == _DIVERGED else run["loss"],
            "epochs": run["epochs"],
            "schedule": self.schedule,
        }

    def key(self, power: float) -> str:
        return f"{self.config.name} {self.schedule} {power!r}"


def tune(
    plans: Sequence[Plan], executor: Executor, tried: Tried, note: Callable[[str], object]
) -> tuple[list[Config], list[Trial]]:
    """The configs with their best steps. A line search finds its own, and is left as it is.

    Trials that are in `tried` are not run again. Others are added as they end, and `note` is told their key.
    """
    searches = [[_search_for(plan, schedule) for schedule in schedules_for(plan)] for plan in plans]
    trials: list[Trial] = []
    for _ in range(1 + FURTHER_TRIALS):
        wanted = [(search, power) for search in chain(*searches) for power in search.next_powers()]
        new = [(search, power) for search, power in wanted if search.key(power) not in tried]
        for position, finished in executor.run([_trial_config(*each) for each in new]):
            search, power = new[position]
            if finished.summary["status"] != "interrupted":
                tried[search.key(power)] = search.judged(power, finished)
                note(search.key(power))
        if any(search.key(power) not in tried for search, power in wanted):
            break
        for search, power in wanted:
            search.ranks[power], trial = tried[search.key(power)]
            trials.append(trial)
    configs = [plan.config for plan in plans]
    for index, own in enumerate(searches):
        if best := min(own, key=lambda each: each.ranks.get(each.best, _DIVERGED), default=None):
            configs[index] = best.config.model_copy(update={"step_size": best.step(best.best)})
    return configs, sorted(trials, key=lambda trial: (trial["name"], trial["schedule"], trial["step_size"]))


def _is_tunable(plan: Plan) -> bool:
    """An `auto` step is, unless it is a line search that the method comes with."""
    step = plan.config.step_size
    is_open = isinstance(step, float) or (step == "auto" and not plan.method.traits.finds_its_steps)
    return is_open and plan.method.traits.takes_step and not plan.config.is_automatic


def schedules_for(plan: Plan) -> list[Spec[Definition]]:
    """Those to tune it under. gdrun knows whether a rule needs a decay, but not whether other code does."""
    config, optimizer = plan.config, plan.method.optimizer.definition
    is_known = optimizer.is_bundled or (isinstance(optimizer, Rule) and not optimizer.traits.step)
    is_open = config.step_size == "auto" and not (config.schedule or is_known)
    return ([CONSTANT, COSINE] if is_open else [plan.method.schedule]) * _is_tunable(plan)


def _search_for(plan: Plan, schedule: Spec[Definition]) -> _Search:
    """A number for a step would switch off the standardizing, the start and the decay that `auto` chose."""
    config = plan.config
    kept: dict[str, object] = {"standardize": config.is_standardized, "schedule": schedule}
    kept |= {"start": "constant"} if config.starts_at_constant else {}
    return _Search(config.model_copy(update=kept), schedule.name, plan.auto_step().size)


def _trial_config(search: _Search, power: float) -> Config:
    config = search.config
    by_chance = config.starts_at_random or config.gradient_noise > 0
    by_chance |= config.rows_per_update != "full" and config.sampling != "cyclic"
    return config.model_copy(
        update={
            "step_size": search.step(power),
            "seed": config.seed + config.repeats + _SEED_OFFSET,
            "repeats": _SEEDS if by_chance else 1,
            "expect": Expect(),
            "record_every": "auto",
            "diagnostics": False,
        }
    )


def _rank(finished: Finished) -> tuple[float, ...]:
    """Runs that meet a stop rule are told apart by their work, the others by their training loss."""
    run, epochs, losses = finished.summary, finished.watched.epoch, finished.watched.loss
    if run["status"] == "diverged" or (run["repeats"] and run["repeats"]["diverged"]):
        return _DIVERGED
    # Losses that differ only by rounding are equal.
    loss = float(f"{losses[-1]:.11e}")
    if run["status"] == "converged":
        return 0, run["epochs"], loss
    # Where many steps reach the optimum within the budget, the best is the one that is there first.
    unsettled = np.flatnonzero(~np.isclose(losses, losses[-1], rtol=1e-12, atol=0))
    return 1, loss, float(epochs[unsettled[-1]]) if len(unsettled) else 0.0
