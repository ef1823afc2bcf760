"""Whether a recording's end joins its start, so that it could be one cycle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oscdesign.recordings.extraction.roughness import noise_level, wiggles
from oscdesign.recordings.extraction.series import TINY
from oscdesign.recordings.recording import Boxes, Recording, present
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_BLOCKS = 48  # that noisy rows are averaged into
_DRIFT = 0.75  # of its range; a channel that ends this far from its start does not come back
_ROUGHER = 1.5  # than anywhere else, for a join to count as a gap
_SLIGHT = 0.02  # of a standard deviation; an estimated gap this small is as likely a kink
_FLAT = 1e-3  # of a standard deviation


@dataclass(frozen=True)
class Join:
    """One channel's join. `gap` and `noise` are in its units, and the rest in its own sizes."""

    gap: float  # end minus start, where that stands out from its roughness
    noise: float
    jump: float  # in standard deviations, whether it stands out or not
    kink: float  # the same for its slope
    speed: float  # its slope at the join, in standard deviations a cycle


@dataclass(frozen=True, eq=False)
class Loop:
    """The recording with its end joined to its start."""

    recording: Recording
    period: float
    repeated: bool  # whether the last row is phase 0 again

    @classmethod
    def whole(cls, recording: Recording) -> Self:
        repeated = _ends_on_start(recording)
        return cls(recording, recording.span + (0 if repeated else _row_step(recording)), repeated)

    @classmethod
    def first(cls, recording: Recording, period: float) -> Self:
        """Of the rows that one period holds."""
        recording = recording.between(recording.time[0], recording.time[0] + period * (1 + 1e-6))
        return cls(recording, period, recording.span > period - recording.step / 2)

    @cached_property
    def joins(self) -> list[Join]:
        time = self.recording.time
        return [_join(*present(time, y), self.period) for y in self.recording.values]

    @cached_property
    def deviation(self) -> Array:
        return np.array([np.nanstd(y) for y in self.recording.values])

    @cached_property
    def drifting(self) -> Array:
        extent = np.array([np.nanmax(y) - np.nanmin(y) for y in self.recording.values])
        gap, noise = self.each("gap"), self.each("noise")
        return (gap != 0) & (np.abs(gap) > _DRIFT * (extent - 4 * noise))

    @cached_property
    def shaped(self) -> Array:
        """The channels that are more than noise, and do not drift."""
        return (self.each("noise") < self.deviation / 2) & ~self.drifting

    def each(self, figure: str) -> Array:
        return np.array([getattr(join, figure) for join in self.joins])


def overlap(recording: Recording, shaped: Array, longest: float) -> float | None:
    """The period after which its last rows best retrace its first, if it holds a little over one.

    `longest` is the most that the overlap may be, as a share of the recording.
    """
    from scipy.interpolate import CubicSpline
    from scipy.optimize import minimize_scalar

    view = recording.only(shaped).view(max(recording.step, recording.span / 1024))
    y = view.values / view.values.std(axis=1, keepdims=True)
    count = len(view)
    lags = np.arange(int((1 - longest) * count), count - 2)
    if not len(lags):
        return None
    spline = CubicSpline(np.arange(count), y, axis=1)

    def mismatch(lag: float) -> float:
        rows = np.arange(int(np.ceil(lag)), count)
        return float(np.mean((y[:, rows] - spline(rows - lag)) ** 2))

    best = lags[np.argmin([mismatch(lag) for lag in lags])]
    return float(minimize_scalar(mismatch, bounds=(best - 1, best + 1)).x * view.step)


def _row_step(recording: Recording) -> float:
    """The mean step, counting any rows that an even clock has lost."""
    steps = np.diff(recording.time)
    counts = steps / (np.median(steps) + TINY)
    lost = np.abs(counts - counts.round()).max() < 0.2
    return float(steps.sum() / (counts.round().sum() if lost else len(steps)))


