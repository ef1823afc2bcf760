"""A recording laid out by phase, so that its cycles can be compared."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oscdesign.recordings.extraction.repeats import Repeat
from oscdesign.recordings.extraction.stillness import motion
from oscdesign.recordings.extraction.tracking import principal, track
from oscdesign.recordings.recording import Recording, centred_mean
from oscdesign.values import Array

_SAMPLES = 2**16  # in all, unless that leaves a period with fewer than the least
_PER_PERIOD = (12, 96)


@dataclass(frozen=True, eq=False)
class Laps:
    """`values[c, k]` is at phase k / `lap`. It is NaN in gaps and rests."""

    time: Array
    phase: Array  # at those times
    used: Array  # which of them are neither a gap nor a rest
    values: Array
    lap: int

    @classmethod
    def of(cls, recording: Recording, repeat: Repeat) -> Self:
        rows, cycles = repeat.period / recording.step, recording.span / repeat.period
        lap = 2 * int(np.clip(min(4 * rows, _SAMPLES / cycles), *_PER_PERIOD) / 2)
        view = recording.view(repeat.period / lap)
        y = principal(view.values, repeat.weights, lap)
        moving = motion(y, lap) if len(view) > 2 * lap else np.ones(len(view), bool)
        first, last = int(moving.argmax()), len(view) - int(moving[::-1].argmax())
        view, moving = view.part(first, last), moving[first:last]
        used = moving & (repeat.weights @ view.known > repeat.weights.sum() / 2)
        phase = track(y[:, first:last], used, lap)
        place = np.interp(np.arange(0, phase[-1], 1 / lap), phase, np.arange(len(view)))
        before = np.minimum(place.astype(int), len(view) - 2)
        values = view.values.take(before, axis=1)
        values += (place - before) * (view.values.take(before + 1, axis=1) - values)
        if not (known := view.known & used).all():
            values[~known[:, np.rint(place).astype(int)]] = np.nan
        return cls(view.time, phase, used, values, lap)

    @property
    def period(self) -> float:
        # The pace is not the usual one just before a pause, or just after.
        steady = self.used if self.used.all() else centred_mean(~self.used, 2 * self.lap) == 0
        steps = np.diff(self.phase)[(steady if steady.mean() > 0.3 else self.used)[1:]]
        return float((self.time[1] - self.time[0]) / steps.mean())

    @property
    def count(self) -> float:
        return float(np.diff(self.phase)[self.used[1:]].sum())

    @cached_property
    def drift(self) -> Array:
        """Each channel's mean gain in a period."""
        return known_mean(self.changes(1))

    def changes(self, periods: int) -> Array:
        return self.values[:, periods * self.lap :] - self.values[:, : -periods * self.lap]

    def stacked(self, values: Array) -> Array:
        """Values like these, shaped (channels, laps, phases). NaN fills the last lap."""
        filled = np.pad(values, [(0, 0), (0, -values.shape[1] % self.lap)], constant_values=np.nan)
        return filled.reshape(len(values), -1, self.lap)


def known_mean(values: Array, axis: int = -1) -> Array:
    """The mean of those that are not NaN, or 0."""
    if not np.isnan(sums := values.sum(axis=axis)).any():
        return sums / max(values.shape[axis], 1)
    missing = np.isnan(values)
    counts = values.shape[axis] - np.count_nonzero(missing, axis=axis)
    return np.where(missing, 0, values).sum(axis=axis) / np.maximum(counts, 1)


def known_variance(values: Array) -> Array:
    return known_mean((values - known_mean(values)[..., None]) ** 2)
