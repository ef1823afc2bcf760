"""Targets given by a formula."""

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.targets.target import Target
from oscdesign.values import Array

_ANGLE = 2 * np.pi * np.arange(128) / 128

SHAPES = {
    "circle": Target(np.c_[np.cos(_ANGLE), np.sin(_ANGLE)], 2 * np.pi, ("x", "y")),
    "eight": Target(np.c_[np.cos(_ANGLE), np.sin(2 * _ANGLE)], 2 * np.pi, ("x", "y")),
}


def is_circle(target: Target) -> bool:
    """Whether it is two sinusoids a quarter turn apart, in any units and from any phase."""
    standard = target.standard
    round_ = standard.shape[1] == 2 and np.ptp(np.linalg.norm(standard, axis=1)) < 1e-2
    return bool(round_ and fourier.bandwidth(standard, 1e-2) == 1)


def sinusoids(phasors: Array, period: float, channels: tuple[str, ...]) -> Target:
    """Channel i is Re(phasors[i] · exp(2πi t / period))."""
    return Target(np.outer(np.exp(1j * _ANGLE), phasors).real, period, channels)
