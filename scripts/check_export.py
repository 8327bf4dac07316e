"""Checks that ONNX Runtime, PyTorch and Fortran give tangentprop's predictions and derivatives.

Usage: python scripts/check_export.py target/release/tangentprop
Needs numpy, onnx, onnxruntime, safetensors and torch, and cc and gfortran.
"""

import argparse
import json
import math
import shutil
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
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

Array = NDArray[Any]

# As a share of each output's spread, or of the largest derivative by the same inputs.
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
    # The options of each further member of a committee.
    others: tuple[str, ...] = ()


def cases() -> Iterator[Case]:
    random = np.random.default_rng(0)
    unit = random.normal(size=(EXAMPLES, 3))
    x = unit * [1, 50, 0.01] + [0, 200, -0.03]
    y = np.stack([np.sin(unit[:, 0]) * unit[:, 1], 30 * unit[:, 2] + 100], axis=1)
    kinds = np.array(["ash", "elm", "oak"])[np.arange(EXAMPLES) % 3]
    for name in ACTIVATIONS:
        yield Case(name, x, y, f"--hidden 12,7 --activation {name}")
    others = ("--hidden 9 --activation sine", "--hidden 4,5,6 --activation softplus", "--hidden none")
    yield Case("a committee", x, y, others=others)
    yield Case("a committee in doubles", unit[:, :1] + 1e9, y, double=True, others=others)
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
    yield Case("a smoothed committee", signals, y, "--hidden 12 --smooth 1.5", others=("--hidden 5,5 --smooth 1.5",))


def description(model: Path) -> Any:
    with safe_open(model, "pt") as file:
        return json.loads(file.metadata()["tangentprop"])


def join(models: list[Path], committee: Path) -> None:
    """Writes a committee of these models, with unequal weights."""
    about, total = description(models[0]), sum(range(1, len(models) + 1))
    del about["activation"]
    about["format"] = 2
    about["members"] = [
        {"weight": (at + 1) / total, "activation": description(model)["activation"]} for at, model in enumerate(models)
    ]
    states = enumerate(map(load_file, models))
    arrays = {f"members.{at}.{name}": array.clone() for at, state in states for name, array in state.items()}
    save_file(arrays, committee, {"tangentprop": json.dumps(about)})


def load_network(arrays: dict[str, Tensor], prefix: str, activation: str) -> nn.Sequential:
    state = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    network = nn.Sequential()
    for at in range(0, len(state), 2):
        if at > 0:
            network.append(ACTIVATIONS[activation]())
        outputs, inputs = state[f"{at}.weight"].shape
        network.append(nn.Linear(inputs, outputs))
    network.load_state_dict(state)
    return network


def load_members(model: Path) -> list[tuple[float, nn.Sequential]]:
    about, arrays = description(model), load_file(model)
    if "members" not in about:
        return [(1.0, load_network(arrays, "", about["activation"]))]
    return [
        (member["weight"], load_network(arrays, f"members.{at}.", member["activation"]))
        for at, member in enumerate(about["members"])
    ]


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


def run_pytorch(model: Path, x: Array) -> list[Array]:
    members, steps = load_members(model), description(model)["preprocessing"]

    def network(z: Tensor) -> Tensor:
        return torch.stack([weight * member(z) for weight, member in members]).sum(dim=0)

    def scaling(name: str, width: int) -> list[Tensor]:
        lists = [steps[name]["offset"], steps[name]["scale"]]
        return [torch.from_numpy(np.resize(values, width)) for values in lists]

    def predict(row: Tensor) -> Tensor:
        offset, scale = scaling("inputs", len(row))
        z = (row - offset) / scale
        if steps["smoothing"] > 0:
            z = smooth(z, steps["shape"], steps["smoothing"])
        output = network(z.float())
        offset, scale = scaling("targets", len(output))
        return output * scale + offset

    function: Callable[[Tensor], Tensor] = predict
    rows = torch.from_numpy(x)
    if not steps["normalized"]:
        function, rows = network, rows.float()
    values = torch.vmap(function)(rows)
    jacobian = torch.vmap(torch.func.jacrev(function))(rows)
    hessian = torch.vmap(torch.func.jacrev(torch.func.jacrev(function)))(rows)
    return [array.detach().numpy() for array in (values, jacobian, hessian)]


