"""The mean of several cycles, and how well they fix it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oscdesign.recordings.extraction.cleaning import at_rare_values, holds
from oscdesign.recordings.extraction.cycle import Channel, Cycle
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.regression import (
    MOST_HARMONICS,
    Phases,
    above_noise,
    holes,
    resolved,
    sampled,
    series_through,
)
from oscdesign.recordings.extraction.repeats import SAME, Repeat
from oscdesign.recordings.extraction.series import TINY, flagged, known_mean, wander
from oscdesign.recordings.findings import Findings, listed
from oscdesign.recordings.recording import Boxes, Recording, present, thinned
from oscdesign.values import Array

_SHOWN, _SHOWN_PER_CYCLE = 40_000, 200  # rows kept for pictures
_COMPARED = 128  # cycles that the noise is measured on
_SLIP = 8  # times the median distance from the cycle, beyond the cycle's own size
_PASSES = 3  # at most, of finding the wander and the cycle in turn
_FINEST = 1e-4  # of a channel's swing; smaller harmonics are not worth keeping
# A flicker has at most so many levels, a deviation of so many steps, and more turns in a cycle.
_DIGITS, _FLICKER, _TURNS = 32, 2, 8
_FINEST_ROWS = 1024  # in a cycle
_AVERAGED, _STRETCHES = 2**15, 4  # rows
_SPARSE = 8  # harmonics
_OWN = 0.8  # a channel's likeness at another period, from which that is its own rhythm


def mean_cycle(recording: Recording, laps: Laps, others: list[Repeat], found: Findings) -> Cycle:
    """`others` are the other repeats that were found in it."""
    _remark_on_spans(recording, laps, found)
    rows = _Rows(recording, laps)
    fits = recording.for_each(rows.channel)
    size = max(128, 2 * max(len(fit.series) for fit in fits))
    channels = []
    for c, fit in enumerate(fits):
        channel = replace(fit.channel, samples=sampled(fit.series, size))
        for other in others[::-1]:
            if (
                other.likeness[c] > _OWN
                and 2 * channel.samples.std() < channel.scatter
                and _is_unrelated(other.period, laps.period, recording)
            ):
                own = f"it has a rhythm of its own, of period {other.period:.3g}"
                channel = replace(
                    channel,
                    samples=np.full(size, channel.level),
                    otherwise=channel.otherwise or own,
                )
        channels.append(channel)
    moving = [(ch, fit) for ch, fit in zip(channels, fits, strict=True) if len(fit.series) > 1]
    if names := [ch.name for ch, fit in moving if fit.wander > ch.samples.std() / 2]:
        found.remarks.append(f"Took out the drift or slow wander of {listed(names)}.")
    if names := [ch.name for ch, fit in moving if fit.frozen > 0.05]:
        found.remarks.append(f"Left out frozen values in {listed(names)}.")
    phase = np.where(rows.used, rows.phase, np.nan)[rows.shown]
    span = float(laps.spans[0, 0]), float(laps.spans[-1, 1])
    return Cycle(tuple(channels), laps.period, phase, span, laps.count, laps.spread)


@dataclass(frozen=True, eq=False)
class _Fit:
    channel: Channel
    series: Array
    wander: float = 0.0  # RMS
    frozen: float = 0.0  # the share of its rows


class _Rows:
    """The recording's rows with their phases, from which each channel's cycle is found."""

    def __init__(self, recording: Recording, laps: Laps) -> None:
        rows, self.phase, self.used = _averaged(recording, laps)
        self.recording = Recording(
            recording.time[rows], tuple(y[rows] for y in recording.values), recording.channels
        )
        self.laps = laps
        self.phases = Phases(self.phase)
        steps = np.diff(self.phase)[self.used[1:] & self.used[:-1]]
        self.count = min(laps.count, max(1.0, float(steps.sum())))  # of cycles
        self.rate = np.count_nonzero(self.used) / self.count
        first = int(self.used.argmax())
        count = max(2, int((self.phase[-1] - self.phase[0]) * laps.lap))
        self.edges = self.phase[0] + np.arange(count + 1) / laps.lap
        self.centres = self.edges[1:] - 0.5 / laps.lap
        # Each row's place between two centres. The first and last few lie beyond them.
        place = (self.phase - self.centres[0]) * laps.lap
        self.left = np.clip(place.astype(int), 0, count - 2)
        self.part = place - self.left
        self.steady = np.interp(self.centres, self.phase, self.used) == 1
        stride = max(1, int(self.rate / _SHOWN_PER_CYCLE))
        self.shown = slice(first, first + stride * _SHOWN, stride)
        # The noise is measured on the start of what is used.
        end = np.searchsorted(self.phase, self.phase[first] + _COMPARED)
        self.some = slice(first, end)

    @cached_property
    def boxes(self) -> Boxes:
        return Boxes(self.phase, self.edges)

    def channel(self, c: int) -> _Fit:
        y, name = self.recording.values[c], self.recording.channels[c]
        inside = np.where(self.used, y, np.nan)
        low, high = np.fmin.reduce(inside), np.fmax.reduce(inside)
        if not high > low:
            level = float(np.nanmedian(y) if np.isnan(low) else low)
            return _Fit(Channel(name, y[:0], (level, level), level, y[self.shown]), np.r_[level])
        level = float(np.median(thinned(present(self.phase, inside)[1])))
        y = self._thawed(y)
        series, harmonics = np.zeros(1), 1
        for attempt in range(_PASSES):
            rest = y - self.phases.at_rows(series) if attempt else y
            baseline, whole = self._wander(rest)
            under = baseline.take(self.left) + self.part * np.diff(baseline).take(self.left)
            swing = np.where(self.used, y - under, np.nan)
            sums, counts = self.phases.sums(swing)
            harmonics = self._harmonics(counts)
            series = series_through(sums, counts, harmonics)
            residual = swing - self.phases.at_rows(series)
            typical = np.median(np.abs(thinned(present(self.phase, residual)[1])))
            # A value far off the cycle is a slip of the sensor, even if it is within the range.
            slips = np.abs(residual) > _SLIP * typical + np.linalg.norm(series[1:])
            if slips.any():
                y = np.where(slips, np.nan, y)
            elif whole:
                break

        noise, scatter = self._noise(residual, counts.sum(), harmonics)
        noise = np.maximum(noise, (_FINEST * np.linalg.norm(series[1:])) ** 2)
        # A few cycles say little of their noise, so a cycle that outweighs its scatter will do.
        plain = np.sum(np.abs(series[1:]) ** 2) / 2 > 1.5 * scatter**2
        series, error = above_noise(sums, counts, series, noise, plain)
        if _flickers(inside[self.some], self.rate):
            series = series[:1]
        series = _tapered(series)
        baseline = baseline[self.steady]
        series[0] += baseline.mean()
        drifts = abs(baseline[-1] - baseline[0]) > max(2 * baseline.std(), _SLIP * scatter)
        channel = Channel(
            name,
            y[:0],
            (float(low), float(high)),
            level,
            swing[self.shown] + baseline.mean(),
            standard_error=max(error, scatter / np.sqrt(self.count)),
            smoothed_error=error,
            scatter=scatter,
            hole=holes(counts).max() - min(1 / self.rate, 1 / 4),
            otherwise="it drifts, with no rhythm of note" if drifts else "",
        )
        frozen = np.mean(np.isnan(y[self.some]) & ~np.isnan(inside[self.some]))
        return _Fit(channel, series, float(baseline.std()), float(frozen))

    def _harmonics(self, counts: Array) -> int:
        """Those that one cycle's rows hold. Sparse rows at ever new phases hold a few more."""
        each = counts.sum() / self.count
        together = min(_SPARSE, counts.sum() / 16, 1 / (4 * holes(counts).max()))
        return min(resolved(counts), int(max(1, (each - 1 / 2) / 2, together)))

    def _thawed(self, y: Array) -> Array:
        """Without values that hold where most cycles move on, as a lost marker's do."""
        spans = holds(y)
        spans = spans[np.diff(spans)[:, 0] > max(1, self.rate / 32)]
        rare = at_rare_values(y, spans)
        if not len(rare):
            return y
        held, phases = flagged(spans, len(y)), Phases(self.phase, 16)
        sums, counts = phases.sums(np.where(self.used & ~np.isnan(y), held, np.nan))
        return np.where(flagged(rare, len(y)) & (sums < counts / 2)[phases.bins], np.nan, y)

    def _wander(self, y: Array) -> tuple[Array, bool]:
        """At the centres, and whether it had no gaps to bridge."""
        phase, y = present(self.phase, y)
        boxes = self.boxes if phase is self.phase else Boxes(phase, self.edges)
        means = boxes.means(y)
        baseline = wander(means, self.laps.lap, self.steady)
        return baseline, bool(boxes.known[self.steady].all())

    def _noise(self, residual: Array, rows: int, harmonics: int) -> tuple[Array, float]:
        """The variance of each harmonic's estimate, and the rows' RMS distance from the cycle."""
        phase, residual = present(self.phase[self.some], residual[self.some])
        if len(phase) < 2:
            return np.full(harmonics, np.inf), 0.0
        freedom = max(1 - (2 * harmonics + 1) / rows, 1 / 4)
        variance = np.mean(residual**2) / freedom
        white = np.mean(np.diff(residual) ** 2) / 2 / freedom
        # Errors that last a while weigh on the low harmonics, so each has a band of its own.
        lap = 2 * harmonics + 2
        cycles = int(np.ceil(phase[-1] - phase[0] + TINY))
        places = np.minimum(((phase - phase[0]) * lap).astype(int), cycles * lap - 1)
        power = np.abs(np.fft.rfft(np.bincount(places, residual, cycles * lap))) ** 2
        bands = power[(cycles + 1) // 2 :][: harmonics * cycles].reshape(harmonics, cycles)
        shared = max(1 - 1 / self.count, 1 / 4)  # the mean has taken up one cycle's worth
        coloured = known_mean(bands) / len(residual) / shared
        return 4 * np.maximum(coloured, white) / rows, float(np.sqrt(variance))


def _averaged(recording: Recording, laps: Laps) -> tuple[Array | slice, Array, Array]:
    """The rows to average, their phases, and which of them are steady.

    Very many rows add nothing, so stretches spread over a long recording stand for it.
    """
    view, time = laps.view, recording.time
    rows: Array | slice = slice(None)
    stride = max(1, int(laps.period / recording.step / _FINEST_ROWS))
    firsts = np.zeros(0, int)
    if len(time) > _AVERAGED * stride:
        steady = view.time[laps.used]
        picked = np.zeros(len(time), bool)
        length = _AVERAGED // _STRETCHES * stride
        for start in np.searchsorted(time, steady[:: 1 + len(steady) // _STRETCHES]):
            picked[start : start + length] = True
        rows = stride * np.flatnonzero(picked[::stride])
        firsts = np.flatnonzero(np.diff(rows) > stride) + 1
    elif stride > 1:
        rows = slice(None, None, stride)
    time = time[rows]
    times = np.r_[view.time, view.time[-1] + view.step]
    phase = np.interp(time, times, np.r_[laps.phase, 2 * laps.phase[-1] - laps.phase[-2]])
    used = flagged(np.searchsorted(time, laps.spans + np.array([-0.5, 1]) * view.step), len(time))
    # Whole cycles are cut out between the stretches, which leaves every phase as it was.
    skipped = np.zeros(len(time))
    skipped[firsts] = np.maximum(np.floor(phase[firsts] - phase[firsts - 1]) - 1, 0)
    used[firsts] = False
    return rows, phase - np.cumsum(skipped), used


def _tapered(series: Array) -> Array:
    """A jump has harmonics past the last one kept. Fading the top half stops it from ringing."""
    top = np.clip(2 * np.arange(len(series)) / MOST_HARMONICS - 1, 0, 1)
    return series * np.cos(np.pi / 2 * top) ** 2


def _flickers(y: Array, rate: float) -> bool:
    """Whether it only flips its last digit, as an idle joint does. That may repeat too."""
    y = y[~np.isnan(y)]
    levels = np.unique(thinned(y))
    if not 1 < len(levels) <= _DIGITS:
        return False
    steps = np.diff(y)
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
    return bool(y.std() < _FLICKER * np.diff(levels).min() and turns * rate / len(y) > _TURNS)


def _is_unrelated(other: float, period: float, recording: Recording) -> bool:
    times = other / period
    return abs(times - max(1, round(times))) > SAME and other < recording.span / 2


def _remark_on_spans(recording: Recording, laps: Laps, found: Findings) -> None:
    spans = laps.spans
    left_out = recording.span - np.diff(spans).sum()
    if left_out < laps.period / 8:
        return
    longest = np.sort(spans[np.argsort(np.diff(spans)[:, 0])[-3:]], axis=0)
    digits = max(0, 1 - int(np.floor(np.log10(laps.period))))
    times = ", ".join(f"{first:.{digits}f} to {last:.{digits}f}" for first, last in longest)
    more = f" and {len(spans) - len(longest):,} shorter spans" if len(spans) > len(longest) else ""
    found.remarks.append(
        f"Used the steady span from {times}{more}, which is {1 - left_out / recording.span:.0%} of "
        "its time. The rest stands still, or differs in shape or speed. --between picks another."
    )
