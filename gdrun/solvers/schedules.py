"""Schedules: what the step is multiplied by after k updates, in a run capped at K."""

import math

import numpy as np

from gdrun.arrays import Floats
from gdrun.options import Count, Definition, Factor, Function, NonNegative, Spec, Whole

SCHEDULES: dict[str, Definition] = {}


def schedule(function: Function) -> Function:
    SCHEDULES[function.__name__] = Definition(function)
    return function


@schedule
def constant(k: Floats, cap: int, *, warmup: Whole = 0) -> Floats:
    """The step stays as it is."""
    return np.ones_like(k)


@schedule
def step(k: Floats, cap: int, *, every: Count, factor: Factor, warmup: Whole = 0) -> Floats:
    """factor^⌊k/every⌋"""
    return factor ** np.floor(k / every)


@schedule
def exponential(k: Floats, cap: int, *, rate: Factor, warmup: Whole = 0) -> Floats:
    """rate^k"""
    return np.exp(k * math.log(rate))


@schedule
def inverse(
    k: Floats, cap: int, *, decay: NonNegative, power: NonNegative = 1.0, warmup: Whole = 0
) -> Floats:
    """(1 + decay·k)^−power"""
    return 1.0 / (1.0 + decay * k) ** power


@schedule
def cosine(k: Floats, cap: int, *, warmup: Whole = 0) -> Floats:
    """(1 + cos(πk/K))/2, which reaches 0 at the cap K"""
    return (1.0 + np.cos(k * (np.pi / max(cap, 1)))) / 2


CONSTANT, COSINE = Spec.of(SCHEDULES["constant"]), Spec.of(SCHEDULES["cosine"])


def factors(chosen: Spec[Definition], k: Floats, cap: int) -> Floats:
    """With the warm-up, which is the same for every schedule."""
    return np.asarray(chosen(k, cap) * np.minimum(1.0, (k + 1) / max(chosen.options["warmup"], 1)))
