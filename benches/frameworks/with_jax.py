"""JAX: many steps in one compiled scan, which is unrolled on a GPU so that it replays as a graph.

The caller chooses the precision of products, with JAX_DEFAULT_MATMUL_PRECISION.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from . import problem
from .problem import Array, Layers, Timing, Workload

VARIANT = "transposed"


def tanh(a: Array) -> tuple[Array, Array]:
    value = jnp.tanh(a)
    return value, 1 - value * value


def silu(a: Array) -> tuple[Array, Array]:
    gate = jax.nn.sigmoid(a)
    return a * gate, gate * (1 + a * (1 - gate))


def objective(form: str, activate: Any, weight: float, layers: Layers, x: Array, tangents: Array, y: Array) -> Array:
    network = partial(problem.outputs, layers, activate=activate)
    if form == "plain":
        out, slopes = network(x), jnp.zeros(())
    elif form == "jvp":
        out, linear = jax.linearize(network, x)
        slopes = jax.vmap(linear)(tangents)
    elif form == "reverse":
        out, transposed = jax.vjp(network, x)
        slopes = jnp.sum(transposed(jnp.ones_like(out))[0] * tangents, -1)
    else:
        out, slopes = problem.jets(layers, x, tangents, activate, jnp.concatenate if form == "joined" else None)
    if out.shape[1] == 1:
        misfit = 0.5 * jnp.sum((out[:, 0] - y) ** 2)
    else:
        misfit = -jnp.sum(jnp.take_along_axis(jax.nn.log_softmax(out), y[:, None], 1))
    return (misfit + 0.5 * weight * jnp.sum(slopes**2)) / len(x)


def first_state(widths: tuple[int, ...]) -> Any:
    layers = jax.device_put(problem.first_layers(widths))
    return layers, *(jax.tree.map(jnp.zeros_like, layers) for _ in range(2)), jnp.ones((), jnp.float32)


def adam(state: Any, gradient: Layers, rate: Any) -> Any:
    layers, first, second, count = state
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
    size, spread = rate / (1 - 0.9**count), 1 / (1 - 0.999**count)
    layers = jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v * spread) + 1e-8), layers, first, second)
    return layers, first, second, count + 1


def device_name() -> str:
    return str(jax.devices()[0].device_kind)


def step_seconds(workload: Workload) -> Iterator[Timing]:
    data = jax.device_put(workload.data())

    def timed(form: str, transposed: bool) -> float:
        def store(weights: Array) -> Array:
            return weights.T if transposed else weights

        loss, state = partial(objective, form, tanh, problem.PENALTY), jax.tree.map(store, first_state(workload.widths))
        gradient = jax.grad(lambda layers, *batch: loss(jax.tree.map(store, layers), *batch))

        def step(state: Any, batch: Any) -> tuple[Any, None]:
            return adam(state, gradient(state[0], *batch), problem.RATE), None

        unroll = 1 if jax.default_backend() == "cpu" else 16
        steps = jax.jit(lambda state, data: jax.lax.scan(step, state, data, unroll=unroll)[0])
        return problem.median_seconds(lambda: jax.block_until_ready(steps(state, data))) / len(data[0])

    return problem.time_forms(workload, timed, VARIANT)


def digits_error(folder: Path, epochs: int, sampled: bool) -> float:
    x, tangents, y, test, answers = problem.digits(folder)
    gradient = jax.grad(partial(objective, "apart", silu, 0.3))

    @jax.jit
    def fit(state: Any, x: Array, tangents: Array, y: Array, steps: Any, test: Array) -> Array:
        def step(state: Any, drawn: Any) -> tuple[Any, None]:
            rows, rate, signs = drawn
            own = jnp.sum(signs * tangents[:, rows], 0, keepdims=True) if sampled else tangents[:, rows]
            return adam(state, gradient(state[0], x[rows], own, y[rows]), rate), None

        return problem.outputs(jax.lax.scan(step, state, steps)[0][0], test, silu).argmax(1)

    found = fit(first_state((784, 256, 256, 10)), x, tangents, y, problem.digit_steps(epochs, 64), test)
    return float((jax.device_get(found) != answers).mean())
