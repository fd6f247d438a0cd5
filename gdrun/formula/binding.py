"""A parsed formula, and what each of its names stands for."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from gdrun.formula import hints
from gdrun.formula.parser import Parser
from gdrun.formula.program import Program
from gdrun.formula.tape import Apply, Input
from gdrun.formula.tokens import Token, error_at
from gdrun.spelling import fold, match

MAX_VARIABLES = 500

_CONSTANTS = {"pi": math.pi, "e": math.e}


@dataclass(frozen=True)
class Formula:
    text: str
    defines: str | None  # the y of a leading `y =`, the f of `f(x, y) =`
    variables: tuple[str, ...]  # in natural order, without pi and e
    constants: tuple[str, ...]  # those of pi and e that it mentions
    _steps: tuple[float | Token | Apply, ...] = field(repr=False)

    def bind(self, parameters: Sequence[str], columns: Sequence[str] = ()) -> Program:
        """Settle each name as a parameter, a column or a constant, in that order of preference."""
        known: dict[str, float | Input] = dict(_CONSTANTS)
        for array, names in (("x", columns), ("p", parameters)):
            known |= {_identity(name): Input(array, position) for position, name in enumerate(names)}

        def meaning(token: Token) -> float | Input:
            if _identity(token.text) in known:
                return known[_identity(token.text)]
            if column := match(token.text, columns):
                return Input("x", columns.index(column))
            hint = hints.unknown_name(token.text, [*parameters, *columns], [*_CONSTANTS, "π"])
            raise error_at(self.text, token, hint)

        steps = [meaning(step) if isinstance(step, Token) else step for step in self._steps]
        return Program(steps, len(parameters))


def parse(text: str) -> Formula:
    """Read a formula, or raise an `InputError` that points at the mistake."""
    parser = Parser(text)
    first_uses: dict[str, Token] = {}
    for step in parser.steps:
        if isinstance(step, Token):
            first_uses.setdefault(_identity(step.text), step)
    variables = [token for name, token in first_uses.items() if name not in _CONSTANTS]
    if len(variables) > MAX_VARIABLES:
        raise error_at(
            text,
            variables[MAX_VARIABLES],
            f"The formula has {len(variables):,} variables, and the limit is {MAX_VARIABLES}. "
            "Use fewer, or pass a function from Python.",
        )
    names = sorted((token.text for token in variables), key=_natural_order)
    constants = [name for name in _CONSTANTS if name in first_uses]
    return Formula(text, parser.defines, tuple(names), tuple(constants), tuple(parser.steps))


def _identity(name: str) -> str:
    """The same for x₁ and x1, and for π and pi, but not for x and X."""
    normal = unicodedata.normalize("NFKC", name)
    return "pi" if normal == "π" else normal


def _natural_order(name: str) -> tuple[list[tuple[int, str]], str]:
    """Sorts x2 before x10. A run of digits goes by its length first, as it may be too long for `int`."""
    pieces = re.split(r"0*([0-9]+)", fold(name))
    return [(len(piece) if place % 2 else 0, piece) for place, piece in enumerate(pieces)], name
