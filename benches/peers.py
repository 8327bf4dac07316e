#!/usr/bin/env python3
"""Time tangentprop beside PyTorch and JAX on one device, and print the tables for docs/speed.md.

    benches/peers.py target/release/tangentprop                  the five workloads on the CPU
    benches/peers.py BINARY --others                             shapes that nothing was tuned on
    benches/peers.py BINARY --mnist FOLDER                       from launch to a model at 5.5% error
    benches/peers.py BINARY --gpu                                `check`, the tile shapes, and the five workloads

It needs numpy, scipy, and jax or torch or both; it needs no network and no Rust.
"""

import argparse
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from frameworks.problem import PENALTY, RATE, Workload

MAIN = [
    Workload("narrow", (8, 64, 64, 1), 256, 8),
    Workload("field", (3, 64, 64, 64, 1), 65536, 3),
    Workload("USPS", (256, 128, 10), 64, 7),
    Workload("MNIST", (784, 256, 256, 10), 128, 7),
    Workload("wide", (784, 2000, 2000, 10), 256, 7),
]
OTHERS = [
    Workload("odd widths", (101, 333, 77, 13), 97, 5),
    Workload("batch 1", (784, 256, 256, 10), 1, 7),
    Workload("batch 4,096", (200, 300, 300, 10), 4096, 3),
    Workload("no tangents", (784, 256, 256, 10), 128, 0),
    Workload("wide, no tangents", (784, 2000, 2000, 10), 32, 0),
    Workload("1 tangent", (50, 500, 500, 1), 200, 1),
    Workload("30 tangents", (120, 160, 160, 40), 64, 30),
    Workload("one thread", (400, 200, 100, 10), 128, 7, threads=1),
]
TILES = ["16x16x8x8", "8x16x8x8", "8x8x8x8", "8x8x8x4", "8x4x8x4", "8x4x4x4"]
FRAMEWORKS = {"jax": "JAX", "torch": "PyTorch"}
GOAL = 0.055
# On a card, no peer may take so long that the whole overruns eight minutes.
PEER_SECONDS_ON_GPU = 38


