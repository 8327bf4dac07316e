"""Users' data as they have it, and what is said of bad data and parameters."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from problems import assert_close, digits, rings, runs, turn

from tangentprop import TangentClassifier, TangentNeighborsClassifier, TangentRegressor, load


def quick(**parameters):
    return TangentClassifier(**{"hidden": (8,), "epochs": 3, "folds": 0} | parameters)


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda x, kind=kind: x.astype(kind) for kind in ("u1", "i2", "i8", "f2", "f4", ">f8", "longdouble", object)),
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=2)[:, :, ::2],
        lambda x: x[::-1].copy()[::-1],
        unaligned,
        np.ndarray.tolist,
        lambda x: torch.tensor(x, requires_grad=True),
        lambda x: torch.tensor(x, dtype=torch.bfloat16),
    ],
)
def test_any_type_and_layout_gives_the_same_model(convert):
    x, y, test, _ = digits(30)
    wanted = quick(invariant="image").fit(x, y).predict_proba(test)
    assert np.array_equal(quick(invariant="image").fit(convert(x), y).predict_proba(convert(test)), wanted)


def test_flat_rows_with_a_shape_are_images():
    x, y, test, _ = digits(30)
    images, flat = quick(invariant="image").fit(x, y), quick(invariant="image", shape=(8, 8)).fit(x.reshape(30, 64), y)
    assert np.array_equal(images.predict_proba(test.reshape(-1, 64)), flat.predict_proba(test))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_names_and_derivatives_follow_them(frame, tmp_path):
    x, y, dydx = runs(20)
    table = frame({"span": x[:, 0], "speed": x[:, 1]})
    named = TangentRegressor(hidden=(8,), epochs=5)
    named.fit(table, frame({"lift": y})["lift"], dydx=frame({"speed": dydx[:, 1], "span": dydx[:, 0]}))
    assert np.array_equal(named.predict(table), TangentRegressor(hidden=(8,), epochs=5).fit(x, y, dydx=dydx).predict(x))
    with pytest.raises(ValueError, match="same order"):
        named.predict(table[["speed", "span"]])
    named.export(tmp_path / "wing.h")
    assert all(f'"{name}"' in (tmp_path / "wing.h").read_text() for name in ("span", "speed", "lift"))


@pytest.mark.parametrize("classes", [["10", "9", "b"], ["10", "2", "9"], [-1, 2, 10], [False, True], [1.0, 3.0]])
def test_labels_come_back_as_they_were_given(classes):
    codes = np.arange(30) % len(classes)
    x, y = np.eye(3)[codes], np.array(classes)[codes]
    for estimator in (quick(epochs=100, learning_rate=0.05), TangentNeighborsClassifier(n_neighbors=3)):
        assert estimator.fit(x, y).classes_.tolist() == classes
        assert estimator.predict(x).tolist() == y.tolist()
        assert estimator.predict_proba(x).argmax(axis=1).tolist() == codes.tolist()


@pytest.mark.parametrize("method", ["invariant", "augment"])
def test_a_function_of_ones_own_teaches_its_invariance(method):
    (x, y), test = rings(8), rings(400, seed=1)
    settings = {"hidden": (32, 32), "epochs": 1000, "learning_rate": 0.01}
    plain = TangentClassifier(**settings).fit(x, y).score(*test)
    assert TangentClassifier(**settings, **{method: turn}).fit(x, y).score(*test) > max(0.9, plain + 0.05)


def test_neighbours_measure_from_the_tangents_of_a_function():
    def slide(x, amount):
        return x + amount * [1, 0]

    estimator = TangentNeighborsClassifier(invariant=slide, distance="example", normalize=False)
    distances, rows = estimator.fit([[0, 0], [9, 3]], ["low", "high"]).kneighbors([[9, 1]], 2)
    assert_close(distances, np.array([[1.0, 2.0]]), 1e-5)
    assert rows.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("parameters", "kind", "message"),
    [
        ({"penalty": -1.0}, ValueError, "`penalty`"),
        ({"penalty": "high"}, TypeError, "`penalty`"),
        ({"penalty": float("nan")}, ValueError, "`penalty`"),
        ({"epochs": 2.5}, TypeError, "`epochs`"),
        ({"hidden": (0,)}, ValueError, "`hidden`"),
        ({"activation": "gelu"}, ValueError, "`activation`.*silu"),
        ({"invariant": "spin"}, ValueError, "`invariant`"),
        ({"invariant": 3}, TypeError, "`invariant`"),
        ({"invariant": lambda x, amount: x[:1]}, ValueError, "`invariant`"),
        ({"augment": lambda x, amount: 1 / 0}, ZeroDivisionError, "division"),
        ({"shape": (3, 3)}, ValueError, "`shape`"),
        ({"momentum": 0.9}, ValueError, "`momentum`"),
        ({"adversarial": "pgd"}, ValueError, "`epsilon`"),
        ({"class_weight": "equal"}, ValueError, "`class_weight`"),
        ({"validation_fraction": 2.0}, ValueError, "`validation_fraction`"),
        ({"random_state": -1}, ValueError, "`random_state`"),
        ({"n_jobs": 0}, ValueError, "`n_jobs`"),
        ({"features": "rocket"}, TypeError, "`features`"),
        ({"init": "no such file"}, FileNotFoundError, "no such file"),
    ],
)
def test_errors_name_the_parameter(parameters, kind, message):
    with pytest.raises(kind, match=message):
        quick(**parameters).fit(*rings(10))


def test_cures_are_spelled_as_parameters():
    x, y, test, _ = digits(60)
    with pytest.raises(ValueError, match="any_scale=True"):
        quick().fit(x, y).predict(test * 255)
    with pytest.raises(ValueError, match=r"shape=\(1, 100, 6\)"):
        quick(invariant="shift").fit(np.random.default_rng(0).normal(size=(10, 100, 6)), y[:10] % 2)
    with pytest.raises(ValueError, match="differ only"):
        quick().fit(x[:4], ["a", "a ", "b", "b"])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_derivatives_and_validation_targets_go_by_their_names(frame):
    a, ba = np.random.default_rng(0).normal(size=(2, 20))
    x, y = frame({"a": a, "ba": ba}), frame({"u": a * ba, "v": a + ba**2})
    dydx = frame({"dv_dba": 2 * ba, "du_da": ba, "dv_da": np.ones(20), "du_dba": a})
    by_name = TangentRegressor(hidden=(8,), epochs=5).fit(x, y, dydx=dydx, X_val=x, y_val=y[["v", "u"]])
    ordered = dydx[["du_da", "du_dba", "dv_da", "dv_dba"]].to_numpy().reshape(20, 2, 2)
    by_position = TangentRegressor(hidden=(8,), epochs=5).fit(x, y, dydx=ordered, X_val=x, y_val=y)
    assert by_name.history_ == by_position.history_
    with pytest.raises(ValueError, match="do not each name"):
        TangentRegressor().fit(x, y["u"], dydx=frame({"grad_a": ba, "other": a}))
    assert TangentRegressor(epochs=1).fit(x[["a"]], y["v"], dydx=x["a"]).n_features_in_ == 1


def test_saving_spares_other_files_and_keeps_boolean_labels(tmp_path):
    x = np.random.default_rng(0).normal(size=(20, 2))
    classifier, table = quick().fit(x, x[:, 0] > 0), tmp_path / "runs.csv"
    table.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="is not a tangentprop model"):
        classifier.save(table)
    assert table.read_text() == "a,b\n1,2\n"
    classifier.save(tmp_path / "model")
    classifier.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(x).tolist() == classifier.predict(x).tolist()
