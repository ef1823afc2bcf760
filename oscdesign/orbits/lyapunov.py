"""Lyapunov exponents, by Benettin's method."""

import numpy as np

from oscdesign.systems.system import Tracer
from oscdesign.values import Array

_MOST = 4


def exponents(
    tracer: Tracer, x: Array, dt: float, ends: Array, skipped: int, scale: float
) -> Array:
    """The largest few, per unit of time and in falling order.

    Small offsets ride along with the run from x, and are made orthonormal at each step in `ends`.
    The first `skipped` stretches only let them align.
    """
    nudge, growth, ends = 1e-6 * scale, [], np.r_[0, np.round(ends)].astype(int)
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(len(x), min(len(x), _MOST))))[0].T
    for steps in np.diff(ends).tolist():
        _, later = tracer(np.vstack([x, x + nudge * basis, x - nudge * basis]), dt, steps)
        ahead, behind = np.split(later[1:], 2)
        orthonormal, stretch = np.linalg.qr((ahead - behind).T / (2 * nudge))
        x, basis = later[0], orthonormal.T
        growth.append(np.log(np.abs(np.diag(stretch)) + 1e-16))
    return np.sort(np.sum(growth[skipped:], axis=0))[::-1] / ((ends[-1] - ends[skipped]) * dt)
