"""Peak memory of a whole process, against the feature matrix. A run on fewer rows gives the constant."""

import sys
from functools import partial

from benchmarks.races import GDRUN, output_of
from benchmarks.works import write_file

# A process starts with its parent's peak, so a small one in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
"""
_FROM_PYTHON = """
import sys, numpy, gdrun
source, samples, width = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
data = {"samples": samples, "features": width}
if source != "generated":
    draw = numpy.random.default_rng(0).standard_normal
    data = {"x": draw((samples, width)) if source == "C" else draw((width, samples)).T, "y": draw(samples)}
gdrun.run({"data": data}, overrides=sys.argv[4:])
"""
SGD = ("optimizer=sgd", "max_epochs=5")


def peak(command):
    output_of(*command)  # compiling has a peak of its own
    return float(output_of(sys.executable, "-c", _MEASURE, *command)) / 1e6


def growth(make_command, samples, width):
    small, large = (peak(make_command(rows, width)) for rows in (samples // 4, samples))
    matrix = samples * width * 8 / 1e6
    return [f"{large:.0f}", f"{matrix:.0f}", f"{(large - small) / (0.75 * matrix):.2f}"]


def from_python(source, *settings, width=20):
    def command(samples, width):
        return [sys.executable, "-c", _FROM_PYTHON, source, str(samples), str(width), *settings]

    return partial(growth, command, 80_000_000 // width, width)


def from_file(ending, *settings, samples=1_000_000, width=20):
    def command(samples, width):
        options = [word for setting in settings for word in ("-s", setting)]
        return [*GDRUN, "run", write_file(ending, samples, width), "--no-plots", *options]

    return partial(growth, command, samples, width)


def with_cap(*arguments, key, caps):
    peaks = [peak([*arguments, f"{key}={cap}"]) for cap in caps]
    return [" and ".join(f"{each:.0f}" for each in peaks), "–", "–"]


PEAKS = {
    "Arrays, standardized SGD": from_python("C", *SGD),
    "… with validation": from_python("C", *SGD, "data.validation=0.2"),
    "… of 4 features": from_python("C", *SGD, width=4),
    "… in Fortran order": from_python("Fortran", *SGD),
    "Arrays in Fortran order, default fit": from_python("Fortran"),
    "Generated, standardized SGD": from_python("generated", *SGD),
    "CSV, standardized SGD": from_file(".csv", *SGD),
    "CSV, default fit": from_file(".csv"),
    "… with units and labels": from_file(" with units and labels.csv"),
    "… with 4 features": from_file(".csv", samples=4_000_000, width=4),
    "Parquet, default fit": from_file(".parquet"),
    "Workbook, default fit": from_file(".xlsx", samples=80_000),
    "Rosenbrock, caps of 1e6 and 1e8 iterations": partial(
        with_cap, *GDRUN, "run", "rosenbrock", "--no-plots", "-s", key="max_iterations", caps=("1e6", "1e8")
    ),
    "SGD on 1M × 20, caps of 5 and 200 epochs": partial(
        with_cap,
        sys.executable,
        "-c",
        _FROM_PYTHON,
        "C",
        "1000000",
        "20",
        SGD[0],
        key="max_epochs",
        caps=(5, 200),
    ),
}
