"""A fitted transformer in front of the network, and derivatives carried through it by finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ._arrays import Array, numbers, untracked

# The step of a central difference, as a share of the inputs' standard deviations. Features in f32 bear no smaller one.
STEP = 0.01


class Features:
    """Takes the user's examples, or arrays like them, to rows of features."""

    def __init__(self, transformer: Any, X: Any, y: Any) -> None:
        if not (hasattr(transformer, "fit") and hasattr(transformer, "transform")):
            raise TypeError(f"the parameter `features` must be a scikit-learn transformer, not {transformer!r}")
        self.transformer = clone(transformer)
        self.frame = (type(X), list(X.columns)) if hasattr(X, "columns") else None
        # These libraries put the channels of a signal before its samples, and we put them after.
        first = transformer.steps[0][1] if isinstance(transformer, Pipeline) else transformer
        self.channels_first = type(first).__module__.partition(".")[0] in ("aeon", "sktime")
        self.transformer.fit(self._arranged(untracked(X)), y)
        try:
            self.deviations: Array | None = numbers(X, "X").reshape(len(X), -1).std(axis=0)
        except (TypeError, ValueError):
            # Such as the names of molecules, which have features but no derivatives.
            self.deviations = None

    def _arranged(self, X: Any) -> Any:
        if self.channels_first and getattr(X, "ndim", 0) == 3 and X.shape[1] > X.shape[2]:
            return np.ascontiguousarray(X.swapaxes(1, 2))
        return X

    def is_turned(self, x: Array) -> bool:
        """Whether these are signals with their channels first."""
        return self.channels_first and x.ndim == 3 and x.shape[1] < x.shape[2]

    def of(self, X: Any) -> Array:
        """N×F."""
        found = self.transformer.transform(self._arranged(untracked(X)))
        found = numbers(found.toarray() if issparse(found) else found, "the output of `features`")
        return found.reshape(len(found), -1)

    def like_given(self, x: Array) -> Any:
        """An array of our own making, in a frame if the user's examples were."""
        return x if self.frame is None else self.frame[0](dict(zip(self.frame[1], x.T, strict=True)))

    def at(self, x: Array) -> Array:
        """The features of such an array."""
        return self.of(self.like_given(x)).astype(np.float64)

    def along(self, x: Array, directions: Array) -> Array:
        """The features' derivatives, N×L×F, along directions that are N×L×D or 1×L×D."""
        return central_differences(self.at, x, directions, self.scales(x))

    def scales(self, x: Array) -> Array:
        """Each input's standard deviation or, for one that never varied, its size."""
        sizes = np.abs(x.reshape(len(x), -1)).max(axis=0)
        deviations = np.zeros(len(sizes)) if self.deviations is None else self.deviations
        return np.where(deviations > 1e-9 * sizes, deviations, np.where(sizes > 0, sizes, 1.0))


def central_differences(function: Callable[[Array], Array], x: Array, directions: Array, scales: Array) -> Array:
    """The derivatives of a function of a batch along each direction, which become axis 1."""
    slopes = []
    for direction in np.broadcast_to(directions, (len(x), *directions.shape[1:])).swapaxes(0, 1):
        lengths = np.linalg.norm(direction / scales, axis=1)
        steps = STEP / np.where(lengths > 0, lengths, 1.0)
        move = (steps[:, None] * direction).reshape(x.shape)
        change = function(x + move) - function(x - move)
        slopes.append(change / (2 * steps.reshape(-1, *[1] * (change.ndim - 1))))
    return np.stack(slopes, axis=1)


def axes(x: Array) -> Array:
    """The input axes, as directions for every example."""
    return np.eye(x[0].size)[None]
