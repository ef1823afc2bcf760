"""A recording laid out by phase, so that its cycles can be compared."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oscdesign.recordings.extraction import steadiness
from oscdesign.recordings.extraction.alignment import rough_lead
from oscdesign.recordings.extraction.series import (
    TINY,
    centred_mean,
    flagged,
    lengths,
    runs,
    wander,
)
from oscdesign.recordings.extraction.tracking import mixtures, track
from oscdesign.recordings.recording import Recording, View
from oscdesign.values import Array

_SAMPLES = 2**15  # in all, unless that leaves a period with fewer than the least
_PER_PERIOD = (8, 96)
_LONG, _STRETCH = 2**14, 2**9  # samples
_PASSES = 3
_ALIGNED = 2.5  # cycles; fewer are taken to be steady
_SETTLED = 0.02  # of the samples; if fewer change sides, another pass would change nothing


@dataclass(frozen=True, eq=False)
class Laps:
    """About `lap` of the view's samples make a period. The other arrays go with those samples."""

    view: View
    weights: Array  # of the channels, in finding the phase
    lap: int
    phase: Array
    matched: Array  # where the rhythm has its usual shape
    used: Array  # where it has its usual pace too

    @classmethod
    def of(cls, recording: Recording, period: float, weights: Array, within: float) -> Self | None:
        """At its commonest pace `within` that share of `period`. None if no cycle is steady."""
        rate, cycles = period / recording.step, recording.span / period
        lap = 2 * int(np.clip(min(4 * rate, _SAMPLES / cycles), *_PER_PERIOD) / 2)
        view = recording.view(period / lap)
        # A channel that is often lost would make every loss look like a change of gait.
        coverage = view.known.mean(axis=1)
        weights = weights * (coverage / (coverage[weights > 0].max() + TINY)) ** 8
        if not weights.any():
            return None
        leading = weights > 0
        raw, known = view.values[leading], view.known[leading]
        seen = weights[leading] @ known > weights.sum() / 2
        raw, known = _scaled(raw, known, weights[leading], lap)
        y = (raw - wander(raw, lap)) * known

        phase = np.arange(len(view)) / lap
        active = np.ones(len(view), bool)
        if cycles > _ALIGNED:
            times, lead, matches = rough_lead(mixtures(y) @ y, lap)
            active = np.interp(phase, times, matches) > 1 / 2
            phase += np.interp(phase, times, lead)
            # The other speeds would otherwise outvote the one that was asked for.
            pace = centred_mean(np.gradient(phase) * lap, steadiness.PACED * lap)
            if np.any(near := active & (np.abs(pace - 1) < 2 * within)):
                active = near
        used = active = steadiness.without_rests(raw, active, lap)
        for _ in range(_PASSES):  # what is left out no longer bends the phase or the wander
            if np.count_nonzero(used & seen) < lap:
                return None
            if not used.all():
                y = (raw - wander(raw, lap, used)) * known
            phase = track(mixtures(y) @ y, used & seen, lap, phase, rate)
            before, (matched, used) = used, _steady(y, known, active, phase, lap, within)
            if np.count_nonzero(before != used) < _SETTLED * len(view):
                break
        if np.count_nonzero(used & seen) < lap:
            return None
        # Phase 0 is where the motion starts, even if its first moments were left out.
        first = int(used.argmax())
        back = max(0, first - lap)
        start = back + int(active[back:].argmax())
        return cls(view, weights, lap, phase - phase[start], matched, used)

    @cached_property
    def spans(self) -> Array:
        """The first and last time of each steady span."""
        return self.view.time[runs(self.used) - [0, 1]]

    @cached_property
    def period(self) -> float:
        return float(self.view.step / self._advances.mean())

    @cached_property
    def _advances(self) -> Array:
        return np.diff(self.phase)[self.used[1:] & self.used[:-1]]

    @property
    def count(self) -> float:
        return float(self._advances.sum())

    @property
    def spread(self) -> float | None:
        """The standard deviation of the whole cycles' lengths, as a share of the period."""
        turns = np.arange(np.ceil(self.phase[0]), self.phase[-1])
        ends = np.interp(turns, self.phase, np.arange(len(self.phase)))
        whole = np.diff(np.cumsum(~self.used)[ends.astype(int)]) == 0
        lengths = np.diff(ends)[whole]
        return float(lengths.std(ddof=1) / lengths.mean()) if len(lengths) > 1 else None

    @cached_property
    def rounding(self) -> Array:
        """For each channel, a variance so small that it is only the arithmetic's."""
        return np.finfo(float).eps * np.var(self.view.values, axis=1) + TINY

    @property
    def matched_count(self) -> float:
        return np.count_nonzero(self.matched) / self.lap

    @cached_property
    def swings(self) -> Array:
        return self.swings_over(1)

    def swings_over(self, laps: int) -> Array:
        """Every channel `by_phase`, less its wander over so many laps, and NaN unless matched."""
        y = self.by_phase(self.view.values)
        y -= wander(y, laps * self.lap, self.by_phase(self.matched))
        return np.where(self.by_phase(self.view.known & self.matched), y, np.nan)

    def by_phase(self, values: Array) -> Array:
        """Series that go with the view, resampled so that `lap` samples are exactly a cycle."""
        return _by_phase(values, self.phase, self.lap)


