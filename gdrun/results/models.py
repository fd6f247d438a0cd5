"""The model of a stored run, from its summary."""

from dataclasses import replace

from gdrun.arrays import Matrix
from gdrun.config.data import parse_once
from gdrun.data.dataset import Column, Label, expand
from gdrun.problems.losses import LOSSES
from gdrun.problems.model import Model, bind_narrowly
from gdrun.problems.names import linear_names, network_names
from gdrun.problems.network import Network, NetworkScaler
from gdrun.problems.scaling import Scaler
from gdrun.results.summary import DataSummary, RunSummary


def _shape(run: RunSummary, size: int) -> tuple[list[str], list[Label], Scaler]:
    """The features, the classes that have scores of their own, and how `size` parameters are laid out."""
    data, network = run["data"], run["problem"].get("network")
    assert data is not None
    features, classes = data["features"], (data["classes"] or []) * (run["problem"]["loss"] == "softmax")
    outputs = len(classes) or 1
    scaler = replace(Scaler.unit(len(features), size > len(features) * outputs), outputs=outputs)
    if network:
        scaler = NetworkScaler.around(
            scaler, Network(tuple(network["hidden"]), network["activation"]), outputs
        )
    return features, classes, scaler


def parameter_names(run: RunSummary, size: int) -> tuple[str, ...]:
    if run["problem"]["kind"] in ("function", "model"):
        return tuple(run["parameters"] or (f"x{j + 1}" for j in range(size)))
    features, classes, scaler = _shape(run, size)
    if isinstance(scaler, NetworkScaler):
        return network_names(scaler.network, len(features), scaler.outputs)
    return linear_names(features, scaler.intercept, classes)


def model_of(run: RunSummary, names: tuple[str, ...]) -> Model:
    (features, _, scaler), formula = _shape(run, len(names)), run["problem"]["formula"]
    program, columns = bind_narrowly(parse_once(formula), names, tuple(features)) if formula else (None, None)
    return Model(program, scaler, LOSSES[run["problem"]["loss"]], columns)


def columns_of(data: DataSummary) -> list[Column]:
    fills, centres = data.get("fills", {}), data.get("centres", {})
    return [
        Column(name, tuple(labels), fills.get(name), centres.get(name, 0.0))
        for name, labels in data["columns"].items()
    ]


def with_products(raw: Matrix, data: DataSummary) -> Matrix:
    return expand(raw, columns_of(data), data.get("degree", 1))
