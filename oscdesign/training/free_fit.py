"""Fit every weight, bias and τ of a net to a target, moving no further than the fit needs.

A free fit from a random start is accurate, but its cycle is mostly unstable or has a small
basin. So the fit stays close to the net it starts from, and pays for large Floquet multipliers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.least_squares import descend
from oscdesign.systems.readout import Readout
from oscdesign.training.collocation import Collocation
from oscdesign.training.instability import Instability
from oscdesign.values import Array

# Steps cost the cube of neurons × phases. Past this, one attempt would take minutes.
MAX_UNKNOWNS = 2000
_PULLS = (1e-3, 2e-4, 4e-5, 8e-6, 1.6e-6)
# Prices against the squared error: of readout weights, of high harmonics, of changes in xᵀAx.
_RIDGE, _ROUGHNESS, _SHAPING = 3e-6, 0.1, 1.0
_STABLE = 0.1  # an `Instability` under this, a multiplier of about 0.3, costs nothing


@dataclass(frozen=True, eq=False)
class _Problem:
    wanted: Array  # (phases, channels), standardised
    matrix: Array | None  # a fixed readout, or None to solve for the best one
    shape: Array | None  # A, if xᵀAx should stay constant
    anchor: Array  # the unknowns at the start
    pull: float  # the price of moving from them
    rigour: float  # the weight of the defect
    stability: float  # the weight of instability


class FreeFit:
    """A collocation scored against the target."""

    def __init__(self, problem: _Problem, orbit: Collocation) -> None:
        self.problem, self.orbit, self.parameters = problem, orbit, orbit.unknowns
        states, (phases, channels) = orbit.states, problem.wanted.shape
        if problem.matrix is None:
            swing = states - states.mean(axis=0)
            gram = swing.T @ swing + phases * _RIDGE * np.eye(len(orbit.W))
            regress = np.linalg.solve(gram, swing.T)
            matrix = (regress @ problem.wanted).T
            self.readout = Readout(matrix, -matrix @ states.mean(axis=0))
            self._unabsorbed = np.eye(phases) - 1 / phases - swing @ regress
        else:
            self.readout = Readout(problem.matrix, np.zeros(channels))
            self._unabsorbed = np.eye(phases)
        self._residual = self.readout(states) - problem.wanted
        self._defect = orbit.defect()
        self.error = float(np.sqrt(np.mean(self._residual**2)))
        # Harmonics near the grid's limit alias, which would let a false cycle pass.
        self._rough = _top_third(states)
        self._moved = (self.parameters - problem.anchor)[states.size :]
        self._level = np.zeros(phases)
        if problem.shape is not None:
            level = np.sum(states @ problem.shape * states, axis=1)
            self._level = _SHAPING * (level - level.mean())
        self._instability = Instability(orbit)
        self._excess = problem.stability * max(0.0, self._instability.value - _STABLE)
        self.cost = float(
            self.error**2
            + _RIDGE * np.sum(self.readout.matrix**2) / channels
            + problem.rigour**2 * np.mean(self._defect**2)
            + _ROUGHNESS * np.sum(self._rough**2) / phases
            + np.mean(self._level**2)
            + self._excess**2
            + problem.pull * self._moved @ self._moved
        )

    def moved_to(self, parameters: Array) -> Self:
        return type(self)(self.problem, self.orbit.moved_to(parameters))

    def normal_equations(self) -> tuple[Array, Array]:
        jacobian, matrix = self.orbit.jacobian(), self.readout.matrix
        weight = self.problem.rigour**2 / len(self._defect)
        curvature, gradient = weight * (jacobian.T @ jacobian), weight * self._defect @ jacobian
        (phases, size), count = self.orbit.states.shape, self.orbit.states.size
        states, rest = slice(count), slice(count, None)
        gram = matrix.T @ matrix / self._residual.size
        curvature[states, states] += np.kron(self._unabsorbed, gram)
        gradient[states] += (self._residual @ matrix).ravel() / self._residual.size
        rough = _ROUGHNESS / phases
        curvature[states, states] += np.kron(rough * _top_third(np.eye(phases)), np.eye(size))
        gradient[states] += rough * self._rough.ravel()
        curvature[rest, rest] += self.problem.pull * np.eye(len(self._moved))
        gradient[rest] += self.problem.pull * self._moved
        if self.problem.shape is not None:
            slopes = 2 * _SHAPING * self.orbit.states @ self.problem.shape
            rows = ((np.eye(phases) - 1 / phases)[:, :, None] * slopes).reshape(phases, count)
            curvature[states, states] += rows.T @ rows / phases
            gradient[states] += self._level @ rows / phases
        if self._excess:
            row = self.problem.stability * self._instability.gradient
            curvature += np.outer(row, row)
            gradient += self._excess * row
        return curvature, gradient


def phases_for(standard: Array, aim: float, neurons: int) -> int:
    """An odd count of phases with room for the target's harmonics and the neurons' sharper ones."""
    most = min(64, MAX_UNKNOWNS // (2 * neurons) - 1)
    return 2 * int(max(20, min(3.2 * fourier.bandwidth(standard, aim), most))) + 1


def attempts_for(neurons: int, phases: int) -> int:
    """How many starts to try before giving up. Large fits are slow, so they get fewer."""
    return int(np.clip(3000 / (neurons * phases), 2, 16))


def fit_freely(
    start: Collocation,
    wanted: Array,
    aim: float,
    record: Callable[[float], None],
    matrix: Array | None = None,
    shape: Array | None = None,
) -> FreeFit:
    """Loosen the pull towards `start` until the error is under `aim`, or can fall no further."""

    def solve(orbit: Collocation, pull: float, rigour: float, stability: float) -> FreeFit:
        problem = _Problem(wanted, matrix, shape, start.unknowns, pull, rigour, stability)
        point = FreeFit(problem, orbit)
        if not np.isfinite(point.cost):
            return point
        for point in descend(point, steps=40, gain=0.02):  # noqa: B020
            record(point.error)
        return point

    orbit, strictness = start, min(1.0, (aim / 0.01) ** 2)
    for pull in _PULLS:
        # A light weight on the defect lets the orbit cut corners on its way to the target.
        point = solve(orbit, pull=pull * strictness, rigour=2, stability=aim / 3)
        orbit = point.orbit
        if point.error < aim or pull == _PULLS[-1]:
            for rigour in (20, 200):
                point = solve(point.orbit, pull=pull * strictness, rigour=rigour, stability=2 * aim)
            if point.error < aim:
                break
    return point


def _top_third(samples: Array) -> Array:
    """The part of a signal in the top third of the harmonics that its samples can hold."""
    smooth = fourier.resample(samples, 2 * len(samples) // 3)
    return samples - fourier.resample(smooth, len(samples))
