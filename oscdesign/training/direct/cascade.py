"""A pacemaker and a chain of followers: its orbit, its best readout, and their derivatives.

Each follower listens only to earlier neurons, so it is a leaky filter of a periodic signal and
the orbit needs no integration. Time is in radians of the cycle, so each τ becomes ωτ.
Signals are shaped (neurons, phases).
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.training.direct.pacemaker import Pacemaker, firm
from oscdesign.values import Array

# A follower's own multiplier is exp(−2π / ωτ), at most 0.04. A smaller ωτ makes a net stiff.
MIN_OMEGA_TAU, MAX_OMEGA_TAU = 0.08, 2.0
# The price of the outputs' variance under noise in the neurons, against the squared error.
NOISE_PRICE = 1e-5
# The share of a neuron's noise variance that a listener's leak lets through.
_PASSED_ON = 0.25
_DECAY = 1e-7
# Only the newest followers move once there are more parameters than this, which keeps a step cheap.
_MOVING_PARAMETERS = 400


def omega_tau_of(dial: Array) -> Array:
    """Map an unbounded parameter into the allowed ωτ."""
    return MIN_OMEGA_TAU * (MAX_OMEGA_TAU / MIN_OMEGA_TAU) ** ((1 + np.tanh(dial / 2)) / 2)


@dataclass(frozen=True, eq=False)
class Goal:
    """What the readout should give, on the phases where the orbit is computed."""

    samples: Array  # (phases, directions), scaled so that squared errors add over directions
    lost: float  # the squared error of what `samples` leaves out
    strictness: float  # scales both penalties
    pacemaker: Pacemaker = field(default_factory=firm)

    @cached_property
    def driving(self) -> Array:
        return fourier.resample(self.pacemaker.states, len(self.samples)).T

    def leak(self, signals: Array, omega_tau: Array | float) -> Array:
        """The periodic solution of ωτ·x′ = −x + signal, less its mean."""
        count = signals.shape[-1]
        frequencies = np.arange(count // 2 + 1) / self.pacemaker.laps
        gain = 1 / (1 + 1j * np.multiply.outer(omega_tau, frequencies))
        gain[..., 0] = gain[..., -1] = 0
        return np.fft.irfft(gain * np.fft.rfft(signals), count)


class Cascade:
    """The followers' parameters, evaluated. `followers[k]` is (weights…, mean, dial of ωτ).

    `shift` is the goal's phase, in radians, when the pacemaker is at its own phase 0.
    """

    def __init__(self, goal: Goal, shift: float, followers: tuple[Array, ...] = ()) -> None:
        self.goal, self.shift, self.followers = goal, shift, followers
        self.size, self.phases = size, phases = 2 + len(followers), len(goal.samples)
        self.W = np.zeros((size, size))  # without the pacemaker's own weights
        self.mean = np.array(
            [*goal.driving.mean(axis=1), *(follower[-2] for follower in followers)]
        )
        self.omega_tau = np.full(size, 2 * np.pi / (goal.pacemaker.cycle.period or 0))
        self.omega_tau[2:] = omega_tau_of(np.array([follower[-1] for follower in followers]))
        self.swing = np.empty((size, phases))  # the state less its mean
        self.firing = np.empty((size, phases))  # tanh of the state
        self.swing[:2], self.firing[:2] = goal.driving - self.mean[:2, None], np.tanh(goal.driving)
        for i, follower in enumerate(followers, 2):
            self.W[i, :i] = follower[:-2]
            self.swing[i] = goal.leak(-self.W[i, :i] @ self.firing[:i], self.omega_tau[i])
            self.firing[i] = np.tanh(self.swing[i] + self.mean[i])

        # Noise in proportion to each neuron's swing, and what it picks up from those before it.
        # A ridge on this stops the fit from resting on large signals that nearly cancel.
        covariance = self.swing @ self.swing.T / phases
        self._price = NOISE_PRICE * goal.strictness
        self._passing = _PASSED_ON * np.mean((1 - self.firing**2) ** 2, axis=1)
        self._spreading = np.linalg.inv(np.eye(size) - self.W**2 * self._passing)
        self._noise = self._spreading @ np.diag(covariance)
        self._gram = covariance + np.diag(self._price * self._noise + 1e-14)

        self.wanted = fourier.resample(goal.samples, phases, shift / (2 * np.pi)).T
        self.readout = np.linalg.solve(self._gram, self.swing @ self.wanted.T / phases)
        self.residual = self.readout.T @ self.swing - self.wanted
        misfit = float(np.sum(self.residual**2)) / phases
        self.error = float(np.sqrt(misfit + goal.lost))

        counts = np.cumsum([len(follower) for follower in reversed(followers)])
        self._first_moving = size - int(np.sum(counts <= _MOVING_PARAMETERS))
        self.parameters = np.concatenate([[shift], *followers[self._first_moving - 2 :]])
        self._decay = np.r_[0, np.full(len(self.parameters) - 1, _DECAY * goal.strictness)]
        output_noise = self._noise @ np.sum(self.readout**2, axis=1)
        self.cost = float(misfit + self._price * output_noise + self._decay @ self.parameters**2)

    def moved_to(self, parameters: Array) -> Self:
        ends = 1 + np.cumsum([0, *range(self._first_moving + 2, self.size + 2)])
        moved = np.split(parameters, ends)[1:-1]
        fixed = self.followers[: self._first_moving - 2]
        return type(self)(self.goal, parameters[0], (*fixed, *moved))

    def worth(self, signals: Array) -> Array:
        """For each signal, the fall in squared error if the readout could use it too."""
        shared = signals @ self.swing.T / self.phases
        known = np.sum(shared * np.linalg.solve(self._gram, shared.T).T, axis=1)
        novelty = np.mean(signals**2, axis=1) * (1 + self._price) - known
        fall: Array = np.sum((signals @ self.residual.T / self.phases) ** 2, axis=1)
        return fall / (novelty + 1e-12)

    def normal_equations(self) -> tuple[Array, Array]:
        """The exact gradient, with the readout projected out of the curvature (Kaufman's form)."""
        moving, phases = slice(self._first_moving, None), self.phases
        count = len(self.parameters)
        d_swing, d_firing = self._tangents()

        # What a unit of noise variance in each neuron costs, through the readout and its listeners.
        exposure = self._price * np.sum(self.readout**2, axis=1) @ self._spreading
        by_swing = self.readout @ self.residual + exposure[:, None] * self.swing
        by_firing = -2 * _PASSED_ON * (exposure @ self.W**2 * self._noise)[:, None]
        by_firing = by_firing * self.firing * (1 - self.firing**2)
        gradient = np.sum(d_swing @ by_swing[moving, :, None], axis=0)[:, 0]
        gradient += np.sum(d_firing @ by_firing[moving, :, None], axis=0)[:, 0]
        d_wanted = fourier.derivative(self.wanted.T).T
        if not self.goal.pacemaker.is_free:
            d_wanted[:] = 0
        gradient[0] = -np.sum(d_wanted * self.residual)

        # Moving neurons can push the outputs along no more directions than there are of them.
        directions, mixing = np.linalg.qr(self.readout[moving].T)
        jacobian = np.tensordot(mixing, d_swing, 1)
        jacobian[:, 0] = -directions.T @ d_wanted
        basis = np.linalg.solve(np.linalg.cholesky(self._gram), self.swing) / np.sqrt(phases)
        curvature = np.zeros((count, count))
        for rows in jacobian:
            absorbed = rows @ basis.T
            curvature += rows @ rows.T - absorbed @ absorbed.T
        absorbed = d_wanted @ basis.T
        curvature[0, 0] = np.sum(d_wanted**2) - np.sum(absorbed**2) or 1

        on_weights = np.outer(exposure, self._passing * self._noise)
        rows = [np.r_[on_weights[i, :i], 0, 0] for i in range(self._first_moving, self.size)]
        ridge = self._decay + np.concatenate([[0], *rows])
        return curvature / phases + np.diag(ridge), gradient / phases + ridge * self.parameters

    def _tangents(self) -> tuple[Array, Array]:
        """The derivatives of `swing` and `firing`, shaped (moving neurons, parameters, phases)."""
        first = self._first_moving
        d_swing = np.zeros((self.size - first, len(self.parameters), self.phases))
        d_firing = np.zeros_like(d_swing)
        own = 1  # where this neuron's parameters begin
        for k, i in enumerate(range(first, self.size)):
            mean, dial = own + i, own + i + 1
            drive = np.zeros((dial + 1, self.phases))
            drive[:own] = -np.tensordot(self.W[i, first:i], d_firing[:k, :own], 1)
            drive[own:mean] = -self.firing[:i]
            setting = self.followers[i - 2][-1]
            d_log_tau = np.log(MAX_OMEGA_TAU / MIN_OMEGA_TAU) * (1 - np.tanh(setting / 2) ** 2) / 4
            slope = fourier.derivative(self.swing[i]) / self.goal.pacemaker.laps
            drive[dial] = -self.omega_tau[i] * d_log_tau * slope
            d_swing[k, : dial + 1] = self.goal.leak(drive, self.omega_tau[i])
            slope = 1 - self.firing[i] ** 2
            d_firing[k, : dial + 1] = slope * d_swing[k, : dial + 1]
            d_firing[k, mean] = slope
            own = dial + 1
        return d_swing, d_firing
