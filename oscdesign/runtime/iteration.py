"""A map's run, sampled at any times."""

import math
from collections.abc import Iterator

import numpy as np

from oscdesign.errors import diverged
from oscdesign.numerics.arrays import RUNAWAY
from oscdesign.orbits.rollout import Rollout
from oscdesign.values import Array

_BLOCK = 2048  # steps taken at once, and the most rows in a piece
_WORTH_COMPILING = 100_000  # steps; NumPy takes fewer in less time than JAX needs to start


def sampled_steps(
    rollout: Rollout, x: Array, start: float, dt: float, rows: int
) -> Iterator[Array]:
    """The states at t = start, start + dt, …, in pieces. Between steps they lie on lines."""
    step = rollout.system.dt
    stride, offset = dt / step, round(start / step, 9)
    if abs(stride - round(stride)) < 1e-9 * stride:
        stride = round(stride)
    total = max(1, int(np.ceil(offset + (rows - 1) * stride)))
    if total > _WORTH_COMPILING:
        from oscdesign.orbits.compiled import CompiledRollout

        rollout = CompiledRollout(rollout.system)
    first = done = 0
    while done < rows:
        count = min(_BLOCK, total - first)
        later = rollout.run(x, step, count)
        if not np.abs(later).max() < RUNAWAY:
            raise diverged()
        states = np.vstack([x, later])
        reached = max(0, math.floor((first + count - offset) / stride) + 1)
        end = rows if first + count == total else min(rows, reached)
        for row in range(done, end, _BLOCK):
            place = np.arange(row, min(row + _BLOCK, end)) * stride + offset - first
            before = np.clip(place.astype(int), 0, count - 1)
            part = (place - before)[:, None]
            yield (1 - part) * states[before] + part * states[before + 1]
        x, first, done = states[-1], first + count, end
