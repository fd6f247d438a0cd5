"""Each run as a series of moments, for the animation and for the player on the report page."""

from dataclasses import dataclass

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.loss import loss_scale
from gdrun.report.figures.subject import Contender, Subject
from gdrun.report.figures.traces import until_lost


@dataclass(frozen=True, eq=False)
class Track:
    contender: Contender
    # The rows of the trace that are played.
    rows: Integers
    # A position for each row, on the landscape and on the loss curve. They stop early if it leaves the panel.
    path: Floats
    curve: Floats

    @property
    def iterations(self) -> Integers:
        return self.contender.run.trace.iteration[self.rows]


class Replay:
    def __init__(self, subject: Subject, most_rows: int) -> None:
        self.plot = LandscapePlot(subject)
        self.time, self.loss = subject.time_scale("iteration"), loss_scale(subject)
        self.tracks = [self._track(contender, most_rows) for contender in subject.contenders]

    def _track(self, contender: Contender, most_rows: int) -> Track:
        rows, path = self.plot.visible_route(contender, most_rows)
        trace = contender.run.trace
        curve = np.column_stack([self.time.place(trace.iteration[rows]), self.loss.place(trace.loss[rows])])
        return Track(contender, rows, path, until_lost(curve, self.time, self.loss))
