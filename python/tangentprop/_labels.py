"""Between a user's labels, in scikit-learn's order, and a model's classes, which are text in the library's order."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from . import _native
from ._arrays import Array, untracked


def labelled(x: Array, y: Any, estimator: object) -> tuple[_native.Data, Array, Array]:
    """The examples with their classes, the distinct labels in order, and the model's output for each of those."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    labels = column_or_1d(untracked(y), warn=True)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise ValueError(f"y has NaN or inf in row {np.argmin(np.isfinite(labels))}, where a class is needed")
    missing = [not isinstance(label, str | Integral) for label in labels] if labels.dtype == object else []
    if any(missing) and not all(missing):
        raise ValueError(f"y has {labels[np.argmax(missing)]} in row {np.argmax(missing)}, where a class is needed")
    check_classification_targets(labels)
    classes, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    data = _native.Data.classes(x, codes.astype(np.uintp), [str(label) for label in classes])
    outputs = data.labels()[first]
    if len(set(outputs)) < len(classes):
        same = classes[outputs == np.bincount(outputs).argmax()]
        raise ValueError(f"the labels {same.tolist()} in y differ only in their spaces or zeros; spell them alike")
    return data, classes, outputs


def from_names(names: list[str]) -> tuple[Array, Array]:
    """The same two for a stored model's classes. They are booleans or whole numbers if they all read back as written."""
    if sorted(names) == ["False", "True"]:
        return np.array([False, True]), np.argsort(names)
    are_numbers = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names)
    labels = np.array([int(name) for name in names] if are_numbers else names)
    return np.sort(labels), np.argsort(labels)
