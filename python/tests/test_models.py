"""What a fitted estimator gives, and its files."""

import json
from dataclasses import fields

import numpy as np
import pytest
from problems import assert_close, command, digits, runs

from tangentprop import TangentAutoencoder, TangentClassifier, TangentNeighborsClassifier, TangentRegressor, load


@pytest.fixture(scope="module")
def surrogate():
    x, y, dydx = runs(20)
    dydx[3] *= 100
    return TangentRegressor().fit(x, y, dydx=dydx)


def test_a_surrogate_has_derivatives_a_band_and_a_report(surrogate):
    x, y, dydx = runs(200, seed=1)
    values, std = surrogate.predict(x, return_std=True)
    assert_close(values, y, 2e-3)
    assert np.mean(np.abs(values - y) < 1.96 * std) > 0.75
    assert_close(surrogate.jacobian(x)[:, 0], dydx, 1e-2)
    assert_close(surrogate.hessian(x)[:, 0, 0, 0], dydx[:, 0], 0.1)
    assert surrogate.left_out_.tolist() == [3]
    assert surrogate.cv_rmse_.shape == (1,) and surrogate.cv_slope_rmse_.shape == (1, 2)
    assert sum(candidate["weight"] or 0 for candidate in surrogate.candidates_) == pytest.approx(1)
    assert surrogate.loss_curve_[-1] < surrogate.loss_curve_[0]


def test_slopes_alone_give_a_function_up_to_a_constant():
    x, y, dydx = runs(20)
    values = TangentRegressor(optimizer="lm", epochs=30).fit(x, dydx=dydx).predict(x)
    assert_close(values, y - y.mean(), 1e-2)


def test_a_file_gives_the_same_answers(surrogate, tmp_path):
    x = runs(5)[0]
    surrogate.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(x, return_std=True), surrogate.predict(x, return_std=True))
    surrogate.export(tmp_path / "model.onnx", jacobian=True)
    assert command("export model -o other.onnx --jacobian", tmp_path).returncode == 0
    assert (tmp_path / "model.onnx").read_bytes() == (tmp_path / "other.onnx").read_bytes()
    (tmp_path / "own.h").write_text("int mine;")
    with pytest.raises(ValueError, match="own.h"):
        surrogate.export(tmp_path / "own.h")
    with pytest.raises(ValueError, match="safetensors"):
        load(tmp_path / "own.h")


def test_the_command_and_python_give_the_same_bits(tmp_path):
    x, y, test, _ = digits(50)
    np.savez(tmp_path / "digits.npz", x=x, y=y)
    options = "--invariant image --hidden 16 --epochs 30 --seed 3 --threads 2 --device cpu"
    assert command(f"train digits.npz {options} -o theirs", tmp_path).returncode == 0
    ours = TangentClassifier(invariant="image", hidden=16, epochs=30, random_state=3, n_jobs=2, device="cpu").fit(x, y)
    ours.save(tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    assert np.array_equal(load(tmp_path / "theirs").predict(test), ours.predict(test))
    assert len(ours.candidates_) == 3 and len(ours.history_) == 30


def test_an_encoder_passes_between_python_and_the_command(tmp_path):
    x, y, _, _ = digits(50)
    np.savez(tmp_path / "digits.npz", x=x, y=y)
    encoder = TangentAutoencoder(hidden=(10,), epochs=2).fit(x)
    encoder.save(tmp_path / "encoder")
    assert np.array_equal(load(tmp_path / "encoder").transform(x), encoder.transform(x))
    assert encoder.tangents(x, 2).shape == (50, 2, 64)
    assert command("train digits.npz --encoder encoder --epochs 1 --folds 0", tmp_path).returncode == 0


def test_the_command_reports_its_errors_by_its_status(tmp_path):
    assert json.loads(command("demo circle --json", tmp_path).stdout)["exact"] == pytest.approx(0.5)
    assert [command(line, tmp_path).returncode for line in ("train missing.csv", "train --no-such-option")] == [1, 2]


def test_every_setting_of_the_library_is_a_parameter(surrogate):
    parameters = {field.name for kind in (TangentClassifier, TangentRegressor) for field in fields(kind)}
    assert set(surrogate.settings_) - parameters == {"balance", "labelled_lambda", "on_encoder"}


@pytest.mark.parametrize("kind", [TangentAutoencoder, TangentClassifier, TangentNeighborsClassifier, TangentRegressor])
def test_every_parameter_is_in_the_docstring(kind):
    assert [field.name for field in fields(kind) if field.name not in kind.__doc__] == []


def test_validation_keeps_the_best_epoch_and_classes_can_be_weighed():
    x, y, test, truth = digits(60)
    estimator = TangentClassifier(hidden=(16,), epochs=20, learning_rate=0.05).fit(x, y, X_val=test, y_val=truth)
    best = min(epoch["validation"]["error"] for epoch in estimator.history_)
    assert 1 - estimator.score(test, truth) == pytest.approx(best)
    weighed = TangentClassifier(hidden=(16,), epochs=100, learning_rate=0.05, class_weight={3: 0}).fit(x, y)
    assert 3 in estimator.predict(test) and 3 not in weighed.predict(test)
