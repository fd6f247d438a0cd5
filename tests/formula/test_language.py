import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gdrun.errors import InputError
from gdrun.formula import parse


def refusal(text, parameters=("x", "y"), columns=()):
    with pytest.raises(InputError) as caught:
        parse(text).bind(parameters, columns)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x - y - 1", 0),
        ("12 / x / y", 2),
        ("1 + x * y ^ 2", 13),
        ("2^3^2", 512),
        ("2**3**2", 512),
        ("-x^2", -9),
        ("(-x)^2", 9),
        ("2^-y^2", 1 / 16),
        ("2^-y*4", 1),
        ("x - -y", 5),
        ("+-+-x", 3),
        ("3x^2", 27),
        ("2 x", 6),
        ("-2(x + 1)^2", -32),
        ("1/2*4x", 6),
        ("x/3 - 2y", -3),
        ("2sqrt(x + 1)", 4),
        ("2e-3x", 0.006),
        ("2e−3x", 0.006),
        ("2e - 3", 2 * math.e - 3),
        (".5x + 1. + 010", 12.5),
        ("x^-1", 1 / 3),
        ("x⁻¹", 1 / 3),
        ("y¹⁰", 1024),
        ("2^y²", 16),
        ("y²^3", 64),
        ("3x² − 2×x", 21),
        ("x·y ÷ 4 – 1", 0.5),
        ("2π", 2 * math.pi),
        ("２（ｘ＋１）", 8),
        ("𝑥 +\u00a0\u200by\n", 5),
        ("SIN(x)", math.sin(3)),
        ("max(x, y, 7) + Min(x, y)", 9),
        ("`x` * ` y `", 6),
        ("z = x", 3),
        ("f(x, y) = x*y", 6),
    ],
)
def test_what_formulas_mean(evaluate, text, expected):
    assert evaluate(text, x=3, y=2)[0] == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "marked", "fix"),
    [
        ("1/2x", "x", "(1/2)*x or 1/(2x)"),
        ("3 + x^2y", "y", "(x^2)*y or x^(2y)"),
        ("e^-2(x+1)", "(", "(e^-2)*(x+1) or e^(-2(x+1))"),
        ("y/2 sin(x)", "sin", "(y/2)*sin(x) or y/(2sin(x))"),
        ("x(y + 1)", "x", "x*("),
        ("x y", "y", "x*y"),
        ("floor area", "area", "`floor area`"),
        ("(x+1)(x-1)", "(", "(x+1)*(x-1)"),
        ("sin(x)cos(x)", "cos", "sin(x)*cos(x)"),
        ("x²y", "y", "x²*y"),
        ("sin x", "x", "sin(x)"),
        ("sinx", "sinx", "sin(x)"),
        ("exp^x", "exp", "exp(x)"),
        ("sin^2(x)", "sin", "sin(x)^2"),
        ("cos²x", "cos", "cos(x)^2"),
        ("lg(x)", "lg", "log10(x)"),
        ("sqr(x)", "sqr", "sqrt?"),
        ("|x|", "|", "abs(x)"),
        ("√x", "√", "sqrt(x)"),
        ("eˣ", "ˣ", "with ^"),
        ("1,5x", ",", "decimal point"),
        ("sin(0,5)", ",", "decimal point"),
        ("1 000", "000", "thousands"),
        ("1_000", "_000", "thousands"),
        ("1e999 * x", "1e999", "1.8e308"),
        ("max(x)", "(", "two or more"),
        ("np.sin(x)", ".", "not np.sin(x)"),
        ("x[0]", "[", "no indexing"),
        ("x + 'a'", "'", "no strings"),
        ("len(x)", "len", "not a function"),
        ("x < 1", "<", "no comparisons"),
        ("x^2 = 4", "=", "(a - b)^2"),
        ("log(y) = x", "log", "y = exp(x)"),
        ("2*(x + (y)", "(", "never closed"),
        ("x)", ")", "closes nothing"),
        ("x // 2", "/", "value is missing"),
        ("x +", "", "value is missing"),
        ("`x + 1", "`", "second backtick"),
        ("`` + 1", "``", "a name"),
        ("x^2 + xy", "xy", "x*y"),
        ("2πx", "πx", "π*x"),
        ("PI*x", "PI", "pi?"),
        ("x + X", "X", "Did you mean x?"),
    ],
)
def test_a_mistake_is_marked_and_given_a_fix(text, marked, fix):
    message, shown, carets = refusal(text).split("\n")
    assert fix in message
    assert shown.strip() == text
    assert shown[carets.index("^") : len(carets)] == marked


