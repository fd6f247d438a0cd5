"""How often the default method gets the answer, beside SciPy's defaults."""

import statistics
from functools import partial

import gdrun
from benchmarks.fits import by_scipy, random_fit


def solve(count, start_of):
    ours, theirs, silent, seconds = 0, 0, 0, []
    for fit in map(random_fit, range(10_000, 10_000 + count)):
        start = start_of(fit)
        # Without a start, `curve_fit` begins at ones.
        first = dict.fromkeys(fit.start, 1.0) if start == "search" else start
        theirs += fit.is_solved_by(by_scipy(fit.model, fit.x, fit.y, first))
        try:
            summary = gdrun.run(fit.config(start)).summary
        except gdrun.InputError:
            continue
        is_right = fit.is_solved_by(summary["loss"])
        ours += is_right and summary["status"] == "converged"
        silent += not (is_right or summary["advice"])
        seconds.append(summary["seconds"]["total"])
    return [f"{ours / count:.1%}", f"{theirs / count:.1%}", str(silent), f"{statistics.median(seconds):.3f}"]


ANSWERS = {
    "1,000 fits, from within 30% of the truth": partial(solve, 1000, lambda fit: fit.start),
    "400 fits, from ones": partial(solve, 400, lambda fit: dict.fromkeys(fit.start, 1.0)),
    "400 fits, with `start: search`": partial(solve, 400, lambda fit: "search"),
}
