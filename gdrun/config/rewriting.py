"""Changes values in plain settings, wherever their key stands: nested, dotted, or in a sweep's grid."""

from collections.abc import Callable, Mapping
from typing import Any

from gdrun.config.data import names_file
from gdrun.config.layers import split

Key = tuple[str, ...]


def rewritten(settings: Mapping[str, Any], change: Callable[[Key, Any], Any]) -> dict[str, Any]:
    """A copy. `change` gets each value with its key, such as ("data", "file") or ("predict",)."""

    def changed(key: Key, value: Any) -> Any:
        if key == ("sweep",) and isinstance(value, Mapping):
            axes = {axis: values for axis, values in value.items() if isinstance(values, list)}
            return {**value, **{axis: [changed(split(axis), each) for each in axes[axis]] for axis in axes}}
        if key == ("data",) and isinstance(value, Mapping):
            return {name: change(("data", str(name).lower()), each) for name, each in value.items()}
        return change(key, value)

    return {name: changed(split(name), value) for name, value in settings.items()}


def is_path(key: Key, value: Any) -> bool:
    return len(key) == 2 and key[0] == "data" and names_file(key[1], value)
