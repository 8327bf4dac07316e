"""The classifier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from . import _labels, _native
from ._arrays import Array, sample_weights, untracked
from ._blocks import by_blocks
from ._network import Network, documented
from ._problem import Inputs

# For a linear model on many features: about how far a step can move a logit, and the share of each weight that it
# takes away, which acts as the penalty of a ridge regression does.
LOGIT_STEP = 0.3
SHRINKAGE = 0.003


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class TangentClassifier(ClassifierMixin, Network):
    """A classifier whose outputs do not change along directions that should not matter.

    {parameters}
    class_weight : "balanced" or dict
        "balanced" gives each class the same prior. A dict weighs each class's examples.
    temperature : float
        Divides the logits. By default it is fitted to held-out examples, if there are any.
    entropy, class_shares : float
        The weights of the terms that make predictions for unlabelled examples confident and balanced.

    {attributes}
    classes_ : array
        The distinct labels, in order.
    """

    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None
    temperature: float | None = None
    entropy: float | None = None
    class_shares: float | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        tangents: ArrayLike | None = None,
        unlabelled: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Trains on X, which is N×D, N×H×W, N×H×W×C or N×T×C, and its labels.

        `tangents` are N×L×D, or 1×L×D for all: directions in which the class does not change. `unlabelled` are more
        examples like X. With `X_val` and `y_val`, the epoch that does best on them is kept.
        """

        def with_targets(rows: Array, labels: Any) -> _native.Data:
            data, self.classes_, self._outputs = _labels.labelled(rows, labels, self)
            return data

        weights = sample_weights(sample_weight)
        if isinstance(self.class_weight, Mapping):
            by_class = compute_sample_weight(dict(self.class_weight), np.ravel(untracked(y)))
            weights = by_class if weights is None else by_class * weights
        elif self.class_weight not in (None, "balanced"):
            raise ValueError(f"the parameter `class_weight` is 'balanced' or a dict, not {self.class_weight!r}")
        derivatives = {"tangents": tangents}
        self._fit(X, y, with_targets, derivatives, weights=weights, unlabelled=unlabelled, validation=(X_val, y_val))
        return self

    def _settings(self, inputs: Inputs, rows: Array) -> dict[str, Any]:
        settings = super()._settings(inputs, rows) | {"balance": self.class_weight == "balanced" or None}
        starts_anew = self.hidden is None and self.activation is None and self.init is None and self.encoder is None
        if inputs.features and starts_anew and rows.shape[1] > len(rows):
            # So many features separate any labels, so a linear model is enough, and a random start would only be noise.
            settings |= {"hidden": [], "start_scale": self.start_scale or 0.001}
            if self.learning_rate is None and self.optimizer is None and self.weight_decay is None:
                # Adam moves every weight at once, so a logit's step grows with their number.
                rate = min(LOGIT_STEP / rows.shape[1], 0.02)
                settings |= {"learning_rate": rate, "weight_decay": SHRINKAGE / rate}
        return settings

    def _adopt(self, model: _native.Model, history: list[Any], candidates: list[Any]) -> dict[str, Any]:
        about = super()._adopt(model, history, candidates)
        # A model that was loaded, or started from another, may have classes that y did not.
        if len(about["schema"]["classes"]) != len(getattr(self, "classes_", ())):
            self.classes_, self._outputs = _labels.from_names(about["schema"]["classes"])
        return about

    @by_blocks
    def predict(self, X: ArrayLike) -> Array:
        """Each example's likeliest class."""
        best = self._compute("values", X).take(self._outputs, axis=1).argmax(axis=1)
        return self.classes_[best]

    @by_blocks
    def predict_proba(self, X: ArrayLike) -> Array:
        """N×K probabilities, in the order of `classes_`."""
        return self._compute("probabilities", X).take(self._outputs, axis=1)

    @by_blocks
    def decision_function(self, X: ArrayLike) -> Array:
        """N×K logits or, for two classes, the N log odds of the second."""
        logits = self._compute("values", X).take(self._outputs, axis=1)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    @by_blocks
    def jacobian(self, X: ArrayLike) -> Array:
        """The N×K×D derivatives of the logits by the inputs."""
        return self._jacobian(X).take(self._outputs, axis=1)

    @by_blocks
    def hessian(self, X: ArrayLike) -> Array:
        """Their N×K×D×D second derivatives."""
        return self._hessian(X).take(self._outputs, axis=1)
