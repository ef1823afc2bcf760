"""A recording taken as a single cycle: where it ends, and how well it closes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from oscdesign.recordings.extraction.regression import (
    Phases,
    harmonics_above,
    sampled,
    series_through,
)
from oscdesign.recordings.extraction.roughness import white_noise, wiggles
from oscdesign.recordings.findings import Cycle, Findings, listed
from oscdesign.recordings.recording import Recording, block_means, present
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_QUIET = 0.004  # noise, in standard deviations, that a fit to 1% can live with
_FEWEST_TO_SMOOTH, _MOST_KEPT = 32, 100_000  # rows
_DRIFT = 0.75  # of its range; a channel that ends this far from its start does not come back


@dataclass(frozen=True, eq=False)
class Loop:
    """The recording with its end joined to its start. The arrays are in the channels' units."""

    recording: Recording
    period: float
    repeated: bool  # whether the last row is phase 0 again
    gaps: Array  # end minus start, where that stands out from the noise
    seam: Array  # how rough the join is
    noise: Array

    @classmethod
    def of(cls, recording: Recording, period: float | None = None, loops: bool = False) -> Self:
        channels = [present(recording.time, y) for y in recording.values]
        noise = np.array([_noise(*channel) for channel in channels])
        if period is None:
            # Tables of 51 or 101 rows are usually written from 0 to 100% of a cycle.
            repeated = _ends_on_start(recording, channels, loops or len(recording.time) % 10 == 1)
            period = recording.span + (0 if repeated else _row_step(recording.time))
        else:
            repeated = recording.span > period - recording.step / 2
        joins = [_join(*both, period, level) for both, level in zip(channels, noise, strict=True)]
        gaps, seam = np.transpose(joins)
        return cls(recording, period, repeated, gaps, seam, noise)

    @cached_property
    def deviation(self) -> Array:
        return np.array([np.nanstd(y) for y in self.recording.values])

    @cached_property
    def drifting(self) -> Array:
        extent = [np.nanmax(y) - np.nanmin(y) for y in self.recording.values] - 4 * self.noise
        return (self.gaps != 0) & (np.abs(self.gaps) > _DRIFT * extent)

    def cycle(self, found: Findings) -> Cycle:
        """Clean, even rows that close are kept as they are."""
        drifting = self.drifting
        for c in np.flatnonzero(drifting).tolist():
            reason = f"it drifts, and ends {self.gaps[c]:.3g} from where it starts"
            found.dropped[self.recording.channels[c]] = reason
        if drifting.all():
            raise found.no_rhythm("every channel drifts")
        recording, gaps = self.recording.only(~drifting), self.gaps[~drifting]
        phase = (recording.time - recording.time[0]) / self.period
        values = np.array(recording.values)
        closed = values - gaps[:, None] * (phase - 0.5)
        rows = len(phase) - int(self.repeated)
        offset = np.abs(phase * rows - np.arange(len(phase))).max()  # from even times, in rows
        even = rows <= _MOST_KEPT and offset < (0.25 if _rounded(recording.time) else 0.02)
        phases = Phases(phase, rows)
        samples = np.empty((len(closed), rows if even else max(128, 2 * phases.most + 2)))
        for c, (y, noise) in enumerate(zip(closed, self.noise[~drifting], strict=True)):
            if np.nanmin(y) == np.nanmax(y):
                samples[c] = np.nanmin(y)
            elif even and not noise and not np.isnan(y).any():
                samples[c] = y[:rows]
            else:
                samples[c] = _smoothed(phases, y, noise, samples.shape[1])
        if self.repeated:
            found.remarks.append("The last row is phase 0 again, so it is not counted twice.")
        elif (values[:, 0] == values[:, -1]).all():
            found.remarks.append(
                "The last row equals the first, but was kept: delete it if it is a repeat."
            )
        if noisy := list(compress(recording.channels, self.noise[~drifting])):
            found.remarks.append(f"Smoothed out the noise in {listed(noisy)}.")
        shown = slice(0, None, 1 + len(phase) // 4000)
        rows_shown = values[:, shown].copy()
        return Cycle(samples, recording.channels, self.period, 1, phase[shown], rows_shown, gaps)


def _row_step(time: Array) -> float:
    """The mean step, counting any rows that an even clock has lost."""
    steps = np.diff(time)
    counts = steps / np.median(steps)
    lost = np.abs(counts - counts.round()).max() < 0.2
    return float(steps.sum() / (counts.round().sum() if lost else len(steps)))


def _rounded(time: Array) -> bool:
    """Whether the steps take just two or three sizes, as those of rounded even times do."""
    steps = np.diff(time)
    return len(np.unique(np.round(steps / steps.mean(), 6))) <= 3


def _smoothed(phases: Phases, y: Array, noise: float, count: int) -> Array:
    sums, counts = phases.sums(y)
    series = series_through(sums, counts, phases.most)
    if noise:
        series = series_through(sums, counts, harmonics_above(series, 4 * noise**2 / counts.sum()))
    return sampled(series, count)


def _noise(time: Array, y: Array) -> float:
    """Its level, or 0 if it is slight. Sharp corners and coarse rows each fool one measure."""
    if len(y) < _FEWEST_TO_SMOOTH:
        return 0.0
    power = np.abs(np.fft.rfft(y[:65536] - y.mean())) ** 2 / len(y[:65536])
    level = min(white_noise(time, y), 1.3 * np.sqrt(np.median(power[-len(power) // 3 :]) / 0.693))
    return level if level > _QUIET * y.std() else 0.0


def _ends_on_start(recording: Recording, channels: list[tuple[Array, Array]], likely: bool) -> bool:
    """Whether the join is smoother without the last row.

    Equal ends also occur on either side of a peak, where both rows belong to the cycle.
    """
    step = _row_step(recording.time)
    without, kept, apart, steps = np.zeros(4)
    for time, y in channels:
        if len(y) > MIN_SAMPLES and (scale := y.var()):
            rows = np.searchsorted(time, recording.time[-1])
            without += np.sum(_across(time[:rows], y[:rows], recording.span) ** 2) / scale
            kept += np.sum(_across(time, y, recording.span + step) ** 2) / scale
            apart += (y[-1] - y[0]) ** 2 / scale
            steps += min((y[1] - y[0]) ** 2, (y[-1] - y[-2]) ** 2) / scale
    if len(recording.time) < 16 and apart > steps / 4:  # too coarse to tell a gap from a step
        return False
    return bool(without < (4 if apart < 1e-4 * steps else 1.5 if likely else 0.8) * kept)


def _rise(time: Array, y: Array) -> float:
    """The slope, if the channel is just a straight line and noise. Otherwise 0."""
    since, swing = time - time.mean(), y - y.mean()
    slope = since @ swing / (since @ since)
    rest = swing - slope * since
    white = np.mean(np.diff(rest) ** 2) > 1.3 * rest.var()
    return float(slope) if len(y) >= 12 and white and rest.var() < 0.6 * y.var() else 0.0


def _across(time: Array, y: Array, period: float) -> Array:
    """The wiggles that span the join."""
    return wiggles(np.r_[time[-4:], time[:4] + period], np.r_[y[-4:], y[:4]])


def _join(time: Array, y: Array, period: float, noise: float) -> tuple[float, float]:
    """A channel's gap, or 0 if the join is no rougher than the rest, and that roughness."""
    if noise > 0.8 * y.std():
        return 0.0, noise
    gap = float(y[-1] - y[0])
    exact = abs(time[-1] - time[0] - period) < 1e-6 * period and abs(gap) >= 4 * noise
    rows = int(np.searchsorted(time, time[0] + period * (1 - 1e-6)))
    block = max(1, rows // 48) if noise else 1
    time, y = block_means(time[:rows], block), block_means(y[:rows], block)
    seam = _across(time, y, period)
    if not exact:
        unit = _across(time, (time - time[0]) / period, period)
        gap = float(seam @ unit / (unit @ unit))
        elsewhere = np.abs(wiggles(time, y, 1 + len(y) // _MOST_KEPT)).max()
        if len(y) < 8 or np.abs(seam).max() < 1.5 * elsewhere:
            gap = _rise(time, y) * period
        gap *= abs(gap) > 0.02 * y.std()  # an estimate this small is as likely a kink
    return gap if abs(gap) > 1e-9 * y.std() else 0.0, float(np.sqrt(np.mean(seam**2)))
