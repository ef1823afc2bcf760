"""Levenberg–Marquardt on the free run, with RTRL's derivatives and no teacher.

A forced run is not a free one, so training leaves errors of shape and period. The polish runs the
net from its cycle and from kicked states, and fits the laps that follow to the target. The kicked
runs make it pay for a slow return, so that accuracy is not bought with stability.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from jax import lax

from oscdesign.analysis.performance import LAPS, shape_error
from oscdesign.numerics import fourier
from oscdesign.numerics.arrays import RUNAWAY, wrapped
from oscdesign.numerics.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.numerics.least_squares import descend
from oscdesign.training.rtrl.candidate import Candidate, free_laps, halves
from oscdesign.training.rtrl.options import RtrlOptions
from oscdesign.training.rtrl.rtrl import Rtrl
from oscdesign.values import Array, Progress

_KICKS, _KICK = 5, 0.1  # kicked starts, and their size in each state's standard deviations
_SETTLING, _FITTED = 1, 2  # laps
_LOST = 0.3  # a kicked run that ends this much further from the target teaches nothing
# What the period's error counts for beside the shape's, in each round. A high weight from the
# outset traps the descent.
_PERIOD_WEIGHTS = (3.0, 10.0, 10.0, 10.0, 10.0, 10.0)
_STEPS = 25  # in a round


def polish(
    options: RtrlOptions, start: Candidate, aim: float, rng: np.random.Generator, progress: Progress
) -> Candidate:
    """The candidate of highest P_ss on the way down to an error of `aim`."""
    best, highest = start, halves(options, [start]).mean()
    for point in _descent(options, start, rng):
        progress(f"polishing, error {point.errors[0]:.2%}", None)
        candidate = point.candidate
        if (p_ss := halves(options, [candidate]).mean()) > highest:
            best, highest = candidate, p_ss
            if np.hypot(point.errors[0], _PERIOD_WEIGHTS[-1] * point.drift) < aim:
                break
    return best


def _descent(
    options: RtrlOptions, candidate: Candidate, rng: np.random.Generator
) -> Iterator["FreeRuns"]:
    """Rounds of descent. The cycle moves as the weights do, so each round draws new starts."""
    for weight in _PERIOD_WEIGHTS:
        cycle = free_laps(options, candidate.w[None], candidate.x[None, None], LAPS - 1, 1)[0][0, 0]
        if not np.abs(cycle).max() < RUNAWAY:
            return
        starts = cycle[np.arange(_KICKS + 1) * options.steps // (_KICKS + 1)]
        kicked = starts.copy()
        kicked[1:] += _KICK * cycle.std(axis=0) * rng.normal(size=kicked[1:].shape)
        errors = FreeRuns(options, candidate, kicked, weight).errors
        kept = errors < errors[0] + _LOST
        first = last = FreeRuns(options, candidate, np.where(kept[:, None], kicked, starts), weight)
        if first.cost == np.inf:
            return
        for last in descend(first, _STEPS, gain=0.01):
            yield last
        if weight == _PERIOD_WEIGHTS[-1] and not last.cost < 0.9 * first.cost:
            return
        candidate = last.candidate


class FreeRuns:
    """The runs from `starts`, each lap against the target at its own best phase.

    The first start is on the cycle, and the `drift` of its phase is the period's error. The
    parameters are the weights, then the gains' logarithms, then the offsets.
    """

    def __init__(
        self, options: RtrlOptions, net: Candidate, starts: Array, period_weight: float
    ) -> None:
        self.options, self.net, self.starts = options, net, starts
        self.period_weight = period_weight
        self.parameters = np.r_[net.w, np.log(net.gain), net.offset]
        states, y = free_laps(options, net.w[None], starts[None], _SETTLING, _FITTED)
        self.end, self.errors, self.cost = states[0, 0, -1], np.full(len(starts), np.inf), np.inf
        if np.abs(y).max() < RUNAWAY:
            target = options.target.standardised
            self.swing = net.gain * y.reshape(len(starts), _FITTED, options.steps, options.visible)
            errors, shifts = shape_error(target, options.phase, self.swing + net.offset)
            self.miss = self.swing + net.offset - target.at(options.phase + shifts[..., None])
            self.errors = errors[:, -1]
            self.drift = wrapped(shifts[0, -1] - shifts[0, -2])
            self.cost = float(np.mean(self.miss**2) + (period_weight * self.drift) ** 2)

    @property
    def candidate(self) -> Candidate:
        return replace(self.net, x=self.end)

    def moved_to(self, parameters: Array) -> Self:
        ends = np.cumsum([len(self.net.w), self.options.visible])
        w, log_gain, offset = np.split(parameters, ends)
        net = replace(self.net, w=w, gain=np.exp(np.clip(log_gain, -20, 20)), offset=offset)
        return type(self)(self.options, net, self.starts, self.period_weight)

    @np.errstate(all="ignore")
    def normal_equations(self) -> tuple[Array, Array]:
        count = len(self.parameters)
        curvature, gradient = np.zeros((count, count)), np.zeros(count)
        for run, start in enumerate(self.starts):
            by_phase = []
            for lap, jacobian in enumerate(self._jacobians(start, self.swing[run])):
                swing, miss = self.swing[run, lap], self.miss[run, lap]
                gradient += miss.ravel() @ jacobian / self.miss.size
                # The best phase keeps the miss at right angles to the target's heading.
                heading = 2 * np.pi * fourier.derivative(swing - miss)
                stiffness = np.sum(heading**2 - miss * 2 * np.pi * fourier.derivative(heading))
                by_phase.append(heading.ravel() @ jacobian / stiffness)
                # Project out the phase direction.
                slide = np.gradient(swing, 1 / len(swing), axis=0, edge_order=2)
                jacobian -= np.outer(slide, by_phase[-1])
                curvature += jacobian.T @ jacobian / self.miss.size
            if run == 0:
                by_drift = self.period_weight * (by_phase[-1] - by_phase[-2])
                curvature += np.outer(by_drift, by_drift)
                gradient += self.period_weight * self.drift * by_drift
        if not np.trace(curvature) < RUNAWAY:  # a chaotic run shows no way down
            return np.eye(count), np.zeros(count)
        # The ridge keeps the system solvable where the damping is lost in rounding.
        return curvature + 1e-14 * np.trace(curvature) * np.eye(count), gradient

    def _jacobians(self, start: Array, swing: Array) -> Array:
        """The derivatives of one run's outputs, a matrix for each lap."""
        options, swing = self.options, np.vstack(list(swing))
        rtrl, eye = Rtrl(options.architecture, options.visible, forcing=0.0), np.eye(len(swing.T))
        with double_on_cpu():
            H = np.asarray(_compiled(rtrl, self.net.w, start, options.steps))
        parts = self.net.gain[:, None] * H, swing[..., None] * eye, np.tile(eye, (len(H), 1, 1))
        return np.concatenate(parts, axis=2).reshape(_FITTED, -1, len(self.parameters))


def _sensitivities(rtrl: Rtrl, w: Any, x: Any, steps: int) -> Any:
    def step(trace: Any, _: None) -> Any:
        trace, _, H = rtrl.step(w, trace, np.zeros(rtrl.visible))
        return trace, H

    H = lax.scan(step, rtrl.begin(x), length=(_SETTLING + _FITTED) * steps)[1]
    return H[_SETTLING * steps :]


_compiled = jit_on_one_core(_sensitivities, "rtrl", "steps")
