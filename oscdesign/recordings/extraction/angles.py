"""Rotations that jump though nothing has moved: an angle's wrap, and a quaternion's sign."""

from dataclasses import replace

import numpy as np

from oscdesign.recordings.diagnostics import Diagnostics, listed
from oscdesign.recordings.extraction.roughness import is_smooth, largest_step
from oscdesign.recordings.recording import SAMPLED, Recording
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_ANGLES, _COUNTS = (2 * np.pi, 360.0), [2.0**bits for bits in range(8, 33)]
_FINE = 14  # steps, at the least, in which an angle makes a turn
_UNIT = 1e-3  # how far a logged quaternion's length is from 1
LOOSE = 0.2  # the same for an animator's

Quaternions = list[tuple[str, ...]]


def unwrapped(y: Array) -> tuple[Array, float]:
    """The angle without its jumps, and the size of its full turn, which is 0 if it has none."""
    turn = _angle_turn(y) or _counter_turn(y)
    if not turn:
        return y, 0.0
    smooth = np.unwrap(y, period=turn)
    middle = (y.min() + y.max()) / 2
    return smooth - turn * np.round((smooth.mean() - middle) / turn), turn


def _angle_turn(y: Array) -> float:
    """Not 0 if it fills 2π or 360, and goes on across its jumps as it does elsewhere."""
    steps = np.abs(np.diff(y))
    for turn in _ANGLES:
        # Angles run from minus half a turn, or from 0.
        centred = min(np.abs(y - middle).max() for middle in (0, turn / 2))
        jumps = steps > turn / 2
        if centred > turn / 2 * (1 + _UNIT) or not 0 < jumps.mean() < 1 / 2:
            continue
        others, across = steps[~jumps], turn - steps[jumps]
        # Noise takes long steps all the time, a spike only at its jump, and a square wave never.
        steady = np.median(across) <= 2 * largest_step(others) + _UNIT * turn
        if steady and across.max() < turn / 3 and others.mean() < turn / _FINE:
            return turn
    return 0.0


def _counter_turn(y: Array) -> float:
    """Not 0 if it leaves at one end of its range and comes back at the other, at its usual pace."""
    steps, extent = np.diff(y), np.ptp(y)
    jumps = np.abs(steps) > extent / 3
    if not jumps.any():
        return 0.0
    ordinary = np.where(jumps, 0, steps)
    reach = 2 * largest_step(ordinary)
    sides = np.array([np.r_[ordinary[1:], 0], np.r_[0, ordinary[:-1]]])[:, jumps]
    end_to_end = np.abs(steps[jumps]).min() > extent - min(2 * reach, extent / 3)
    if not end_to_end or np.abs(sides).max() >= reach:
        return 0.0
    beside = sides.mean(axis=0)
    turn = float(np.median(np.abs(steps[jumps] - beside)))
    if not is_smooth(np.unwrap(y, period=turn)):
        return 0.0  # a square wave jumps too, but only noise moves it in between
    for usual in _COUNTS:
        if abs(usual - turn) < reach / 2 and usual > extent * (1 - _UNIT):
            return usual
    # Any other size needs more proof, as a sawtooth or a spike also jumps.
    both_ways = steps[jumps].min() < 0 < steps[jumps].max()
    runs_into_them = np.all(beside * steps[jumps] < 0)
    spikes = np.any(jumps[1:] & jumps[:-1])
    return turn if both_ways and runs_into_them and not spikes else 0.0


def with_steady_signs(recording: Recording, found: Diagnostics) -> tuple[Recording, Quaternions]:
    """q and −q are one rotation, and loggers switch between them freely."""
    values, quaternions = list(recording.values), []
    flipped: list[str] = []
    for first in _quaternions(recording):
        four = slice(first, first + 4)
        quaternions.append(recording.channels[four])
        q = np.array(values[four])
        rows = np.flatnonzero(np.linalg.norm(q, axis=0) > 0)
        turned = np.sum(q[:, rows[1:]] * q[:, rows[:-1]], axis=0) < 0
        if turned.any():
            q[:, rows[1:]] *= (-1.0) ** np.cumsum(turned)
            values[four] = q
            flipped += recording.channels[four]
    if flipped:
        found.remarks.append(f"Undid changes of sign in the quaternions {listed(flipped)}.")
    return replace(recording, values=tuple(values)), quaternions


def _quaternions(recording: Recording) -> list[int]:
    """The first of each four channels in a row whose length stays near 1."""
    some = np.array([y[:SAMPLED] for y in recording.values])
    strays = {}
    for first in range(len(some) - 3):
        q = some[first : first + 4]
        length = np.linalg.norm(q, axis=0)
        q, length = q[:, length > 0], length[length > 0]
        if len(length) < MIN_SAMPLES or np.abs(length - 1).max() > LOOSE:
            continue
        # Successive rotations are close, whatever their signs.
        cosines = np.sum(q[:, 1:] * q[:, :-1], axis=0) / length[1:] / length[:-1]
        stray = np.abs(length - 1).mean()
        if stray < _UNIT or (cosines.min() < 0 and np.abs(cosines).min() > 1 - LOOSE):
            strays[first] = stray
    chosen: list[int] = []
    for first in sorted(strays, key=strays.__getitem__):
        if all(abs(first - other) >= 4 for other in chosen):
            chosen.append(first)
    return sorted(chosen)
