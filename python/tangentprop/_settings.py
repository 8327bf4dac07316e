"""Parameters as the library's settings."""

import json
import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _native

_PARAMETER_OF = {"lambda": "penalty", "smoothing": "smooth", "seed": "random_state"}


def parameter(setting: str) -> str:
    """The parameter that holds one of the library's settings."""
    return _PARAMETER_OF.get(setting, setting)


def seed(random_state: Any) -> int:
    """None is 0, as for the command, so a fit is repeatable by default."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is not None and not isinstance(random_state, Integral):
        raise TypeError(f"the parameter `random_state` must be a whole number or a RandomState, not {random_state!r}")
    if not 0 <= int(random_state or 0) < 2**64:
        raise ValueError(f"the parameter `random_state` must be from 0 to 2**64 - 1, not {random_state}")
    return int(random_state or 0)


def widths(hidden: Any) -> Any:
    """One width may stand alone."""
    return [hidden] if isinstance(hidden, Integral) else hidden


def optimizer(name: str | None, momentum: float | None) -> Any:
    if momentum is not None and name != "sgd":
        raise ValueError("the parameter `momentum` needs optimizer='sgd'")
    return {name: {"momentum": momentum or 0.0}} if name == "sgd" else name


def attack(name: str | None, epsilon: float | None, steps: int | None) -> Any:
    if (name is None) != (epsilon is None):
        raise ValueError("the parameters `adversarial` and `epsilon` need each other")
    if steps is not None and name != "pgd":
        raise ValueError("the parameter `attack_steps` needs adversarial='pgd'")
    return name and {name: {"epsilon": epsilon, "steps": _native.ATTACK_STEPS if steps is None else steps}}


def as_json(settings: dict[str, Any]) -> dict[str, str]:
    """Each setting that is set. The library checks their types and ranges."""

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, range) else repr(value)

    for name, value in settings.items():
        if isinstance(value, Real) and not math.isfinite(value):
            raise ValueError(f"the parameter `{parameter(name)}` must be finite, not {value}")
    return {name: json.dumps(value, default=plain) for name, value in settings.items() if value is not None}
