"""The shape of `summary.json`. What is unknown, not finite or does not apply is None.

A field that is not required and has no note on where it applies is missing from results of version 0.2.
"""

from typing import Any, Literal, NotRequired, TypedDict

FORMAT = 1
# What `epochs_to_close` calls each share of the starting gap that is left.
SHARES = {"99%": 1e-2, "99.99%": 1e-4, "99.9999%": 1e-6}


class NetworkSummary(TypedDict):
    hidden: list[int]
    activation: str


class ProblemSummary(TypedDict):
    kind: Literal["linear", "model", "network", "function"]
    # What the loss is called: "half_mse", "logistic", or "f" for a function.
    loss: str
    loss_options: dict[str, float]
    l2: float
    l1: NotRequired[float]
    penalty_units: NotRequired[str]
    # As in the config.
    bounds: NotRequired[Any]
    formula: str | None
    network: NotRequired[NetworkSummary | None]
    maximize: bool
    # Equal for two runs exactly when they minimize the same thing.
    digest: str
    # The same for generated data, by its keys: its last bits may differ on another processor.
    recipe: NotRequired[str | None]


class MethodSummary(TypedDict):
    """The settings in force, with no `auto` left."""

    optimizer: str
    options: dict[str, Any]
    batch_size: int | Literal["full"]
    sampling: str | None
    step_size: float | str
    search_options: NotRequired[dict[str, float]]
    schedule: str
    standardize: bool
    gradient_noise: float
    max_iterations: int
    max_epochs: float
    seed: int
    engine: str
    # The settings that gdrun chose.
    automatic: list[str]


class OptimumSummary(TypedDict):
    loss: float
    # None where the user gave only the loss, or there are too many to list.
    parameters: dict[str, float] | None
    unique: bool | None


class ReferenceSummary(OptimumSummary):
    kind: Literal["optimum", "local"]


class AnalysisSummary(TypedDict):
    convex: bool | None
    condition: float | None
    step_limit: float | None
    endpoint: str | None


class DataSummary(TypedDict):
    samples: int
    validation_samples: int
    # What drew the validation split, if there is one.
    split_seed: int | None
    dropped_rows: int
    target: str
    features: list[str]
    # Each input column, and its labels if it is text.
    columns: dict[str, list[str]]
    # Above 1, `features` ends with the products of the columns that have no labels.
    degree: NotRequired[int]
    # What is taken off a column in its products, where anything is.
    centres: NotRequired[dict[str, float]]
    # Under `data.fill`, what stands in for a missing cell of each column.
    fills: NotRequired[dict[str, str | float]]
    # The values of class 0, class 1 and so on.
    classes: list[str | float] | None
    ignored_columns: list[str]
    notes: list[str]
    digest: str


class Prediction(TypedDict):
    input: dict[str, Any]
    # Under softmax these are classes, and the last has `probabilities`.
    before: float | str | None
    after: float | str | None
    probabilities: NotRequired[dict[str, float | None]]


class Check(TypedDict):
    name: str
    passed: bool
    detail: str


class Repeats(TypedDict):
    count: int
    diverged: int
    # One final loss per seed; None for a seed that diverged.
    losses: list[float | None]
    validation_losses: NotRequired[list[float | None]]


class Command(TypedDict):
    """What was typed, as far as it bears on the numbers. Advice is added to it."""

    # Such as ["compare", "bgd", "adam", "--on", "bowl"].
    arguments: list[str]
    # Each -s and --over, with its value.
    options: list[list[str]]
    plugins: list[str]


