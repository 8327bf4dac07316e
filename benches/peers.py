#!/usr/bin/env python3
"""Time tangentprop beside PyTorch and JAX on one device, and print the tables for docs/speed.md.

    benches/peers.py target/release/tangentprop                  the five workloads on the CPU
    benches/peers.py BINARY --others                             shapes that nothing was tuned on
    benches/peers.py BINARY --mnist FOLDER                       from launch to a model at 5.5% error
    benches/peers.py BINARY --gpu                                `check`, and the five workloads on a GPU

It needs numpy, scipy, and jax or torch or both; it needs no network and no Rust.

Where a peer fails or runs out of time, its cell says so, and the forms that it finished still count. The ratio is then
marked ≤, since a form that was not timed might have been faster.
"""

import argparse
import importlib
import importlib.util
import json
import signal
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import process
from frameworks.problem import PENALTY, RATE, Workload, forms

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
GOAL = 0.055
# Fifteen runs of a peer then take under eight minutes.
PEER_SECONDS_ON_GPU = 30


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    env: dict[str, str] = field(default_factory=dict)


JAX = Peer("JAX", "jax", {"JAX_DEFAULT_MATMUL_PRECISION": "highest"})
TORCH = Peer("PyTorch", "torch")
# What JAX's users get unless they ask for f32. On NVIDIA's cards since Ampere, products keep 10 bits of each mantissa.
JAX_TF32 = Peer("JAX at TF32", "jax", {"JAX_DEFAULT_MATMUL_PRECISION": "default"})


@dataclass
class Step:
    """The seconds of each form that finished, and notes on those that did not."""

    times: dict[str, float]
    notes: list[str]

    def __str__(self) -> str:
        if not self.times:
            return f"failed: {'; '.join(self.notes)}"
        best = min(self.times, key=self.times.__getitem__)
        return f"{1e3 * self.times[best]:.3g} ({'; '.join([best, *self.notes])})"


class RunFailed(Exception):
    pass


