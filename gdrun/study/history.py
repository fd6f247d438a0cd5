"""The recorded rows of a run, as the user reads them: in original units, and with a function's own sign."""

from dataclasses import dataclass

from gdrun.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class History:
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


@dataclass(frozen=True, eq=False)
class Band:
    """The quartiles of the loss over repeated seeds. A seed that ended early keeps its last loss."""

    iteration: Integers
    epoch: Floats
    lower: Floats
    median: Floats
    upper: Floats
