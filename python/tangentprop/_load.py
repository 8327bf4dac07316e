"""Model files as estimators."""

import json
from os import PathLike

import numpy as np

from . import _native
from ._autoencoder import TangentAutoencoder
from ._classifier import TangentClassifier
from ._regressor import TangentRegressor


def load(path: str | PathLike[str]) -> TangentClassifier | TangentRegressor | TangentAutoencoder:
    """Reads a model or an encoder that `save` or the command wrote, as a fitted estimator."""
    estimator: TangentClassifier | TangentRegressor | TangentAutoencoder
    try:
        model = _native.Model.load(path)
    except ValueError as error:
        if "kind is `encoder`" not in str(error):
            raise
        estimator = TangentAutoencoder()
        schema = estimator._adopt(_native.Encoder.load(path))["schema"]
    else:
        schema = json.loads(model.describe())["schema"]
        estimator = TangentClassifier() if schema["task"] == "classify" else TangentRegressor()
        estimator._features = None
        estimator._adopt(model, [], [])
    estimator.n_features_in_ = schema["inputs"]
    if schema["input_names"]:
        estimator.feature_names_in_ = np.array(schema["input_names"], dtype=object)
    return estimator
