"""Each run as a series of moments, for the animation and for the player on the report page."""

import numpy as np

from gdrun.report.figures.landscape import LandscapePlot
from gdrun.report.figures.loss import loss_scale
from gdrun.report.figures.subject import Contender, Subject
from gdrun.report.figures.traces import until_lost


class Replay:
    def __init__(self, subject: Subject, most_rows: int) -> None:
        self.plot = LandscapePlot(subject)
        self.time, self.loss = subject.time_scale("iteration"), loss_scale(subject)
        self.tracks = [Track(self, contender, most_rows) for contender in subject.contenders]


class Track:
    """The `rows` of a trace that are played, and for each a position on the `path` and on the loss `curve`.

    The positions stop early if the run leaves the panel.
    """

    def __init__(self, replay: Replay, contender: Contender, most_rows: int) -> None:
        self.contender, trace = contender, contender.run.trace
        self.rows, self.path = replay.plot.visible_route(contender, most_rows)
        self.iterations = trace.iteration[self.rows]
        curve = replay.time.place(self.iterations), replay.loss.place(trace.loss[self.rows])
        self.curve = until_lost(np.column_stack(curve), replay.time, replay.loss)
