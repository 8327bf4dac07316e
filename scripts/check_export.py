"""Checks that ONNX Runtime and PyTorch give tangentprop's predictions and Jacobians.

Usage: python scripts/check_export.py target/release/tangentprop
Needs numpy, onnx, onnxruntime, safetensors and torch.
"""

import argparse
import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

Array = NDArray[Any]
Answers = tuple[Array, Array]  # The N×K outputs and their N×K×D Jacobian.

# As a share of each output's spread, or of each input's largest slope.
TOLERANCE = 1e-4
EXAMPLES = 48


class Sine(nn.Module):
    def forward(self, a: Tensor) -> Tensor:
        return torch.sin(a)


ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "softplus": nn.Softplus,
    "relu": nn.ReLU,
    "sine": Sine,
}


@dataclass
class Case:
    name: str
    x: Array
    y: Array
    options: str = "--hidden 12,7"
    double: bool = False


def cases() -> Iterator[Case]:
    random = np.random.default_rng(0)
    unit = random.normal(size=(EXAMPLES, 3))
    x = unit * [1, 50, 0.01] + [0, 200, -0.03]
    y = np.stack([np.sin(unit[:, 0]) * unit[:, 1], 30 * unit[:, 2] + 100], axis=1)
    kinds = np.array(["ash", "elm", "oak"])[np.arange(EXAMPLES) % 3]
    for name in ACTIVATIONS:
        yield Case(name, x, y, f"--hidden 12,7 --activation {name}")
    yield Case("linear", x, y, "--hidden none")
    yield Case("one input and output", x[:, :1], y[:, 0])
    yield Case("classes", x, kinds)
    yield Case("not normalised", unit, kinds, "--hidden 12,7 --normalize none")
    yield Case("a constant column", np.c_[x, np.full(EXAMPLES, 1e9 + 0.1)], y)
    yield Case("inputs of 1e9 ± 1", unit + [1e9, 0, 0], y, double=True)
    yield Case("targets of 1e9 ± 1", x, y + [1e9, 0], double=True)
    images = random.integers(0, 256, size=(EXAMPLES, 6, 5, 3))
    yield Case("smoothed images", images, kinds, "--hidden 12 --smooth 0.8")
    signals = random.normal(size=(EXAMPLES, 9, 2)) * [1, 40]
    yield Case("smoothed signals", signals, y, "--hidden 12 --smooth 1.5")


def description(model: Path) -> Any:
    with safe_open(model, "pt") as file:
        return json.loads(file.metadata()["tangentprop"])


def load_network(model: Path) -> nn.Sequential:
    state, network = load_file(model), nn.Sequential()
    for at in range(0, len(state), 2):
        if at > 0:
            network.append(ACTIVATIONS[description(model)["activation"]]())
        outputs, inputs = state[f"{at}.weight"].shape
        network.append(nn.Linear(inputs, outputs))
    network.load_state_dict(state)
    return network


def smooth(z: Tensor, shape: dict[str, int], sigma: float) -> Tensor:
    radius = math.ceil(3 * sigma)
    steps = torch.arange(-radius, radius + 1)
    taps = torch.softmax(-0.5 * (steps.double() / sigma) ** 2, dim=0)

    def along(length: int) -> Tensor:
        sources = (torch.arange(length)[:, None] + steps).clamp(0, length - 1)
        return taps @ nn.functional.one_hot(sources, length).double()

    image = z.reshape(shape["height"], shape["width"], shape["channels"])
    down, across = along(shape["height"]), along(shape["width"])
    return torch.einsum("ih,jw,hwc->ijc", down, across, image).flatten()


def run_pytorch(model: Path, x: Array) -> Answers:
    network, steps = load_network(model), description(model)["preprocessing"]

    def scaling(name: str, width: int) -> list[Tensor]:
        lists = [steps[name]["offset"], steps[name]["scale"]]
        return [torch.from_numpy(np.resize(values, width)) for values in lists]

    def predict(row: Tensor) -> Tensor:
        offset, scale = scaling("inputs", len(row))
        z = (row - offset) / scale
        if steps["smoothing"] > 0:
            z = smooth(z, steps["shape"], steps["smoothing"])
        output: Tensor = network(z.float())
        offset, scale = scaling("targets", len(output))
        return output * scale + offset

    function: Callable[[Tensor], Tensor] = predict
    rows = torch.from_numpy(x)
    if not steps["normalized"]:
        function, rows = network, rows.float()
    values = torch.vmap(function)(rows)
    jacobian = torch.vmap(torch.func.jacrev(function))(rows)
    return values.detach().numpy(), jacobian.detach().numpy()


def run_onnx(path: Path, case: Case, x: Array) -> list[Array]:
    onnx.checker.check_model(path, full_check=True)
    runner = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    classes = json.loads(runner.get_modelmeta().custom_metadata_map["classes"])
    if classes != (sorted(set(case.y)) if case.y.dtype.kind == "U" else []):
        raise SystemExit(f"{case.name}: the metadata has the classes {classes}")
    # The runtime refuses an input of the wrong type.
    x = x.astype(np.float64 if case.double else np.float32)
    batches = [runner.run(None, {"x": batch}) for batch in (x[:1], x[1:])]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def difference(found: Array, ours: Array) -> float:
    if found.shape != ours.shape:
        return math.inf
    size = np.ptp(ours, axis=0) if ours.ndim == 2 else np.abs(ours).max(axis=(0, 1))
    return float(np.max(np.abs(found - ours) / np.maximum(size, 1e-30)))


def check(binary: Path, case: Case, folder: Path) -> bool:
    def run(arguments: str) -> None:
        command = [str(binary), *arguments.split(), "--device", "cpu", "--quiet"]
        subprocess.run(command, cwd=folder, check=True)

    np.savez(folder / "data.npz", x=case.x, y=case.y)
    run(f"train data.npz -o model.safetensors --epochs 30 --lr 0.02 {case.options}")
    run("predict model.safetensors data.npz --raw -o y.npy --jacobian jacobian.npy")
    run("export model.safetensors -o plain.onnx")
    run("export model.safetensors -o both.onnx --jacobian")
    ours = np.load(folder / "y.npy"), np.load(folder / "jacobian.npy")

    x = case.x.reshape(EXAMPLES, -1).astype(np.float64)
    pairs = {
        "ONNX Runtime": [
            *zip(run_onnx(folder / "plain.onnx", case, x), ours[:1], strict=True),
            *zip(run_onnx(folder / "both.onnx", case, x), ours, strict=True),
        ],
        "PyTorch": [*zip(run_pytorch(folder / "model.safetensors", x), ours, strict=True)],
    }
    # NumPy's maximum keeps a NaN, which then fails the comparison.
    worst = {runtime: np.max([difference(*pair) for pair in arrays]) for runtime, arrays in pairs.items()}
    passed = all(value <= TOLERANCE for value in worst.values())
    figures = "  ".join(f"{runtime} {value:.1e}" for runtime, value in worst.items())
    print(f"{case.name:<22}{figures}  {'ok' if passed else 'FAILED'}")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the tangentprop command")
    binary = parser.parse_args().binary.resolve()
    with tempfile.TemporaryDirectory() as folder:
        results = [check(binary, case, Path(folder)) for case in cases()]
    if not all(results):
        raise SystemExit(f"{results.count(False)} of {len(results)} cases differ")


if __name__ == "__main__":
    main()
