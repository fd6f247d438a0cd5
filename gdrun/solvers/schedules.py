"""Schedules: what the step is multiplied by after k updates, in a run capped at K."""

import math

import numpy as np

from gdrun.arrays import Floats
from gdrun.options import Count, Definition, Factor, Function, NonNegative, Spec

SCHEDULES: dict[str, Definition] = {}


def schedule(function: Function) -> Function:
    SCHEDULES[function.__name__] = Definition(function)
    return function


@schedule
def constant(k: Floats, cap: int) -> Floats:
    """The step stays as it is."""
    return np.ones_like(k)


@schedule
def step(k: Floats, cap: int, *, every: Count, factor: Factor) -> Floats:
    """factor^⌊k/every⌋"""
    return factor ** np.floor(k / every)


@schedule
def exponential(k: Floats, cap: int, *, rate: Factor) -> Floats:
    """rate^k"""
    return np.exp(k * math.log(rate))


@schedule
def inverse(k: Floats, cap: int, *, decay: NonNegative, power: NonNegative = 1.0) -> Floats:
    """(1 + decay·k)^−power"""
    return 1.0 / (1.0 + decay * k) ** power


@schedule
def cosine(k: Floats, cap: int) -> Floats:
    """(1 + cos(πk/K))/2, which reaches 0 at the cap K"""
    return (1.0 + np.cos(k * (np.pi / max(cap, 1)))) / 2


CONSTANT, COSINE = Spec("constant", SCHEDULES["constant"]), Spec("cosine", SCHEDULES["cosine"])
