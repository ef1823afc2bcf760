"""How well a recording's laps repeat, and whether noise would do as well."""

import numpy as np

from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.series import (
    TINY,
    centred_mean,
    known_mean,
    known_variance,
    stacked,
    standardised,
    unexplained,
    wander,
)
from oscdesign.values import Array

# Smooth noise correlates this much from one "cycle" to the next. Evening out its pace can add the
# second. benchmarks/recordings.py counts how often it then passes.
_NOISE, _EVENING = 0.45, 0.4
_SURE = 3.3  # standard errors
_CLOSEST = 1e-6  # no repeat counts as closer, so that two flat stretches are not alike
RESOLUTION = 16  # phases in a cycle; finer detail is mostly noise


def likeness(laps: Laps) -> Array:
    """The share of each channel's variance that its mean cycle holds, once wander is out."""
    y = laps.swings
    variance = known_variance(y)
    return np.maximum(variance - unexplained(y, laps.lap), 0) / (variance + laps.rounding)


def overtones(laps: Laps) -> float:
    """The share of the mean cycle's variance that is outside its strongest harmonic."""
    cycle = known_mean(stacked(laps.by_phase(leading(laps)), laps.lap), axis=1)
    power = np.abs(np.fft.rfft(cycle)[:, 1:]) ** 2
    return float(1 - power.max(axis=1).sum() / (power.sum() + TINY))


def is_rhythm(laps: Laps) -> bool:
    """By Fisher's z for the cycles' correlation, over that of noise, in standard errors."""
    if laps.count < 2 and not _overlap_moves(laps):
        return False
    y = leading(laps)
    evened = laps.by_phase(y)
    rate = _independence(evened, laps.lap)
    # The less a cycle holds, the more alike the tracking can make two of them.
    freed = min(1, 2 / (rate * laps.lap + TINY))
    lag = round(laps.period / laps.view.step)
    scores = []
    for values, lap, usual in ((y, lag, _NOISE), (evened, laps.lap, _NOISE + freed * _EVENING)):
        pairs = np.count_nonzero(~np.isnan(values[:, lap:] - values[:, :-lap])) / len(y)
        excess = np.arctanh(_correlation(values, lap)) - np.arctanh(usual)
        scores.append(excess * np.sqrt(max(rate * pairs - 1 / 2, 0)))
    # The best channels of many, and the best part of a long recording, match by luck more often.
    tries = np.count_nonzero(np.ptp(laps.view.values, axis=1)) / len(y) / laps.matched.mean()
    return bool(max(scores) > _SURE + np.sqrt(np.log(max(tries, 1)) / 2))


def _overlap_moves(laps: Laps) -> bool:
    """Whether the rows themselves repeat. A lone step, less its wander, looks like a sawtooth."""
    y = standardised(laps.view.values[laps.weights > 0])
    return _correlation(y, round(laps.period / laps.view.step)) > _NOISE


def leading(laps: Laps) -> Array:
    """The channels that give the phase, weighted, without wander, and NaN where not matched."""
    chosen, width = laps.weights > 0, max(1, laps.lap // RESOLUTION)
    y = laps.view.values[chosen]
    y = centred_mean(y - wander(y, laps.lap, laps.matched), width)
    y[~(laps.view.known[chosen] & laps.matched)] = np.nan
    y[:, : width // 2 + 1] = y[:, -width // 2 - 1 :] = np.nan  # where the smoothing is lopsided
    return y * np.sqrt(laps.weights[chosen] / (known_mean(y**2) + TINY))[:, None]


def _independence(y: Array, lap: int) -> float:
    """Bartlett's count of the independent values in each sample, in time and across channels."""
    y, changes = np.nan_to_num(y), np.nan_to_num(y[:, lap:] - y[:, :-lap])
    products = np.fft.irfft(np.sum(np.abs(np.fft.rfft(y, 2 * y.shape[1])) ** 2, axis=0))
    memory = 2 * np.sum((products[: lap // 2] / (products[0] + TINY)) ** 2) - 1
    # A rhythm ties its channels together, but not their changes from one cycle to the next.
    return max(independent_channels(y), independent_channels(changes)) / max(memory, 1)


def independent_channels(y: Array) -> float:
    covariance = y @ y.T
    return float(np.trace(covariance) ** 2 / (np.sum(covariance**2) + TINY))


def _correlation(y: Array, lag: int) -> float:
    """Across a lag. What merely changes slowly is alike at shorter lags too, and does not count."""
    early, late = y[:, :-lag], y[:, lag:]
    both = ~np.isnan(early + late)
    early, late = (np.where(both, part, np.nan) for part in (early, late))
    lags = range(0, lag, max(1, 2 * lag // RESOLUTION))
    shorter = sum(known_mean((y[:, k:] - y[:, :-k]) ** 2).sum() for k in lags[1:]) / len(lags)
    spread = min(np.sum(known_variance(early) + known_variance(late)), shorter) + TINY
    return max(0.0, float(1 - (known_variance(early - late).sum() + _CLOSEST) / spread))
