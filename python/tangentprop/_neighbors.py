"""The nearest-neighbour classifier."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import _labels, _native
from ._arrays import Array, Shape, describe, examples, numbers
from ._blocks import by_blocks
from ._running import place, progress
from ._transformations import Transformation, Transformations


@dataclass(repr=False, eq=False, kw_only=True)
class TangentNeighborsClassifier(ClassifierMixin, BaseEstimator):
    """Classifies by the nearest examples under tangent distance. The search is exact.

    Parameters
    ----------
    n_neighbors : int
        How many vote. A tie goes to the class of the nearer one.
    invariant : str, function or a list of them
        The transformations whose tangents span each point's plane, as for `TangentClassifier`.
    distance : {"two-sided", "example", "query", "euclidean"}
        Whose planes count. By default it is chosen by leave-one-out.
    smooth : float
        Blur images and signals first, by this many pixels. By default it is chosen in the same way.
    normalize, shape, any_scale, device, n_jobs, verbose
        As for `TangentClassifier`.

    Attributes
    ----------
    classes_ : array
        The distinct labels, in order.
    settings_ : dict
        The `distance` and `smooth` that are used.
    """

    n_neighbors: int = 1
    invariant: Transformation | None = None
    distance: Literal["two-sided", "example", "query", "euclidean"] | None = None
    smooth: float | None = None
    normalize: bool = True
    shape: Shape | None = None
    any_scale: bool = False
    device: str = "auto"
    n_jobs: int | None = None
    verbose: bool | None = None

    __metadata_request__fit: ClassVar = {"tangents": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, *, tangents: ArrayLike | None = None) -> Self:
        """Indexes X and its labels. `tangents` are N×L×D, or 1×L×D for all, and add to those of `invariant`."""
        self._examples = (examples(self, X, reset=True), y, None if tangents is None else numbers(tangents, "tangents"))
        self._build({"distance": self.distance, "smooth": self.smooth})
        return self

    def _build(self, choice: dict[str, Any]) -> None:
        x, y, tangents = self._examples
        data, self.classes_, outputs = _labels.labelled(x, y, self)
        # Places in `classes_`: for each of the library's classes, and for each example.
        self._of_output = np.argsort(outputs)
        self._of_example = self._of_output[data.labels()]
        if tangents is not None:
            data.add("tangents", tangents)
        names = Transformations.of(self.invariant, "invariant").names or ""
        options, where = choice | {"invariant": names, "normalize": self.normalize}, place(self.device, self.n_jobs)
        with progress(self.verbose) as show:
            self._index = _native.Index(self._described(data, x), options, where, show)
        self.settings_ = dict(zip(("distance", "smooth"), self._index.choice(), strict=True))

    def _described(self, data: _native.Data, x: Array) -> _native.Data:
        invariant = Transformations.of(self.invariant, "invariant")
        if invariant.functions:
            data.add("tangents", invariant.tangents(x.reshape(-1, *self._examples[0].shape[1:])))
        return describe(data, x, self.shape, invariant.names or "", self.any_scale)

    def __getstate__(self) -> dict[str, Any]:
        # The index is quick to build again, and belongs to its device.
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "settings_" in state:
            self._build(self.settings_)

    def _search(self, X: ArrayLike, count: int) -> tuple[Array, Array, list[int]]:
        check_is_fitted(self, "settings_")
        x, most = examples(self, X, reset=False), len(self._of_example)
        if not isinstance(count, Integral) or not 1 <= count <= most:
            raise ValueError(f"the parameter `n_neighbors` must be from 1 to the {most} examples, not {count!r}")
        with progress(self.verbose) as show:
            return self._index.nearest(self._described(_native.Data.unlabelled(x), x), count, show)

    def kneighbors(self, X: ArrayLike, n_neighbors: int | None = None) -> tuple[Array, Array]:
        """The distances to each query's nearest examples in normalised units, and their rows, nearest first."""
        distances, rows, _ = self._search(X, self.n_neighbors if n_neighbors is None else n_neighbors)
        return distances, rows.astype(np.intp)

    @by_blocks
    def predict(self, X: ArrayLike) -> Array:
        """The commonest class among each query's neighbours."""
        votes = self._search(X, self.n_neighbors)[2]
        return self.classes_[self._of_output[votes]]

    @by_blocks
    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's share of the votes, in the order of `classes_`."""
        rows = self.kneighbors(X)[1]
        shares = np.zeros((len(rows), len(self.classes_)))
        np.add.at(shares, (np.arange(len(rows))[:, None], self._of_example[rows]), 1 / rows.shape[1])
        return shares
