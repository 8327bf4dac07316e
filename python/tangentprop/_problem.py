"""The arguments of `fit`, as the examples that the library is to train on."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from sklearn.pipeline import Pipeline

from . import _native
from ._arrays import Array, Shape, describe, numbers
from ._features import Features, axes
from ._transformations import REACH, Transformations

Augmenter = Callable[[Array, Array], Array]

# Through features, an invariance becomes the changes to so many transformed copies, and augmentation draws on so many.
TANGENT_COPIES = 6
AUGMENTED_COPIES = 16
# In standard deviations. A feature that hardly varied among the examples would otherwise swamp the rest once it is
# normalised.
MOST_CHANGE = 10.0


@dataclass
class Inputs:
    """How examples, their tangents and their transformations reach the network."""

    features: Features | None
    invariant: Transformations
    augment: Transformations
    shape: Shape | None
    any_scale: bool
    seed: int
    place: tuple[str, int]

    def describe(self, data: _native.Data, x: Array) -> _native.Data:
        """Gives the network's inputs their geometry. Features have none, and their scale is not the user's doing."""
        if self.features:
            return describe(data, x, None, "", any_scale=True)
        return describe(data, x, self.shape, f"{self.invariant.names},{self.augment.names}", self.any_scale)

    def add_derivatives(self, data: _native.Data, X: Any, rows: Array, given: dict[str, Any]) -> None:
        """Adds the given tangents, slopes and dydx, and then the tangents that the library cannot make itself."""
        arrays = {name: numbers(values, name) for name, values in given.items() if values is not None}
        if self.features:
            arrays = _carried(self.features, numbers(X, "X"), arrays) if arrays else {}
        for name, array in arrays.items():
            data.add(name, array)
        if self.features and self.invariant:
            changes = self._changes(self.invariant, X, rows, TANGENT_COPIES)
            # Amounts are uniform within ±REACH, so this gives Ω the size that it has with true tangents.
            data.add("tangents", changes * np.sqrt(3 / TANGENT_COPIES) / REACH)
        elif self.invariant.functions:
            data.add("tangents", self.invariant.tangents(rows))

    def augmenter(self, X: Any, rows: Array) -> Augmenter | None:
        """The augmentation that the library cannot do itself."""
        if self.features and self.augment:
            return _drawing_from(rows[:, None] + self._changes(self.augment, X, rows, AUGMENTED_COPIES), rows)
        if not self.augment.functions:
            return None
        return lambda batch, bits: self.augment.moved(batch.reshape(-1, *rows.shape[1:]), bits).reshape(batch.shape)

    def _changes(self, transformations: Transformations, X: Any, rows: Array, count: int) -> Array:
        """How the features change under so many random transformations of each example, N×count×F."""
        assert self.features
        x, names, generator = numbers(X, "X"), transformations.names, np.random.default_rng(self.seed)
        turn = (lambda array: array.swapaxes(1, 2)) if self.features.is_turned(x) else (lambda array: array)
        data = describe(_native.Data.unlabelled(turn(x)), turn(x), self.shape, names or "", self.any_scale)
        changes, most = [], MOST_CHANGE * rows.std(axis=0)
        for bits in generator.integers(2**64, size=(count, len(x)), dtype=np.uint64):
            moved = turn(data.augmented(names, int(bits[0]), self.place).reshape(turn(x).shape)) if names else x
            change = self.features.at(transformations.moved(moved, bits)) - rows
            changes.append(change.clip(-most, most).astype(np.float32))
        return np.stack(changes, axis=1)


def _carried(features: Features, x: Array, arrays: dict[str, Array]) -> dict[str, Array]:
    """Derivatives by the inputs, as slopes along the tangents that they make in the features."""
    count, width = len(x), x[0].size
    for name, array in arrays.items():
        rows_fit = len(array) == count or (name == "tangents" and len(array) == 1)
        if not rows_fit or (name != "slopes" and array[0].size % width):
            raise ValueError(f"{name} has the shape {array.shape}, which does not fit X of {x.shape}")
    directions = [arrays["tangents"].reshape(len(arrays["tangents"]), -1, width)] if "tangents" in arrays else []
    carried = {name: array for name, array in arrays.items() if name == "slopes"}
    if "dydx" in arrays:
        along_axes = arrays["dydx"].reshape(count, -1, width).swapaxes(1, 2)
        before = (count, sum(part.shape[1] for part in directions), along_axes.shape[2])
        carried["slopes"] = np.hstack([carried.get("slopes", np.zeros(before)).reshape(before), along_axes])
        directions.append(axes(x))
    tangents = {"tangents": np.hstack([features.along(x, part) for part in directions])} if directions else {}
    return tangents | carried


def _drawing_from(copies: Array, rows: Array) -> Augmenter:
    """Replaces each example of a batch by one of its copies. The library has rounded it, so it is found by nearness."""
    centre = rows.mean(axis=0, dtype=np.float64)
    scales = np.where(rows.std(axis=0) > 0, rows.std(axis=0), np.inf)
    sketch = np.random.default_rng(0).normal(size=(rows.shape[1], 4)) / scales[:, None]
    tree = KDTree((rows - centre) @ sketch)

    def draw(batch: Array, bits: Array) -> Array:
        places = tree.query((batch - centre) @ sketch)[1]
        return copies[places, (bits >> np.uint64(32)) % np.uint64(copies.shape[1])].astype(np.float64)

    return draw


def refuse_transformed_inputs(estimator: object, given: dict[str, Any]) -> None:
    """A Pipeline transforms X and passes derivatives on as they were. Only the call stack shows that one is at work."""
    names = [name for name in ("dydx", "tangents", "unlabelled") if given.get(name) is not None]
    frame: FrameType | None = sys._getframe()
    while names and frame:
        pipeline = frame.f_locals.get("self") if frame.f_code.co_name.startswith("fit") else None
        if isinstance(pipeline, Pipeline) and any(step not in (None, "passthrough") for _, step in pipeline.steps[:-1]):
            # A Pipeline can transform unlabelled examples as it does X, but never derivatives.
            missed = [name for name in names if name != "unlabelled" or name not in (pipeline.transform_input or [])]
            if missed and _ends_in(pipeline.steps[-1][1], estimator):
                raise ValueError(
                    f"a Pipeline has transformed X, but not `{missed[0]}`, so they no longer agree; give its earlier "
                    f"steps as `features=` instead, or set any_scale=True if `{missed[0]}` is for the transformed X"
                )
        frame = frame.f_back


def _ends_in(step: Any, estimator: object) -> bool:
    """Whether a step is such an estimator, or a search or a Pipeline around one."""
    inner = step.steps[-1][1] if isinstance(step, Pipeline) else getattr(step, "estimator", None)
    return type(step) is type(estimator) or (inner is not None and _ends_in(inner, estimator))
