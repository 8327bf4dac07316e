"""What the classifier and the regressor share: their parameters, the call to the library, and the fitted model."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from . import _native, _settings
from ._arrays import Array, Shape, column_names, derivatives_in_order, examples, in_order_of, numbers, untracked
from ._autoencoder import TangentAutoencoder
from ._features import Features, axes, central_differences
from ._problem import Inputs, refuse_transformed_inputs
from ._running import place, progress
from ._transformations import Transformation, Transformations

Path = str | PathLike[str]
Class = TypeVar("Class", bound=type)

PARAMETERS = """Parameters
    ----------
    Each one that is None is chosen to suit the data, and `settings_` tells what it became.

    invariant : str, function or a list of them
        What should not change the outputs: names such as "image", "signal" or "shift=2,rotate", or functions
        `f(X, amount)` that return a transformed batch. `amount` broadcasts against X; 0 is no change, and 1 a usual one.
    penalty : float
        λ in E + λΩ. By default it is chosen by cross-validation, with 0 among the candidates.
    augment : str, function or a list of them
        Transformations to apply to each example, by new random amounts at each step.
    shape : tuple
        The geometry of flat rows: (H, W), (H, W, C), or for signals (T,) and (1, T, C).
    features : transformer
        Is fitted to X and put in front of the network. Transformations and derivatives are carried through it.
    hidden : sequence of int
        The hidden layers' widths; () makes the model linear.
    activation : {"silu", "tanh", "sigmoid", "softplus", "relu", "sine"}
    frequency : float
        For "sine", the first layer's frequency at the start, in radians per normalised unit.
    start_scale : float
        Multiplies the first layer's random starting weights.
    init : fitted estimator or path
        A model, or a PyTorch `Sequential` saved as safetensors, to start from.
    epochs, batch, learning_rate, weight_decay : numbers
    optimizer : {"adam", "sgd", "lm"}
        "lm" is Levenberg–Marquardt, for small regressions. "sgd" takes a `momentum`.
    schedule : {"cosine", "constant"}
    penalize : {"logits", "probabilities", "divergence"}
        What the tangent penalty measures.
    sample_tangents : int
        Estimate the penalty from this many random mixtures of the tangents; 0 makes it exact.
    smooth : float
        Blur images and signals first, by a Gaussian of this many pixels.
    normalize : bool
        Whether inputs, targets and slopes are normalised, as they are by default.
    double_backprop, jacobian_penalty : float
        The weights of ½‖∂E/∂x‖² and ½‖J‖². `sample_jacobian` estimates the second from one direction.
    adversarial : {"fgsm", "pgd"}
        Train on attacked examples too, moved by at most `epsilon`. "pgd" takes `attack_steps`.
    encoder : TangentAutoencoder or path
        Start from it, and penalise along its tangents: `encoder_tangents` leading ones, or a random mixture. One that
        is not fitted is fitted to the unlabelled examples, or else to X.
    unlabelled_batch : int
        The number of unlabelled examples in a step.
    tune : bool
        Also try augmentation by the named invariances, and keep the best recipe by cross-validation.
    folds : int
        The number of folds for that search; 0 turns every search off.
    validation_fraction : float
        Hold out this share of the examples, and keep the epoch that does best on them.
    any_scale : bool
        Take the numbers as they are, with none of the checks for strays, other scales or contradictory slopes.
    random_state : int or RandomState
        None is 0. The same seed, device and threads give the same bits as the command.
    device : str
        "auto", "cpu", "gpu", or a name from `tangentprop devices`.
    n_jobs : int
        The most threads. None and -1 mean all the cores, or a worker's share of them inside joblib, Dask or Ray.
    verbose : bool
        Whether to show progress. By default a fit of over two seconds does, in a terminal or in Jupyter."""

ATTRIBUTES = """Attributes
    ----------
    settings_ : dict
        The settings that were used, under the names of the parameters.
    candidates_ : list of dict
        The recipes that cross-validation compared, with their scores.
    history_ : list of dict
        For each epoch, E as "fit", Ω as "penalty", their weighted sum as "objective", and any "validation" scores.
    loss_curve_ : list of float
        Each epoch's objective.
    n_features_in_, feature_names_in_
        As in scikit-learn."""

# These go to the library under their own names.
_PLAIN = [
    "activation",
    "frequency",
    "start_scale",
    "epochs",
    "batch",
    "learning_rate",
    "weight_decay",
    "schedule",
    "penalize",
    "sample_tangents",
    "smooth",
    "normalize",
    "double_backprop",
    "jacobian_penalty",
    "sample_jacobian",
    "encoder_tangents",
    "unlabelled_batch",
    "tune",
    "folds",
    "entropy",
    "class_shares",
    "temperature",
    "members",
    "rank",
]


def documented(estimator: Class) -> Class:
    """Fills in the parts of a docstring that both estimators have."""
    estimator.__doc__ = (
        (estimator.__doc__ or "").replace("{parameters}", PARAMETERS).replace("{attributes}", ATTRIBUTES)
    )
    return estimator


@dataclass(repr=False, eq=False, kw_only=True)
class Network(BaseEstimator):
    """A multilayer perceptron, or a committee of them, that is trained on derivatives too."""

    invariant: Transformation | None = None
    penalty: float | None = None
    augment: Transformation | None = None
    shape: Shape | None = None
    features: Any = None
    hidden: Sequence[int] | int | None = None
    activation: Literal["silu", "tanh", "sigmoid", "softplus", "relu", "sine"] | None = None
    frequency: float | None = None
    start_scale: float | None = None
    init: "Network | Path | None" = None
    epochs: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    optimizer: Literal["adam", "sgd", "lm"] | None = None
    momentum: float | None = None
    schedule: Literal["cosine", "constant"] | None = None
    weight_decay: float | None = None
    penalize: Literal["logits", "probabilities", "divergence"] | None = None
    sample_tangents: int | None = None
    smooth: float | None = None
    normalize: bool | None = None
    double_backprop: float | None = None
    jacobian_penalty: float | None = None
    sample_jacobian: bool | None = None
    adversarial: Literal["fgsm", "pgd"] | None = None
    epsilon: float | None = None
    attack_steps: int | None = None
    encoder: TangentAutoencoder | Path | None = None
    encoder_tangents: int | None = None
    unlabelled_batch: int | None = None
    tune: bool | None = None
    folds: int | None = None
    validation_fraction: float | None = None
    any_scale: bool = False
    random_state: int | np.random.RandomState | None = None
    device: str = "auto"
    n_jobs: int | None = None
    verbose: bool | None = None

    # With metadata routing on, these reach `fit` without being asked for, and are split with the rows.
    __metadata_request__fit: ClassVar = {"tangents": True, "unlabelled": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_clone__(self) -> "Network":
        # A model to start from, and an encoder, are of use only as they were fitted.
        kept: dict[str, Any] = {"init": self.init, "encoder": self.encoder}
        cloned = {name: clone(value, safe=False) for name, value in self.get_params(False).items() if name not in kept}
        copy = type(self)(**cloned, **kept)
        if hasattr(self, "_metadata_request"):
            copy._metadata_request = clone(self._metadata_request, safe=False)
        return copy

    def _fit(
        self,
        X: Any,
        y: Any,
        with_targets: Callable[[Array, Any], _native.Data],
        derivatives: dict[str, Any],
        *,
        weights: Any,
        unlabelled: Any,
        validation: tuple[Any, Any],
    ) -> None:
        """`with_targets` makes a dataset of the network's inputs and a `y`. Its last call is for the training set."""
        self.__dict__.pop("_model", None)
        if not isinstance(self.any_scale, bool | np.bool_):
            raise TypeError(f"the parameter `any_scale` must be True or False, not {self.any_scale!r}")
        if (validation[0] is None) != (validation[1] is None):
            raise ValueError("X_val and y_val need each other")
        if not self.any_scale:
            refuse_transformed_inputs(self, derivatives | {"unlabelled": unlabelled})
        inputs = Inputs(
            features=None if self.features is None else Features(self.features, X, y),
            invariant=Transformations.of(self.invariant, "invariant"),
            augment=Transformations.of(self.augment, "augment"),
            shape=self.shape,
            any_scale=self.any_scale,
            seed=_settings.seed(self.random_state),
            place=place(self.device, self.n_jobs),
        )
        self._features = inputs.features
        rows, targets = self._rows(X, reset=True), column_names(y)
        extras: dict[str, Any] = dict.fromkeys(["unlabelled", "validation"])
        if unlabelled is not None:
            others = self._rows(unlabelled)
            extras["unlabelled"] = inputs.describe(_native.Data.unlabelled(others), others)
            inputs.add_derivatives(extras["unlabelled"], unlabelled, others, {})
        if validation[0] is not None:
            if self.validation_fraction is not None:
                raise ValueError("give X_val or the parameter `validation_fraction`, and not both")
            others = self._rows(validation[0])
            extras["validation"] = inputs.describe(with_targets(others, in_order_of(validation[1], targets)), others)

        data, names = inputs.describe(with_targets(rows, y), rows), column_names(X) if rows.ndim == 2 else []
        derivatives = {name: in_order_of(one, names) for name, one in derivatives.items()}
        if "dydx" in derivatives:
            derivatives["dydx"] = derivatives_in_order(derivatives["dydx"], names, targets)
        inputs.add_derivatives(data, X, rows, derivatives)
        data.set_names([] if inputs.features else names, [] if set(targets) & set(names) else targets)
        if weights is not None:
            data.add("weights", weights)
        extras |= {
            "validation_fraction": self.validation_fraction,
            "init": self.init._fitted() if isinstance(self.init, Network) else self.init,
            "encoder": self._encoder(rows if unlabelled is None else self._rows(unlabelled)),
            "augment": inputs.augmenter(X, rows),
        }
        settings = _settings.as_json(self._settings(inputs, rows))
        with progress(self.verbose) as show:
            model, about = _native.train(settings, data, extras, inputs.place, show)
        self._adopt(model, **json.loads(about))

    def _settings(self, inputs: Inputs, rows: Array) -> dict[str, Any]:
        if inputs.features and self.tune:
            raise ValueError("the parameter `tune` cannot augment through `features`; search over `augment` instead")
        return {name: getattr(self, name, None) for name in _PLAIN} | {
            "lambda": self.penalty,
            "hidden": _settings.widths(self.hidden),
            "invariant": None if inputs.features else inputs.invariant.names,
            "augment": None if inputs.features else inputs.augment.names,
            "optimizer": _settings.optimizer(self.optimizer, self.momentum),
            "adversarial": _settings.attack(self.adversarial, self.epsilon, self.attack_steps),
            "seed": inputs.seed,
        }

    def _encoder(self, rows: Array) -> _native.Encoder | None:
        if not isinstance(self.encoder, TangentAutoencoder):
            return None if self.encoder is None else _native.Encoder.load(self.encoder)
        if self.encoder.__sklearn_is_fitted__():
            return self.encoder._encoder
        shape = self.shape if self.encoder.shape is None and self.features is None else self.encoder.shape
        return clone(self.encoder).set_params(shape=shape).fit(rows)._encoder

    def _adopt(self, model: _native.Model, history: list[Any], candidates: list[Any]) -> dict[str, Any]:
        """Becomes this model, and returns its description."""
        about = json.loads(model.describe())
        self.settings_ = {_settings.parameter(name): value for name, value in (about["recipe"] or {}).items()}
        self.history_, self.candidates_ = history, candidates
        self.loss_curve_ = [epoch["objective"] for epoch in history]
        self._model = model
        return about

    def _fitted(self) -> _native.Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call `fit` first") from None

    def _rows(self, X: Any, reset: bool = False) -> Array:
        """What the network sees of X."""
        if self._features is None:
            return examples(self, X, reset=reset)
        # The transformer checks the rest, and may take what is not an array at all.
        if reset or hasattr(X, "columns"):
            validate_data(self, untracked(X), reset=reset, skip_check_array=True)
        return self._features.of(X)

    def _compute(self, what: str, X: Any) -> Array:
        model, any_scale = self._fitted(), bool(self.any_scale) or self._features is not None
        return model.compute(what, self._rows(X), any_scale, place(self.device, self.n_jobs))

    def _jacobian(self, X: Any) -> Array:
        by_rows = self._compute("jacobian", X)
        if self._features is None:
            return by_rows
        x = numbers(X, "X")
        return by_rows @ self._features.along(x, axes(x)).swapaxes(1, 2)

    def _hessian(self, X: Any) -> Array:
        self._fitted()
        if self._features is None:
            return self._compute("hessian", X)
        x, features = numbers(X, "X"), self._features
        found = central_differences(lambda at: self._jacobian(features.like_given(at)), x, axes(x), features.scales(x))
        return 0.5 * (found.transpose(0, 2, 1, 3) + found.transpose(0, 2, 3, 1))

    def save(self, path: Path) -> None:
        """Writes the model as a safetensors file, which `load` and the command read."""
        self._whole_model().save(path)

    def export(self, path: Path, *, jacobian: bool = False) -> None:
        """Writes the model as ONNX, a C header or WGSL, by the suffix .onnx, .h or .wgsl.

        The last two always give the Jacobian too, and ONNX does with `jacobian`.
        """
        self._whole_model().export(path, jacobian)

    def _whole_model(self) -> _native.Model:
        model = self._fitted()
        if self._features is not None:
            raise ValueError("a model file cannot hold the parameter `features`; pickle the estimator instead")
        return model
