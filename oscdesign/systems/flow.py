"""The continuous-time dynamics, written once for NumPy and JAX arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oscdesign.values import Array


def leaky_velocity(x: Any, synaptic: Any, tau: Any, bias: Any) -> Any:
    """ẋ = (−x − synaptic + bias) / τ. In a free run `synaptic` is W s(x)."""
    return (bias - x - synaptic) * (1 / tau)  # XLA would divide for every state


def velocity(x: Any, W: Any, tau: Any, bias: Any, squash: Callable[[Any], Any]) -> Any:
    """ẋ of a free-running net with no external input, for states shaped (..., neurons)."""
    return leaky_velocity(x, squash(x) @ W.T, tau, bias)


def fastest_rate(steepest: Array, tau: Array) -> Array:
    """A bound on the Jacobian's eigenvalues, given W times the squash's steepest slope."""
    bound = (np.eye(tau.shape[-1]) + np.abs(steepest)) / tau[..., None]
    return np.abs(np.linalg.eigvals(bound)).max(axis=-1)


def rk4_step(field: Callable[[Any], Any], x: Any, dt: Any) -> Any:
    k1 = field(x)
    k2 = field(x + dt / 2 * k1)
    k3 = field(x + dt / 2 * k2)
    k4 = field(x + dt * k3)
    return x + dt / 6 * (k1 + k4 + 2 * (k2 + k3))