def _scaled(values: Array, known: Array, weights: Array, lap: int) -> tuple[Array, Array]:
    """Channels scaled to a total swing of 1. In a long view, a few mixtures stand for them all."""
    count = values.shape[1]
    # Stretches spread over a long view tell the sizes as well as the whole would.
    length = count if count < _LONG else _STRETCH
    starts = np.linspace(0, count - length, min(count, _LONG) // length).astype(int)
    picks = starts[:, None] + np.arange(length)
    y = values[:, picks]
    y = ((y - wander(y, lap)) * known[:, picks]).reshape(len(values), -1)
    swing = np.mean(y**2, axis=1) + np.finfo(float).eps * np.mean(values[:, :_STRETCH] ** 2, axis=1)
    scale = np.sqrt(weights / weights.sum() / (swing + TINY))
    if count < _LONG:
        return values * scale[:, None], known
    mixing = mixtures(y * scale[:, None]) * scale
    return mixing @ values, np.broadcast_to(known.all(axis=0), (len(mixing), count))


def _by_phase(values: Array, phase: Array, lap: int) -> Array:
    place = np.interp(np.arange(phase[0], phase[-1], 1 / lap), phase, np.arange(len(phase)))
    if values.dtype == bool:
        return values.take(np.rint(place).astype(int), axis=-1)
    before = np.minimum(place.astype(int), len(phase) - 2)
    left = values.take(before, axis=-1)
    return left + (place - before) * (values.take(before + 1, axis=-1) - left)


def _steady(
    y: Array, known: Array, active: Array, phase: Array, lap: int, within: float
) -> tuple[Array, Array]:
    """Which `active` samples have the usual shape, and which the usual pace too."""
    present, active = _by_phase(known & active, phase, lap), _by_phase(active, phase, lap)
    seen = np.count_nonzero(present, axis=0) > 0
    y = _by_phase(y, phase, lap)
    y /= np.sqrt(np.sum(y[:, seen] ** 2) / max(1, seen.sum())) + TINY
    matched = steadiness.usual_shape(np.where(present, y, np.nan), lap) & active
    matched &= centred_mean(seen, lap) > 0  # only a brief gap does not end a span
    time = _by_phase(np.arange(len(phase), dtype=float), phase, lap)
    used = steadiness.usual_pace(time, matched, lap, within) if matched.any() else matched
    place = np.minimum(np.rint((phase - phase[0]) * lap).astype(int), len(time) - 1)
    return _whole_cycles(matched[place], lap), _whole_cycles(used[place], lap)


def _whole_cycles(flags: Array, lap: int) -> Array:
    """Less than a cycle in a row may be chance."""
    spans = runs(flags)
    return flagged(spans[lengths(spans) >= lap], len(flags))
