"""Prints a Markdown table of measurements. Run nothing else meanwhile."""

import argparse
import contextlib
import multiprocessing
import os
import platform
import statistics
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import answers, datasets, features, memory, races, solving

RACES = {"solving": solving.TARGETS, "targets": races.TARGETS, "shapes": races.SHAPES}
SURVEYS = {
    "answers": answers.ANSWERS,
    "features": features.FEATURES,
    "growth": features.GROWTH,
    "memory": memory.PEAKS,
}


def timed(work):
    # Idle threads of the other side spin for a moment after its turn.
    time.sleep(0.2)
    began = time.perf_counter()
    answer = work()
    return time.perf_counter() - began, answer


def run_race(group, name, rounds):
    peer, target, make = RACES[group][name]
    # The peers warn that they have not converged, which a fixed count of updates is not meant to.
    warnings.filterwarnings("ignore", module="sklearn|skglm|scipy")
    race = make()
    (first, our_answer), (_, their_answer) = timed(race.ours), timed(race.theirs)
    pairs = [(timed(race.ours)[0], timed(race.theirs)[0]) for _ in range(rounds)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(their / our for our, their in pairs)
    ratio, losses = statistics.median(ratios), "–"
    if race.loss:
        our_loss, their_loss = race.loss(our_answer), race.loss(their_answer)
        losses = f"{our_loss:.4g}, {their_loss:.4g}" + " UNEQUAL" * bool(
            abs(our_loss / their_loss - 1) > 0.02
        )
    spread = f"{ratio:.3g}× ({ratios[0]:.3g}–{ratios[-1]:.3g})"
    return [
        race.peer or peer,
        f"{ours:.3f}",
        f"{theirs:.3f}",
        spread,
        f"{target:.3g}×" + " MISSED" * (ratio < target),
        f"{race.first or first:.2f}",
        losses,
    ]


def measure(group, name, rounds):
    """In a process and a folder of its own, where nothing is compiled yet."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["NUMBA_CACHE_DIR"] = folder
        return run_race(group, name, rounds) if group in RACES else SURVEYS[group][name]()


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("group", nargs="?", default="targets", choices=[*RACES, *SURVEYS])
    parser.add_argument("-k", default="", metavar="WORD", help="only the rows whose name holds this")
    parser.add_argument("--rounds", type=int, default=5, help="how often each side of a race is timed")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="where the public data sets are")
    options = parser.parse_args()
    os.environ |= {datasets.FOLDER: str(options.data.resolve())} if options.data else {}
    headings = {
        "answers": ["gdrun", "SciPy", "Silent misses", "Median s"],
        "features": ["Python s", "Command s", "First run s"],
        "growth": ["Python s", "Command s"],
        "memory": ["Peak MB", "Matrix MB", "Ratio"],
    }.get(
        options.group, ["Peer", "gdrun s", "Peer s", "Ratio (range)", "Target", "First run s", "Final losses"]
    )
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print(f"| Work | {' | '.join(headings)} |\n|{'---|' * (len(headings) + 1)}")
    for name in (name for name in (RACES | SURVEYS)[options.group] if options.k in name):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            cells = pool.submit(measure, options.group, name, options.rounds).result()
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
