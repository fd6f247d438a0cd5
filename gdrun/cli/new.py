"""`gdrun new` and `gdrun schema`: help with writing a config."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gdrun.cli import options as o
from gdrun.errors import InputError
from gdrun.report.shell import command_line
lazy from gdrun.config.export import json_schema
lazy from gdrun.config.template import starting_text
lazy from gdrun.data.formats import DATA_SUFFIXES
lazy from gdrun.report.terminal.screen import Screen, print_json

File = Annotated[Path, Argument(metavar="FILE", help="The config to write.")]
From = Annotated[
    str | None,
    Option(
        "--from", metavar="CONFIG", help="A config or data file to start from.", autocompletion=o.config_names
    ),
]


def new(file: File, source: From = None) -> None:
    """Write a commented config to start from. It never overwrites.

    \b
    Examples:
      gdrun new mine.yaml
      gdrun new valley.yaml --from rosenbrock
      gdrun new houses.yaml --from houses.csv
    """
    if file.name and not file.suffix:
        file = file.with_name(f"{file.name}.yaml")
    if file.suffix.lower() in DATA_SUFFIXES:
        raise InputError(f"{file} is a name for data. To fit it: gdrun new {file.stem}.yaml --from {file}")
    text = starting_text(source, file.absolute().parent)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="") as stream:
            stream.write(text)
    except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{error.filename} already exists, and is kept. Choose another name.") from None
    Screen().say(f"Wrote {file}. Edit it, then: {command_line(['run', file.as_posix()])}")


def schema() -> None:
    """Print the JSON Schema that gives editors completion in configs.

    \b
    Example:
      gdrun schema > gdrun.schema.json
    and as a config's first line:
      # yaml-language-server: $schema=gdrun.schema.json
    """
    print_json(json_schema())
