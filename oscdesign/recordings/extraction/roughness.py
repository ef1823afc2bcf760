"""What is left of a signal once any cubic is taken out: its noise, jumps and kinks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oscdesign.values import Array

_MOST = 4096  # stretches that an estimate of noise looks at


def wiggles(time: Array, y: Array, stride: int = 1) -> Array:
    """Fourth divided differences, scaled so that white noise keeps its size in them."""
    if len(y) < 5:
        return np.zeros(1)
    times, values = (sliding_window_view(a, 5)[::stride] for a in (time, y))
    apart = (times[:, :, None] - times[:, None]) / (time[-1] - time[0]) * len(time) + np.eye(5)
    weights = 1 / np.where(apart == 0, 1e-6, apart).prod(axis=2)  # rows may share a time
    return np.sum(weights * (values - values[:, :1]), axis=1) / np.linalg.norm(weights, axis=1)


def white_noise(time: Array, y: Array) -> float:
    """Its standard deviation. The median lets sharp features pass."""
    return float(np.median(np.abs(wiggles(time, y, 1 + len(y) // _MOST))) / 0.6745)