class RunSummary(TypedDict):
    format: int
    name: str
    description: str | None
    status: str
    reason: str
    # The stop rule that was met, or what else ended the run.
    cause: NotRequired[str]
    iterations: int
    epochs: float
    step_size: float | str
    loss: float
    start_loss: float
    # A change in `loss` that is too small to mean anything.
    rounding: NotRequired[float]
    gap: float | None
    gradient_norm: float
    validation_loss: float | None
    # None for a network, and beyond 100,000: they are the last row of `parameters.npy`.
    parameters: dict[str, float] | None
    # Only where `parameters.npy` lacks some rows of the trace: the iterations of those that it has.
    parameter_iterations: NotRequired[list[int]]
    optimum: OptimumSummary | None
    analysis: AnalysisSummary
    problem: ProblemSummary
    method: MethodSummary
    data: DataSummary | None
    metrics: dict[str, float | None] | None
    validation_metrics: NotRequired[dict[str, float | None] | None]
    predictions: list[Prediction] | None
    repeats: Repeats | None
    advice: list[str]
    warnings: list[str]
    checks: list[Check]
    seconds: dict[str, float]
    versions: dict[str, str]
    # The config or data file that was used.
    source: str | None
    output: str | None
    # From the command line only.
    command: NotRequired[Command]
    # In a comparison, the settings in which the contenders differ; in a sweep, the point.
    settings: NotRequired[dict[str, Any]]
    # In a sweep: the run's place in the grid, from 0.
    index: NotRequired[int]
    # In a comparison: each of `SHARES` -> the epochs taken to close it.
    epochs_to_close: NotRequired[dict[str, float | None]]


class Trial(TypedDict):
    """One step size that `--tune` tried."""

    name: str
    step_size: float
    status: str
    loss: float | None
    epochs: float
    schedule: NotRequired[str]


class StudySummary(TypedDict):
    format: int
    name: str
    runs: list[RunSummary]
    # Remarks on the study as a whole, such as unequal budgets.
    advice: list[str]
    checks: list[Check]
    interrupted: bool
    seconds: dict[str, float]
    versions: dict[str, str]
    output: str | None
    # From the command line only.
    command: NotRequired[Command]


class ComparisonSummary(StudySummary):
    verdict: NotRequired[str]
    best: NotRequired[int | None]
    ranking: NotRequired[list[int]]
    # What gaps are measured from.
    reference: NotRequired[ReferenceSummary | None]
    trials: list[Trial] | None


class Standing(TypedDict):
    """On one problem of a suite, with an entry for each contender."""

    # From 1. Those that tie share the mean of their places.
    ranks: list[float]
    # What the epochs led to: "stop rule", "99% of the gap", or with no reference "99% of the best gain".
    goal: str
    epochs: list[float | None]


class SuiteSummary(TypedDict):
    format: int
    name: str
    verdict: str
    contenders: list[str]
    best: int | None
    ranking: list[int]
    mean_ranks: list[float]
    standings: list[Standing]
    # Those that are finished, each under the name of its problem.
    problems: list[ComparisonSummary]
    checks: list[Check]
    interrupted: bool
    # As a sweep's.
    fingerprint: dict[str, str]
    seconds: dict[str, float]
    versions: dict[str, str]
    output: str | None
    command: NotRequired[Command]


def all_runs(summary: Any) -> list[RunSummary]:
    """Of any kind of result. Those of a suite are named with their problem."""
    if "problems" not in summary:
        return list(summary.get("runs", [summary]))
    return [
        run | {"name": f"{it['name']}: {run['name']}"} for it in summary["problems"] for run in it["runs"]
    ]


class SweepSummary(StudySummary):
    # Each swept key and its values; the first key varies slowest. An unfinished sweep has fewer runs.
    over: dict[str, list[Any]]
    best: int | None
    # Why that run is best, or why none is.
    reason: str
    # What `--resume` compares: digests of the data, the settings and the plugins, and the version.
    fingerprint: dict[str, str]


class CheckSummary(TypedDict):
    """What `gdrun check` finds without descending."""

    format: int
    name: str
    problem: ProblemSummary
    method: MethodSummary
    data: DataSummary | None
    optimum: OptimumSummary | None
    analysis: AnalysisSummary
    advice: list[str]
    warnings: list[str]
    source: str | None
