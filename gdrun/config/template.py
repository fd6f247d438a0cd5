"""The text that `gdrun new` writes."""

import os
from pathlib import Path

from gdrun.config import sources, yaml_text
from gdrun.config.rewriting import is_path, rewritten
from gdrun.data.formats import is_data_file

_GENERATED = """\
data:
  # For your own data, replace these lines with `file: my-data.csv`.
  samples: 200
  features:
    x: {uniform: [0, 2]}
  target: y = 1 + 2x
  noise: 0.1
"""
_FILE = """\
data:
  file: {file}
  # target: price          # by default the last numeric column
  # exclude: [id]          # columns to leave out
  # validation: 0.2        # hold out a share of the rows, or name another file
"""
_METHOD = """
# loss: huber              # by default half_mse, or logistic for text labels
# optimizer: adam          # `gdrun list` shows all. With no method named, gdrun goes straight for the answer
# batch_size: 32           # by default all rows
# step_size: 0.01          # by default a step that works
# max_epochs: 100
# stop: {gap: 1e-6}        # or loss, gradient_norm, relative_gradient, loss_change
# expect: {status: converged}     # exit code 1 unless this holds
"""


def starting_text(source: str | None, folder: Path) -> str:
    """A config for `folder`: a copy of `source`, one that fits it if it is a data file, or an example."""
    heading = "# Run this with `gdrun run`, or look it over with `gdrun check`.\n\n"
    if source is None:
        return heading + _GENERATED + _METHOD
    path = sources.find(source)[0]
    if is_data_file(path):
        return heading + _FILE.format(file=yaml_text.dump_value(_relative(folder, path))) + _METHOD
    settings = sources.read(path).settings
    # If the copy lies elsewhere, its data files need other paths.
    moved = rewritten(
        settings, lambda key, it: _relative(folder, path.parent / it) if is_path(key, it) else it
    )
    if moved == settings or path.absolute().parent == folder:
        return sources.text_of(path)
    return heading + yaml_text.dump(moved)


def _relative(folder: Path, path: Path) -> str:
    if path.absolute().drive != folder.drive:
        return path.absolute().as_posix()
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
