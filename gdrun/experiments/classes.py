"""Suits a config to its data. The readers only number the classes, however many there are."""

from gdrun.config.schema import Config
from gdrun.data.dataset import Dataset
from gdrun.errors import InputError
from gdrun.options import Spec
from gdrun.problems.losses import LOSSES
from gdrun.problems.names import label_of
from gdrun.problems.training import Training
from gdrun.spelling import listing
from gdrun.wording import counted, number

_MOST_CLASSES, _MOST_FRACTIONAL_CLASSES = 1000, 20


def suited_to(training: Training, config: Config) -> Config:
    """With the loss that a target of classes calls for, and sparse rows unscaled for a sampled method."""
    dataset = training.dataset
    if dataset.classes and "loss" not in config.model_fields_set:
        name = "logistic" if len(dataset.classes) == 2 else "softmax"
        config = config.model_copy(update={"loss": Spec(name, LOSSES[name])})
        # It still counts as not given, so that the copy shares the data that was read.
        config.model_fields_set.discard("loss")
    if config.loss.definition.target == "count":
        _require_counts(training)
    elif dataset.classes:
        _require_classes(dataset, config.loss.definition.target == "class")
    size = config.rows_per_update
    if (
        training.rows.is_sparse
        and config.standardize == "auto"
        and size != "full"
        and size < len(training.rows)
    ):
        return config.model_copy(update={"standardize": False})
    return config


def _require_counts(training: Training) -> None:
    dataset = training.dataset
    row = int(dataset.y.argmin())
    if dataset.y[row] < 0:
        raise InputError(
            f"loss: poisson needs counts from 0 up, and {dataset.target} is {number(dataset.y[row])} in row "
            f"{row + 1:,}. Correct that row, or choose another loss."
        )
    if not training.rows.targets.any():
        rows = "training row. Hold out fewer, or choose another data.seed" if dataset.y.any() else "row"
        raise InputError(
            f"loss: poisson needs some counts above 0, and {dataset.target} is 0 in every {rows}."
        )


def _require_classes(dataset: Dataset, needs_two: bool) -> None:
    classes = dataset.classes or ()
    shown = listing([label_of(value)[:30] for value in classes[:5]]) + ", …" * (len(classes) > 5)
    holds = f"The target {dataset.target} holds {counted(len(classes), 'value')} ({shown})"
    is_numeric = not isinstance(classes[0], str)
    other = "Fit another target" + ", or choose a loss for numbers, such as half_mse" * is_numeric
    if len(classes) == 1:
        raise InputError(f"{holds}, and telling classes apart needs two values or more. Fit another target.")
    is_measured = any(not isinstance(value, str) and value % 1 for value in classes)
    if len(classes) > (most := _MOST_FRACTIONAL_CLASSES if is_measured else _MOST_CLASSES):
        limit = "logistic needs two values" if needs_two else f"softmax takes at most {most:,} such classes"
        raise InputError(f"{holds}, and loss: {limit}. {other}.")
    if needs_two and len(classes) > 2:
        raise InputError(f"{holds}, and loss: logistic needs two values. For more, use -s loss=softmax.")
