"""Whether several laps make one cycle, as two steps make a stride."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from oscdesign.recordings.extraction.evidence import RESOLUTION
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.repeats import FEWEST_CYCLES
from oscdesign.recordings.extraction.series import (
    TINY,
    known_variance,
    running_mean,
    unexplained,
    wander,
)
from oscdesign.values import Array

MULTIPLES = (2, 3, 4, 5)
WANDER = 3.5  # cycles; a slow repeat with fewer may be only wander
# What a longer period adds, as an RMS share of the motion: under FAINT it is not worth having,
# and from CLEAR on it is part of the rhythm.
_FAINT, _CLEAR = 0.025, 0.06
_LIKELY, _CERTAIN = 0.05, 0.002  # chances of a match by luck, for a large share and a small one


class Verdict(IntEnum):
    NO, PERHAPS, YES = range(3)


def is_multiple(laps: Laps, times: int, row_step: float) -> Verdict:
    """Whether the true period is so many of these laps."""
    if np.count_nonzero(laps.matched) < FEWEST_CYCLES * times * laps.lap:
        return Verdict.NO
    verdict = _Comparison(laps, times, row_step).verdict()
    # A limp may show in timing alone, which the tracking evens out. So that is undone too.
    even = wander(laps.phase, times * laps.lap, laps.matched)
    if 2 * np.pi * np.std((laps.phase - even)[laps.matched]) > _FAINT:
        unwarped = replace(laps, phase=np.maximum.accumulate(even))
        verdict = max(verdict, _Comparison(unwarped, times, row_step).verdict())
    return verdict


class _Comparison:
    """What the mean of the short laps leaves of each channel, beside that of the long ones."""

    def __init__(self, laps: Laps, times: int, row_step: float) -> None:
        self.times, self.weights = times, laps.weights / laps.weights.sum()
        self.cycles = np.count_nonzero(laps.matched) / laps.lap
        # Straight lines between rows are wrong by about this much, in a way that can alternate.
        self.coarseness = (np.pi * row_step / laps.period) ** 2

        def left(y: Array) -> Array:
            return np.array([unexplained(y, n * laps.lap) + laps.rounding for n in (1, times)])

        fine, broad = (_smoothed(laps.swings(n), laps.lap) for n in (1, times))
        self.short, self.long = left(broad) / (known_variance(broad) + laps.rounding)
        # Wander blurs that comparison, and less so once the mean over one lap is taken out.
        short, long = left(fine)
        self.ratio = np.minimum(self.long / self.short, long / short)

    def verdict(self) -> Verdict:
        short, long = self.weights @ self.short, self.weights @ self.long
        added = self.short - self.long
        overlap = self.cycles - self.times
        # Whole laps can differ in more ways than one channel's do.
        ratio = self.weights @ (self.ratio * self.short) / short
        verdict = self._judged(short - long, ratio, overlap + 3 * np.sqrt(overlap), tries=1)
        # A few swings of wander can pass for a long cycle, unless they repeat all but exactly.
        few = self.times > 2 and self.cycles < WANDER * self.times
        if few and long > _CLEAR**2:
            return min(verdict, Verdict.PERHAPS if ratio < 2 * _CLEAR else Verdict.NO)
        # One channel of many may tell the laps apart. It must then repeat as well as the others
        # do, or else it has a rhythm of its own.
        locked = self.long < (_CLEAR**2 if few else 4 * np.clip(long, _CLEAR**2, _CLEAR))
        for c in np.flatnonzero(added > _FAINT):
            one = self._judged(added[c], self.ratio[c], 2 * overlap, tries=10 * len(added))
            if locked[c]:
                verdict = max(verdict, one)
            elif self.times == 2:
                verdict = max(verdict, min(one, Verdict.PERHAPS))
        return verdict

    def _judged(self, added: float, ratio: float, freedom: float, tries: int) -> Verdict:
        share = np.sqrt(max(added, 0)) - self.coarseness
        if share < _FAINT or ratio > 1 / 2:
            return Verdict.NO
        # Chernoff's bound on a chi-squared variable being this small by chance.
        chance = tries * (self.times - 1) ** 3 * (ratio * np.exp(1 - ratio) + TINY) ** (freedom / 2)
        if chance > (_LIKELY if share > 2 * _CLEAR else _CERTAIN):
            return Verdict.NO
        return Verdict.YES if share > _CLEAR else Verdict.PERHAPS


def _smoothed(y: Array, lap: int) -> Array:
    """Without most of the noise, which would hide a small difference in shape."""
    width = max(1, lap // RESOLUTION)
    gaps = running_mean(np.isnan(y), width) > 0
    return np.where(gaps, np.nan, running_mean(np.nan_to_num(y), width))
