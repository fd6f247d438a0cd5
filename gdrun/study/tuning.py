"""Finds each contender's best step size, with the same allowance of trials for all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from gdrun.config.schema import Config, Expect
from gdrun.config.values import Named
from gdrun.study.executors import Executor
from gdrun.study.plan import Plan
from gdrun.study.summary import RunSummary, Trial

COARSE_TRIALS, FURTHER_TRIALS = 9, 11
TRIALS = COARSE_TRIALS + FURTHER_TRIALS
_SEEDS = 3
_SEED_OFFSET = 1_000_003


@dataclass
class _Search:
    """Steps are `centre` times a power of 2, so that distances between them are plain differences."""

    config: Config
    centre: float
    ranks: dict[float, tuple[float, ...]] = field(default_factory=dict)

    def step(self, power: float) -> float:
        return float(f"{self.centre * 2.0**power:.4g}")

    @property
    def best(self) -> float:
        # Among equals, as when all diverge, the smallest step is the safest.
        return min(self.ranks, key=lambda power: (self.ranks[power], power))

    def next_powers(self) -> list[float]:
        if not self.ranks:
            return [2.0 * (index - COARSE_TRIALS // 2) for index in range(COARSE_TRIALS)]
        powers, best = sorted(self.ranks), self.best
        if best in (powers[0], powers[-1]):
            outward = 1 if best == powers[-1] else -1
            return [best + outward * min(max(3.0, abs(best) / 2), 20.0)]
        below, above = powers[powers.index(best) - 1], powers[powers.index(best) + 1]
        return [(best + (above if above - best >= best - below else below)) / 2]


def tune(plans: Sequence[Plan], executor: Executor) -> tuple[list[Config], list[Trial]]:
    """The configs with their best steps. A line search finds its own, and is left as it is."""
    searches = {index: _search_for(plan) for index, plan in enumerate(plans) if is_tunable(plan)}
    trials: list[Trial] = []
    for _ in range(1 + FURTHER_TRIALS):
        wanted = [(search, power) for search in searches.values() for power in search.next_powers()]
        done = dict(executor.run(_trial_config(search, power) for search, power in wanted))
        if len(done) < len(wanted):
            break
        for position, (search, power) in enumerate(wanted):
            run = done[position].summary
            search.ranks[power] = _rank(run)
            loss = None if math.isinf(search.ranks[power][0]) else run["loss"]
            trials.append(
                Trial(
                    name=run["name"],
                    step_size=search.step(power),
                    status=run["status"],
                    loss=loss,
                    epochs=run["epochs"],
                )
            )
    configs = [plan.config for plan in plans]
    for index, search in searches.items():
        configs[index] = search.config.model_copy(
            update={"step_size": search.step(search.best if search.ranks else 0)}
        )
    return configs, sorted(trials, key=lambda trial: (trial["name"], trial["step_size"]))


def is_tunable(plan: Plan) -> bool:
    return plan.config.step_size == "auto" or isinstance(plan.config.step_size, float)


def _search_for(plan: Plan) -> _Search:
    """A number for a step would switch off the standardizing and the decay that `auto` chose."""
    schedule = plan.method.schedule
    kept = {"standardize": plan.standardize, "schedule": Named(schedule.recipe.name, schedule)}
    return _Search(plan.config.model_copy(update=kept), plan.auto_step().size)


def _trial_config(search: _Search, power: float) -> Config:
    config = search.config
    by_chance = config.start == "random" or config.gradient_noise > 0
    by_chance |= config.rows_per_update != "full" and config.sampling != "cyclic"
    return config.model_copy(
        update={
            "step_size": search.step(power),
            "seed": config.seed + config.repeats + _SEED_OFFSET,
            "repeats": _SEEDS if by_chance else 1,
            "expect": Expect(),
            "record_every": "auto",
        }
    )


def _rank(run: RunSummary) -> tuple[float, ...]:
    """Runs that meet a stop rule are told apart by their work, the others by their training loss."""
    if run["status"] == "diverged" or (run["repeats"] and run["repeats"]["diverged"]):
        return (math.inf,)
    loss = -run["loss"] if run["problem"]["maximize"] else run["loss"]
    return (0, run["epochs"], loss) if run["status"] == "converged" else (1, loss, run["epochs"])
