"""Prediction on a Dask array, block by block."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Method = TypeVar("Method", bound=Callable[..., Any])


def _call(block: Any, estimator: Any, method: str, options: dict[str, Any], empty: Any) -> Any:
    if len(block) == 0:
        return empty
    found = getattr(estimator, method)(block, **options)
    return np.stack(found, axis=-1) if isinstance(found, tuple) else found


def by_blocks(method: Method) -> Method:
    """Makes a method of X return a lazy Dask array for one, so that X need not fit in memory."""

    @wraps(method)
    def mapped(self: Any, X: Any, **options: Any) -> Any:
        if type(X) is np.ndarray or not hasattr(X, "map_blocks"):
            return method(self, X, **options)
        from dask import delayed

        rows = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
        # The first example shows the result's type and shape. Made-up numbers might be refused for their scale.
        first = next(
            block for block in (np.asarray(rows.blocks[at][:1]) for at in range(rows.numblocks[0])) if len(block)
        )
        sample = method(self, first, **options)
        empty = (np.stack(sample, axis=-1) if isinstance(sample, tuple) else sample)[:0]
        found = rows.map_blocks(
            _call,
            # One copy of the estimator goes to each worker, and not one with each block.
            delayed(self, traverse=False),
            method.__name__,
            options,
            delayed(empty),
            drop_axis=list(range(1, X.ndim)),
            new_axis=list(range(1, empty.ndim)),
            chunks=(rows.chunks[0], *((size,) for size in empty.shape[1:])),
            meta=empty.reshape((0,) * empty.ndim),
        )
        return (found[..., 0], found[..., 1]) if isinstance(sample, tuple) else found

    return cast(Method, mapped)
