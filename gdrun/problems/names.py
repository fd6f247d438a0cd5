"""What the parameters of a linear model or a network are called."""

from collections.abc import Sequence

from gdrun.data.dataset import Label
from gdrun.problems.network import Network
from gdrun.wording import number

# Beyond this a summary does not list the parameters.
MOST_LISTED = 100_000


def label_of(value: Label) -> str:
    return value if isinstance(value, str) else number(value, 15)


def linear_names(features: Sequence[str], intercept: bool, classes: Sequence[Label] = ()) -> tuple[str, ...]:
    """With `classes`, one for each, as in `petal[setosa]`."""
    names, labels = ("intercept",) * intercept + tuple(features), list(map(label_of, classes))
    return tuple(f"{name}[{label}]" for name in names for label in labels) if labels else names


def network_names(network: Network, inputs: int, outputs: int) -> tuple[str, ...]:
    """`w2[3,1]` leads from input 3 of the second layer to its unit 1, whose bias is `b2[1]`."""
    names: list[str] = []
    for layer, (fan_in, fan_out) in enumerate(network.layers(inputs, outputs), 1):
        names += [f"w{layer}[{i + 1},{j + 1}]" for i in range(fan_in) for j in range(fan_out)]
        names += [f"b{layer}[{j + 1}]" for j in range(fan_out)]
    return tuple(names)
