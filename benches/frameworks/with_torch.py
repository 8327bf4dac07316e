"""PyTorch: eager and compiled, with fused Adam, and on a GPU replayed as a CUDA graph."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

from . import problem
from .problem import Array, Layers, Timing, Workload

VARIANT = "compiled"
ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
torch.set_float32_matmul_precision("highest")


def tanh(a: Array) -> tuple[Array, Array]:
    value = torch.tanh(a)
    return value, 1 - value * value


def silu(a: Array) -> tuple[Array, Array]:
    gate = torch.sigmoid(a)
    return a * gate, gate * (1 + a * (1 - gate))


def objective(form: str, activate: Any, weight: float, layers: Layers, x: Array, tangents: Array, y: Array) -> Array:
    network = partial(problem.outputs, layers, activate=lambda a: (torch.tanh(a), None))
    if form == "plain":
        out, slopes = network(x), x.new_zeros(())
    elif form == "jvp":
        outs, slopes, *_ = torch.vmap(lambda tangent: torch.func.jvp(network, (x,), (tangent,)))(tangents)
        out = outs[0]
    elif form == "reverse":
        out, transposed, *_ = torch.func.vjp(network, x)
        slopes = torch.sum(transposed(torch.ones_like(out))[0] * tangents, -1)
    else:
        out, slopes = problem.jets(layers, x, tangents, activate, torch.cat if form == "joined" else None)
    if out.shape[1] == 1:
        misfit = 0.5 * torch.sum((out[:, 0] - y) ** 2)
    else:
        misfit = torch.nn.functional.cross_entropy(out, y, reduction="sum")
    return (misfit + 0.5 * weight * torch.sum(slopes**2)) / len(x)


def first_state(widths: tuple[int, ...]) -> tuple[Layers, torch.optim.Adam]:
    layers = [
        [torch.tensor(a, device=DEVICE, requires_grad=True) for a in pair] for pair in problem.first_layers(widths)
    ]
    return layers, torch.optim.Adam([a for pair in layers for a in pair], problem.RATE, fused=True, capturable=ON_GPU)


def as_graph(run: Callable[[], None]) -> Callable[[], None]:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        run()
    stream.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        run()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def device_name() -> str:
    return torch.cuda.get_device_name() if ON_GPU else "cpu"


def step_seconds(workload: Workload) -> Iterator[Timing]:
    data = [torch.from_numpy(array).to(DEVICE) for array in workload.data()]

    def timed(form: str, compiled: bool) -> float:
        layers, adam = first_state(workload.widths)
        eager = partial(objective, form, tanh, problem.PENALTY)
        loss = torch.compile(eager, dynamic=False) if compiled else eager

        def steps() -> None:
            for batch in zip(*data, strict=True):
                adam.zero_grad()
                loss(layers, *batch).backward()
                adam.step()

        return problem.median_seconds(as_graph(steps) if ON_GPU else steps) / len(data[0])

    return problem.time_forms(workload, timed, VARIANT, no_variant="jvp")


def digits_error(folder: Path, epochs: int, sampled: bool) -> float:
    """Eager, since compiling takes longer than the whole run."""
    arrays = [*problem.digits(folder), *problem.digit_steps(epochs, 64)]
    x, tangents, y, test, answers, *steps = (torch.tensor(array, device=DEVICE) for array in arrays)
    layers, adam = first_state((784, 256, 256, 10))
    for rows, rate, signs in zip(*steps, strict=True):
        own = torch.sum(signs * tangents[:, rows], 0, keepdim=True) if sampled else tangents[:, rows]
        adam.param_groups[0]["lr"] = rate
        adam.zero_grad()
        objective("apart", silu, 0.3, layers, x[rows], own, y[rows]).backward()
        adam.step()
    with torch.no_grad():
        return float((problem.outputs(layers, test, silu).argmax(1) != answers).float().mean())
