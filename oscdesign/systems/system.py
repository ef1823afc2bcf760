"""What flows and maps have in common. P_ss and the basin checks use nothing else."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from oscdesign.targets.target import Target
from oscdesign.values import Array

# Each component of a start "near the origin". The origin itself is often a fixed point.
NEAR_ORIGIN = 0.01
# A state this large has diverged. Test for `< RUNAWAY`, which NaN fails too.
RUNAWAY = 1e100


class Model(Protocol):
    """States have shape (..., size), so one call moves a whole batch."""

    @property
    def channels(self) -> tuple[str, ...]:
        """The outputs' names."""

    @property
    def start(self) -> Array:
        """A state on the cycle where one is known, and otherwise one near the origin."""

    def time_step(self, period: float) -> float:
        """A step that `advance` takes accurately for a rhythm of about this period."""

    def advance(self, x: Array, dt: float) -> Array:
        """The states one step later."""

    def outputs(self, x: Array) -> Array:
        """The channels, shaped (..., len(channels))."""

    def near_origin(self, target: Target) -> Array:
        """The start off the trajectory that P_ss uses for this family and target."""


def run(model: Model, x: Array, dt: float, steps: int) -> Array:
    """The states after each step, shaped (steps, *x.shape). A diverged run ends in NaN or inf."""
    states = np.empty((steps, *x.shape))
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps):
            states[step] = x = model.advance(x, dt)
    return states


# Steps a batch of states, shaped (starts, size), by dt so many times. It returns the first
# start's state after each step, and every start's last state.
Tracer = Callable[[Array, float, int], tuple[Array, Array]]


def trace(model: Model, x: Array, dt: float, steps: int) -> tuple[Array, Array]:
    """With its model bound, the `Tracer` that needs only NumPy."""
    states = np.empty((steps, x.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps):
            x = model.advance(x, dt)
            states[step] = x[0]
    return states, x


def jacobians(function: Callable[[Array], Array], x: Array) -> Array:
    """The derivative at each state, shaped (..., size, size). A complex step makes it exact."""
    return function(x[..., None, :] + 1e-30j * np.eye(x.shape[-1])).imag.mT * 1e30
