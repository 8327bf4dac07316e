"""Trains SiLU and sine networks of 64,64 units on made-up fields, and prints the table in docs/fields.md.

Usage: python benches/fields.py target/release/tangentprop
Needs numpy.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Field = Callable[[Array], Array]
SEEDS = 3


def wave(cycles: int) -> Field:
    return lambda x: np.sin(2 * np.pi * cycles * x[:, 0])


def waves(inputs: int, cycles: Array) -> Field:
    """A sum of waves in random directions, the faster ones weaker."""
    random = np.random.default_rng(inputs)
    directions = random.normal(size=(len(cycles), inputs))
    vectors = 2 * np.pi * cycles[:, None] * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    phases = random.uniform(0, 2 * np.pi, len(cycles))
    return lambda x: np.sin(x @ vectors.T + phases) @ (1 / cycles)


def discs(x: Array) -> Array:
    """A picture of twelve overlapping discs with soft edges."""
    random = np.random.default_rng(5)
    centres, radii = random.uniform(0.1, 0.9, (12, 2)), random.uniform(0.05, 0.25, 12)
    distances = np.sqrt(((x[:, None] - centres) ** 2).sum(axis=2) + 1e-4)
    return np.asarray(np.tanh((radii - distances) / 0.02) @ random.uniform(-1, 1, 12))


# Each has its number of inputs, which run from 0 to 1, and of examples.
FIELDS: dict[str, tuple[Field, int, int]] = {
    "1-D, 2 cycles": (wave(2), 1, 1000),
    "1-D, 10 cycles": (wave(10), 1, 1000),
    "1-D, 60 cycles": (wave(60), 1, 1000),
    "2-D, discs": (discs, 2, 4000),
    "3-D, 0.5 to 3 cycles": (waves(3, np.geomspace(0.5, 3, 12)), 3, 4000),
    "6-D, 0.2 to 0.8 cycles": (waves(6, np.geomspace(0.2, 0.8, 8)), 6, 1000),
}


def run(command: str, folder: Path, *words: str) -> Any:
    line = [command, *words, "--device", "cpu", "--threads", "1", "--json"]
    return json.loads(subprocess.run(line, cwd=folder, check=True, capture_output=True).stdout)


def measure(command: str, folder: Path, activation: str, truth: Array, has_values: bool) -> tuple[float, Any]:
    """The median test RMSE as a percentage of the field's deviation, and the frequency."""
    errors, network = [], ["--hidden", "64,64", "--activation", activation]
    for seed in range(SEEDS):
        trained = run(command, folder, "train", "train.npz", *network, f"--seed={seed}", "-o", "m")
        run(command, folder, "predict", "m", "test.npy", "-o", "found.npy")
        misses = np.load(folder / "found.npy").ravel() - truth
        errors.append(np.sqrt(np.mean(misses**2)) if has_values else misses.std())
    return 100 * statistics.median(errors) / truth.std(), trained["settings"]["frequency"]


def main(command: str, folder: Path) -> None:
    for name, (field, inputs, count) in FIELDS.items():
        x, test = np.split(np.random.default_rng(0).uniform(size=(count + 2000, inputs)), [count])
        # A complex step gives derivatives that are exact to rounding.
        dydx = np.stack([field(x + 1e-30j * axis).imag * 1e30 for axis in np.eye(inputs)], axis=1)
        np.save(folder / "test.npy", test)
        forms: list[dict[str, Any]] = [{"y": field(x)}, {"y": field(x), "dydx": dydx}, {"dydx": dydx}]
        cells = []
        for arrays in forms:
            np.savez(folder / "train.npz", x=x, **arrays)
            silu, _ = measure(command, folder, "silu", field(test), "y" in arrays)
            sine, frequency = measure(command, folder, "sine", field(test), "y" in arrays)
            cells.append(f"{silu:.3g}, **{sine:.2g}** ({frequency:g})")
        print(f"| {name} | {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(str(Path(sys.argv[1]).resolve()), Path(scratch))
