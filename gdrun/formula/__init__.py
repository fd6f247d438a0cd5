"""From formula text, through a flat tape of operations, to values and derivatives."""

from gdrun.formula.binding import Formula, parse
from gdrun.formula.program import Program

__all__ = ["Formula", "Program", "parse"]
