"""Whether a recording's end joins its start, so that it could be one cycle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oscdesign.recordings.extraction.repeats import FEWEST_CYCLES
from oscdesign.recordings.extraction.roughness import (
    flickers,
    noise_level,
    unpredictability,
    wiggles,
)
from oscdesign.recordings.extraction.series import TINY, standardised
from oscdesign.recordings.recording import Boxes, Recording, View, present
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_BLOCKS, _FINE = 48, 1024  # that noisy rows are averaged into, and clean ones
TABLE = 128  # rows; a cycle with more is a log or a fine curve
_DRIFT = 0.75  # of its range; a channel that ends this far from its start does not come back
_ROUGHER = 1.5  # than anywhere else, for a join to count as a gap
_SLIGHT = 0.02  # of a standard deviation; an estimated gap this small is as likely a kink
_FLAT = 1e-3  # of a standard deviation
_EXACT = 1e-6  # of a period, or of a standard deviation


@dataclass(frozen=True)
class Join:
    """One channel's join. `gap` and `noise` are in its units, and the rest in its own sizes."""

    gap: float  # end minus start, where that stands out from its roughness
    noise: float
    jump: float  # in standard deviations, whether it stands out or not
    kink: float  # the same for its slope
    speed: float  # its slope at the join, in standard deviations a cycle


@dataclass(frozen=True, eq=False)
class LoneLap:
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
        recording = recording.between(recording.time[0], recording.time[0] + period * (1 + _EXACT))
        return cls(recording, period, recording.span > period - recording.step / 2)

    @cached_property
    def joins(self) -> list[Join]:
        time = self.recording.time
        return [_join(*present(time, y), self.period) for y in self.recording.values]

    @cached_property
    def _known(self) -> list[Array]:
        """Each channel's values. One with none in this cycle counts as constant."""
        each = (y[~np.isnan(y)] for y in self.recording.values)
        return [y if len(y) else np.zeros(1) for y in each]

    @cached_property
    def deviation(self) -> Array:
        return np.array([y.std() if np.ptp(y) else 0.0 for y in self._known])

    @cached_property
    def drifting(self) -> Array:
        extent = np.array([np.ptp(y) for y in self._known])
        gap, noise = self.each("gap"), self.each("noise")
        return (gap != 0) & (np.abs(gap) > _DRIFT * (extent - 4 * noise))

    @property
    def above_noise(self) -> Array:
        return self.each("noise") < self.deviation / 2

    @cached_property
    def shaped(self) -> Array:
        return self.above_noise & ~self.drifting

    @cached_property
    def standard(self) -> Array:
        """The `shaped` channels on even times, standardised."""
        return standardised(_fine_view(self.recording.only(self.shaped)).values)

    def each(self, figure: str) -> Array:
        return np.array([getattr(join, figure) for join in self.joins])


@dataclass(frozen=True)
class Overlap:
    period: float
    jump: float  # RMS distance of the last rows from the first, in standard deviations
    kink: float  # the same as a share of their own motion, which is how their slopes differ


def overlap(lone: LoneLap) -> Overlap | None:
    """Where its last rows best retrace its first, as they do if it holds a little over a cycle."""
    from scipy.interpolate import CubicSpline
    from scipy.optimize import minimize_scalar

    view = _fine_view(lone.recording.only(lone.above_noise))
    y = view.values[:, 1:-1]  # the end samples are means over half a step
    y, count = y / (y.std(axis=1, keepdims=True) + TINY), y.shape[1]
    lags = np.arange(int(count / FEWEST_CYCLES), count - 2)
    if not len(lags):
        return None
    spline = CubicSpline(np.arange(count), y, axis=1)

    def mismatch(lag: float, first: int) -> float:
        return float(np.mean((y[:, first:] - spline(np.arange(first, count) - lag)) ** 2))

    near = min(lags, key=lambda lag: mismatch(lag, lag))
    best = minimize_scalar(mismatch, bounds=(near - 1, near + 1), args=(near + 1,))
    motion = y[:, near + 1 :].var(axis=1).mean() + TINY
    return Overlap(float(best.x * view.step), np.sqrt(best.fun), np.sqrt(best.fun / motion))


