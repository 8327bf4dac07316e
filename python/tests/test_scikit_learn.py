"""The estimators inside scikit-learn."""

import numpy as np
import pytest
import sklearn
from problems import digits, runs
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tangentprop import TangentAutoencoder, TangentClassifier, TangentNeighborsClassifier, TangentRegressor

SMALL = {"hidden": (16,), "epochs": 100, "learning_rate": 0.02}


def expected_failures(estimator):
    if not isinstance(estimator, TangentClassifier | TangentRegressor):
        return {}
    reason = "repeating a row also changes the normalisation and the batches, which a weight does not"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [
        TangentClassifier(**SMALL),
        TangentRegressor(**SMALL),
        TangentNeighborsClassifier(),
        TangentAutoencoder(hidden=(4,), epochs=5),
    ],
    expected_failed_checks=expected_failures,
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("routing", [False, True])
def test_derivatives_are_split_with_the_rows(routing):
    x, y, dydx = runs(12)
    estimator = TangentRegressor(optimizer="lm", hidden=(8,), epochs=40)
    with sklearn.config_context(enable_metadata_routing=routing):
        errors = [
            -cross_val_score(estimator, x, y, cv=3, scoring="neg_root_mean_squared_error", params=params).mean()
            for params in ({}, {"dydx": dydx})
        ]
    assert errors[1] < errors[0] / 5


def test_a_search_passes_unlabelled_examples_whole():
    x, y, others, _ = digits(40)
    estimator = TangentClassifier(invariant="image", hidden=(16,), epochs=3, folds=0)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(estimator, {"penalty": [0.1, 1.0]}, cv=2, error_score="raise").fit(
            x, y, unlabelled=others
        )
    assert search.best_estimator_.settings_["unlabelled_batch"] == 192


def test_a_pipeline_that_leaves_derivatives_behind_is_refused():
    x, y, dydx = runs(12)
    pipeline = make_pipeline(StandardScaler(), TangentRegressor(**SMALL))
    with pytest.raises(ValueError, match="`features=`"):
        pipeline.fit(x, y, tangentregressor__dydx=dydx)
    with sklearn.config_context(enable_metadata_routing=True), pytest.raises(ValueError, match="but not `dydx`"):
        make_pipeline(StandardScaler(), GridSearchCV(pipeline[-1], {}, cv=2, error_score="raise")).fit(x, y, dydx=dydx)
    assert pipeline.fit(x, y).score(x, y) > 0.9
    pipeline.set_params(tangentregressor__any_scale=True).fit(x, y, tangentregressor__dydx=dydx * x.std(axis=0))
    assert pipeline.score(x, y) > 0.9


def test_a_clone_keeps_the_model_and_the_encoder_to_start_from():
    x, y, others, _ = digits(60)
    encoder = TangentAutoencoder(hidden=(12,), epochs=2).fit(others)
    first = clone(TangentClassifier(encoder=encoder, epochs=2, folds=0)).fit(x, y)
    assert first.settings_["on_encoder"] and first.encoder is encoder
    second = clone(TangentClassifier(init=first, epochs=1, learning_rate=0.0)).fit(x, y)
    assert np.array_equal(second.predict_proba(others), first.predict_proba(others))
    unfitted = TangentClassifier(encoder=clone(encoder), epochs=2, folds=0).fit(x, y, unlabelled=others)
    assert unfitted.settings_["hidden"] == [12]
