"""Free runs of discrete nets, compiled. Importing this module imports JAX."""

from typing import Any

import jax
import numpy as np
from jax import lax

from oscdesign.numerics.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.systems.architecture import Architecture
from oscdesign.values import Array


def free_runs(
    wiring: Architecture, weights: Array, starts: Array, skipped: int, kept: int
) -> tuple[Array, Array]:
    """The states and the last layer's outputs over `kept` steps that follow `skipped` others.

    `weights` is shaped (nets, weights), `starts` (nets, starts, size) and each result
    (nets, starts, steps, values).
    """
    with double_on_cpu():
        states, outputs = _compiled(wiring, weights, starts, skipped, kept)
        return np.asarray(states), np.asarray(outputs)


def _free_runs(wiring: Architecture, weights: Any, starts: Any, skipped: Any, kept: int) -> Any:
    def one_net(w: Any, starts: Any) -> Any:
        matrices = wiring.matrices(w)

        def step(x: Any, _: None) -> Any:
            x, y = wiring.step(matrices, x)
            return x, (x, y)

        x = lax.fori_loop(0, skipped, lambda _, x: step(x, None)[0], starts.T)
        return [part.transpose(2, 0, 1) for part in lax.scan(step, x, length=kept)[1]]

    return jax.vmap(one_net)(weights, starts)


_compiled = jit_on_one_core(_free_runs, "wiring", "kept")
