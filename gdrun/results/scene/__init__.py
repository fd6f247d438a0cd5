"""Everything that the figures show beyond the trace, worked out while the problem is still at hand."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gdrun.arrays import Floats
from gdrun.problems.objectives import DataObjective, Objective
from gdrun.problems.training import Training
from gdrun.results.scene.cheap_loss import cheap_loss
from gdrun.results.scene.fit import Fit, build_fit
from gdrun.results.scene.landscape import Landscape, build_landscapes
from gdrun.results.trace import Trace

__all__ = ["MOST_DRAWN", "Fit", "Landscape", "Scene", "build_scene"]

# A plane through more takes longer to work out, and more room to store, than the run itself.
MOST_DRAWN = 200_000


@dataclass(frozen=True, eq=False)
class Scene:
    # None beyond `MOST_DRAWN` parameters.
    landscape: Landscape | None
    # The spot where the paths spend nearly all their time, if there is one.
    closeup: Landscape | None
    # None for a function, which has no data; and for a sweep, whose best run has its own.
    fit: Fit | None

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The stored form: each field of each part that is there, under `PART.FIELD`."""
        parts = {name: vars(part) for name, part in vars(self).items() if part is not None}
        return {f"{name}.{key}": np.asarray(part[key]) for name, part in parts.items() for key in part}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Raises KeyError or ValueError if the arrays are not a scene's."""
        stored = {key.partition(".")[0] for key in arrays}
        return cls(
            _read(Landscape, "landscape", arrays) if "landscape" in stored or "fit" not in stored else None,
            _read(Landscape, "closeup", arrays) if "closeup" in stored else None,
            _read(Fit, "fit", arrays) if "fit" in stored else None,
        )


def _read[Part: (Landscape, Fit)](part: type[Part], name: str, arrays: Mapping[str, NDArray[Any]]) -> Part:
    # A field with a default is one that earlier releases did not store.
    keys = [
        each.name
        for each in fields(part)
        if each.default is each.default_factory is MISSING or f"{name}.{each.name}" in arrays
    ]
    stored = {key: arrays[f"{name}.{key}"] for key in keys}
    values: dict[str, Any] = {key: array if array.ndim else array.item() for key, array in stored.items()}
    return part(**values)


def build_scene(
    objective: Objective,
    traces: Sequence[Trace],
    optimum: Floats | None,
    is_standardized: bool,
    training: Training | None,
) -> Scene:
    """With `training` it has the fit."""
    drawn, traces = (
        objective.standardized if is_standardized else objective,
        [each.with_parameters() for each in traces],
    )
    # A diverged run overflows here as it did in the descent; figures leave out what is not finite.
    with np.errstate(all="ignore"):
        fit = (
            build_fit(objective, training, traces)
            if training and isinstance(objective, DataObjective)
            else None
        )
        if objective.size > MOST_DRAWN:
            return Scene(None, None, fit)
        scaler, walls = (
            drawn.scaler if is_standardized else None,
            np.array([drawn.penalty.lower, drawn.penalty.upper]),
        )
        return Scene(*build_landscapes(cheap_loss(objective), traces, optimum, scaler, walls), fit)
