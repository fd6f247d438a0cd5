"""Finds what a CONFIG argument means: a path, a name, a data file or a mapping."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gdrun import spelling
from gdrun.config import yaml_text
from gdrun.config.layers import Draft, Layer
from gdrun.data.decoding import detect_encoding
from gdrun.data.formats import is_data_file
from gdrun.errors import InputError

Source = str | os.PathLike[str] | Mapping[str, Any]


def bundled() -> dict[str, Path]:
    """The configs that ship with gdrun: inside an installed package, or beside it in a checkout."""
    here = Path(__file__).parent
    folder = here / "bundled" if (here / "bundled").is_dir() else here.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find(name: str) -> tuple[Path, str]:
    """The file, and what to call it."""
    configs = bundled()
    places = [name, f"{name}.yaml", f"{name}.yml", f"configs/{name}.yaml"]
    # A folder stands for the config in it only when no bundled config has its name.
    for path in map(Path, places if name in configs else [*places, f"{name}/config.yaml"]):
        # Unlike Path.is_file, this is also False for a name that no file system allows.
        if os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112
            return path, str(path)
    stem = name.removeprefix("configs/").removesuffix(".yaml") if "/" in name else name
    if known := spelling.match(stem, configs):
        return configs[known], f"bundled config {known}"
    if Path(name).suffix:
        raise InputError(f"There is no file {name} in {Path.cwd()}. Check the path, or see `gdrun list`.")
    raise InputError(f"There is no file or config named {name}. {spelling.suggest(name, configs)}")


def read(source: Source) -> Draft:
    if isinstance(source, Mapping):
        return Draft().with_layer(Layer.of(source))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A config is a path, a name or a dict, not {type(source).__name__}.")
    path, label = find(os.fspath(source))
    if is_data_file(path):
        layer = Layer.of({"data": {"file": str(path)}})
    else:
        document = yaml_text.load(text_of(path), label)
        if not isinstance(document.value, dict):
            as_data = " For data in such a file, write data: {file: …} in a config."
            fix = document.suspect(*range(1, 50)) or as_data
            raise InputError(f"{label} holds no `key: value` lines.{fix} `gdrun new FILE` writes a config.")
        layer = Layer.of(document.value, document=document, folder=path.absolute().parent)
    return Draft(source=label, stem=path.stem.encode(errors="replace").decode()).with_layer(layer)


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(yaml_text.MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > yaml_text.MOST_BYTES:
        raise InputError(f"{path} is larger than a config's limit of 10 MB. Put data in a data.file.")
    if encoding := detect_encoding([raw]):
        with suppress(LookupError, ValueError):
            return raw.decode(encoding).removeprefix("\ufeff")
    raise InputError(f"{path} is not text that can be read. Save it as UTF-8.")
