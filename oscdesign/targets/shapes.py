"""Targets given by a formula."""

import numpy as np

from oscdesign.targets.target import Target
from oscdesign.values import Array

_ANGLE = 2 * np.pi * np.arange(128) / 128

SHAPES = {
    "circle": Target(np.c_[np.cos(_ANGLE), np.sin(_ANGLE)], 2 * np.pi, ("x", "y")),
    "eight": Target(np.c_[np.cos(_ANGLE), np.sin(2 * _ANGLE)], 2 * np.pi, ("x", "y")),
}


def sinusoids(phasors: Array, period: float, channels: tuple[str, ...]) -> Target:
    """Channel i is Re(phasors[i] · exp(2πi t / period))."""
    return Target(np.outer(np.exp(1j * _ANGLE), phasors).real, period, channels)
