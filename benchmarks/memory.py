"""Peak memory of a whole process, against the feature matrix. A run on few rows gives the constant."""

import sys
from functools import partial

from benchmarks.races import CSV_COMMAND, GDRUN, output_of, write_csv

WIDTH = 20
# A process starts with its parent's peak, so a small one in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
"""
_FROM_ARRAYS = """
import sys, numpy, gdrun
x = numpy.random.default_rng(0).standard_normal((int(sys.argv[1]), 20))
gdrun.run({"data": {"x": x, "y": x[:, 0] + 1}}, overrides=sys.argv[2:])
"""


def peak(command):
    output_of(*command)  # compiling has a peak of its own
    return float(output_of(sys.executable, "-c", _MEASURE, *command)) / 1e6


def growth(make_command, samples):
    small, large = (peak(make_command(rows)) for rows in (samples // 20, samples))
    matrix = samples * WIDTH * 8 / 1e6
    return [f"{large:.0f}", f"{matrix:.0f}", f"{(large - small) / (0.95 * matrix):.2f}"]


def generated(rows, *settings):
    options = [
        word
        for setting in (f"data={{samples: {rows}, features: {WIDTH}}}", *settings)
        for word in ("-s", setting)
    ]
    return [*GDRUN, "run", "diverge", "--no-plots", "-s", "expect=null", "-s", "step_size=null", *options]


def from_arrays(rows, *settings):
    return [sys.executable, "-c", _FROM_ARRAYS, str(rows), *settings]


def from_csv(rows):
    write_csv(rows, WIDTH)
    return CSV_COMMAND


def with_cap():
    peaks = [
        peak([*GDRUN, "run", "rosenbrock", "--no-plots", "-s", f"max_iterations={cap}"])
        for cap in ("1e6", "1e8")
    ]
    return [" and ".join(f"{each:.0f}" for each in peaks), "–", "–"]


SGD = ("optimizer=sgd", "max_epochs=2")
PEAKS = {
    "Arrays, standardized SGD": partial(growth, lambda rows: from_arrays(rows, *SGD), 4_000_000),
    "Arrays, with validation": partial(
        growth, lambda rows: from_arrays(rows, *SGD, "data.validation=0.2"), 4_000_000
    ),
    "Generated, standardized SGD": partial(growth, lambda rows: generated(rows, *SGD), 4_000_000),
    "200 MB CSV": partial(growth, from_csv, 1_010_000),
    "Caps of 1e6 and 1e8 iterations": with_cap,
}
