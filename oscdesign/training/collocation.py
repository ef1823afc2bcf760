"""A net and a guess at its cycle as one vector of unknowns, so that both are solved for together.

The guess is held at evenly spaced phases, and its derivative is spectral. Where the defect
ωτ·x′ + x + W s(x) − bias vanishes, the guess is a cycle of the net with the wanted period.
It need not be a stable one: only a free run can tell.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.systems.continuous import ContinuousNet, leaky_velocity
from oscdesign.systems.squash import Squash
from oscdesign.values import Array

# Left free, a fit drives some ωτ towards 0, and the net becomes too stiff for a robot.
LEAST_OMEGA_TAU = 0.04


@dataclass(frozen=True, eq=False)
class Collocation:
    """`states` is (phases, neurons). An odd count of phases keeps the derivative exact."""

    states: Array
    W: Array
    bias: Array
    omega_tau: Array
    squash: Squash

    @classmethod
    def of(cls, net: ContinuousNet, states: Array, period: float) -> Self:
        return cls(states, net.W, net.bias, net.tau * 2 * np.pi / period, net.squash)

    def to_net(self, period: float) -> ContinuousNet:
        tau = self.omega_tau * period / (2 * np.pi)
        return ContinuousNet(self.W, tau, self.bias, self.squash, x0=self.states[0])

    @property
    def unknowns(self) -> Array:
        """States, weights, biases and log(ωτ − its least value), in that order."""
        log_tau = np.log(self.omega_tau - LEAST_OMEGA_TAU)
        return np.concatenate([self.states.ravel(), self.W.ravel(), self.bias, log_tau])

    def moved_to(self, unknowns: Array) -> Self:
        """Take new values for the leading unknowns. The rest keep theirs."""
        unknowns = np.r_[unknowns, self.unknowns[len(unknowns) :]]
        ends = np.cumsum([self.states.size, self.W.size, self.bias.size])
        states, W, bias, log_tau = np.split(unknowns, ends)
        states, W = states.reshape(self.states.shape), W.reshape(self.W.shape)
        omega_tau = LEAST_OMEGA_TAU + np.exp(log_tau.clip(-20, 20))  # a wild step must stay finite
        return replace(self, states=states, W=W, bias=bias, omega_tau=omega_tau)

    def defect(self) -> Array:
        synaptic = self.squash(self.states) @ self.W.T
        own = leaky_velocity(self.states, synaptic, self.omega_tau, self.bias)
        defect: Array = self.omega_tau * (fourier.derivative(self.states) - own)
        return defect.ravel()

    def jacobian(self) -> Array:
        """The derivative of `defect` by `unknowns`."""
        phases, size = self.states.shape
        every, eye = np.arange(phases), np.eye(size)
        spectral = fourier.derivative(np.eye(phases))
        by_states = np.einsum("ab,ij->aibj", spectral, np.diag(self.omega_tau))
        by_states[every, :, every, :] += eye + self.W * self.squash.slope(self.states)[:, None, :]
        by_W = np.einsum("ip,aq->aipq", eye, self.squash(self.states))
        by_bias = np.tile(-eye, (phases, 1))
        slopes = (self.omega_tau - LEAST_OMEGA_TAU) * fourier.derivative(self.states)
        by_tau = slopes[:, :, None] * eye
        parts = (by_states, by_W, by_bias, by_tau)
        return np.hstack([part.reshape(phases * size, -1) for part in parts])
