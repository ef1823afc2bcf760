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
_GAP = 8  # usual steps; a view does not trust its straight line across more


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

    def part(self, first: int, last: int) -> Self:
        values, known = self.values[:, first:last], self.known[:, first:last]
        return replace(self, start=self.start + first * self.step, values=values, known=known)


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
        """The usual time between rows, which a few long gaps do not change."""
        steps = np.diff(self.time[:: 1 + len(self.time) // 4096]) / (1 + len(self.time) // 4096)
        return float(steps[steps <= _GAP * np.quantile(steps[steps > 0], 0.9)].mean())

    def between(self, start: float, end: float) -> Self:
        rows = slice(np.searchsorted(self.time, start), np.searchsorted(self.time, end, "right"))
        return replace(self, time=self.time[rows], values=tuple(y[rows] for y in self.values))

    def only(self, kept: Array) -> Self:
        """The channels where `kept` is true."""
        values, channels = tuple(compress(self.values, kept)), tuple(compress(self.channels, kept))
        return replace(self, values=values, channels=channels)

    def for_each(self, job: Callable[[int], T]) -> list[T]:
        """Call `job` with each channel's index. NumPy lets threads share the long ones."""
        if len(self.time) < 100_000:
            return list(map(job, range(len(self.values))))
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            return list(pool.map(job, range(len(self.values))))

    def view(self, step: float) -> View:
        """Rows that share a step are averaged, so that a coarse view does not alias."""
        grid = self.time[0] + step * np.arange(int(self.span / step + 1e-6) + 1)
        values = np.zeros((len(self.values), len(grid)))
        known = np.zeros(values.shape, bool)
        rows = max(1, int(step / self.step + 1e-6))
        shared = _centres(self.time, rows, grid)

        def fill(c: int) -> None:
            time, y = present(self.time, self.values[c])
            if len(time) > 1:
                block = max(1, round(rows * len(time) / len(self.time)))
                centres, known[c] = shared if time is self.time else _centres(time, block, grid)
                values[c] = np.interp(grid, centres, block_means(y, block))

        self.for_each(fill)
        return View(float(grid[0]), step, values, known)


def present(time: Array, channel: Array) -> tuple[Array, Array]:
    """The times and values that are not missing. If none is, the same arrays."""
    missing = np.isnan(channel)
    return (time[~missing], channel[~missing]) if missing.any() else (time, channel)


def block_means(y: Array, block: int) -> Array:
    if block == 1:
        return y
    whole = len(y) // block * block
    means = y[:whole].reshape(-1, block) @ np.full(block, 1 / block)
    return means if whole == len(y) else np.r_[means, y[whole:].mean()]


def running_mean(y: Array, width: int) -> Array:
    """The mean of each `width` successive values along the last axis."""
    sums = np.cumsum(y, axis=-1)
    means = sums[..., width - 1 :].copy()
    means[..., 1:] -= sums[..., :-width]
    return means / width


def centred_mean(y: Array, width: int) -> Array:
    """`running_mean`, held level at both ends to keep the length."""
    width = min(width, y.shape[-1])
    ends = [(0, 0)] * (y.ndim - 1) + [(width // 2, (width - 1) // 2)]
    return np.pad(running_mean(y, width), ends, mode="edge")


def _centres(time: Array, block: int, grid: Array) -> tuple[Array, Array]:
    """The blocks' times, and which points of the grid are not in a gap."""
    centres = block_means(time, block)
    edges = np.r_[grid[0], centres, grid[-1]]
    steps = np.diff(edges)
    gaps = steps > _GAP * np.median(steps[:: 1 + len(steps) // 4096])
    if not gaps.any():
        return centres, np.ones(len(grid), bool)
    return centres, ~gaps[np.clip(np.searchsorted(edges, grid) - 1, 0, len(gaps) - 1)]