def _fine_view(recording: Recording) -> View:
    return recording.view(max(recording.step, recording.span / _FINE))


def _row_step(recording: Recording) -> float:
    """The mean step, counting any rows that an even clock has lost."""
    steps = np.diff(recording.time)
    counts = steps / (np.median(steps) + TINY)
    lost = np.abs(counts - counts.round()).max() < 1 / 4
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
    if apart < _FLAT * steps:
        return bool(without < 2 * _ROUGHER * kept)
    return bool(without < (_ROUGHER * kept if likely else kept / _ROUGHER))


def _across(time: Array, y: Array, period: float) -> Array:
    """The wiggles that span the join."""
    return wiggles(np.r_[time[-4:], time[:4] + period], np.r_[y[-4:], y[:4]])


def _join(time: Array, y: Array, period: float) -> Join:
    noise, size = noise_level(time, y), y.std() if len(y) else 0.0
    blips = len(y) > TABLE and unpredictability(time, y) > size
    if blips or (len(y) > _BLOCKS and flickers(y, turns=2)):
        return Join(0, size, 0, 0, 0)  # it is all noise
    repeated = len(y) > 1 and time[-1] - time[0] > period * (1 - _EXACT)
    # Where the last row is phase 0 again, the gap is there to be read.
    exact = repeated and abs(y[-1] - y[0]) >= max(4 * noise, _EXACT * size)
    gap = float(y[-1] - y[0]) if exact else 0.0
    if len(y) < 2 * MIN_SAMPLES or not np.ptp(y):
        return Join(gap, noise, 0, 0, 0)

    rows = int(np.searchsorted(time, time[0] + period * (1 - _EXACT)))
    phase, y = (time[:rows] - time[0]) / period, y[:rows]
    blocks = _BLOCKS if noise else _FINE
    if rows > 2 * blocks:
        edges = np.linspace(0, phase[-1], blocks + 1)
        phase, y = (edges[1:] + edges[:-1]) / 2, Boxes(phase, edges).means(y)
    slopes = np.gradient(y) / np.maximum(np.gradient(phase), _EXACT)
    scales = np.array([size, slopes.std() + TINY])
    estimates = _misses(phase, y)
    jump, kink = min(np.abs(estimates) / scales, key=np.sum)
    elsewhere = np.abs(wiggles(phase, y))
    if np.abs(_across(phase, y, 1)).max() < _ROUGHER * elsewhere.max():
        if np.median(elsewhere) < _EXACT * _FLAT * size:
            jump = kink = 0  # drawn from straight pieces with corners, as a square wave is
    elif not repeated and jump > _SLIGHT:
        gap = float(estimates[0, 0])
    return Join(gap, noise, jump, kink, (slopes[0] + slopes[-1]) / 2 / size)


def _misses(phase: Array, y: Array) -> Array:
    """Three estimates of the jumps in value and in slope at the join. Each suits other rows."""
    # A ramp has a unit jump at the join, and a parabola a unit kink.
    signals = np.c_[phase, phase * (phase - 1) / 2, y]
    # Smooth rows are best judged by cubics, and coarse ones by the leak into their top harmonics.
    wiggled = np.column_stack([_across(phase, signal, 1) for signal in signals.T])
    leaks = np.fft.rfft(signals, axis=0)[len(y) // 3 :]
    leaks = np.r_[leaks.real, leaks.imag]
    fitted = [np.linalg.lstsq(seen[:, :2], seen[:, 2])[0] for seen in (wiggled, leaks)]
    # Noisy ones are best judged by straight lines.
    steps = np.maximum(np.diff(np.r_[phase[-2:], phase[:2] + 1]), _EXACT)
    before, across, after = np.diff(np.r_[y[-2:], y[:2]]) / steps
    return np.array([*fitted, [(across - (before + after) / 2) * steps[1], after - before]])
