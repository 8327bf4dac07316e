"""Users' arrays, frames and tensors, as arrays that the native module reads where they lie."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from . import _native

Array = NDArray[Any]
Shape = Sequence[int] | int | str

# Others are converted to the first.
NATIVE_TYPES = [np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8)]


def untracked(values: Any) -> Any:
    """A tensor without its gradient, and in a type that NumPy has. Anything else is returned as it is."""
    if not hasattr(values, "detach"):
        return values
    return (values.detach().float() if "bfloat" in str(values.dtype) else values.detach()).numpy()


def numbers(values: Any, name: str) -> Array:
    """An array of any number of axes. The library checks its shape, and that it is finite."""
    options = {"ensure_all_finite": False, "ensure_2d": False, "allow_nd": True, "input_name": name}
    return np.require(check_array(untracked(values), dtype=NATIVE_TYPES, **options), requirements="A")


def examples(estimator: BaseEstimator, X: Any, *, reset: bool) -> Array:
    """Checks X against the estimator's columns or, with `reset`, records those. Images may be flat or not."""
    # scikit-learn's checks take ten times as long as a row's prediction, and a plain array needs none of them.
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype in NATIVE_TYPES and X.flags.aligned and len(X) > 0
    if (
        is_plain
        and not reset
        and X.shape[1] == estimator.n_features_in_
        and not hasattr(estimator, "feature_names_in_")
    ):
        return X
    X = untracked(X)
    array = check_array(X, dtype=NATIVE_TYPES, ensure_all_finite=False, allow_nd=True, estimator=estimator)
    flat = X if array.ndim == 2 and hasattr(X, "columns") else np.empty((0, math.prod(array.shape[1:])))
    validate_data(estimator, flat, reset=reset, skip_check_array=True)
    return np.require(array, requirements="A")


def column_names(table: Any) -> list[str]:
    """Those of a frame or a series, if they are text."""
    names = list(getattr(table, "columns", [getattr(table, "name", None)]))
    return names if all(isinstance(name, str) and name for name in names) else []


def in_order_of(frame: Any, names: list[str]) -> Any:
    """A frame that has just these columns, in their order. Anything else is returned as it is."""
    has_them = names and hasattr(frame, "columns") and sorted(column_names(frame)) == sorted(names)
    return frame[names] if has_them else frame


def derivatives_in_order(frame: Any, inputs: list[str], targets: list[str]) -> Any:
    """A frame of dydx as N×K×D, if its columns name their targets and inputs, as `dlift_dmach` does."""
    columns = column_names(frame) if hasattr(frame, "columns") else []

    def position(column: str) -> tuple[int, int] | None:
        at_end = [name for name in inputs if column.endswith((name, f"{name})"))]
        named = max(at_end or [name for name in inputs if column.startswith(name)], key=len, default=None)
        if named is None:
            return None
        rest = column.rpartition(named)[0] if at_end else column.removeprefix(named)
        target = max((name for name in targets if name in rest), key=len, default=None)
        return targets.index(target) if target else 0, inputs.index(named)

    positions = {column: position(column) for column in columns}
    if not any(positions.values()):
        return frame
    if len(set(positions.values()) - {None}) < len(columns):
        raise ValueError(
            f"the columns {columns} of dydx do not each name another pair of a column of y and one of X; "
            "name them as in d{y}_d{x}, or pass an array to go by position"
        )
    ordered = numbers(frame[sorted(columns, key=lambda column: positions[column] or (0, 0))], "dydx")
    return ordered.reshape(len(ordered), -1, len(inputs)) if len(columns) % len(inputs) == 0 else ordered


def describe(data: _native.Data, x: Array, shape: Shape | None, transforms: str, any_scale: bool) -> _native.Data:
    """Gives the data its geometry. Rows or N×T×C arrays with the invariance `signal` are signals."""
    if shape is None and "signal" in transforms and x.ndim in (2, 3):
        shape = x.shape[1] if x.ndim == 2 else (1, *x.shape[1:])
    if shape is not None:
        try:
            data.set_shape("x".join(map(str, np.ravel(shape))))
        except ValueError as error:
            raise ValueError(f"{error} (the parameter `shape`)") from None
    if any_scale:
        data.set_any_scale()
    return data


def sample_weights(given: Any) -> Array | None:
    """One weight for each example. The library checks the rest."""
    weights = None if given is None else numbers(given, "sample_weight")
    if weights is not None and (weights.ndim != 1 or not weights.any()):
        raise ValueError("sample_weight must have one weight for each example, and they cannot all be zero")
    return weights
