"""Searches and prediction on real local clusters, each of which loses a worker on the way."""

import os
import tempfile
from functools import partial
from pathlib import Path

import dask.array as da
import joblib
import numpy as np
import pytest
import ray
from distributed import Client
from problems import runs
from ray.util.joblib import register_ray
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV

from tangentprop import TangentRegressor

HERE = str(Path(__file__).parent)


def die_once(mark):
    """Ends the first process that calls it, as a crash would."""
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return
    os._exit(1)


def score_or_die(mark, estimator, x, y):
    die_once(mark)
    return r2_score(y, estimator.predict(x))


def scores(scoring):
    x, y, dydx = runs(30)
    estimator = TangentRegressor(hidden=(8,), epochs=50, n_jobs=1)
    search = GridSearchCV(estimator, {"penalty": [0.0, 0.3, 3.0]}, cv=3, scoring=scoring, error_score="raise")
    return search.fit(x, y, dydx=dydx).cv_results_["mean_test_score"].tolist()


@pytest.fixture(scope="module")
def dask_cluster():
    with Client(n_workers=2, threads_per_worker=1, memory_limit="600MB", dashboard_address=None) as client:
        yield client


def test_a_search_on_dask(dask_cluster, tmp_path):
    with joblib.parallel_config("dask"):
        found = scores(partial(score_or_die, tmp_path / "died"))
    assert (tmp_path / "died").exists() and found == scores("r2")


def test_a_search_on_ray(tmp_path):
    register_ray()
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = {"env_vars": {"PYTHONPATH": os.pathsep.join([HERE, os.environ.get("PYTHONPATH", "")])}}
        options = {"include_dashboard": False, "object_store_memory": 10**8, "_node_ip_address": "127.0.0.1"}
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        ray.init("local", num_cpus=2, runtime_env=environment, _temp_dir=folder, **options)
        try:
            with joblib.parallel_config("ray", n_jobs=2, ray_remote_args={"max_restarts": 3, "max_task_retries": 3}):
                found = scores(partial(score_or_die, tmp_path / "died"))
        finally:
            ray.shutdown()
    assert (tmp_path / "died").exists() and found == scores("r2")


def block(number, mark):
    if number == 20:
        die_once(mark)
    return np.tile(runs(1000, seed=number)[0], (2000, 1))


def test_prediction_maps_over_an_array_that_the_cluster_cannot_hold(dask_cluster, tmp_path):
    estimator = TangentRegressor(hidden=(4,), epochs=20).fit(*runs(30)[:2])
    count = 48
    x = da.map_blocks(
        lambda block_id: block(block_id[0], tmp_path / "died"),
        chunks=((2_000_000,) * count, (2,)),
        meta=np.empty((0, 0)),
    )
    assert x.nbytes > 2 * 600e6
    wanted = np.mean([estimator.predict(runs(1000, seed=number)[0]).mean() for number in range(count)])
    assert estimator.predict(x).mean().compute() == pytest.approx(wanted, rel=1e-6)
    assert (tmp_path / "died").exists()


def test_bands_and_jacobians_of_a_dask_array_are_lazy_too(dask_cluster):
    x, y, _ = runs(30)
    estimator, lazy = TangentRegressor(hidden=(4,), epochs=20, members=2).fit(x, y), da.from_array(x, chunks=(7, 1))
    found = [*estimator.predict(lazy, return_std=True), estimator.jacobian(lazy)]
    for one, wanted in zip(found, [*estimator.predict(x, return_std=True), estimator.jacobian(x)], strict=True):
        assert one.shape == wanted.shape and np.allclose(one.compute(), wanted)
