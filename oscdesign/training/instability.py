"""A smooth measure of how unstable a collocation's cycle is, for a fit to push down."""

from functools import cached_property
from itertools import accumulate

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.arrays import RUNAWAY
from oscdesign.training.collocation import LEAST_OMEGA_TAU, Collocation
from oscdesign.values import Array

_SUBSTEPS = 3


class Instability:
    """`value` is log Σ |μ|² over the Floquet multipliers, by the implicit midpoint rule.

    The trivial multiplier is 1, so the value nears 0 as the others vanish. Summing over all of
    them avoids having to tell which is the trivial one while the guess is not yet a cycle.
    """

    def __init__(self, orbit: Collocation) -> None:
        self.orbit = orbit
        self._states = fourier.resample(orbit.states, _SUBSTEPS * len(orbit.states))
        self._step, eye = 2 * np.pi / len(self._states), np.eye(len(orbit.W))
        self._slopes = orbit.squash.slope(self._states)[:, None, :]
        self._jacobians = -(eye + orbit.W * self._slopes) / orbit.omega_tau[:, None]
        self._implicit = np.linalg.inv(eye - self._step / 2 * self._jacobians)
        self._maps = 2 * self._implicit - eye
        with np.errstate(over="ignore", invalid="ignore"):
            self._before = np.array(list(accumulate(self._maps, lambda a, b: b @ a, initial=eye)))
        if np.abs(self._before[-1]).max() < RUNAWAY:
            self._multipliers, self._vectors = np.linalg.eig(self._before[-1])
            self.value = float(np.log(np.sum(np.abs(self._multipliers) ** 2) + 1e-300))
        else:
            self.value = np.inf

    @cached_property
    def gradient(self) -> Array:
        """The derivative of `value` by the collocation's unknowns."""
        orbit, vectors = self.orbit, self._vectors
        # d value = trace(outer · d monodromy).
        outer = (vectors * self._multipliers.conj() @ np.linalg.pinv(vectors)).real
        outer *= 2 / np.exp(self.value)
        after = np.array(list(accumulate(self._maps[:0:-1], np.matmul, initial=outer)))[::-1]
        by_jacobian = self._step * (self._implicit @ self._before[:-1] @ after @ self._implicit).mT
        by_synapse = -by_jacobian / orbit.omega_tau[:, None]
        slope = orbit.squash.slope
        bend = (slope(self._states + 1e-5) - slope(self._states - 1e-5)) / 2e-5
        fine = np.sum(by_synapse * orbit.W, axis=1) * bend
        by_states = _SUBSTEPS * fourier.resample(fine, len(orbit.states))
        by_W = np.sum(by_synapse * self._slopes, axis=0)
        by_tau = np.sum(by_synapse * self._jacobians, axis=(0, 2))
        by_tau *= orbit.omega_tau - LEAST_OMEGA_TAU
        return np.concatenate([by_states.ravel(), by_W.ravel(), np.zeros(len(by_tau)), by_tau])