def test_carets_allow_for_wide_characters_and_line_breaks():
    assert refusal("面积 +\n?").endswith("\n    面积 + ?\n           ^")


def test_a_long_formula_is_shown_around_the_mistake():
    _, shown, carets = refusal("x + " * 500 + "?" + " + x" * 500).split("\n")
    assert len(shown) < 80
    assert shown[carets.index("^")] == "?"


def test_an_empty_formula():
    assert "empty" in refusal(" \n")


def test_what_a_formula_mentions():
    formula = parse("f(b) = x10 + x2*pi + x1 + E + lambda + `a b` + 面积 + लंबाई + x₃ + x3 + exp")
    assert formula.defines == "f"
    assert formula.variables == ("a b", "E", "exp", "lambda", "x1", "x2", "x₃", "x10", "लंबाई", "面积")
    assert formula.constants == ("pi",)
    assert parse("e^x").defines is None


def test_parameters_and_columns_shadow_constants_only_by_their_exact_name():
    formula = parse("e + π")
    assert formula.bind(["e"], ["pi"]).value([1.0], [10.0]) == 11
    assert formula.bind([], ["E", "π"]).value([], [1.0, 10.0]) == math.e + 10


def test_columns_match_in_any_case_unless_that_is_ambiguous():
    assert parse("b*AREA").bind(["b"], ["rooms", "Area"]).value([2.0], [3.0, 5.0]) == 10
    assert "AREA" in refusal("b*AREA", ["b"], ["area", "Area"])
    assert "`floor area`?" in refusal("b*floor_area", ["b"], ["floor area"])


@pytest.mark.parametrize(
    ("text", "value", "slope"),
    [
        ("+".join("x" * 5000), 5000, 5000),
        ("*".join("x" * 5000), 1, 5000),
        ("^".join("x" * 5000), 1, 1),
        ("-" * 9999 + "x", -1, -1),
        ("(" * 100 + "x" + ")" * 100, 1, 1),
        ("abs(" * 100 + "x" + ")" * 100, 1, 1),
        (f"max({','.join('x' * 4096)})", 1, 1),
    ],
    ids=["sum", "product", "powers", "signs", "brackets", "calls", "arguments"],
)
def test_the_largest_formulas_work(evaluate, text, value, slope):
    assert evaluate(text, x=1)[:2] == (value, [slope])


def test_limits():
    names = [f"x{index}" for index in range(501)]
    assert len(parse("+".join(names[:500]) + "+pi").variables) == 500
    assert len(parse("x" + "1" * 9999).variables) == 1
    assert "limit is 500" in refusal("+".join(names))
    assert "limit is 10,000" in refusal("x" * 10_001)
    assert "limit of 100" in refusal("(" * 101 + "x" + ")" * 101)
    assert "limit of 100" in refusal("(" * 10_000)


PIECES = [*"xye12.,+-*/^()()`= _²⁻₁π（·|", "**", "sin", "max(", "log(", "1e9", "f(x)="]


@settings(derandomize=True, database=None, max_examples=1500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=8))
def test_any_text_is_a_formula_or_bad_input(text):
    try:
        formula = parse(text)
    except InputError as error:
        assert "^" in str(error)
    else:
        p = np.ones(len(formula.variables))
        assert isinstance(formula.bind(formula.variables).value_and_gradient(p, None, p.copy()), np.float64)
