"""The rows that a mean cycle is taken over, each with its phase."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.regression import Phases
from oscdesign.recordings.extraction.series import flagged, runs, wander
from oscdesign.recordings.recording import Boxes, Recording, present
from oscdesign.values import Array

# More rows than these add nothing: in all, in so many stretches, and in each cycle.
_MOST, _STRETCHES, _MOST_IN_CYCLE = 2**15, 4, 1024


@dataclass(frozen=True, eq=False)
class Rows:
    """`used` rows are in a steady span. The others only help to find the wander."""

    values: tuple[Array, ...]
    phase: Array
    used: Array
    lap: int  # samples in a cycle of the wander

    @classmethod
    def of(cls, recording: Recording, laps: Laps) -> Self:
        view = laps.view
        rows, firsts = _picked(recording, laps)
        time = recording.time[rows]
        times = np.r_[view.time, view.time[-1] + view.step]
        phase = np.interp(time, times, np.r_[laps.phase, 2 * laps.phase[-1] - laps.phase[-2]])
        spans = np.searchsorted(time, laps.spans + np.array([-0.5, 1]) * view.step)
        used = flagged(spans, len(time))
        # Whole cycles are cut out between the stretches, which leaves every phase as it was.
        skipped = np.zeros(len(time))
        skipped[firsts] = np.maximum(np.floor(phase[firsts] - phase[firsts - 1]) - 1, 0)
        used[firsts] = False
        values = tuple(y[rows] for y in recording.values)
        return cls(values, phase - np.cumsum(skipped), used, laps.lap)

    @cached_property
    def phases(self) -> Phases:
        return Phases(self.phase)

    @cached_property
    def cycles(self) -> float:
        first, end = runs(self.used).T
        return max(1.0, float(np.sum(self.phase[end - 1] - self.phase[first])))

    def wander(self, y: Array) -> tuple[Array, bool]:
        """Its value at each row, and whether it was found with no gaps to bridge."""
        phase, y = present(self.phase, y)
        boxes = self._boxes if phase is self.phase else Boxes(phase, self._edges)
        baseline = wander(boxes.means(y), self.lap, self._steady)
        left, part = self._places
        at_rows = baseline.take(left) + part * np.diff(baseline).take(left)
        return at_rows, bool(boxes.known[self._steady].all())

    @cached_property
    def _edges(self) -> Array:
        count = max(2, int((self.phase[-1] - self.phase[0]) * self.lap))
        return self.phase[0] + np.arange(count + 1) / self.lap

    @cached_property
    def _boxes(self) -> Boxes:
        return Boxes(self.phase, self._edges)

    @cached_property
    def _steady(self) -> Array:
        return np.interp(self._edges[1:] - 0.5 / self.lap, self.phase, self.used) == 1

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """Each row's place between the centres of two boxes. The first and last lie beyond."""
        place = (self.phase - self.phase[0]) * self.lap - 0.5
        left = np.clip(place.astype(int), 0, len(self._steady) - 2)
        return left, place - left


def _picked(recording: Recording, laps: Laps) -> tuple[Array, Array]:
    """The rows to take, and where among them a new stretch begins."""
    count = len(recording.time)
    share = min(1.0, _MOST_IN_CYCLE * recording.step / laps.period)
    picked = np.full(count, count * share <= _MOST)
    steady = laps.view.time[laps.used]
    for start in np.searchsorted(recording.time, steady[:: 1 + len(steady) // _STRETCHES]):
        picked[start : start + int(_MOST / _STRETCHES / share)] = True
    rows = np.flatnonzero(picked)
    if share < 1:  # at random, as every so many rows could miss a channel with its own rate
        rows = rows[np.random.default_rng(0).random(len(rows), np.float32) < share]
    firsts = np.searchsorted(rows, runs(picked)[1:, 0])
    return rows, firsts[firsts < len(rows)]