class Bench:
    def __init__(self, binary: Path, gpu: bool, folder: Path) -> None:
        self.binary, self.gpu, self.folder = binary, gpu, folder
        self.frameworks = [name for name in FRAMEWORKS if importlib.util.find_spec(name)]
        self.devices: set[str] = set()

    def run(self, command: list[Any], threads: int = 0, timeout: float | None = None) -> Any:
        """The last JSON object that a command printed before it ended or ran out of time."""
        hidden = {} if self.gpu else {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
        if threads:
            command = ["taskset", "--cpu-list", f"0-{threads - 1}", *command]
        try:
            words, env = list(map(str, command)), os.environ | hidden
            output = subprocess.run(words, stdout=subprocess.PIPE, check=True, env=env, timeout=timeout).stdout
        except subprocess.TimeoutExpired as late:
            print(f"{command[-3:]} ran out of time, so only the forms that it finished count", file=sys.stderr)
            output = late.stdout or b"{}"
        result = json.loads(output.splitlines()[-1])
        self.devices.add(result.get("device", ""))
        return result

    def ours(self, *words: Any, threads: int = 0) -> Any:
        return self.run([self.binary, *words, "--json", "--quiet", "--device", "gpu" if self.gpu else "cpu"], threads)

    def our_step(self, workload: Workload) -> float:
        x, tangents, y = workload.data()
        arrays = {"x": x.reshape(y.size, -1), "y": y.ravel()}
        if workload.tangents:
            arrays["tangents"] = tangents.swapaxes(1, 2).reshape(y.size, workload.tangents, -1)
        np.savez(self.folder / "data.npz", **arrays)
        words = ["train", self.folder / "data.npz", "-o", self.folder / "model", "--activation", "tanh"]
        words += ["--hidden", ",".join(map(str, workload.widths[1:-1])), "--batch", workload.batch]
        words += ["--lr", RATE, "--schedule", "constant", "--lambda", PENALTY if workload.tangents else 0]
        rough = self.ours(*words, "--epochs", 2, threads=workload.threads)["step_seconds"]
        epochs = max(3, round(1.5 / (rough * len(x))))
        return float(self.ours(*words, "--epochs", epochs, threads=workload.threads)["step_seconds"])

    def peer_step(self, framework: str, workload: Workload) -> tuple[float, str]:
        command = [sys.executable, __file__, "--as-peer", framework, "step", workload.name]
        found = self.run(command, workload.threads, PEER_SECONDS_ON_GPU if self.gpu else None)
        if self.gpu and found.get("device") == "cpu":
            print(f"{framework} sees no GPU, so it is left out", file=sys.stderr)
            found = {}
        return min(((seconds, form) for form, seconds in found.get("times", {}).items()), default=(np.inf, "not run"))

    def steps(self, workloads: list[Workload]) -> None:
        names = [f"{FRAMEWORKS[name]}, ms" for name in self.frameworks]
        header("Workload", "Network, batch, tangents", *names, "Ours, ms", "Best peer / ours")
        for workload in workloads:
            peers, ours = [self.peer_step(name, workload) for name in self.frameworks], self.our_step(workload)
            cells = [f"{1e3 * seconds:.3g} ({form})" for seconds, form in peers]
            ratio = f"{min(peers)[0] / ours:.2f}" if min(peers)[0] < np.inf else "-"
            row(workload.name, workload, *cells, f"{1e3 * ours:.3g}", ratio)

    def tiles(self) -> None:
        header("Step, ms", "chosen", *TILES)
        for workload in MAIN:
            words = ["bench", "--network", "-".join(map(str, workload.widths)), "--batch", workload.batch]
            words += ["--tangents", workload.tangents, "--seconds", 0.05]
            choices = [[], *(["--tile", tile] for tile in TILES)]
            row(workload.name, *(f"{1e3 * self.ours(*words, *tile)['step']['seconds']:.3g}" for tile in choices))

    def race(self, mnist: Path) -> None:
        """Each gets the fewest epochs that reach the goal, and is then timed from launch to its test error."""

        def attempt(name: str, sampled: int, epochs: int) -> tuple[float, float]:
            start = time.perf_counter()
            if name == "ours":
                words = ["train", mnist / "train-images-idx3-ubyte.gz", "--test", mnist / "t10k-images-idx3-ubyte.gz"]
                words += ["--per-class", 100, "--invariant", "image", "-o", self.folder / "model"]
                found = self.ours(*words, "--sample-tangents", sampled, "--epochs", epochs)
            else:
                found = self.run([sys.executable, __file__, "--as-peer", name, "digits", mnist, epochs, sampled])
            return time.perf_counter() - start, found["test_error"]

        header("Program", "Penalty", "Epochs", "Error", "Seconds")
        for name in [*self.frameworks, "ours"]:
            for sampled in (0, 1):
                ladder = (15, 20, 25, 30, 40, 50, 70, 100)
                epochs = next((epochs for epochs in ladder if attempt(name, sampled, epochs)[1] <= GOAL), ladder[-1])
                times, errors = zip(*(attempt(name, sampled, epochs) for _ in range(3)), strict=True)
                penalty, seconds = "sampled" if sampled else "exact", f"{statistics.median(times):.2f}"
                row(FRAMEWORKS.get(name, name), penalty, epochs, f"{errors[0]:.2%}", seconds)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def as_peer(framework: str, job: str, *words: str) -> None:
    """Each peer gets a process of its own, so that their thread pools do not meet."""
    peer = importlib.import_module(f"frameworks.with_{framework}")
    if job == "digits":
        print(json.dumps({"test_error": peer.digits_error(Path(words[0]), int(words[1]), words[2] == "1")}))
        return
    times = {}
    for form, seconds in peer.step_seconds(next(one for one in MAIN + OTHERS if one.name == words[0])):
        times[form] = seconds
        print(json.dumps({"device": peer.device_name(), "times": times}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--mnist", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.binary, options.gpu, Path(folder))
        if not bench.frameworks:
            sys.exit("install jax or torch")
        if options.gpu:
            if "software" in bench.ours("bench", "--network", "1-1", "--seconds", 0)["device"]:
                sys.exit("there is only a software adapter, whose times say nothing of a GPU")
            subprocess.run([options.binary, "check"], check=True)
            bench.tiles()
        if options.mnist:
            bench.race(options.mnist)
        else:
            bench.steps(OTHERS if options.others else MAIN)
        print("\nDevices:", "; ".join(sorted(bench.devices - {""})))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as-peer"]:
        as_peer(*sys.argv[2:])
    else:
        main()
