"""Channels against time, as they were logged, and evenly spaced views of them."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self, TypeVar

import numpy as np

from oscdesign.values import Array

T = TypeVar("T")
_GAP = 4  # usual steps; a view does not trust its straight line across more
SAMPLED = 4096  # rows that are enough to estimate a level from
LONG = 100_000  # rows, from which threads and shortcuts pay


@dataclass(frozen=True, eq=False)
class View:
    """`values[c, k]` is at time `start + k · step`. Where it bridges a gap, it is not `known`."""

    start: float
    step: float
    values: Array
    known: Array

    def __len__(self) -> int:
        return self.values.shape[1]

    @property
    def time(self) -> Array:
        return self.start + self.step * np.arange(len(self))


@dataclass(frozen=True, eq=False)
class Recording:
    """Time never falls, but may be uneven. A missing value is NaN."""

    time: Array
    values: tuple[Array, ...]  # kept apart, so that a long recording is never copied whole
    channels: tuple[str, ...]

    @property
    def span(self) -> float:
        return float(self.time[-1] - self.time[0])

    @cached_property
    def step(self) -> float:
        return usual_step(self.time)

    def between(self, start: float, end: float) -> Self:
        rows = slice(np.searchsorted(self.time, start), np.searchsorted(self.time, end, "right"))
        return replace(self, time=self.time[rows], values=tuple(y[rows] for y in self.values))

    def only(self, kept: Array) -> Self:
        """The channels where `kept` is true."""
        values, channels = tuple(compress(self.values, kept)), tuple(compress(self.channels, kept))
        return replace(self, values=values, channels=channels)

    def for_each(self, job: Callable[[int], T]) -> list[T]:
        """Call `job` with each channel's index. NumPy lets threads share the long ones."""
        if len(self.time) < LONG:
            return list(map(job, range(len(self.values))))
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            return list(pool.map(job, range(len(self.values))))

    def view(self, step: float) -> View:
        """Each sample is the mean over its step, so that a coarse view does not alias."""
        count = int(self.span / step + 1e-6) + 1
        start = float(self.time[0])
        return View(start, step, *self.means(start + step * (np.arange(count + 1) - 0.5)))

    def means(self, edges: Array) -> tuple[Array, Array]:
        """Each channel's `Boxes.means` between these times, and whether they are `known`."""
        shared = Boxes(self.time, edges)
        values = np.zeros((len(self.values), len(edges) - 1))
        known = np.zeros(values.shape, bool)

        def fill(c: int) -> None:
            time, y = present(self.time, self.values[c])
            if len(time) > 1:
                boxes = shared if time is self.time else Boxes(time, edges)
                # A constant stays exactly so.
                values[c] = boxes.means(y) if y[0] != y[-1] or np.ptp(y) else y[0]
                known[c] = boxes.known

        self.for_each(fill)
        return values, known


class Boxes:
    """The spans between successive `edges`, laid over rows that are joined by straight lines."""

    def __init__(self, time: Array, edges: Array) -> None:
        self.widths = np.diff(edges)
        inside = np.clip(edges, time[0], time[-1])
        self.row = np.minimum(np.searchsorted(time, inside, "right"), len(time) - 1) - 1
        since, outside = inside - time[self.row], edges - inside
        step = time[self.row + 1] - time[self.row]
        share = np.divide(since, step, out=np.zeros(len(edges)), where=step > 0)
        # Blind stretches are gaps, and the times before the first row and after the last.
        blind = np.where(outside == 0, step, _GAP * np.abs(outside) / 2)
        usual = np.maximum(np.abs(self.widths), usual_step(time))
        self.known = np.maximum(blind[:-1], blind[1:]) <= _GAP * usual * 1.001

        # The integral up to an edge is the trapezoid rule's, and a part of the two rows beside it.
        self.weights = np.gradient(time)
        self.weights[[0, -1]] /= 2
        self.on_next = (since / 2 + outside) * share
        self.on_row = self.weights[self.row] - step / 2 + since + outside - self.on_next
        cuts = np.zeros(len(time), bool)
        cuts[self.row] = cuts[0] = True
        self.cuts = np.flatnonzero(cuts)
        self.piece = np.searchsorted(self.cuts, self.row)
        self.lengths = np.add.reduceat(self.weights, self.cuts)

    def means(self, y: Array) -> Array:
        """Beyond its ends, a channel keeps its end values."""
        level = y[len(y) // 2]  # taken out, so that the running sum stays small
        pieces = np.add.reduceat(y * self.weights, self.cuts) - level * self.lengths
        integral = (np.cumsum(pieces) - pieces).take(self.piece)
        integral += self.on_row * (y.take(self.row) - level)
        integral += self.on_next * (y[1:].take(self.row) - level)
        return level + np.diff(integral) / self.widths


def usual_step(time: Array) -> float:
    """The mean time between rows, less any long gaps."""
    stride = 1 + len(time) // SAMPLED
    steps = np.diff(time[::stride]) / stride
    if not steps.any():
        return 0.0
    return float(steps[steps <= 2 * _GAP * np.quantile(steps[steps > 0], 0.9)].mean())


def present(time: Array, channel: Array) -> tuple[Array, Array]:
    """The times and values that are not missing. If none is, the same arrays."""
    missing = np.isnan(channel)
    return (time[~missing], channel[~missing]) if missing.any() else (time, channel)


def thinned(y: Array) -> Array:
    """At most `SAMPLED` values. Evenly spaced ones could all share a phase."""
    if len(y) <= SAMPLED:
        return y
    return y[np.random.default_rng(0).integers(len(y), size=SAMPLED)]
