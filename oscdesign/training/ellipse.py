"""Sinusoidal requests in terms of first harmonics: what is asked, the polish, and the check.

A phasor c stands for Re(c·exp(iωt)). Sinusoids keep xᵀAx constant exactly when cᵀAc = 0. For two
neurons that gives the amplitude ratio √(A22/A11) and cos(lag) = −A12/√(A11·A22).
"""

from dataclasses import replace
from typing import Self

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.least_squares import descend
from oscdesign.targets.shapes import sinusoids
from oscdesign.training.collocation import Collocation
from oscdesign.training.free_fit import MAX_UNKNOWNS
from oscdesign.training.lesson import ForcingOptions
from oscdesign.values import Array, numbered

AMPLITUDE_TOLERANCE = 0.02
PHASE_TOLERANCE = 2.0  # degrees
_GRIDS = (49, 97, 193, 385)  # phases
_IDLE = 0.3  # of the forced amplitude


def asked(options: ForcingOptions, found: Array) -> Array:
    """The phasors of all neurons that meet the request and lie closest to `found`."""
    assert options.phasors is not None
    phasors, free = found.copy(), options.free
    phasors[list(options.forced)] = options.phasors
    if options.shape is not None:
        for _ in range(100):  # Newton's method, by the shortest step
            slope = 2 * (options.shape @ phasors)[free]
            excess = phasors @ options.shape @ phasors
            phasors[free] -= excess * slope.conj() / (np.vdot(slope, slope).real + 1e-300)
    return phasors


def polish(options: ForcingOptions, W: Array, phasors: Array) -> Collocation:
    """Weights close to W with a free-running cycle of the right period and these phasors."""
    states = sinusoids(phasors, 1.0, numbered("x", options.size)).samples
    orbit = Collocation(states, W, np.zeros(len(W)), options.omega_tau, options.squash)
    # tanh's harmonics grow with the amplitude and the weights, so refine until they all fit.
    for phases in _GRIDS:
        if phases * options.size > MAX_UNKNOWNS:
            break
        point = _Polish(replace(orbit, states=fourier.resample(orbit.states, phases)), phasors)
        for point in descend(point, steps=100, gain=1e-3):  # noqa: B020
            if point.cost < 1e-22:
                break
        orbit = point.orbit
        if fourier.bandwidth(orbit.states, 1e-5 * np.abs(phasors).max()) < 0.4 * phases:
            break
    return orbit


def misses(options: ForcingOptions, states: Array) -> list[str]:
    """Where the first harmonics of a cycle, starting at the target's phase 0, fall short."""
    found = fourier.harmonics(states)[1]
    judged = list(options.forced)
    if options.shape is not None:
        judged += [i for i in options.free if i not in idle(options, states)]
    ratios = found[judged] / asked(options, found)[judged]
    sizes, angles = np.abs(ratios) - 1, np.degrees(np.angle(ratios / ratios[0]))
    return [
        f"x{i + 1} is off by {size:+z.1%} in amplitude and {angle:+z.1f}° in phase"
        for i, size, angle in zip(judged, sizes, angles, strict=True)
        if abs(size) > AMPLITUDE_TOLERANCE or abs(angle) > PHASE_TOLERANCE
    ]


def idle(options: ForcingOptions, states: Array) -> list[int]:
    """The free neurons that hardly move, allowing for a shape that asks them to be small."""
    weight = 1 if options.shape is None else np.sqrt(np.diag(options.shape))
    swing = weight * states.std(axis=0)
    return [i for i in options.free if swing[i] < _IDLE * swing[list(options.forced)].min()]


class _Polish:
    """The defect and the first harmonics' miss, as a function of the states and weights."""

    def __init__(self, orbit: Collocation, phasors: Array) -> None:
        self.orbit, self.phasors = orbit, phasors
        phases, size = orbit.states.shape
        # States are counted in amplitudes, so that a step is damped alike at any scale.
        self._unit = np.abs(phasors).max()
        self._scale = np.r_[np.full(phases * size, self._unit * np.sqrt(phases)), np.ones(size**2)]
        self.parameters = orbit.unknowns[: len(self._scale)] / self._scale
        miss = fourier.harmonics(orbit.states)[1] - phasors
        self._residual = np.r_[orbit.defect() / np.sqrt(phases), miss.real, miss.imag] / self._unit
        self.cost = float(self._residual @ self._residual)

    def moved_to(self, parameters: Array) -> Self:
        return type(self)(self.orbit.moved_to(parameters * self._scale), self.phasors)

    def normal_equations(self) -> tuple[Array, Array]:
        phases, size = self.orbit.states.shape
        first = np.kron(fourier.harmonics(np.eye(phases))[1], np.eye(size))
        first = np.hstack([first, np.zeros((size, size**2))])
        defect = self.orbit.jacobian()[:, : len(self._scale)] / np.sqrt(phases)
        jacobian = np.vstack([defect, first.real, first.imag]) * self._scale / self._unit
        return jacobian.T @ jacobian, self._residual @ jacobian
