"""Suits the loss to a target of classes. The readers only number the classes, however many there are."""

from gdrun.config.schema import Config
from gdrun.data.dataset import Dataset
from gdrun.errors import InputError
from gdrun.options import Spec
from gdrun.problems.losses import LOSSES
from gdrun.spelling import listing


def with_loss_for(dataset: Dataset, config: Config) -> Config:
    """The config, with the loss that the classes call for if it gives none."""
    classes, is_given = dataset.classes, "loss" in config.model_fields_set
    if classes is None:
        return config
    if len(classes) != 2:
        found = listing([str(value)[:30] for value in classes[:5]]) + ", …" * (len(classes) > 5)
        raise InputError(
            f"The target {dataset.target} holds {len(classes):,} values ({found}), and loss: logistic needs "
            f"two values. Fit another target{', or choose another loss' * (not isinstance(classes[0], str))}."
        )
    if is_given:
        return config
    config = config.model_copy(update={"loss": Spec("logistic", LOSSES["logistic"])})
    # It still counts as not given, so that the copy shares the data that was read.
    config.model_fields_set.discard("loss")
    return config