class Bench:
    def __init__(self, binary: Path, gpu: bool, peer_seconds: float | None, folder: Path) -> None:
        self.binary, self.gpu, self.peer_seconds, self.folder = binary, gpu, peer_seconds, folder
        self.devices: set[str] = set()
        self.ours_failed = False

    def run(
        self, command: list[Any], env: dict[str, str], threads: int = 0, limit: float | None = None
    ) -> process.Outcome:
        hidden = {} if self.gpu else {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
        if threads:
            command = ["taskset", "--cpu-list", f"0-{threads - 1}", *command]
        outcome = process.run(command, env | hidden, limit)
        self.devices.update(record["device"] for record in outcome.records if "device" in record)
        return outcome

    def ours(self, *words: Any, threads: int = 0) -> Any:
        command = [self.binary, *words, "--json", "--quiet", "--device", "gpu" if self.gpu else "cpu"]
        outcome = self.run(command, {}, threads)
        self.ours_failed |= bool(outcome.failure)
        return last_record(outcome)

    def theirs(self, peer: Peer, *words: Any, threads: int = 0) -> process.Outcome:
        if not importlib.util.find_spec(peer.package):
            return process.Outcome([], f"{peer.package} is not installed")
        command = [sys.executable, __file__, "--as-peer", peer.package, "gpu" if self.gpu else "cpu", *words]
        return self.run(command, peer.env, threads, self.peer_seconds)

    def check_gpu(self) -> None:
        try:
            device = self.ours("bench", "--network", "1-1", "--seconds", 0)["device"]
        except RunFailed:
            sys.exit("tangentprop cannot run on a GPU here")
        if "software" in device:
            sys.exit("there is only a software adapter, whose times say nothing of a GPU")
        if subprocess.run([self.binary, "check"], check=False).returncode != 0:
            sys.exit("`check` failed, so times on this GPU would mean nothing")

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

    def peer_step(self, peer: Peer, workload: Workload) -> Step:
        outcome = self.theirs(peer, "step", workload.name, threads=workload.threads)
        step = Step({}, [])
        waiting: list[str] = []
        for record in outcome.records:
            waiting = record.get("waiting", waiting)
            if "seconds" in record:
                step.times[record["form"]] = record["seconds"]
            elif "error" in record:
                step.notes.append(f"{record['form']}: {brief(record['error'])}")
        if outcome.failure:
            step.notes.append(brief(outcome.failure) + (f", without {', '.join(waiting)}" if waiting else ""))
        return step

    def steps(self, workloads: list[Workload]) -> None:
        peers, ratios = [JAX, TORCH], {"Best f32 peer / ours": [JAX, TORCH]}
        if self.gpu:
            peers.append(JAX_TF32)
            ratios[f"{JAX_TF32.name} / ours"] = [JAX_TF32]
        header("Workload", "Network, batch, tangents", *(f"{peer.name}, ms" for peer in peers), "Ours, ms", *ratios)
        for workload in workloads:
            steps = {peer.name: self.peer_step(peer, workload) for peer in peers}
            try:
                ours = self.our_step(workload)
                cells = [ratio([steps[peer.name] for peer in group], ours) for group in ratios.values()]
                row(workload.name, workload, *steps.values(), f"{1e3 * ours:.3g}", *cells)
            except RunFailed as cause:
                row(workload.name, workload, *steps.values(), f"failed: {cause}", *["-"] * len(ratios))

    def race(self, mnist: Path) -> None:
        """Each gets the fewest epochs that reach the goal, and is then timed from launch to its test error."""

        def attempt(peer: Peer | None, sampled: int, epochs: int) -> tuple[float, float]:
            start = time.perf_counter()
            if peer is None:
                words = ["train", mnist / "train-images-idx3-ubyte.gz", "--test", mnist / "t10k-images-idx3-ubyte.gz"]
                words += ["--per-class", 100, "--invariant", "image", "--folds", 0, "-o", self.folder / "model"]
                found = self.ours(*words, "--sample-tangents", sampled, "--epochs", epochs)
            else:
                found = last_record(self.theirs(peer, "digits", mnist, epochs, sampled))
            return time.perf_counter() - start, found["test_error"]

        def measure(peer: Peer | None, sampled: int) -> list[object]:
            ladder = (15, 20, 25, 30, 40, 50, 70, 100)
            try:
                epochs = next((epochs for epochs in ladder if attempt(peer, sampled, epochs)[1] <= GOAL), ladder[-1])
                times, errors = zip(*(attempt(peer, sampled, epochs) for _ in range(3)), strict=True)
            except RunFailed as cause:
                return ["-", "-", f"failed: {cause}"]
            return [epochs, f"{errors[0]:.2%}", f"{statistics.median(times):.2f}"]

        header("Program", "Penalty", "Epochs", "Error", "Seconds")
        for peer in (JAX, TORCH, None):
            for sampled in (0, 1):
                row(peer.name if peer else "ours", "sampled" if sampled else "exact", *measure(peer, sampled))


def last_record(outcome: process.Outcome) -> Any:
    if outcome.failure:
        raise RunFailed(brief(outcome.failure))
    return outcome.records[-1]


def ratio(peers: list[Step], ours: float) -> str:
    times = [seconds for peer in peers for seconds in peer.times.values()]
    bound = "≤ " if any(peer.notes for peer in peers) else ""
    return f"{bound}{min(times) / ours:.2f}" if times else "-"


def brief(message: str) -> str:
    """Fits a message in a table's cell."""
    return textwrap.shorten(message.replace("|", "/"), 80, placeholder="…")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def as_peer(package: str, device: str, job: str, *words: str) -> None:
    """Each peer gets a process of its own, so that their thread pools do not meet and a crash ends only that one."""

    def report(**record: Any) -> None:
        print(json.dumps(record), flush=True)

    peer = importlib.import_module(f"frameworks.with_{package}")
    if device == "gpu" and peer.device_name() == "cpu":
        sys.exit(f"{package} sees no GPU")
    if job == "digits":
        report(test_error=peer.digits_error(Path(words[0]), int(words[1]), words[2] == "1"))
        return
    workload = next(one for one in MAIN + OTHERS if one.name == words[0])
    waiting = [*forms(workload), peer.VARIANT]
    report(device=peer.device_name(), waiting=waiting)
    for form, result in peer.step_seconds(workload):
        waiting.pop(0)
        if isinstance(result, str):
            print(f"{package}, {workload.name}, {form}: {result}", file=sys.stderr)
            report(form=form, error=result, waiting=waiting)
        else:
            report(form=form, seconds=result, waiting=waiting)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--mnist", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--peer-seconds",
        type=float,
        help=f"the time limit for each run of a peer (default: {PEER_SECONDS_ON_GPU} with --gpu, otherwise none)",
    )
    options = parser.parse_args()
    # An orderly exit also ends the peer that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    if not any(importlib.util.find_spec(peer.package) for peer in (JAX, TORCH)):
        sys.exit("install jax or torch")
    peer_seconds = options.peer_seconds or (PEER_SECONDS_ON_GPU if options.gpu else None)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.binary, options.gpu, peer_seconds, Path(folder))
        if options.gpu:
            bench.check_gpu()
        if options.mnist:
            bench.race(options.mnist)
        else:
            bench.steps(OTHERS if options.others else MAIN)
        print("\nDevices:", "; ".join(sorted(bench.devices)))
    if bench.ours_failed:
        sys.exit("tangentprop failed")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as-peer"]:
        as_peer(*sys.argv[2:])
    else:
        main()
