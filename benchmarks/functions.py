"""Sums of squares from Moré, Garbow and Hillstrom, Testing Unconstrained Optimization Software (1981).

Each gives its residuals, its standard start, and the published values of its minima.
"""

from math import cos, exp, sin

GAUSSIAN = [0.0009, 0.0044, 0.0175, 0.0540, 0.1295, 0.2420, 0.3521, 0.3989]
BARD = [0.14, 0.18, 0.22, 0.25, 0.29, 0.32, 0.35, 0.39, 0.37, 0.58, 0.73, 0.96, 1.34, 2.10, 4.39]
MEYER = [
    34780,
    28610,
    23650,
    19630,
    16370,
    13720,
    11540,
    9744,
    8261,
    7030,
    6005,
    5147,
    4427,
    3820,
    3307,
    2872,
]
TENTHS, TEN = [i / 10 for i in range(1, 14)], range(1, 11)


def _x(i):
    return f"x{i}" if i in TEN else "0"


def _sum(term, over=TEN):
    return "(" + " + ".join(map(term, over)) + ")"


def _powell(a, b, c, d):
    return [f"{a} + 10*{b}", f"sqrt(5)*({c} - {d})", f"({b} - 2*{c})^2", f"sqrt(10)*({a} - {d})^2"]


def _watson(t):
    slope, value = (
        _sum(lambda j: f"{(j - 1) * t ** (j - 2)}*x{j}", range(2, 7)),
        _sum(lambda j: f"{t ** (j - 1)}*x{j}", range(1, 7)),
    )
    return f"{slope} - {value}^2 - 1"


def _biggs(t):
    y = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    return f"x3*exp(-{t}*x1) - x4*exp(-{t}*x2) + x6*exp(-{t}*x5) - {y}"


WEIGHTED = _sum(lambda j: f"{j}*(x{j} - 1)")
FUNCTIONS = {
    "Rosenbrock": (["10*(x2 - x1^2)", "1 - x1"], [-1.2, 1], [0]),
    "Freudenstein and Roth": (
        ["x1 - 13 + ((5 - x2)*x2 - 2)*x2", "x1 - 29 + ((x2 + 1)*x2 - 14)*x2"],
        [0.5, -2],
        [0, 48.9842],
    ),
    "Powell, badly scaled": (["1e4*x1*x2 - 1", "exp(-x1) + exp(-x2) - 1.0001"], [0, 1], [0]),
    "Brown, badly scaled": (["x1 - 1e6", "x2 - 2e-6", "x1*x2 - 2"], [1, 1], [0]),
    "Beale": ([f"{y} - x1*(1 - x2^{i})" for i, y in enumerate([1.5, 2.25, 2.625], 1)], [1, 1], [0]),
    "Jennrich and Sampson": (
        [f"{2 + 2 * i} - exp({i}*x1) - exp({i}*x2)" for i in TEN],
        [0.3, 0.4],
        [124.362],
    ),
    "Bard": (
        [f"{y} - x1 - {i}/({16 - i}*x2 + {min(i, 16 - i)}*x3)" for i, y in enumerate(BARD, 1)],
        [1, 1, 1],
        [8.21487e-3],
    ),
    "Gaussian": (
        [f"x1*exp(-x2*({(7 - i) / 2} - x3)^2/2) - {y}" for i, y in enumerate(GAUSSIAN + GAUSSIAN[-2::-1])],
        [0.4, 1, 0],
        [1.12793e-8],
    ),
    "Meyer": (
        [f"x1*exp(x2/({50 + 5 * i} + x3)) - {y}" for i, y in enumerate(MEYER)],
        [0.02, 4000, 250],
        [87.9458],
    ),
    "Box": (
        [f"exp(-{t}*x1) - exp(-{t}*x2) - x3*{exp(-t) - exp(-10 * t)}" for t in TENTHS[:10]],
        [0, 10, 20],
        [0],
    ),
    "Powell, singular": (_powell("x1", "x2", "x3", "x4"), [3, -1, 0, 1], [0]),
    "Wood": (
        [
            "10*(x2 - x1^2)",
            "1 - x1",
            "sqrt(90)*(x4 - x3^2)",
            "1 - x3",
            "sqrt(10)*(x2 + x4 - 2)",
            "(x2 - x4)/sqrt(10)",
        ],
        [-3, -1, -3, -1],
        [0],
    ),
    "Brown and Dennis": (
        [
            f"(x1 + {i / 5}*x2 - {exp(i / 5)})^2 + (x3 + x4*{sin(i / 5)} - {cos(i / 5)})^2"
            for i in range(1, 21)
        ],
        [25, 5, -5, -1],
        [85822.2],
    ),
    "Biggs": (list(map(_biggs, TENTHS)), [1, 2, 1, 1, 1, 1], [0, 5.65565e-3]),
    "Watson": ([*(_watson(i / 29) for i in range(1, 30)), "x1", "x2 - x1^2 - 1"], [0] * 6, [2.28767e-3]),
    "Rosenbrock, extended": (
        [each for i in range(1, 10, 2) for each in (f"10*(x{i + 1} - x{i}^2)", f"1 - x{i}")],
        [-1.2, 1] * 5,
        [0],
    ),
    "Powell, extended": (
        _powell("x1", "x2", "x3", "x4") + _powell("x5", "x6", "x7", "x8"),
        [3, -1, 0, 1] * 2,
        [0],
    ),
    "Penalty I": (
        [*(f"sqrt(1e-5)*(x{i} - 1)" for i in TEN), _sum(lambda j: f"x{j}^2") + " - 0.25"],
        list(TEN),
        [7.08765e-5],
    ),
    "Variably dimensioned": (
        [*(f"x{i} - 1" for i in TEN), WEIGHTED, f"{WEIGHTED}^2"],
        [1 - j / 10 for j in TEN],
        [0],
    ),
    "Brown, almost linear": (
        [*(f"x{i} + {_sum(_x)} - 11" for i in TEN[:-1]), "*".join(map(_x, TEN)) + " - 1"],
        [0.5] * 10,
        [0, 1],
    ),
    "Boundary value": (
        [f"2*x{i} - {_x(i - 1)} - {_x(i + 1)} + (x{i} + {i / 11 + 1})^3/242" for i in TEN],
        [i / 11 * (i / 11 - 1) for i in TEN],
        [0],
    ),
    "Broyden, tridiagonal": (
        [f"(3 - 2*x{i})*x{i} - {_x(i - 1)} - 2*{_x(i + 1)} + 1" for i in TEN],
        [-1] * 10,
        [0],
    ),
    "Linear, rank 1": (
        [f"{i}*{_sum(lambda j: f'{j}*x{j}')} - 1" for i in range(1, 21)],
        [1] * 10,
        [20 * 19 / 82],
    ),
}


def config(name, factor=1):
    """`factor` moves the start outwards, as the paper does."""
    residuals, start, _ = FUNCTIONS[name]
    function = " + ".join(f"({each})^2" for each in residuals)
    return {"function": function, "start": {f"x{j}": factor * value for j, value in enumerate(start, 1)}}


def is_solved_by(name, loss):
    return any(abs(loss - least) <= 1e-5 * least + 1e-13 for least in FUNCTIONS[name][2])
