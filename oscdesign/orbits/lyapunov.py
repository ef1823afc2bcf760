"""Lyapunov exponents, by Benettin's method."""

import numpy as np

from oscdesign.orbits.rollout import Rollout
from oscdesign.values import Array

_MOST = 4
_RESOLVED = 1e9  # the widest ratio of stretches that leaves the least of them its digits
_STRETCHES, _ALIGNING = 1000, 200


def exponents(rollout: Rollout, x: Array, dt: float, ends: Array, skipped: int) -> Array:
    """The largest few, per unit of time and in falling order, averaged over the runs from x.

    Offsets ride along with each run, and are made orthonormal at each step in `ends`. The first
    `skipped` stretches only let them align.
    """
    ends = np.r_[0, np.round(ends)].astype(int)
    growth = np.sum(_growth(rollout, x, dt, np.diff(ends))[skipped:], axis=0).mean(axis=0)
    return np.sort(growth)[::-1] / ((ends[-1] - ends[skipped]) * dt)


def exponents_along(rollout: Rollout, states: Array, dt: float) -> Array:
    """Those of a long run's attractor, from many of its states at once."""
    runs = 32 if states.shape[1] <= 16 else 4
    x = states[np.linspace(0, len(states) - 1, runs).astype(int)]
    stretch = max(1, round(rollout.scales.slowest / dt))
    while stretch > 1:
        growth = _growth(rollout, x, dt, np.full(4, stretch))
        if np.ptp(growth, axis=-1).max() < np.log(_RESOLVED):
            break
        stretch //= 2
    return exponents(rollout, x, dt, stretch * np.arange(1, _STRETCHES + 1), _ALIGNING)


def _growth(rollout: Rollout, x: Array, dt: float, stretches: Array) -> Array:
    """The offsets' logarithmic growth in the box's units, shaped (stretches, runs, offsets)."""
    size, half, growth = x.shape[1], rollout.box.half, []
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(len(x), size, min(size, _MOST))))[0]
    for steps in stretches.tolist():
        trails, offsets = rollout.linearised(x, basis.mT * half, dt, steps)
        x, (basis, stretch) = trails[:, -1], np.linalg.qr((offsets / half).mT)
        growth.append(np.log(np.abs(stretch.diagonal(axis1=1, axis2=2)) + 1e-16))
    return np.array(growth)
