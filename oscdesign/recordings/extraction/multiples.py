"""Whether several laps make one cycle, as two steps make a stride."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from oscdesign.recordings.extraction.evidence import RESOLUTION
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.repeats import FEWEST_CYCLES, SAME
from oscdesign.recordings.extraction.series import (
    TINY,
    known_mean,
    known_variance,
    running_mean,
    stacked,
    unexplained,
    wander,
)
from oscdesign.values import Array

MULTIPLES = (2, 3, 4, 5)
WANDER = 3.5  # cycles; a slow repeat with fewer may be only wander
# What a longer period adds, as an RMS share of the motion: under FAINT it is not worth having,
# and from CLEAR on it is part of the rhythm.
_FAINT, _CLEAR = 0.025, 0.06
_TELLING = 0.025  # of a channel's variance, that it must add to tell the laps apart alone
_PLAIN, _PROOF = 0.4, 8  # a share that shows through any noise, and the F ratio that it needs
_OPPOSED, _MANY = 5, 0.15  # a ratio of variances that makes laps opposite, in a share of channels
_LOCKED = 0.12  # of the short laps' mismatch; wander of about the right length leaves more
_LIKELY, _CERTAIN = 0.05, 0.002  # chances of a match by luck, for a large share and a small one


class Verdict(IntEnum):
    NO, PERHAPS, YES = range(3)


def is_multiple(laps: Laps, times: int, row_step: float) -> Verdict:
    """Whether the true period is so many of these laps."""
    cycles = laps.matched_count
    if _repeats_exactly(laps, times, row_step):
        return Verdict.YES
    if cycles < FEWEST_CYCLES * times:
        return Verdict.PERHAPS if times == 2 and _alternates(laps) else Verdict.NO
    verdict = _Comparison(laps, times, row_step).verdict()
    # A limp may show in timing alone, which the tracking evens out. So that is undone too.
    even = wander(laps.phase, times * laps.lap, laps.matched)
    if 2 * np.pi * np.std((laps.phase - even)[laps.matched]) > _FAINT:
        unwarped = replace(laps, phase=np.maximum.accumulate(even))
        verdict = max(verdict, _Comparison(unwarped, times, row_step).timing())
    # Among so many multiples, a part of one may match by luck.
    return min(verdict, Verdict.PERHAPS) if times > 2 and cycles < 2 * times else verdict


def _repeats_exactly(laps: Laps, times: int, row_step: float) -> bool:
    """Whether a few laps that differ plainly are repeated all but perfectly, which is no chance."""
    used = laps.weights > 0
    y, lap = laps.view.values[used], laps.period / laps.view.step
    if not FEWEST_CYCLES < y.shape[1] / (times * lap) < WANDER:
        return False
    deviation = y.std(axis=1) + np.sqrt(laps.rounding[used])
    y = y[:, 1:-1] / deviation[:, None]

    def least(lag: float) -> float:
        lags = range(int(lag * (1 - SAME)), int(lag * (1 + SAME)) + 2)
        apart = np.array([np.var(y[:, k:] - y[:, :-k], axis=1).mean() / 2 for k in lags])
        best = 1 + int(apart[1:-1].argmin())
        before, at, after = apart[best - 1 : best + 2]
        return float(at - (before - after) ** 2 / (8 * max(before - 2 * at + after, at + TINY)))

    if abs(least(times * lap)) > (_FAINT / 2) ** 2:
        return False
    return bool(least(lap) > (2 * _CLEAR + _coarseness(laps, row_step)[used].mean()) ** 2)


def _alternates(laps: Laps) -> bool:
    """Whether many channels swing the other way in each next lap, as legs do in a step."""
    y = np.gradient(_smoothed(laps.by_phase(laps.view.values), laps.lap), axis=1)
    early, late = y[:, : -laps.lap], y[:, laps.lap :]
    together, apart = known_variance(early + late), known_variance(early - late)
    opposed = np.count_nonzero(together < apart / _OPPOSED)
    return bool(opposed > np.count_nonzero(apart > laps.rounding) * _MANY)


class _Comparison:
    """What the mean of the short laps leaves of each channel, beside that of the long ones."""

    def __init__(self, laps: Laps, times: int, row_step: float) -> None:
        self.times, self.weights = times, laps.weights / laps.weights.sum()
        cycles = laps.matched_count
        self.overlap, self.few = cycles - times, times > 2 and cycles < WANDER * times

        def left(y: Array) -> Array:
            return np.array([unexplained(y, n * laps.lap) + laps.rounding for n in (1, times)])

        self.coarseness = _coarseness(laps, row_step)
        fine, broad = _smoothed(laps.swings, laps.lap), _smoothed(laps.swings_over(times), laps.lap)
        self.short, self.long = left(broad) / (known_variance(broad) + laps.rounding)
        # Wander blurs that comparison, and less so once the mean over one lap is taken out.
        short, long = left(fine)
        self.ratio = np.minimum(self.long / self.short, long / short)

    def timing(self) -> Verdict:
        """For laps that may differ only in timing, which has just one way to vary by chance."""
        return max(self._pooled(self.overlap), min(self._pooled(self.overlap + 2), Verdict.PERHAPS))

    def verdict(self) -> Verdict:
        # Whole laps can differ in more ways than one channel's do.
        verdict = self._pooled(self.overlap + 3 * np.sqrt(self.overlap))
        long, added = self.weights @ self.long, self.short - self.long
        # One channel of many may tell the laps apart. It must then repeat as well as the others
        # do, or else it has a rhythm of its own.
        locked = self.long < (_CLEAR**2 if self.few else 4 * np.clip(long, _CLEAR**2, _CLEAR))
        for c in np.flatnonzero(added > _TELLING):
            size = np.sqrt(added[c]) - self.coarseness[c]
            one = self._judged(size, self.ratio[c], 2 * self.overlap, tries=10 * len(added))
            if locked[c]:
                verdict = max(verdict, one)
            elif self.times == 2:
                verdict = max(verdict, min(one, Verdict.PERHAPS))
        return verdict

    def _pooled(self, freedom: float) -> Verdict:
        short, long = self.weights @ self.short, self.weights @ self.long
        ratio = self.weights @ (self.ratio * self.short) / short
        share = np.sqrt(max(short - long, 0)) - np.sqrt(self.weights @ self.coarseness**2)
        verdict = self._judged(share, ratio, freedom, tries=1)
        # A few swings of wander can pass for a long cycle, unless they repeat all but exactly.
        if self.few and long > _CLEAR**2:
            return min(verdict, Verdict.PERHAPS if ratio < _LOCKED else Verdict.NO)
        return verdict

    def _judged(self, share: float, ratio: float, freedom: float, tries: int) -> Verdict:
        if share < _FAINT or ratio >= 1:
            return Verdict.NO
        if ratio > 1 / 2:  # noisy laps, which only a large difference over many of them tells apart
            plain = share > _PLAIN and (1 / ratio - 1) * self.overlap / self.times > _PROOF
            return Verdict.PERHAPS if plain else Verdict.NO
        # Chernoff's bound on a chi-squared variable being this small by chance.
        chance = tries * (self.times - 1) ** 3 * (ratio * np.exp(1 - ratio) + TINY) ** (freedom / 2)
        if chance > (_LIKELY if share > 2 * _CLEAR else _CERTAIN):
            return Verdict.NO
        if self.times > 2 and ratio > _LOCKED:
            return Verdict.PERHAPS
        return Verdict.YES if share > _CLEAR else Verdict.PERHAPS


def _coarseness(laps: Laps, row_step: float) -> Array:
    """How wrong straight lines between rows are, as a share of each channel's swing.

    That error can alternate, as the rows fall on other phases in each lap.
    """
    y, row = laps.swings, row_step / laps.view.step
    cycle, shift = known_mean(stacked(y, laps.lap), axis=1), max(1, round(row))
    bends = np.roll(cycle, shift, axis=1) - 2 * cycle + np.roll(cycle, -shift, axis=1)
    return min(row, 1) * bends.std(axis=1) / 4 / np.sqrt(known_variance(y) + TINY)


def _smoothed(y: Array, lap: int) -> Array:
    """Without most of the noise, which would hide a small difference in shape."""
    width = max(1, lap // RESOLUTION)
    gaps = running_mean(np.isnan(y), width) > 0
    return np.where(gaps, np.nan, running_mean(np.nan_to_num(y), width))
