"""The recorded rows of a run, as the user reads them: in original units, and with a function's own sign."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gdrun.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Trace:
    names: tuple[str, ...]
    iteration: Integers
    epoch: Floats
    loss: Floats
    # NaN where the optimum is unknown.
    gap: Floats
    gradient_norm: Floats
    step_size: Floats
    validation_loss: Floats | None
    # A row per recorded iteration, a column per name.
    parameters: Floats
    # The solver's own time. It is stored apart, so that the rest replays byte for byte.
    seconds: Floats | None = None
    # Of a large model: the iterations whose parameters were kept. They include the first and the last.
    kept: Integers | None = None

    def with_parameters(self) -> Trace:
        """Only the rows that have them."""
        if self.kept is None:
            return self
        rows = self.iteration.searchsorted(self.kept)
        columns: dict[str, Any] = {name: column[rows] for name, column in self.measures().items()}
        return replace(
            self, **columns, seconds=None if self.seconds is None else self.seconds[rows], kept=None
        )

    def measures(self) -> dict[str, Floats | Integers]:
        """The columns of `trace.csv` that come before the parameters."""
        names = ("iteration", "epoch", "loss", "gap", "gradient_norm", "step_size", "validation_loss")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def columns(self) -> dict[str, Floats | Integers]:
        if self.kept is not None:
            return self.measures()
        parameters = {f"parameters.{name}": self.parameters[:, j] for j, name in enumerate(self.names)}
        return self.measures() | parameters

    def rows(self) -> Iterator[dict[str, Any]]:
        measures = {name: column.tolist() for name, column in self.measures().items()}
        for row, parameters in enumerate(self.parameters.tolist()):
            known = {
                name: None if math.isnan(column[row]) else column[row] for name, column in measures.items()
            }
            yield known | {"parameters": dict(zip(self.names, parameters, strict=True))}


@dataclass(frozen=True, eq=False)
class Band:
    """The quartiles of the loss over repeated seeds. A seed that ended early keeps its last loss."""

    iteration: Integers
    epoch: Floats
    lower: Floats
    median: Floats
    upper: Floats
