"""What to say about the mistakes that people make in formulas."""

import unicodedata
from collections.abc import Collection

from gdrun.formula.operations import FUNCTIONS
from gdrun.formula.tokens import as_typed
from gdrun.spelling import fold, match, suggest

PLAIN_NUMBERS = "Write numbers with a decimal point and no thousands separator, such as 1.5 or 1500."

_SIGNS = {
    "|": "Write |x| as abs(x).",
    "√": "Write √x as sqrt(x).",
    "[]{}": "Group with round brackets. There is no indexing: name the variables x1, x2 and so on.",
    "'\"‘’“”": "A formula holds no strings. Put a name with spaces in backticks: `floor area`.",
    "`": "Close the name with a second backtick.",
    ".": "A formula has no attributes or modules: write sin(x), not np.sin(x). "
    "Put a name with a dot in backticks: `sepal.length`.",
    ",": f"A comma only separates the arguments of min and max. {PLAIN_NUMBERS}",
    "=": "Only a leading y = or f(x, y) = is allowed. To solve a = b, minimize (a - b)^2.",
    "<>≤≥": "A formula has no comparisons. Use min, max or abs.",
    "°": "Angles are in radians: write 30° as 30*pi/180.",
    "%": "There is no remainder or percent sign: write 5% as 0.05.",
    "\\$": "Write plain arithmetic, not LaTeX: a/b, sqrt(x), e^(2x).",
    "½⅓⅔¼¾": "Write a fraction in brackets, such as (1/2).",
}
_FUNCTIONS = {
    "lg": "log10(x)",
    "log2": "log(x)/log(2)",
    "arctan": "atan(x)",
    "arcsin": "asin(x)",
    "arccos": "acos(x)",
    "pow": "x^y",
    "relu": "max(x, 0)",
    "sum": "the terms out, with + between them",
}


def stray(character: str) -> str:
    """For a character that has no place where it stands."""
    shown = f'"{character}"' if character.isprintable() else f"The character U+{ord(character):04X}"
    fix = "Use numbers, names, + - * / ^ and round brackets. Put a name with other signs in backticks."
    if unicodedata.decomposition(character).startswith("<super>"):
        fix = "Write this power with ^, such as e^(2x)."
    fix = next((fix for signs, fix in _SIGNS.items() if fold(character) in set(signs)), fix)
    return f"{shown} is not allowed here. {fix}"


def not_a_function(name: str) -> str:
    if fold(name) in _FUNCTIONS:
        return f"There is no function {name}. Write {_FUNCTIONS[fold(name)]}."
    shown = as_typed(name)
    # No function has so short a name that x or b1 could be a slip for it.
    functions = f"{suggest(name, FUNCTIONS)} " if len(name) > 2 else ""
    return f"{shown} is not a function. {functions}To multiply, write {shown}*(…)."


def needs_brackets(function: str, argument: str = "x") -> str:
    return f"{function} needs its argument in brackets: write {function}({argument})."


def unknown_name(name: str, known: Collection[str], constants: Collection[str]) -> str:
    problem = f"{as_typed(name)} is not a known name."
    if fold(name) in FUNCTIONS:
        return f"{problem} {needs_brackets(name)}"
    if meant := match(name, constants) or _run_together(name, [*known, *constants]):
        return f"{problem} Did you mean {meant}?"
    if not known:
        return f"{problem} Only numbers, pi and e can be used here."
    return f"{problem} {suggest(name, [as_typed(other) for other in known])}"


def _run_together(name: str, known: Collection[str]) -> str | None:
    """`x*y` for `xy`, and `sin(x)` for `sinx`."""
    for function in FUNCTIONS:
        if name.startswith(function) and name.removeprefix(function) in known:
            return f"{function}({name.removeprefix(function)})"
    factors = []
    while factor := max(filter(name.startswith, known), key=len, default=""):
        factors.append(factor)
        name = name.removeprefix(factor)
    return None if name else "*".join(factors)
