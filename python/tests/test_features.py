"""A transformer in front of the network."""

import pickle

import numpy as np
import pandas as pd
import pytest
from problems import assert_close, rings, runs, turn
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from tangentprop import TangentClassifier, TangentRegressor


def test_slopes_are_carried_through_and_derivatives_come_back():
    x = runs(3)[0]
    y, dydx = x[:, 0] * x[:, 1] + 50 * x[:, 0] ** 2, np.c_[x[:, 1] + 100 * x[:, 0], x[:, 0]]
    estimator = TangentRegressor(features=PolynomialFeatures(include_bias=False), hidden=(), optimizer="lm")
    # Three values alone could not fix its six parameters.
    estimator.fit(x, y, dydx=dydx)
    new = runs(10, seed=1)[0]
    assert_close(estimator.jacobian(new)[:, 0], np.c_[new[:, 1] + 100 * new[:, 0], new[:, 0]], 1e-3)
    assert_close(estimator.hessian(new)[:, 0], np.tile([[100.0, 1.0], [1.0, 0.0]], (10, 1, 1)), 1e-2)


def test_a_scaler_on_named_columns_changes_nothing(tmp_path):
    x, y, dydx = runs(12)
    table, directions = pd.DataFrame(x, columns=["a", "b"]), np.array([[[1.0, 30.0]]])
    scaler = make_column_transformer((StandardScaler(), ["b", "a"]))
    estimator = TangentRegressor(features=scaler, optimizer="lm", epochs=40)
    estimator.fit(table, y, dydx=dydx, tangents=directions, slopes=dydx @ directions[0].T)
    assert_close(pickle.loads(pickle.dumps(estimator)).jacobian(table)[:, 0], dydx, 1e-2)
    with pytest.raises(ValueError, match="pickle"):
        estimator.save(tmp_path / "model")


@pytest.mark.parametrize("method", ["invariant", "augment"])
def test_transformations_are_carried_through(method):
    (x, y), test = rings(4, seed=3), rings(400, seed=1)
    settings = {"features": PolynomialFeatures(3), "learning_rate": 0.02, "epochs": 500}
    plain = TangentClassifier(**settings).fit(x, y).score(*test)
    assert TangentClassifier(**settings, **{method: turn}).fit(x, y).score(*test) > max(0.9, plain + 0.1)


def test_built_in_transformations_are_applied_before_the_features():
    def bumps(count, seed):
        generator, labels = np.random.default_rng(seed), np.arange(count) % 2
        centres, widths = generator.uniform(28, 36, (count, 1)), 3 + 0.7 * labels[:, None]
        return np.exp(-(((np.arange(64) - centres) / widths) ** 2)), labels

    settings = {"features": FunctionTransformer(np.square), "shape": (64,)}
    scores = [
        TangentClassifier(**settings, **more).fit(*bumps(8, 0)).score(*bumps(200, 1))
        for more in ({}, {"invariant": "shift=4"})
    ]
    assert scores[1] > max(0.85, scores[0] + 0.1)


def test_examples_need_not_be_numbers():
    estimator = TangentClassifier(features=CountVectorizer(analyzer="char")).fit(
        ["ccco", "cn", "coo", "nnc"], [0, 1, 0, 1]
    )
    assert estimator.predict(["oo", "nn"]).tolist() == [0, 1]
