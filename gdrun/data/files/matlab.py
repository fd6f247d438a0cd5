"""A program: `matlab.py FILE FOLDER NAME...` copies variables of a .mat file to 0.npy, 1.npy, ….

SciPy's reader trusts the type codes in a file, so a damaged one can crash the process that it runs in.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import io, sparse


def copy_variables(file: str, folder: str, *names: str) -> None:
    loaded = io.loadmat(file, appendmat=False, variable_names=names)
    for at, name in enumerate(names):
        array, copy = loaded[name], Path(folder, str(at))
        if sparse.issparse(array):
            array.check_format()
            sparse.save_npz(copy, array, compressed=False)
        elif array.dtype.names:
            raise ValueError(f"{name} is a struct, not rows and columns")
        elif array.dtype == object:  # a cell array, as labels are kept
            cells = [str(cell.item()) if cell.size else "" for cell in array.flat]
            np.save(copy, np.reshape(cells, array.shape))
        else:
            np.save(copy, array)


if __name__ == "__main__":
    try:
        copy_variables(*sys.argv[1:])
    except Exception as error:
        print(error)
        sys.exit(1)
