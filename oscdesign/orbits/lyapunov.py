"""Lyapunov exponents, by Benettin's method: offsets ride along with a run, and stay orthonormal."""

from typing import NamedTuple

import numpy as np

from oscdesign.orbits.rollout import Rollout
from oscdesign.values import Array

ALL_UP_TO, _LARGEST = 8, 4  # states for which all the exponents are found, and how many beyond
FINE_STEP = 0.5  # times the fastest rate. RK4 then has that rate right to `_STEP_ERROR`
_STEP_ERROR = 1e-3
_RESOLVED = 1e10  # the widest ratio of stretches that leaves the least of them its digits


class Spectrum(NamedTuple):
    """Exponents per unit of time, in falling order."""

    values: Array
    errors: Array
    by_run: Array  # (runs, exponents)
    ends: Array  # the runs' last states


def spectrum(
    rollout: Rollout, x: Array, dt: float, steps: int, aligning: int, count: int = 0
) -> Spectrum:
    """Over `steps` of each run from x, after others in which the offsets only align.

    Without a `count`, it gives all of a small system's, and the largest few of another's.
    """
    size = x.shape[1]
    runs = _Runs(rollout, x, dt, count or (size if size <= ALL_UP_TO else _LARGEST))
    runs.growth(aligning)
    halves = runs.growth(steps // 2), runs.growth(steps - steps // 2)
    by_run = np.add(*halves) / (steps * dt)
    values = by_run.mean(axis=0)
    # The runs' scatter shows the random error, and the halves' difference any that is left over.
    errors = by_run.std(axis=0) / np.sqrt(len(x))
    errors += np.abs(np.subtract(*halves).mean(axis=0)) / (steps * dt)
    if not rollout.system.discrete:
        errors += _STEP_ERROR * np.abs(values)
    errors = np.where(runs.lost, np.abs(values), errors)
    order = np.argsort(-values)
    return Spectrum(values[order], errors[order], by_run[:, order], runs.x)


class _Runs:
    """`lost` marks the offsets that even one step shrinks to nothing."""

    def __init__(self, rollout: Rollout, x: Array, dt: float, count: int) -> None:
        self.rollout, self.x, self.dt, size = rollout, x, dt, x.shape[1]
        self.basis = np.linalg.qr(np.random.default_rng(0).normal(size=(len(x), size, count)))[0]
        self.stretch, self.longest, self.lost = 1, np.inf, np.zeros(count, bool)

    def growth(self, steps: int) -> Array:
        """Step on. Gives the offsets' logarithmic growth in the box's units, a row for each run."""
        total, half = np.zeros((len(self.x), len(self.lost))), self.rollout.box.half
        while steps:
            taken = min(steps, self.stretch)
            x, offsets = self.rollout.pushed(self.x, self.basis.mT * half, self.dt, taken)
            basis, triangle = np.linalg.qr(np.nan_to_num((offsets / half).mT))
            sizes = np.abs(triangle.diagonal(axis1=1, axis2=2)) + 1e-100
            ratios = np.abs(triangle).max(axis=(1, 2))[:, None] / sizes
            unresolved = (~(ratios < _RESOLVED)).any(axis=0) & ~self.lost
            if unresolved.any() and taken > 1:  # that stretch was too long, so take it again
                self.longest = self.stretch = taken // 2
                continue
            self.lost |= unresolved & (ratios > 1e14).any(axis=0)
            if ratios[:, ~self.lost].max(initial=1) ** 2 < _RESOLVED:
                self.stretch = int(min(2 * self.stretch, self.longest, 512))
            self.x, self.basis, steps = x, basis, steps - taken
            total += np.log(sizes)
        return total
