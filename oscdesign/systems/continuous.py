"""The continuous-time network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import SolveError
from oscdesign.systems import flow
from oscdesign.systems.net import Net
from oscdesign.systems.readout import Readout
from oscdesign.systems.squash import Squash
from oscdesign.systems.system import RUNAWAY, run
from oscdesign.targets.target import Target
from oscdesign.values import Array, numbers, one_or_each, positive

_MIN_STEPS, _MAX_STEPS = 32, 2**13  # RK4 steps in a period
_STEP_ERROR = 1e-4  # allowed over a period, as a share of the distance covered
_TANH = Squash()


@dataclass(frozen=True, eq=False, repr=False, init=False)
class ContinuousNet(Net):
    """dx/dt = (−x − W s(x) + bias) / tau + I, with outputs = readout(x).

    `W[i, j]` carries neuron j to neuron i. The input I is given at run time.
    """

    W: Array
    tau: Array
    bias: Array
    squash: Squash

    def __init__(
        self,
        W: ArrayLike,
        tau: ArrayLike = 1.0,
        bias: ArrayLike = 0.0,
        squash: Squash = _TANH,
        readout: Readout | None = None,
        channels: tuple[str, ...] | None = None,
        x0: ArrayLike | None = None,
        period: float | None = None,
        target: Target | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        size = len(numbers("W", W, (None, None)))
        vars(self).update(
            W=numbers("W", W, (size, size)),
            tau=one_or_each("tau", tau, size),
            bias=one_or_each("bias", bias, size),
            squash=squash,
        )
        positive("every tau", self.tau.min())
        self._fill(size, readout, channels, x0, period, target, notes)

    @property
    def size(self) -> int:
        return len(self.W)

    @property
    def fastest_rate(self) -> float:
        """A bound on the Jacobian's eigenvalues at every state, in 1 / time."""
        return float(flow.fastest_rate(self.W * self.squash.slope(np.zeros(1)), self.tau))

    @property
    def likely_period(self) -> float:
        return self.period or 2 * np.pi * self.tau.max()

    def velocity(self, x: Array) -> Array:
        return flow.velocity(x, self.W, self.tau, self.bias, self.squash)

    drift = velocity

    def advance(self, x: Array, dt: float) -> Array:
        return flow.rk4_step(self.velocity, x, dt)

    def outputs(self, x: Array) -> Array:
        return self.readout(x)

    def time_step(self, period: float) -> float:
        """A whole fraction of `period`: stable at every state, and checked by halving it."""
        steps = max(_MIN_STEPS, int(np.ceil(period * self.fastest_rate / 2)))
        coarse = None
        while steps <= _MAX_STEPS:
            fine = run(self, self.start, period / steps, steps)
            if not np.abs(fine).max() < RUNAWAY:
                return period / steps  # the step is stable, so it is the net that diverges
            if coarse is not None:
                # RK4's error falls 16-fold with each halving.
                error = np.abs(fine[1::2] - coarse).max() / 15
                if error <= _STEP_ERROR * np.ptp(fine, axis=0).max() + 1e-12:
                    return period / steps
            coarse, steps = fine, 2 * steps
        raise SolveError(f"the net is too stiff: a period needs over {_MAX_STEPS} steps")
