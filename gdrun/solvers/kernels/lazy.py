"""Plain, SAGA and SVRG updates of a linear model, at the cost of a row's non-zeros.

A weight whose feature is 0 still moves: l2 shrinks it, and the mean gradient and l1 pull at it. Those steps
are alike, so they are put off, and made at once when a row next needs the weight. Either engine runs this
code as it is, and one compiled loop serves all three methods.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gdrun.arrays import Floats, Integers
from gdrun.problems.penalty import shrunk
from gdrun.solvers.kernels.any_rows import Form, RowData, reader
from gdrun.solvers.kernels.loops import Loop

# What a row's slope is remembered as, given the new one and the old.
Remember = Callable[[float, float], float]


class State(NamedTuple):
    theta: Floats
    # Each row's remembered slopes, if any are, and the mean gradient that they make.
    memory: Floats
    mean: Floats
    # Whether an update replaces what is remembered of its rows.
    renews: bool
    # The batch's gradient less what is remembered of it; 0 between updates.
    news: Floats
    # The updates since all weights were last brought up to date, and how many of them each column has had.
    now: Integers
    then: Integers
    # For each of these updates: its step; and before it, what a weight of 1 and a pull of 1 had become.
    steps: Floats
    kept: Floats
    pulled: Floats

    @classmethod
    def at(cls, theta: Floats, data: RowData, remember: Remember | None) -> State:
        memory, span = np.zeros((len(data.y) if remember else 0, data.outputs)), max(2**12, len(data.row))
        renews = bool(remember and remember(1.0, 0.0))
        clocks = np.zeros(1, np.int64), np.zeros(len(data.row), np.int64)
        tables = np.zeros(span), np.ones(span), np.zeros(span)
        return cls(theta, memory, 0 * theta, renews, 0 * theta, *clocks, *tables)


@cache
def _stepper(form: Form) -> Callable[..., float]:
    has_kinks = form.has_kinks

    def stepped(data: RowData, i: Any, value: float, gradient: float, step: float) -> Any:
        value -= step * (gradient + data.l2[i] * value)
        return shrunk(value, step * data.l1[i], data.lower[i], data.upper[i]) if has_kinks else value

    return stepped


def _drifted(state: State, value: float, pull: float, then: int, now: int) -> Any:
    kept = state.kept[now] / state.kept[then]
    return kept * value - pull * (state.pulled[now] - kept * state.pulled[then])


def _catcher(form: Form) -> Callable[..., float]:
    """(data, state, i, then, now) -> parameter i, after the steps that it has missed."""
    stepped = _stepper(form)

    def smoothly(data: RowData, state: State, i: Any, then: int, now: int) -> Any:
        return _drifted(state, state.theta[i], state.mean[i], then, now)

    def inside(data: RowData, i: Any, value: float) -> Any:
        return min(max(value, data.lower[i]), data.upper[i]) if value == value else value

    def past_kinks(data: RowData, state: State, i: Any, then: int, now: int) -> Any:
        """It moves one way only, so it stays at a bound, and passes 0 at a step that bisection finds."""
        value, mean, l1 = state.theta[i], state.mean[i], data.l1[i]
        while then < now and (value != 0 or abs(mean) > l1):
            side = np.sign(value if value != 0 else -mean)
            end = inside(data, i, _drifted(state, value, mean + l1 * side, then, now))
            if l1 == 0 or not end * side < 0:
                return end
            before, after = then, now
            while after - before > 1:
                middle = (before + after) // 2
                has_passed = _drifted(state, value, mean + l1 * side, then, middle) * side < 0
                before, after = (before, middle) if has_passed else (middle, after)
            value = _drifted(state, value, mean + l1 * side, then, before)
            value, then = stepped(data, i, value, mean, state.steps[before]), after
        return value

    return past_kinks if form.has_kinks else smoothly


class _Columns(NamedTuple):
    # (data, state, column, out); writes the column's weights as they are now.
    current: Callable[..., None]
    # (data, state) brings all weights up to date.
    flush: Callable[..., None]
    # (data, state, row, step, weight, share) updates a row of the parameters' matrix. Of the news, `weight`
    # goes to this gradient and `share` to the mean.
    move: Callable[..., None]


@cache
def _columns(form: Form) -> _Columns:
    outputs, stepped, caught_up, intercept = (
        reader(form).outputs,
        _stepper(form),
        _catcher(form),
        form.intercept,
    )

    def current(data: RowData, state: State, column: Any, out: Floats) -> None:
        for k in range(outputs(data)):
            i = (column + np.uint64(intercept)) * np.uint64(outputs(data)) + np.uint64(k)
            out[i] = caught_up(data, state, i, state.then[column], state.now[0])

    def flush(data: RowData, state: State) -> None:
        for column in range(len(state.then)):
            current(data, state, np.uint64(column), state.theta)
            state.then[column] = 0
        state.now[0] = 0

    def move(data: RowData, state: State, row: Any, step: float, weight: float, share: float) -> None:
        for k in range(outputs(data)):
            i = row * np.uint64(outputs(data)) + np.uint64(k)
            state.theta[i] = stepped(data, i, state.theta[i], state.mean[i] + weight * state.news[i], step)
            state.mean[i] += share * state.news[i]
            state.news[i] = 0.0

    return _Columns(current, flush, move)


def _gatherer(form: Form) -> tuple[Callable[..., None], Callable[..., None]]:
    outputs, load, column, find_slopes, add_row = reader(form)
    current, is_lazy = _columns(form).current, form.is_lazy

    def gather(data: RowData, state: State, row: int) -> None:
        first, last = load(data, row)
        for position in range(first, last if is_lazy else first):
            current(data, state, column(data, position), state.theta)
            state.then[column(data, position)] = state.now[0]
        find_slopes(data, row, first, last, state.theta)
        for k in range(outputs(data) if len(state.memory) else 0):
            slope, remembered = data.slopes[k], state.memory[row, k]
            data.slopes[k], state.memory[row, k] = slope - remembered, slope if state.renews else remembered
        add_row(data, first, last, 1.0, state.news)

    def snapshot(data: RowData, state: State) -> None:
        for i in range(len(state.mean)):
            state.mean[i] = 0.0
        for row in data.indices:
            first, last = load(data, row)
            find_slopes(data, row, first, last, state.theta)
            add_row(data, first, last, 1.0 / len(data.indices), state.mean)
            for k in range(outputs(data)):
                state.memory[row, k] = data.slopes[k]

    return gather, snapshot


def _mover(form: Form) -> Callable[..., None]:
    (_, load, column, _, _), move, intercept = reader(form), _columns(form).move, form.intercept

    def move_all(
        data: RowData, state: State, indices: Integers, begin: int, end: int, step: float, share: float
    ) -> None:
        for row in range(intercept + len(state.then)):
            move(data, state, np.uint64(row), step, 1.0 / (end - begin), share)

    def move_those_seen(
        data: RowData, state: State, indices: Integers, begin: int, end: int, step: float, share: float
    ) -> None:
        now, weight, shrink = state.now[0], 1.0 / (end - begin), 1.0 - step * data.l2[-1]
        if intercept:
            move(data, state, np.uint64(0), step, weight, share)
        for at in range(begin, end):
            first, last = load(data, indices[at])
            for position in range(first, last):
                j = column(data, position)
                if state.then[j] == now:
                    move(data, state, j + np.uint64(intercept), step, weight, share)
                    state.then[j] = now + 1
        state.steps[now], state.now[0] = step, now + 1
        state.kept[now + 1], state.pulled[now + 1] = (
            shrink * state.kept[now],
            shrink * state.pulled[now] + step,
        )

    return move_those_seen if form.is_lazy else move_all


def lazy_loop(form: Form) -> Loop:
    (gather, snapshot), move = _gatherer(form), _mover(form)
    (current, flush, _), is_lazy = _columns(form), form.is_lazy

    def is_due(data: RowData, state: State, step: float) -> Any:
        """Before the tables run out, or a weight's share of itself underflows or changes sign."""
        kept = state.kept[state.now[0]]
        return state.now[0] + 1 == len(state.kept) or min(kept, kept * (1.0 - step * data.l2[-1])) < 1e-100

    def descend_row_by_row(
        data: RowData, state: State, done: int, steps: Floats, snapshot_every: int,
        indices: Integers, position: int, size: int, period: int, marks: Integers, points: Floats,
    ) -> int:  # fmt: skip
        """Keeps the point at the iterations in `marks`, and returns the new position in `indices`."""
        kept, boundary = 0, position - position % period + period
        for i in range(len(steps)):
            end, is_round = (
                min(position + size, boundary),
                snapshot_every > 0 and (done + i) % snapshot_every == 0,
            )
            if is_lazy and (is_round or is_due(data, state, steps[i])):
                flush(data, state)
            if is_round:
                snapshot(data, state)
            for at in range(position, end):
                gather(data, state, indices[at])
            move(data, state, indices, position, end, steps[i], state.renews / len(data.indices))
            position, boundary = end, boundary + period * (end == boundary)
            if kept < len(marks) and marks[kept] == done + i + 1:
                for j in range(len(state.theta)):
                    points[kept, j] = state.theta[j]
                # In the copy only, so that what is recorded never changes a run.
                for column in range(len(state.then) if is_lazy else 0):
                    current(data, state, np.uint64(column), points[kept])
                kept += 1
        return position

    return descend_row_by_row
