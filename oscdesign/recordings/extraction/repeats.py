"""The lags after which a view comes back to where it was."""

from dataclasses import dataclass

import numpy as np

from oscdesign.recordings.recording import View
from oscdesign.values import Array

_LONGEST = 0.9  # lag, as a share of the view


@dataclass(frozen=True, eq=False)
class Repeat:
    """`mismatch` is 0 for a perfect repeat, and 1 for no more likeness than chance gives."""

    period: float
    mismatch: float
    weights: Array  # of each channel: 0 for one with no rhythm, up to 1
    sure: bool = True  # chance is unlikely to give it


def mismatches(view: View) -> Array:
    """Each channel's squared difference at each lag, over its mean at the shorter lags.

    That is YIN's measure (de Cheveigné and Kawahara 2002). Unlike a correlation, it is not fooled
    by offsets, slow wander or rests. A steady drift is taken out at each lag.
    """
    count = len(view)
    y = view.values - view.values.mean(axis=1, keepdims=True)
    lags = np.arange(int(_LONGEST * count))
    size = 2 ** int(np.ceil(np.log2(count + len(lags))))
    products = np.fft.irfft(np.abs(np.fft.rfft(y, size)) ** 2)[:, : len(lags)]
    energy = np.pad(np.cumsum(y**2, axis=1), [(0, 0), (1, 0)])
    both = energy[:, count : count - len(lags) : -1] + energy[:, -1:] - energy[:, : len(lags)]
    floor = 1e-12 * energy[:, -1:] / count + 1e-300  # keeps rounding from passing for a match
    difference = np.maximum((both - 2 * products) / (count - lags), 0) + floor
    return difference * (lags + 1) / np.cumsum(difference, axis=1)


def repeats(view: View, row_step: float) -> list[Repeat]:
    """Shortest first, and each closer than the last."""
    each = np.minimum(mismatches(view), 1)
    lags = _dips(each.mean(axis=0), 3 * max(1, row_step / view.step))
    if not len(lags):
        return []
    # Early dips rest on the most data, so they say which channels have a rhythm. Only a very
    # close match counts later.
    likeness = 1 - each[:, lags]
    score = likeness.mean(axis=0) * np.sqrt(1 - lags / len(view))
    telling = lags <= 4.5 * lags[np.argmax(score > 0.7 * score.max())]
    best = np.where(telling | (likeness > 0.95) & (lags < 0.7 * len(view)), likeness, 0).max(axis=1)
    weights = np.where(best > 0.4 * best.max(), best**2, 0)
    mismatch = weights @ each / weights.sum()

    y = view.values[weights > 0] - view.values[weights > 0].mean(axis=1, keepdims=True)
    y *= np.sqrt(weights[weights > 0] / np.sum(y**2, axis=1))[:, None]
    memory = max(_memory(y), row_step / view.step)
    found: list[Repeat] = []
    for lag in _dips(mismatch, lags[0] / 2):
        closer = mismatch[lag] < (0.8 * found[-1].mismatch - 1e-4 if found else 0.85)
        if closer and (surprise := _surprise(y, lag, memory, mismatch[lag])) > 1.2:
            sure = surprise > 4 + 0.3 * np.log(len(weights) / len(y))
            before, at, after = mismatch[lag - 1 : lag + 2]
            part = (before - after) / (2 * (before - 2 * at + after))
            found.append(Repeat((lag + part) * view.step, float(at), weights, sure))
    return found


def repeat_near(view: View, period: float) -> Repeat:
    """The closest repeat within 5% of a period that the user gave."""
    each = np.minimum(mismatches(view), 1)
    middle = min(round(period / view.step), each.shape[1] - 1)
    lags = np.arange(round(0.95 * middle), min(round(1.05 * middle) + 1, each.shape[1]))
    lag = lags[each[:, lags].mean(axis=0).argmin()]
    likeness = 1 - each[:, lag]
    weights = np.where(likeness >= 0.4 * likeness.max(), likeness**2 + 1e-12, 0)
    found = lag * view.step if lags[0] < lag < lags[-1] else period
    return Repeat(found, float(weights @ each[:, lag] / weights.sum()), weights)


def _memory(y: Array) -> int:
    """The samples that it takes to forget a value: a quarter period, for a sine."""
    size = 2 << y.shape[1].bit_length()
    products = np.fft.irfft(np.sum(np.abs(np.fft.rfft(y, size)) ** 2, axis=0))
    return int(np.argmax(products < 0.25 * products[0]) * 1.2)


def _surprise(y: Array, lag: int, memory: float, mismatch: float) -> float:
    """Fisher's z for the likeness across a lag, in the standard errors that noise would have."""
    early, late = (part - part.mean(axis=1, keepdims=True) for part in (y[:, :-lag], y[:, lag:]))
    # Two quiet stretches are close without being alike.
    apart = np.sum((early - late) ** 2) / (np.sum(early**2) + np.sum(late**2) + 1e-300)
    covariance = y @ y.T
    channels = np.sqrt(len(y) * np.trace(covariance) ** 2 / np.sum(covariance**2))
    independent = channels * early.shape[1] / min(memory, lag / 4)
    # Among many lags some match by luck, and the more so the longer the lag.
    tries = 1 + 0.12 * np.log(max(1, lag / memory / 4))
    closeness = np.arctanh(1 - np.clip(max(apart, mismatch), 1e-6, 1))
    return float(closeness * np.sqrt(independent + 2) / tries)


def _dips(curve: Array, shortest: float) -> Array:
    """The lowest point of each valley. Ripples of noise on its floor make no new one."""
    inner = curve[1:-1]
    lags = 1 + np.flatnonzero((inner < curve[:-2]) & (inner <= curve[2:]) & (inner < 0.98))
    lags = lags[lags >= shortest]
    # Only a point lower than all before it, or nearly, can matter.
    lags = lags[1 - curve[lags] > 0.5 * np.maximum.accumulate(1 - curve[lags])][:2000]
    kept: list[int] = []
    for lag in lags.tolist():
        if kept:
            higher = max(curve[kept[-1]], curve[lag])
            if curve[kept[-1] : lag].max() < higher + 0.3 * (1 - higher):
                kept[-1] = lag if curve[lag] < curve[kept[-1]] else kept[-1]
                continue
        kept.append(lag)
    return np.array(kept, int)
