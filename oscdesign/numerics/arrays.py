"""Arithmetic that serves NumPy and JAX arrays alike, without importing JAX."""

from collections.abc import Callable
from typing import Any

import numpy as np

# A value this large has diverged. Test for `< RUNAWAY`, which NaN fails too.
RUNAWAY = 1e100


def namespace(*arrays: Any) -> Any:
    """`jax.numpy` if any of the arrays is JAX's, and otherwise NumPy."""
    for array in arrays:
        if not isinstance(array, np.ndarray | np.generic | float | int):
            return array.__array_namespace__()
    return np


def padded(values: Any, like: Any) -> Any:
    """Add trailing axes, so that `values` broadcasts down the first axis of `like`."""
    for _ in range(like.ndim - values.ndim):
        values = values[..., None]
    return values


def product(matrix: Any, x: Any, fused: bool = True) -> Any:
    """matrix · x, down x's first axis. The matrix may have x's trailing axes too."""
    if matrix.ndim == 2 and x.size <= 256 and x.ndim <= 2 and isinstance(x, np.ndarray):
        return matrix.dot(x)  # the common case, where `@` would take twice as long
    # Under JAX a short sum fuses with its neighbours, where a matrix product would not.
    if matrix.ndim > 2 or (fused and len(x) <= 4 and not isinstance(x, np.ndarray)):
        return sum(padded(matrix[:, j], x) * x[j] for j in range(len(x)))
    if x.ndim == 2 and x.dtype.kind == "c":  # a real product costs less
        return (matrix @ np.ascontiguousarray(x).view(float)).view(complex)
    if x.ndim <= 2:
        return matrix @ x
    return (matrix @ x.reshape(len(x), -1)).reshape(len(matrix), *x.shape[1:])


def wrapped(cycles: Any) -> Any:
    """A difference of phases, from −½ to ½."""
    return (cycles + 0.5) % 1 - 0.5


def rk4_step(field: Callable[[Any], Any], x: Any, dt: Any) -> Any:
    k1 = field(x)
    k2 = field(x + dt / 2 * k1)
    k3 = field(x + dt / 2 * k2)
    k4 = field(x + dt * k3)
    return x + dt / 6 * (k1 + k4 + 2 * (k2 + k3))
