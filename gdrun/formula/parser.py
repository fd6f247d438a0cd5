"""Reads formula text into postfix order.

    formula = [name ["(" names ")"] "="] sum
    sum     = product {("+" | "-") product}
    product = factor {("*" | "/") factor}       after a number, the * before a name or bracket is optional
    factor  = {sign} atom {"^" {sign} atom}
    atom    = (number | name | "(" sum ")" | function "(" sum {"," sum} ")") [superscript]

Only brackets recurse, so their limit also bounds the stack.
"""

import math
import re

from gdrun.errors import InputError
from gdrun.formula import hints
from gdrun.formula.operations import FUNCTIONS, VARIADIC
from gdrun.formula.tape import Apply
from gdrun.formula.tokens import Token, error_at, tokenize
from gdrun.spelling import fold

MAX_LENGTH = 10_000
MAX_DEPTH = 100

_BINARY = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_STARTS_AN_ATOM = ("number", "name", "(")
_HEADING = re.compile(r"name (\( (name (, name )*)?\) )?= ")


class Parser:
    """Leaves the formula in `steps`, with names as their tokens, and the name before any = in `defines`."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(
                f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
                "Shorten it, or pass a function from Python."
            )
        self._text = text
        self._tokens = tokenize(text)
        self._position = 0
        self._depth = 0
        self.steps: list[float | Token | Apply] = []
        self.defines = self._heading()
        self._sum()
        if self._next.kind != "end":
            raise self._cannot_follow()

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    @property
    def _last(self) -> Token:
        return self._tokens[self._position - 1]

    def _take(self, *kinds: str) -> Token | None:
        if self._next.kind not in kinds:
            return None
        self._position += 1
        return self._last

    def _heading(self) -> str | None:
        heading = _HEADING.match(" ".join(token.kind for token in self._tokens))
        if not heading:
            return None
        name = self._next
        if heading[1] and fold(name.text) in FUNCTIONS:
            raise self._error(name, "The left of = must be a plain name: write log(y) = x as y = exp(x).")
        self._position = len(heading[0].split())
        return name.text

    def _sum(self) -> None:
        self._product()
        while sign := self._take("+", "-"):
            self._product()
            self.steps.append(Apply(_BINARY[sign.kind], 2))

    def _product(self) -> None:
        first = self._position
        self._factor()
        while (sign := self._take("*", "/")) or self._implies_product(first):
            self._factor()
            self.steps.append(Apply(_BINARY[sign.kind if sign else "*"], 2))

    def _implies_product(self, first: int) -> bool:
        """Whether a number was just read that multiplies what follows, in the product begun at `first`."""
        if self._last.kind != "number" or self._next.kind not in ("name", "("):
            return False
        if self._text[self._next.start] == "_":
            raise self._error(self._next, hints.PLAIN_NUMBERS)
        before = self._position - 2
        while before >= first and self._tokens[before].kind in ("+", "-"):
            before -= 1
        if before >= first and self._tokens[before].kind in ("/", "^"):
            raise self._ambiguous(first, before)
        return True

    def _factor(self) -> None:
        negated: list[int] = []
        while not negated or self._take("^"):
            minuses = 0
            while sign := self._take("+", "-"):
                minuses += sign.kind == "-"
            negated.append(minuses % 2)
            self._atom()
        # From the right: -a^-b is -(a^(-b)).
        for level, negate in enumerate(reversed(negated)):
            if level:
                self.steps.append(Apply("power", 2))
            if negate:
                self.steps.append(Apply("negate", 1))

    def _atom(self) -> None:
        token = self._take(*_STARTS_AN_ATOM)
        if not token:
            raise self._missing_value()
        if token.kind == "number":
            self.steps.append(self._number(token))
        elif token.kind == "(":
            self._brackets(token)
        elif not token.text:
            raise self._error(token, "Write a name between the backticks.")
        elif opening := self._take("("):
            function = fold(token.text)
            if function not in FUNCTIONS:
                raise self._error(token, hints.not_a_function(token.text))
            self.steps.append(Apply(function, self._brackets(opening, function)))
        else:
            self.steps.append(token)
        if exponent := self._take("superscript"):
            self.steps += [self._number(exponent), Apply("power", 2)]

    def _number(self, token: Token) -> float:
        if math.isinf(number := float(token.text)):
            raise self._error(token, "This number is too large: the limit is about 1.8e308. Rescale it.")
        return number

    def _brackets(self, opening: Token, function: str | None = None) -> int:
        """Read up to the closing bracket, and count the arguments."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._error(opening, f"Brackets are nested past the limit of {MAX_DEPTH} deep. Use fewer.")
        arguments = 0
        while not arguments or (function in VARIADIC and self._take(",")):
            self._sum()
            arguments += 1
        if self._next.kind == "end":
            raise self._error(opening, "This bracket is never closed. Add a ).")
        if not self._take(")"):
            raise self._cannot_follow()
        if function in VARIADIC and arguments < 2:
            raise self._error(opening, f"{function} needs two or more arguments, such as {function}(x, 0).")
        self._depth -= 1
        return arguments

    def _error(self, token: Token, message: str) -> InputError:
        return error_at(self._text, token, message)

    def _missing_value(self) -> InputError:
        token = self._next
        if len(self._tokens) == 1:
            return InputError("The formula is empty. Write one such as (x - 3)^2.")
        if token.kind in ("end", ")", "*", "/", "^", "superscript"):
            return self._error(token, "A value is missing here. Add a number, a name or a bracket.")
        return self._error(token, hints.stray(self._text[token.start]))

    def _cannot_follow(self) -> InputError:
        """The next token stands after a complete value, and is no operator."""
        last, token = self._last, self._next
        if token.kind == ")":
            return self._error(token, "This bracket closes nothing. Remove it, or add a ( before it.")
        if token.kind not in _STARTS_AN_ATOM:
            return self._error(token, hints.stray(self._text[token.start]))
        left, right = self._excerpt(self._atom_start(self._position - 1), self._position), self._next_atom()
        if last.kind == "name" and fold(last.text) in FUNCTIONS:
            return self._error(token, hints.needs_brackets(last.text, right))
        message = f"An operator is missing. To multiply, write {left}*{right}."
        if last.kind == token.kind == "number":
            message += f" {hints.PLAIN_NUMBERS}"
        elif last.kind == "name" and token.kind != "(":
            message += f" If it is one name, write `{self._text[last.start : token.end]}`."
        return self._powered_function(self._position - 2) or self._error(token, message)

    def _ambiguous(self, first: int, operator: int) -> InputError:
        """A number after the / or ^ at `operator` stands right before a name or bracket."""
        sign = self._tokens[operator].kind
        left = self._excerpt(first if sign == "/" else self._atom_start(operator - 1), operator)
        number, right = self._excerpt(operator + 1, self._position), self._next_atom()
        message = (
            f"{left}{sign}{number}{right} can be read in two ways. "
            f"Write ({left}{sign}{number})*{right} or {left}{sign}({number}{right})."
        )
        return self._powered_function(operator - 1) or self._error(self._next, message)

    def _powered_function(self, position: int) -> InputError | None:
        """For sin^2(x) and sin²(x), if that is what starts at `position`."""
        token = self._tokens[position]
        if fold(token.text) in FUNCTIONS and self._tokens[position + 1].kind in ("^", "superscript"):
            return self._error(token, f"A power goes after the argument: write {token.text}(x)^2.")
        return None

    def _atom_start(self, last: int) -> int:
        """Where the atom that ends at `last` began."""
        last -= self._tokens[last].kind == "superscript"
        first = self._partner(last, -1)
        is_call = first < last and self._tokens[first - 1].kind == "name"
        return first - is_call

    def _next_atom(self) -> str:
        is_call = self._next.kind == "name" and self._tokens[self._position + 1].kind == "("
        return self._excerpt(self._position, self._partner(self._position + is_call, 1) + 1)

    def _partner(self, position: int, direction: int) -> int:
        """The bracket that matches the one at `position`. Any other token is its own partner."""
        depth = 0
        while True:
            depth += {"(": 1, ")": -1}.get(self._tokens[position].kind, 0)
            if depth == 0 or self._tokens[position].kind == "end":
                return position
            position += direction

    def _excerpt(self, first: int, stop: int) -> str:
        text = " ".join(self._text[self._tokens[first].start : self._tokens[stop - 1].end].split())
        return text if len(text) <= 40 else f"{text[:18]}…{text[-18:]}"
