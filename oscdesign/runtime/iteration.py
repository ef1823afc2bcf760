"""A discrete net's run, sampled at any times."""

import math
from collections.abc import Iterator

import numpy as np

from oscdesign.errors import SolveError
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.system import RUNAWAY, run
from oscdesign.values import Array

_BLOCK = 2048  # steps taken at once, and the most rows in a piece
_WORTH_COMPILING = 100_000  # steps; NumPy takes fewer in less time than JAX needs to start


def sampled_steps(
    net: DiscreteNet, x: Array, start: float, dt: float, rows: int
) -> Iterator[Array]:
    """The states at t = start, start + dt, …, in pieces. Between steps they lie on lines."""
    stride, offset = dt / net.dt, round(start / net.dt, 9)
    if abs(stride - round(stride)) < 1e-9 * stride:
        stride = round(stride)
    total = max(1, int(np.ceil(offset + (rows - 1) * stride)))
    first, done, long = 0, 0, total > _WORTH_COMPILING
    while done < rows:
        count = min(_BLOCK, total - first)
        later = _compiled_block(net, x)[:count] if long else run(net, x, net.dt, count)
        if not np.abs(later).max() < RUNAWAY:
            raise SolveError("the run diverges, so there are no numbers to return")
        states = np.vstack([x, later])
        end = (
            rows
            if first + count == total
            else min(rows, max(0, math.floor((first + count - offset) / stride) + 1))
        )
        for row in range(done, end, _BLOCK):
            place = np.arange(row, min(row + _BLOCK, end)) * stride + offset - first
            before = np.clip(place.astype(int), 0, count - 1)
            part = (place - before)[:, None]
            yield (1 - part) * states[before] + part * states[before + 1]
        x, first, done = states[-1], first + count, end


def _compiled_block(net: DiscreteNet, x: Array) -> Array:
    from oscdesign.training.rtrl.free_runs import free_runs

    weights = np.concatenate([matrix.ravel() for matrix in net.matrices])
    return free_runs(net.architecture, weights[None], x[None, None], 0, _BLOCK)[0][0, 0]