def _ends_on_start(recording: Recording) -> bool:
    """Whether the join is smoother without the last row.

    Equal ends also occur on either side of a peak, where both rows belong to the cycle.
    """
    step = _row_step(recording)
    without, kept, apart, steps = np.full(4, _FLAT**4)
    for values in recording.values:
        time, y = present(recording.time, values)
        if len(y) > MIN_SAMPLES and (scale := y.var()):
            rows = np.searchsorted(time, recording.time[-1])
            without += np.sum(_across(time[:rows], y[:rows], recording.span) ** 2) / scale
            kept += np.sum(_across(time, y, recording.span + step) ** 2) / scale
            apart += (y[-1] - y[0]) ** 2 / scale
            steps += min((y[1] - y[0]) ** 2, (y[-1] - y[-2]) ** 2) / scale
    # Tables of 51 or 101 rows are usually written from 0 to 100% of a cycle.
    likely = len(recording.time) % 10 == 1
    if steps < _FLAT**2 and apart < _FLAT**2:
        return likely  # flat ends cannot tell
    if len(recording.time) < 16 and apart > steps / 4:  # too coarse to tell a gap from a step
        return False
    return bool(without < (4 if apart < 1e-4 * steps else 1.5 if likely else 0.8) * kept)


def _across(time: Array, y: Array, period: float) -> Array:
    """The wiggles that span the join."""
    return wiggles(np.r_[time[-4:], time[:4] + period], np.r_[y[-4:], y[:4]])


def _join(time: Array, y: Array, period: float) -> Join:
    noise = noise_level(time, y)
    if len(y) < 2 * MIN_SAMPLES or not np.ptp(y):
        exact = len(y) > 1 and time[-1] - time[0] > period * (1 - 1e-6)
        return Join(float(y[-1] - y[0]) if exact else 0.0, noise, 0, 0, 0)
    ends = float(y[-1] - y[0])
    exact = abs(time[-1] - time[0] - period) < 1e-6 * period and abs(ends) >= 4 * noise
    rows = int(np.searchsorted(time, time[0] + period * (1 - 1e-6)))
    time, y = time[:rows] - time[0], y[:rows]
    if rows > 2 * _BLOCKS and (noise or rows > 1024):
        edges = np.linspace(0, time[-1], (_BLOCKS if noise else 1024) + 1)
        time, y = (edges[1:] + edges[:-1]) / 2, Boxes(time, edges).means(y)
    phase, size = time / period, y.std() + TINY
    slopes = np.gradient(y) / np.gradient(phase)
    # A ramp has a unit jump at the join, and a parabola a unit kink.
    ramps = np.c_[phase, phase * (phase - 1) / 2]
    shapes = np.column_stack([_across(phase, ramp, 1) for ramp in ramps.T])
    seam, elsewhere = _across(phase, y, 1), np.abs(wiggles(phase, y))
    misses = np.linalg.lstsq(shapes, seam)[0]
    usual = np.abs(seam).max() < _ROUGHER * elsewhere.max()
    gap = ends if exact else 0.0 if usual else float(misses[0])
    # Straight lines judge a noisy join better than cubics do.
    before, across, after = np.diff(y[[-2, -1, 0, 1]]) / np.diff(
        phase[[-2, -1, 0, 1]] + [0, 0, 1, 1]
    )
    straight = (across - (before + after) / 2) * (1 - phase[-1]), after - before
    # Coarse rows with few harmonics are best judged by the leak into the others.
    leaks = np.fft.rfft(np.c_[ramps, y], axis=0)[len(y) // 3 :]
    leaks = np.r_[leaks.real, leaks.imag]
    spectral = np.linalg.lstsq(leaks[:, :2], leaks[:, 2])[0]
    misses = min(np.abs([misses, straight, spectral]), key=lambda miss: miss @ [slopes.std(), size])
    if usual and np.median(elsewhere) < _FLAT**3 * size:
        misses[:] = 0  # drawn from straight pieces, with other such corners, as a square wave is
    jump, kink = misses / [size, slopes.std() + TINY]
    if not exact and jump < _SLIGHT:
        gap = 0.0
    speed = (slopes[0] + slopes[-1]) / 2 / size
    return Join(gap if abs(gap) > 1e-9 * size else 0.0, noise, jump, kink, speed)
