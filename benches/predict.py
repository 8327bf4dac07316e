"""Times `Model::predict` beside ONNX Runtime on the exported model, both on the CPU with all its cores.

Usage: python benches/predict.py
Needs cargo, numpy and onnxruntime.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]

PATIENCE = 0.5
ROUNDS = 5


def median_seconds(model: Path, rows: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    runtime = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (entry,) = runtime.get_inputs()
    dtype = np.float64 if entry.type == "tensor(double)" else np.float32
    feed = {entry.name: np.random.default_rng(0).random((rows, *entry.shape[1:])).astype(dtype)}
    times: list[float] = []
    while len(times) < 5 or sum(times) < PATIENCE:
        start = time.perf_counter()
        runtime.run(None, feed)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    # The two take turns and each keeps its best round, since other programs can slow either for seconds at a time.
    rounds: dict[tuple[str, int], list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        command = ["cargo", "bench", "--quiet", "--bench", "predict", "--", folder]
        for _ in range(ROUNDS):
            lines = subprocess.check_output(command, cwd=Path(__file__).parent, text=True).splitlines()
            for record in map(json.loads, lines):
                network, rows = record["network"], record["rows"]
                theirs = median_seconds(Path(folder, f"{network}.onnx"), rows)
                rounds.setdefault((network, rows), []).append((record["seconds"], theirs))
    print("| Network | Rows | Ours, µs | ONNX Runtime, µs | Ratio |\n|---|---|---|---|---|")
    for (network, rows), times in rounds.items():
        ours, theirs = map(min, zip(*times, strict=True))
        print(f"| {network} | {rows:,} | {ours * 1e6:,.1f} | {theirs * 1e6:,.1f} | {theirs / ours:.2f}× |")


if __name__ == "__main__":
    main()
