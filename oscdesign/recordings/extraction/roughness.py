"""What is left of a signal once any cubic is taken out: its noise, jumps and kinks."""

from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oscdesign.recordings.recording import LONG, SAMPLED, thinned
from oscdesign.values import Array

BULK = 0.97  # the share of values, or of steps, that are ordinary
SMOOTH = 0.7  # standard deviations; motion takes smaller steps, and noise steps by 1.1
_FEWEST = 32  # rows; in fewer, noise cannot be told from shape
_QUIET = 0.004  # noise, in standard deviations, that a fit to 1% can live with
_PATCHY = 500  # noise would hardly ever keep four rows this many times closer than its size
_MEDIAN_OF_NORMAL = NormalDist().inv_cdf(3 / 4)  # of its absolute value


def largest_step(steps: Array) -> float:
    """Of the ordinary ones."""
    return float(np.quantile(np.abs(thinned(steps)), BULK))


def is_smooth(y: Array) -> bool:
    """Whether it moves, and not as noise does."""
    return len(y) > _FEWEST / 2 and bool(0 < np.abs(np.diff(y)).mean() < SMOOTH * y.std())


def flickers(y: Array, turns: float) -> bool:
    """Whether it only flips its last digit, as an idle joint does, with more than so many turns."""
    levels = np.unique(thinned(y))
    if len(levels) < 2 or y.std() > 2 * np.diff(levels).min():
        return False
    steps = np.diff(y)
    return bool(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))) > turns)


def wiggles(time: Array, y: Array) -> Array:
    """Fourth divided differences, scaled so that white noise keeps its size in them."""
    if len(y) < 5:
        return np.zeros(1)
    times, values = (sliding_window_view(a, 5)[:: 1 + len(y) // SAMPLED] for a in (time, y))
    apart = (times[:, :, None] - times[:, None]) / (time[-1] - time[0]) * len(time) + np.eye(5)
    weights = 1 / np.where(apart == 0, 1e-6, apart).prod(axis=2)  # rows may share a time
    return np.sum(weights * (values - values[:, :1]), axis=1) / np.linalg.norm(weights, axis=1)


def noise_level(time: Array, y: Array) -> float:
    """Its standard deviation, or 0 if it is slight.

    Coarse rows look like noise in their wiggles, and sharp corners do in their spectrum.
    """
    if len(y) < _FEWEST:
        return 0.0
    rough = np.median(np.abs(wiggles(time, y))) / _MEDIAN_OF_NORMAL
    if np.ptp(sliding_window_view(y[:LONG], 4), axis=1).min() < rough / _PATCHY:
        return 0.0  # noise would leave no part of it flat
    start = y[:LONG] - y.mean()
    power = np.abs(np.fft.rfft(start)) ** 2 / len(start)
    level = min(rough, 1.3 * np.sqrt(np.median(power[-len(power) // 3 :]) / np.log(2)))
    return float(level) if level > _QUIET * y.std() else 0.0


def unpredictability(time: Array, y: Array) -> float:
    """The RMS distance of each row from a cubic through its four neighbours."""
    return float(np.sqrt(np.mean(wiggles(time, y) ** 2) * 70) / 6)
