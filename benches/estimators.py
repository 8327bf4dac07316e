"""Times the Python package beside scikit-learn and the command, and prints the table in docs/python.md.

Usage: python benches/estimators.py target/release/tangentprop
Needs the package `tangentprop`.
"""

import json
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from tangentprop import TangentClassifier

# Examples, inputs, hidden widths, batch and epochs.
FITS = [(1000, 64, (64, 64), 64, 100), (10_000, 784, (256, 256), 128, 10), (50_000, 20, (100,), 200, 10)]
ROUNDS = 5


def least_seconds(*works: Callable[[], object], number: int = 1) -> list[float]:
    """The best of a few rounds in which the works take turns."""
    rounds = [[timeit.timeit(work, number=number) / number for work in works] for _ in range(ROUNDS)]
    return list(np.min(rounds, axis=0))


def compare_fits(binary: str, count: int, inputs: int, hidden: tuple[int, ...], batch: int, epochs: int) -> None:
    generator = np.random.default_rng(0)
    x = generator.normal(size=(count, inputs)).astype(np.float32)
    y = (x @ generator.normal(size=(inputs, 10))).argmax(axis=1)
    ours = TangentClassifier(hidden=hidden, activation="relu", batch=batch, epochs=epochs, device="cpu")
    theirs = MLPClassifier(hidden, batch_size=batch, max_iter=epochs, n_iter_no_change=epochs, alpha=0.0)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "data.npz"), x=x, y=y)
        options = f"--hidden {','.join(map(str, hidden))} --activation relu --batch {batch} --epochs {epochs}"
        line = [binary, *f"train data.npz {options} --device cpu -o model --json --quiet".split()]
        reports: list[bytes] = []
        # The peer's threads spin for a while after it ends, which would slow whichever came next.
        peer, _, python, _ = least_seconds(
            lambda: theirs.fit(x, y),
            lambda: time.sleep(0.5),
            lambda: ours.fit(x, y),
            lambda: reports.append(subprocess.run(line, cwd=folder, check=True, capture_output=True).stdout),
        )
    command = min(json.loads(report)["seconds"] for report in reports)
    name = f"{count:,} rows, {'-'.join(map(str, (inputs, *hidden, 10)))}, batch {batch}, {epochs} epochs"
    print(f"| {name} | {peer:.3f} | {python:.3f} | {command:.3f} | {peer / python:.1f} |")
    rows = least_seconds(lambda: theirs.predict(x[:1]), lambda: ours.predict(x[:1]), number=2000)
    print(f"|   one row, µs | {1e6 * rows[0]:.0f} | {1e6 * rows[1]:.1f} | | {rows[0] / rows[1]:.1f} |")


def import_milliseconds() -> float:
    program = """
import time, sklearn.base, sklearn.pipeline
began = time.perf_counter()
from tangentprop import TangentClassifier, TangentNeighborsClassifier, TangentRegressor
print(time.perf_counter() - began)
"""
    return 1e3 * min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(ROUNDS))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    print("| Seconds | MLPClassifier | Ours | The command | Theirs / ours |\n|---|---|---|---|---|")
    for fit in FITS:
        compare_fits(str(Path(sys.argv[1]).resolve()), *fit)
    print(f"importing the estimators after scikit-learn: {import_milliseconds():.0f} ms")
