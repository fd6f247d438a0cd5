"""Pieces that the advice is put together from."""

import shlex
from typing import Any

from gdrun.config.yaml_text import dump_value
from gdrun.experiments.plan import Plan
from gdrun.wording import number


def typed(**settings: Any) -> str:
    """Options to paste into a shell. Two underscores in a key stand for a dot."""
    pairs = (f"{key.replace('__', '.')}={dump_value(value)}" for key, value in settings.items())
    return " ".join(f"-s {shlex.quote(pair)}" for pair in pairs)


def typed_step(plan: Plan, step: float, decays: bool) -> str:
    """A step belongs to its space and its schedule, which a number would otherwise switch off."""
    settings: dict[str, Any] = {"step_size": float(f"{step:.3g}")}
    if plan.standardize:
        settings["standardize"] = True
    if decays and plan.config.schedule is None:
        settings["schedule"] = "cosine"
    return typed(**settings)


def may_search(plan: Plan) -> bool:
    """Whether a line search could take the place of the step."""
    config = plan.config
    is_steady = config.rows_per_update == "full" and not config.gradient_noise
    return (
        plan.method.rule.definition.is_plain
        and is_steady
        and plan.method.schedule.definition.name == "constant"
    )


def stop_rule_in_words(plan: Plan, rule: str) -> str:
    stop = plan.method.stop
    value = number(stop.given[rule] * (plan.problem.sign if rule == "loss" else 1))
    return {
        "loss": f"loss is at {'least' if plan.config.maximize else 'most'} {value}",
        "gap": f"the gap is at most {value}",
        "gradient_norm": f"the gradient norm is at most {value}",
        "relative_gradient": f"the gradient norm is at most {value} of the start's",
        "loss_change": f"the loss changes by at most {value} on {stop.patience} tests running",
    }[rule]
