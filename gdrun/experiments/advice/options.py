"""The options that a piece of advice ends in: written, read back, and added to those that a user typed."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from gdrun.config.arguments import set_layer
from gdrun.config.layers import Draft
from gdrun.config.yaml_text import dump_value

# Each an option and its value, such as ("-s", "step_size=0.1").
Options = Sequence[tuple[str, str]]

_ENDING = re.compile(r"""(?: (?:-s|--over) (?:[\w.]+=[\w@%+=:,./-]*|'[\w.]+=(?:[^']|'"'"')*'))+(?=\.\Z)""")
_CAPS = ("max_iterations", "max_epochs")


def as_options(settings: Mapping[str, Any]) -> Options:
    return [("-s", f"{key}={dump_value(value)}") for key, value in settings.items()]


def typed(settings: Mapping[str, Any]) -> str:
    return shlex.join(word for pair in as_options(settings) for word in pair)


def untyped(advice: str) -> tuple[str, Options]:
    """The words, and the options that they lead up to, if any."""
    if not (ending := _ENDING.search(advice)):
        return advice, []
    words = shlex.split(ending[0])
    return advice[: ending.start()], list(zip(words[::2], words[1::2], strict=True))


def laid_over(given: Options, advised: Options) -> Options:
    """Advice was tried on top of the user's settings, but on one command line they would be equals."""
    keys = {(option, _key(text)) for option, text in advised}
    on_top = set_layer(text for option, text in advised if option == "-s")

    def survives(option: str, text: str) -> bool:
        if option != "-s" or (option, _key(text)) in keys:
            return (option, _key(text)) not in keys
        return (
            Draft().with_layers([set_layer([text]), on_top]).settings != Draft().with_layer(on_top).settings
        )

    kept = [pair for pair in given if survives(*pair)]
    # The cap that is lifted may have hidden the file's other one.
    lifted = [cap for cap in _CAPS if ("-s", f"{cap}=null") in advised]
    if any(_key(text) in lifted for _, text in given):
        kept += as_options({cap: None for cap in _CAPS if ("-s", cap) not in keys})
    return [*kept, *advised]


def _key(text: str) -> str:
    return text.partition("=")[0].strip().lower()
