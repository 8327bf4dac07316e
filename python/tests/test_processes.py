"""Threads, signals, forks and workers."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from problems import digits, rings

from tangentprop import TangentAutoencoder, TangentClassifier, TangentNeighborsClassifier, _running

needs_unix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither fork nor SIGINT for a child")


def test_other_threads_run_during_a_fit_and_can_share_its_model():
    x, y, test, _ = digits(200)
    # The fit ends only if the main thread gets to run while it is under way.
    has_begun, may_go_on = threading.Event(), threading.Event()

    def wait(batch, amount):
        has_begun.set()
        assert may_go_on.wait(60)
        return batch

    with ThreadPoolExecutor(4) as pool:
        fitting = pool.submit(TangentClassifier(hidden=(8,), epochs=5, augment=wait).fit, x, y)
        assert has_begun.wait(60)
        may_go_on.set()
        estimator = fitting.result()
        assert all(np.array_equal(one, estimator.predict(test)) for one in pool.map(estimator.predict, [test] * 16))


@needs_unix
def test_ctrl_c_stops_a_fit_and_leaves_the_interpreter_usable():
    program = """
import signal
from tangentprop import TangentClassifier
signal.signal(signal.SIGINT, signal.default_int_handler)
x, y = [[0.0], [1.0]], [0, 1]
try:
    TangentClassifier(epochs=10**8, verbose=True).fit(x, y)
except KeyboardInterrupt:
    print(TangentClassifier(hidden=(4,)).fit(x, y).predict(x))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            shown = b""
            while b"training" not in shown:
                shown += child.stderr.read1()
                assert child.poll() is None, shown
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == b"[0 1]\n"
        finally:
            child.kill()


def _use_and_drop(estimators, x, results):
    found = estimators.pop().predict_proba(x)
    results.put((found, TangentClassifier(hidden=(4,), n_jobs=2).fit([[0.0], [1.0]], [0, 1]).predict([[1.0]])))


@needs_unix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_can_use_and_drop_a_model_that_has_threads():
    x, context = rings(50_000)[0], multiprocessing.get_context("fork")
    estimators, results = [TangentClassifier(epochs=1, n_jobs=2).fit(*rings(10))], context.Queue()
    wanted = estimators[0].predict_proba(x)
    worker = context.Process(target=_use_and_drop, args=(estimators, x, results), daemon=True)
    worker.start()
    found, fitted = results.get(timeout=60)
    assert np.array_equal(found, wanted) and fitted == [1]


def test_every_estimator_survives_pickling():
    x, y, test, _ = digits(50)
    for estimator, method in [
        (TangentClassifier(hidden=(8,), epochs=2), "predict_proba"),
        (TangentNeighborsClassifier(invariant="image"), "kneighbors"),
        (TangentAutoencoder(hidden=(8,), epochs=2), "transform"),
    ]:
        copy = pickle.loads(pickle.dumps(estimator.fit(x, y)))
        assert np.array_equal(getattr(copy, method)(test), getattr(estimator, method)(test))


def test_a_worker_of_joblib_takes_only_its_share_of_the_cores():
    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1):
        places = joblib.Parallel()(joblib.delayed(_running.place)("cpu", n_jobs) for n_jobs in (None, -1, 3))
    assert [threads for _, threads in places] == [1, 1, 3]
