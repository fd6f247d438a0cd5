"""Runs many configs, here or on a cluster, behind one interface."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Protocol

from gdrun.config.schema import Config
from gdrun.errors import InputError
from gdrun.study.parallel import as_finished
from gdrun.study.plan import Plan, make_plan
from gdrun.study.running import Finished, execute, is_worth_a_thread
from gdrun.study.watch import Watch
from gdrun.study.workshop import Workshop
from gdrun.threads import cores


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

    def executor(self, workshop: Workshop, watch: Watch) -> AbstractContextManager[Executor]:
        if self.cluster is None:
            return nullcontext(LocalExecutor(workshop, watch, self.jobs or cores()))
        from gdrun.study.cluster import connect

        return connect(self.cluster, workshop, watch)


def plan_for(config: Config, workshop: Workshop) -> Plan:
    return make_plan(config, workshop.problem(config), workshop)


@dataclass(frozen=True)
class LocalExecutor:
    workshop: Workshop
    watch: Watch
    jobs: int

    def run(self, configs: Iterable[Config]) -> Iterator[tuple[int, Finished]]:
        def plans() -> Iterator[Plan]:
            for config in configs:
                if self.watch.interrupted:
                    return
                yield plan_for(config, self.workshop)

        def work(plan: Plan) -> Finished:
            return execute(plan, self.workshop, self.watch)

        return as_finished(work, plans(), self.jobs, is_worth_a_thread, self.watch)
