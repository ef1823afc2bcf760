"""Run a system, or a stack of like systems side by side. This rollout needs only NumPy."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from oscdesign.errors import SolveError
from oscdesign.numerics.arrays import RUNAWAY
from oscdesign.systems.box import Box
from oscdesign.systems.system import System, TimeScales
from oscdesign.values import Array, unchecked

MAX_STIFFNESS = 1e5  # the slowest time constant over the fastest
_IMAGINARY = 1e-30  # a complex step this small gives derivatives that are exact
_MIN_STEPS = 32  # of RK4, in a period
_STEP_ERROR = 1e-4  # allowed over a period, as a share of the distance covered
_PROBES = 48  # states at which time scales are measured


class Rollout:
    """States are shaped (members, runs, size), or for a lone system also (runs, size).

    A stack is `system` with each parameter given a last axis, in `stack`, for the members.
    """

    patience = 20_000  # steps in one look at a run

    def __init__(self, system: System, stack: System | None = None) -> None:
        self.system, self.stack, self.box = system, stack, system.box
        self._steps: dict[str, int] = {}
        if stack is not None:
            shape = np.shape(next(iter(stack.params.values())))[-1], system.size
            box = stack.box if system.vectorized else system.box
            self.box = Box(*(np.broadcast_to(a, shape)[:, None] for a in (box.centre, box.half)))

    def take(self, members: Array) -> Self:
        """Part of a stack. A lone system stands for any number of members."""
        if self.stack is None:
            return self
        stack = self.stack.rebuilt({k: v[..., members] for k, v in self.stack.params.items()})
        box = Box(self.box.centre[members], self.box.half[members])
        scales = TimeScales(*(each[members] for each in self.scales))
        return unchecked(self, stack=stack, box=box, scales=scales)

    def trace(
        self, x: Array, dt: Array | float, samples: int, every: Array | int = 1
    ) -> tuple[Array, Array]:
        """Each member's first run at `samples` times, `dt` apart, and where every run ends.

        A flow takes at least `every` steps to a sample. A diverged run ends in NaN or infinity.
        """
        if x.ndim == 2:
            trails, ends = self.trace(x[None], dt, samples, every)
            return trails[0], ends[0]
        return self._trace(x, None, dt, samples, every)[:2]

    def run(self, x: Array, dt: float, steps: int) -> Array:
        """The states after each step from the one state x."""
        return self.trace(x[None], dt, steps)[0]

    def linearised(
        self, x: Array, offsets: Array, dt: Array | float, steps: int
    ) -> tuple[Array, Array]:
        """The trail from each member's state x, and what becomes of small offsets from it."""
        trails, _, offsets = self._trace(x[:, None], offsets, dt, steps, 1)
        return trails, offsets

    def pushed(self, x: Array, offsets: Array, dt: float, steps: int) -> tuple[Array, Array]:
        """The same, with only the last states."""
        _, ends, offsets = self._trace(x[:, None], offsets, dt * steps, 1, steps)
        return ends[:, 0], offsets

    def velocity(self, x: Array) -> Array:
        return self._velocity(x, None)[0]

    def field(self) -> Callable[[Array], Array]:
        """A flow's velocity at one state, as cheap to call as it can be."""
        return self.system.rule

    def jacobians(self, x: Array) -> tuple[Array, Array]:
        """The velocity at each state, and its derivative there, shaped (..., size, size)."""
        size = x.shape[-1]
        offsets = np.tile(np.eye(size), (x.shape[-2], 1))
        velocity, change = self._velocity(np.repeat(x, size, axis=-2), offsets)
        return velocity[..., ::size, :], change.reshape(*x.shape, size).mT

    @cached_property
    def scales(self) -> TimeScales:
        """One of each for every member. Unless the system knows them, they are those of its box."""
        system = self.system
        if system.discrete:
            steps = system.period / system.dt if system.period else 100
            return TimeScales(1 / system.dt, system.dt * np.clip(steps / (2 * np.pi), 1, 1000))
        if self.rate_is_bounded and (known := (self.stack or system).time_scales):
            return known
        rates = self.rates(probes := self.box.filled(_PROBES))
        crossing = np.nan_to_num(np.abs(self.velocity(probes) / self.box.half), posinf=0)
        fastest = rates.max(axis=(-2, -1))
        fastest = np.where(fastest > 0, fastest, crossing.max(axis=(-2, -1)) + 1e-9)
        # A conserved quantity has an eigenvalue of 0, which is no time scale.
        counted = rates > fastest[..., None, None] / MAX_STIFFNESS
        least = np.where(counted, rates, np.inf).min(axis=-1)
        return TimeScales(fastest, 1 / np.minimum(np.median(least, axis=-1), fastest))

    @cached_property
    def rate_is_bounded(self) -> bool:
        """Whether a step that suits `scales` is stable at every state."""
        knows = self.stack is None or self.system.vectorized
        return self.system.discrete or (knows and self.system.time_scales is not None)

    def fastest_rate_at(self, states: Array) -> float:
        rate = float(self.scales.fastest_rate)
        return rate if self.rate_is_bounded else max(rate, float(self.rates(states).max()))

    @property
    def likely_period(self) -> float:
        """The period that is claimed, or else a guess."""
        return self.system.period or 2 * np.pi * float(self.scales.slowest)

    def time_step(self, period: float) -> float:
        """A map's own step. For a flow, a whole fraction of `period` that agrees with its half."""
        if self.system.discrete:
            return self.system.dt
        roughly = f"{period:.3g}"  # a claimed period and its measured one share a search
        if roughly not in self._steps:
            self._steps[roughly] = self._steps_in(period)
        return period / self._steps[roughly]

    def _steps_in(self, period: float) -> int:
        start, coarse = self.system.start, None
        units = 1 if self.rate_is_bounded else self.box.half  # a net's states are all of one kind
        stable = int(np.ceil(period * self.fastest_rate_at(start[None]) / 2))
        steps = first = max(_MIN_STEPS, stable)
        while 2 * steps <= self.patience:
            fine = self.run(start, period / steps, steps)
            if not np.abs(fine).max() < RUNAWAY:
                if self.rate_is_bounded or steps >= 64 * first:
                    return steps  # the step is stable, so it is the system that diverges
            elif coarse is not None:
                # RK4's error falls 16-fold with each halving.
                error = np.abs((fine[1::2] - coarse) / units).max() / 15
                if error <= _STEP_ERROR * np.ptp(fine / units, axis=0).max() + 1e-12:
                    return steps
            coarse, steps = fine, 2 * steps
        raise SolveError(f"it is too stiff: a period needs over {self.patience // 2:,} steps")

    def rates(self, states: Array) -> Array:
        """The sizes of the Jacobian's eigenvalues at each state."""
        jacobians = np.nan_to_num(self.jacobians(states)[1], posinf=0, neginf=0)
        return np.abs(np.linalg.eigvals(jacobians))

    @np.errstate(all="ignore")
    def _velocity(self, x: Array, offsets: Array | None) -> tuple[Array, Array]:
        """The velocity, and its change along the offsets if there are any."""
        z = x if offsets is None else x + 1j * _IMAGINARY * offsets
        system = self.system
        if self.stack is not None:
            system = system.rebuilt({k: v[..., None, :] for k, v in self.stack.params.items()})
        found = system.velocity(z)
        return found.real, found.imag / _IMAGINARY

    @np.errstate(all="ignore")
    def _trace(
        self, x: Array, offsets: Array | None, dt: Array | float, samples: int, every: Array | int
    ) -> tuple[Array, Array, Array]:
        z = x if offsets is None else x + 1j * _IMAGINARY * offsets
        (members, runs, size), step, every = z.shape, self.system.step, int(np.max(every))
        z, trails = z.T.reshape(size, -1), np.empty((samples, size, members), z.dtype)
        dt = (np.tile(dt, runs) if np.size(dt) > 1 else float(np.ravel(dt)[0])) / every
        # One state alone is quicker as a vector.
        z, watched = (z[:, 0], trails[..., 0]) if z.size == size else (z, trails)
        for sample in range(samples):
            for _ in range(every):
                z = step(z, dt)
            watched[sample] = z[:, :members] if z.ndim > 1 else z
        z = z.reshape(size, runs, members).T
        return trails.real.transpose(2, 0, 1), z.real, z.imag / _IMAGINARY
