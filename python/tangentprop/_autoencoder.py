"""The contractive autoencoder, as a transformer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from . import _native, _settings
from ._arrays import Array, Shape, column_names, describe, examples
from ._running import place, progress


@dataclass(repr=False, eq=False, kw_only=True)
class TangentAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Stacked contractive autoencoders, whose code changes along the data's manifold and hardly at all across it.

    Give it to `TangentClassifier` as `encoder` for the manifold tangent classifier.

    Parameters
    ----------
    Each one that is None is chosen to suit the data.

    hidden : sequence of int
        Each layer's width.
    contraction : sequence of float
        Each layer's weight on ‖∂h/∂x‖². The last one serves any further layers.
    epochs, batch, learning_rate : numbers
        For each layer.
    normalize, shape, any_scale, random_state, device, n_jobs, verbose
        As for `TangentClassifier`.
    """

    hidden: Sequence[int] | int | None = None
    contraction: Sequence[float] | float | None = None
    epochs: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    normalize: bool | None = None
    shape: Shape | None = None
    any_scale: bool = False
    random_state: int | np.random.RandomState | None = None
    device: str = "auto"
    n_jobs: int | None = None
    verbose: bool | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoder")

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Trains on X. Any y is ignored."""
        settings = {name: getattr(self, name) for name in ("epochs", "batch", "learning_rate", "normalize")} | {
            "hidden": _settings.widths(self.hidden),
            "contraction": None if self.contraction is None else np.ravel(self.contraction),
            "seed": _settings.seed(self.random_state),
        }
        data, where = self._data(X, reset=True), place(self.device, self.n_jobs)
        data.set_names(column_names(X), [])
        with progress(self.verbose) as show:
            self._adopt(_native.Encoder.train(_settings.as_json(settings), data, where, show))
        return self

    def _adopt(self, encoder: _native.Encoder) -> dict[str, Any]:
        about = json.loads(encoder.describe())
        self._encoder, self._n_features_out = encoder, about["width"]
        return about

    def _data(self, X: ArrayLike, reset: bool = False) -> _native.Data:
        if not reset:
            check_is_fitted(self)
        x = examples(self, X, reset=reset)
        return describe(_native.Data.unlabelled(x), x, self.shape, "", self.any_scale)

    def transform(self, X: ArrayLike) -> Array:
        """Each example's code."""
        data = self._data(X)
        return self._encoder.encode(data, place(self.device, self.n_jobs))

    def tangents(self, X: ArrayLike, count: int) -> Array:
        """The N×count×D directions along which each example's code changes most, strongest first."""
        data = self._data(X)
        return self._encoder.tangents(data, count, place(self.device, self.n_jobs))

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the encoder as a safetensors file, which `load` and the command read."""
        check_is_fitted(self)
        self._encoder.save(path)