def run_fortran(header: Path, x: Array) -> list[Array]:
    # The interface is the one that the header's comment tells its users to copy.
    comment = header.read_text(encoding="utf-8").replace("//", "")
    interface = comment[comment.index("    interface") : comment.index("end interface")]
    inputs, outputs = x.shape[1], int(interface.split(":: y(")[1].split(")")[0])
    program = f"""
        program main
            implicit none
            {interface}end interface
            double precision :: x({inputs}), y({outputs}), jacobian({inputs}, {outputs})
            integer :: row
            do row = 1, {len(x)}
                read *, x
                call model_predict(x, y, jacobian)
                call model_predict(x, y)
                print *, y, jacobian
            end do
        end program
    """
    (header.parent / "main.f90").write_text(program)
    for line in (
        f"cc -O2 -c -x c -DMODEL_IMPLEMENTATION {header.name}",
        "gfortran -std=f2018 main.f90 model.o -o main",
    ):
        subprocess.run(line.split(), cwd=header.parent, check=True)
    rows = "".join(" ".join(map(str, row)) + "\n" for row in x.tolist())
    printed = subprocess.check_output([header.parent / "main"], input=rows, text=True)
    found = np.array(printed.split(), dtype=float).reshape(len(x), -1)
    return [found[:, :outputs], found[:, outputs:].reshape(len(x), outputs, inputs)]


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


def check(binary: Path, case: Case, folder: Path, wgsl: Path | None) -> bool:
    def run(arguments: str) -> None:
        command = [str(binary), *arguments.split(), "--device", "cpu", "--quiet"]
        subprocess.run(command, cwd=folder, check=True)

    np.savez(folder / "data.npz", x=case.x, y=case.y)
    names = ["model.safetensors", *(f"{at}.safetensors" for at in range(len(case.others)))]
    for name, options in zip(names, [case.options, *case.others], strict=True):
        run(f"train data.npz -o {name} --epochs 30 --lr 0.02 {options}")
    if case.others:
        join([folder / name for name in names], folder / "model.safetensors")
    run("predict model.safetensors data.npz --raw -o y.npy --jacobian jacobian.npy --hessian hessian.npy")
    run("export model.safetensors -o plain.onnx")
    run("export model.safetensors -o both.onnx --jacobian")
    run("export model.safetensors -o model.h")
    if wgsl and not case.double:
        run("export model.safetensors -o model.wgsl")
        shutil.copy(folder / "model.wgsl", wgsl / f"{case.name}.wgsl")
    ours = [np.load(folder / f"{name}.npy") for name in ("y", "jacobian", "hessian")]

    x = case.x.reshape(EXAMPLES, -1).astype(np.float64)
    pairs = {
        "ONNX Runtime": [
            *zip(run_onnx(folder / "plain.onnx", case, x), ours[:1], strict=True),
            *zip(run_onnx(folder / "both.onnx", case, x), ours[:2], strict=True),
        ],
        "PyTorch": [*zip(run_pytorch(folder / "model.safetensors", x), ours, strict=True)],
        "Fortran": [*zip(run_fortran(folder / "model.h", x), ours[:2], strict=True)],
    }
    # NumPy's maximum keeps a NaN, which then fails the comparison.
    worst = {runtime: np.max([difference(*pair) for pair in arrays]) for runtime, arrays in pairs.items()}
    passed = all(value <= TOLERANCE for value in worst.values())
    figures = "  ".join(f"{runtime} {value:.1e}" for runtime, value in worst.items())
    print(f"{case.name:<24}{figures}  {'ok' if passed else 'FAILED'}")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the tangentprop command")
    parser.add_argument("--save-wgsl", type=Path, metavar="DIR", help="also export each model to WGSL, in this folder")
    arguments = parser.parse_args()
    if arguments.save_wgsl:
        arguments.save_wgsl.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        results = [check(arguments.binary.resolve(), case, Path(folder), arguments.save_wgsl) for case in cases()]
    if not all(results):
        raise SystemExit(f"{results.count(False)} of {len(results)} cases differ")


if __name__ == "__main__":
    main()
