"""Fits NIST's certified nonlinear problems: python -m benchmarks.nist FOLDER_OF_DAT_FILES"""

import re
import sys
from pathlib import Path

import numpy as np

import gdrun


def solved(file):
    """From each of the two starts, to five digits; and with no start, to the certified sum of squares."""
    text, table = file.read_text(), np.loadtxt(file, skiprows=60)
    left, model = re.search(r"\n\s*(log\[y\]|y)\s*=(.*?)\+\s*e\s*\n", text, re.DOTALL).groups()
    model = " ".join(model.split()).replace("[", "(").replace("]", ")").replace("arctan", "atan")
    names, *numbers = zip(*re.findall(r"\n\s*(b\d) =\s+(\S+)\s+(\S+)\s+(\S+)", text), strict=True)
    *starts, certified = np.array(numbers, float)
    y = table[:, 0] if left == "y" else np.log(table[:, 0])
    config = {"data": {"x": table[:, 1:].squeeze(), "y": y}, "model": model}
    for start in starts:
        found = gdrun.run(config, start=dict(zip(names, start, strict=True))).summary["parameters"]
        yield np.allclose(list(found.values()), certified, rtol=1e-5, atol=0)
    least = float(re.search(r"Sum of Squares:\s+(\S+)", text)[1]) / 2 / len(y)
    yield gdrun.run(config, start="search").summary["loss"] <= least * (1 + 1e-4) + 1e-22


if __name__ == "__main__":
    files = [file for file in Path(sys.argv[1]).glob("*.dat") if "Nonlinear" in file.read_text()]
    first, second, searched = np.sum([list(solved(file)) for file in files], axis=0)
    print(f"{first + second} of {2 * len(files)} fits, and {searched} of {len(files)} with no start")
