"""The regressor."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from . import _native
from ._arrays import Array, numbers, sample_weights
from ._blocks import by_blocks
from ._network import Network, documented


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class TangentRegressor(RegressorMixin, Network):
    """A surrogate that is fitted to values and their slopes.

    A small data set gets a committee of networks, with a cross-validated error and an error band. Naming the network or
    its optimiser gives that one network.

    {parameters}
    members : int
        The number of networks in the committee.
    rank : int
        Fit on this many directions in which the slopes are largest; 0 keeps all the inputs.

    {attributes}
    cv_rmse_, cv_slope_rmse_ : array or None
        A committee's cross-validated errors in your units: for each output, and for each output along each tangent and
        then each input.
    left_out_ : array
        The rows of X that contradict the rest, and were not trained on.
    """

    members: int | None = None
    rank: int | None = None

    __metadata_request__fit: ClassVar = {"dydx": True, "slopes": True, "tangents": True, "unlabelled": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        dydx: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        slopes: ArrayLike | None = None,
        unlabelled: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Trains on X and its values, which are N or N×K.

        `dydx` is N×D or N×K×D. `tangents` are N×L×D, or 1×L×D for all, and `slopes` are the N×L×K derivatives along
        them, or else 0. NaN is an unknown slope. With slopes, it may be an unknown value too, and y may be None.
        `unlabelled` are more examples like X. With `X_val` and `y_val`, the epoch that does best on them is kept.
        """

        def with_targets(rows: Array, values: Any) -> _native.Data:
            if values is None and dydx is None and slopes is None:
                raise ValueError("TangentRegressor requires y to be passed, but the target y is None")
            targets = None if values is None else numbers(values, "y").astype(np.float64, copy=False)
            self._is_flat = targets is None or targets.ndim == 1
            return _native.Data.unlabelled(rows) if targets is None else _native.Data.values(rows, targets)

        derivatives, weights = {"tangents": tangents, "slopes": slopes, "dydx": dydx}, sample_weights(sample_weight)
        self._fit(X, y, with_targets, derivatives, weights=weights, unlabelled=unlabelled, validation=(X_val, y_val))
        return self

    def _adopt(self, model: _native.Model, history: list[Any], candidates: list[Any]) -> dict[str, Any]:
        about = super()._adopt(model, history, candidates)
        accuracy = about["accuracy"]
        self.cv_rmse_ = accuracy and np.array(accuracy["rmse"], dtype=float)
        self.cv_slope_rmse_ = accuracy and np.array(accuracy["slope_rmse"], dtype=float)
        self.left_out_ = np.array(self.settings_.pop("left_out", []), dtype=int)
        self._is_flat = getattr(self, "_is_flat", True) and about["schema"]["outputs"] == 1
        return about

    @overload
    def predict(self, X: ArrayLike, *, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: ArrayLike, *, return_std: Literal[True]) -> tuple[Array, Array]: ...

    @by_blocks
    def predict(self, X: ArrayLike, *, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The values, shaped as y was.

        With `return_std`, a committee also gives their standard deviations: ±1.96 of those is a 95% band.
        """
        values = self._compute("values", X)
        if not return_std:
            return values[:, 0] if self._is_flat else values
        std = self._compute("std", X)
        return (values[:, 0], std[:, 0]) if self._is_flat else (values, std)

    @by_blocks
    def jacobian(self, X: ArrayLike) -> Array:
        """The N×K×D derivatives of the values by the inputs."""
        return self._jacobian(X)

    @by_blocks
    def hessian(self, X: ArrayLike) -> Array:
        """Their N×K×D×D second derivatives."""
        return self._hessian(X)
