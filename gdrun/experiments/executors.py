"""Runs many configs, here or on a cluster, behind one interface."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from operator import attrgetter, length_hint
from typing import NamedTuple, Protocol

from gdrun.config.schema import Config
from gdrun.errors import InputError
from gdrun.experiments.cache import Cache
from gdrun.experiments.parallel import as_finished
from gdrun.experiments.plan import Plan, make_plan
from gdrun.experiments.run import Finished, execute_together
from gdrun.experiments.watch import Watch
from gdrun.threads import cores
lazy from gdrun.experiments.cluster import connect

_MOST_LANES = 16
# The runs of a group end together, and an interruption loses them all.
_MOST_GROUP_SECONDS = 10


class Executor(Protocol):
    def run(self, configs: Iterable[Config]) -> Iterator[tuple[int, Finished]]:
        """Each config's position and numbers, as it ends. After an interruption, no more are begun."""


@dataclass(frozen=True)
class Resources:
    """Where the runs of a study are done."""

    jobs: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and (not isinstance(self.jobs, int) or self.jobs < 1):
            raise InputError(f"jobs must be a whole number from 1 up, not {self.jobs!r}.")
        # Given no address, Dask would start a cluster of its own, or take one from its settings.
        if self.cluster is not None and not (isinstance(self.cluster, str) and self.cluster.strip()):
            raise InputError(f"--cluster {self.cluster!r} is no address. Write it as tcp://HOST:8786.")

    def executor(self, cache: Cache, watch: Watch) -> AbstractContextManager[Executor]:
        if self.cluster is None:
            return nullcontext(LocalExecutor(cache, watch, self.jobs or cores()))
        return connect(self.cluster, cache, watch)


@dataclass(frozen=True)
class LocalExecutor:
    cache: Cache
    watch: Watch
    jobs: int

    def run(self, configs: Iterable[Config]) -> Iterator[tuple[int, Finished]]:
        # Repeats take up the jobs that a short list of runs leaves idle.
        jobs_each = max(1, self.jobs // (length_hint(configs) or self.jobs))

        def work(group: _Group) -> list[tuple[int, Finished]]:
            finished = execute_together(group.plans, self.cache, self.watch, jobs_each)
            return list(enumerate(finished, group.first))

        groups = self._groups(configs)
        ended = as_finished(work, groups, self.jobs, lambda it: it.plans[0].is_worth_a_thread, self.watch)
        with closing(ended):
            for _, finished in ended:
                yield from finished

    def _groups(self, configs: Iterable[Config]) -> Iterator[_Group]:
        """Neighbours that differ only in their step, in groups small enough to keep every job busy."""
        most, group = min(_MOST_LANES, self.cache.runs // (2 * self.jobs)), _Group(0, [])
        for position, config in enumerate(configs):
            if self.watch.interrupted:
                return
            plan = make_plan(config, self.cache)
            if group.plans and not _may_share_a_loop(group.plans[0], plan):
                yield group
                group = _Group(position, [])
            group.plans.append(plan)
            # A smaller first group puts the jobs out of step, so one sums up while another descends.
            lanes = min(most if group.first else most / 2, _MOST_GROUP_SECONDS / (plan.cost + 1e-9))
            has_lanes = plan.method.traits.effort and not plan.method.batches.full
            if len(group.plans) >= lanes or not has_lanes or not plan.is_worth_a_thread:
                yield group
                group = _Group(position + 1, [])
        if group.plans:
            yield group


class _Group(NamedTuple):
    first: int
    plans: list[Plan]


def _may_share_a_loop(plan: Plan, other: Plan) -> bool:
    """Whether they differ in nothing but their step size."""
    parts = attrgetter("problem.objective", "config.repeats", "config.start", "budget")
    return parts(plan) == parts(other) and replace(plan.method, step=0.0) == replace(other.method, step=0.0)
