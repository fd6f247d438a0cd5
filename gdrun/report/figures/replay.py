"""Each run as a series of moments, for the animation and for the player on the report page."""

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.report.figures.loss import loss_scale
from gdrun.report.figures.subject import Contender, Subject
from gdrun.report.figures.traces import placed, telling_rows, until_lost
from gdrun.results.records import SweepRecord
from gdrun.wording import number

# For all contenders together.
_MOST_ROWS = 12_000


class Replay:
    def __init__(self, subject: Subject) -> None:
        self.clock, contenders = subject.clock, subject.contenders
        self.time, self.loss = subject.time_scale(self.clock), loss_scale(subject)
        times = [each.time(self.clock) for each in contenders]
        self.moments: Floats = np.unique(np.concatenate(times))
        # A sweep's traces are thin already, and are played one at a time.
        if len(self.moments) * len(times) > _MOST_ROWS and not isinstance(subject.record, SweepRecord):
            most = max(_MOST_ROWS // len(times) ** 2, 100)
            telling = (_telling(each, most) for each in contenders)
            self.moments = np.unique(
                np.concatenate([t[rows] for t, rows in zip(times, telling, strict=True)])
            )
        self.tracks = [Track(self, contender) for contender in contenders]

    def name_of(self, moment: float) -> str:
        return f"{self.clock} {f'{moment:,.0f}' if moment % 1 == 0 else number(moment)}"


def _telling(contender: Contender, most: int) -> Integers:
    trace = contender.run.trace
    return telling_rows(*trace.parameters.T[:2], trace.loss, most=most)


class Track:
    """The `rows` of a trace that are played: for every moment, the one that the run had got to."""

    def __init__(self, replay: Replay, contender: Contender) -> None:
        self.contender, times = contender, contender.time(replay.clock)
        self.rows = np.unique(times.searchsorted(replay.moments, side="right") - 1)
        self.times = times[self.rows]
        curve = placed(replay.time, replay.loss, self.times, contender.run.trace.loss[self.rows])
        self.curve = until_lost(curve, replay.time, replay.loss, may_return=not contender.diverged)
        # How many points the curve has between those of its first two rows.
        self.lag = len(curve) - len(self.rows)
