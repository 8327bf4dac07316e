"""What every framework is given: a workload's data, the digits, and the forms of the tangent pass."""

import gzip
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
Layers = list[list[Array]]
# A form, and its seconds a step or why it failed.
Timing = tuple[str, float | str]
PENALTY, RATE = 0.1, 1e-3


@dataclass(frozen=True)
class Workload:
    """An exact step in f32, with tanh and Adam. One output means squared error, and more mean classes."""

    name: str
    widths: tuple[int, ...]
    batch: int
    tangents: int
    threads: int = 0

    def __str__(self) -> str:
        return f"{'-'.join(map(str, self.widths))}, {self.batch:,}, {self.tangents}"

    def data(self) -> tuple[Array, Array, Array]:
        """x, tangents and y for several batches, so that steps do not run on one cached block."""
        batches = max(4, min(16, 2**25 // (self.batch * (1 + self.tangents) * self.widths[0])), 64 // self.batch)
        draw, (inputs, *_, outputs) = np.random.default_rng(0), self.widths
        x = draw.standard_normal((batches, self.batch, inputs), np.float32)
        tangents = draw.standard_normal((batches, self.tangents, self.batch, inputs), np.float32)
        classes = draw.permutation(batches * self.batch).reshape(batches, -1) % outputs
        return x, tangents, classes if outputs > 1 else draw.standard_normal(classes.shape, np.float32)


def first_layers(widths: tuple[int, ...]) -> Layers:
    draw = np.random.default_rng(1)
    sizes = pairwise(widths)
    return [[np.float32(draw.uniform(-1, 1, (o, i)) * (3 / i) ** 0.5), np.zeros(o, np.float32)] for i, o in sizes]


def outputs(layers: Layers, x: Array, activate: Callable[[Array], tuple[Array, Array]]) -> Array:
    for weights, bias in layers[:-1]:
        x = activate(x @ weights.T + bias)[0]
    return x @ layers[-1][0].T + layers[-1][1]


def jets(
    layers: Layers, x: Array, tangents: Array, activate: Callable[[Array], tuple[Array, Array]], join: Any = None
) -> tuple[Array, Array]:
    """The tangent pass written out. Given a function to `join` arrays, each layer is one product."""
    for depth, (weights, bias) in enumerate(layers, 1):
        if join:
            rows = join([x[None], tangents]) @ weights.T
            x, tangents = rows[0] + bias, rows[1:]
        else:
            x, tangents = x @ weights.T + bias, tangents @ weights.T
        if depth < len(layers):
            x, slope = activate(x)
            tangents = tangents * slope
    return x, tangents


def forms(workload: Workload) -> list[str]:
    """The ways of writing this step that could be the fastest."""
    if workload.tangents == 0:
        return ["plain"]
    return ["apart", "joined", "jvp"] + ["reverse"] * (workload.widths[-1] == 1)


def time_forms(
    workload: Workload, timed: Callable[[str, bool], float], variant: str, no_variant: str = ""
) -> Iterator[Timing]:
    """Times each form, and then a variant of the fastest. One that fails does not stop the others."""

    def attempt(form: str, varied: bool) -> float | str:
        try:
            return timed(form, varied)
        except Exception as cause:  # noqa: BLE001 (the frameworks share no error type)
            return f"{type(cause).__name__}: {cause}"

    times = {}
    for form in forms(workload):
        result = attempt(form, False)
        yield form, result
        if not isinstance(result, str) and form != no_variant:
            times[form] = result
    if times:
        best = min(times, key=times.__getitem__)
        yield f"{best}, {variant}", attempt(best, True)


def median_seconds(run: Callable[[], object], patience: float = 1.5) -> float:
    run()
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < patience:
        start = time.perf_counter()
        run()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def digits(folder: Path) -> tuple[Array, Array, Array, Array, Array]:
    """MNIST's first 100 of each class, their seven tangents (L×N×D) and labels; then the test set. Smoothed."""
    from scipy.ndimage import gaussian_filter

    def read(name: str, header: int, most: int = -1) -> Array:
        with gzip.open(folder / f"{name}-ubyte.gz") as file:
            file.read(header)
            return np.frombuffer(file.read(most), np.uint8)

    def smoothed(pixels: Array) -> Array:
        return gaussian_filter(pixels.reshape(-1, 28, 28) / np.float32(255), 0.75, mode="nearest", axes=(1, 2))

    labels = read("train-labels-idx1", 8).astype(np.int64)
    rows = np.concatenate([np.flatnonzero(labels == digit)[:100] for digit in range(10)])
    x = smoothed(read("train-images-idx3", 16, 784 * (int(rows.max()) + 1)).reshape(-1, 784)[rows])
    dx, dy = (gaussian_filter(x, 0.9, order, mode="nearest", radius=3, axes=(1, 2)) for order in [(0, 1), (1, 0)])
    v, u = np.indices((28, 28), np.float32) - np.float32(13.5)
    linear = [0.1 * (u * dx + v * dy), 0.1 * (u * dx - v * dy), 0.1 * (v * dx + u * dy)]
    tangents = np.stack([1.5 * dx, 1.5 * dy, 0.1745 * (v * dx - u * dy), *linear, dx**2 + dy**2])
    test = smoothed(read("t10k-images-idx3", 16)).reshape(-1, 784)
    return x.reshape(-1, 784), tangents.reshape(7, -1, 784), labels[rows], test, read("t10k-labels-idx1", 8)


def digit_steps(epochs: int, batch: int) -> tuple[Array, Array, Array]:
    """Each step's rows, learning rate and random signs. A short last batch is dropped, to keep one shape."""
    draw = np.random.default_rng(2)
    rows = np.concatenate([draw.permutation(1000)[: 1000 // batch * batch] for _ in range(epochs)]).reshape(-1, batch)
    rates = np.float32(0.001 * (1 + np.cos(np.pi * np.arange(len(rows)) / len(rows))))
    return rows, rates, np.float32(draw.choice([-1, 1], (len(rows), 7, batch, 1)))
