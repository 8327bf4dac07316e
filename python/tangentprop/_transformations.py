"""Transformations: built-in ones by name, and the user's own as functions on a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, numbers

Function = Callable[[Array, Array], Any]
Transformation = str | Function | Sequence[str | Function]

# The amount of a central difference, and the most that augmentation takes, as it does of a built-in size.
STEP = 0.01
REACH = 1.25


@dataclass
class Transformations:
    """The value of `invariant` or `augment`."""

    names: str | None
    functions: list[Function]
    parameter: str

    @classmethod
    def of(cls, given: Transformation | None, parameter: str) -> "Transformations":
        if given is None:
            return cls(None, [], parameter)
        items = list(given) if isinstance(given, list | tuple) else [given]
        if not all(isinstance(item, str) or callable(item) for item in items):
            raise TypeError(f"the parameter `{parameter}` takes names and functions, not {given!r}")
        names = ",".join(item for item in items if isinstance(item, str))
        return cls(names, [item for item in items if callable(item)], parameter)

    def __bool__(self) -> bool:
        return bool(self.names or self.functions)

    def tangents(self, x: Array) -> Array:
        """N×L×D, by central differences."""
        step = np.full(len(x), STEP)
        moves = [self._apply(function, x, step) - self._apply(function, x, -step) for function in self.functions]
        return np.stack(moves, axis=1).reshape(len(x), len(moves), -1) / (2 * STEP)

    def moved(self, x: Array, bits: Array) -> Array:
        """Applies each function in turn, by amounts that follow from each example's 64 random bits."""
        for function in self.functions:
            bits = bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            x = self._apply(function, x, REACH * (bits / 2.0**63 - 1))
        return x

    def _apply(self, function: Function, x: Array, amounts: Array) -> Array:
        # A copy, since a function may work in place.
        moved = function(x.astype(np.float64), amounts.reshape(-1, *[1] * (x.ndim - 1)))
        found = numbers(moved, self.parameter).astype(np.float64, copy=False)
        if found.shape != x.shape:
            raise ValueError(f"a function in `{self.parameter}` turned a batch of {x.shape} into one of {found.shape}")
        return found
