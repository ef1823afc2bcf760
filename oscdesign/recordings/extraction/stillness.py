"""Where a recording stands still."""

import numpy as np

from oscdesign.recordings.recording import View, running_mean
from oscdesign.values import Array

_STILL = 0.1  # of the usual variance over a period


def rough_motion(view: View) -> tuple[int, int]:
    """Its first and last sample, before the period is known: where it leaves its end poses."""
    y = running_mean(view.values, 5)
    y = y / (y.std(axis=1, keepdims=True) + 1e-300)
    y = y[np.mean((y[:, 5:] - y[:, :-5]) ** 2, axis=1) < 1]  # pure noise has 2
    if not len(y):
        return 0, len(view)
    rests = []
    for run in (y, y[:, ::-1]):
        pose = np.median(run[:, : 3 + len(view) // 200], axis=1, keepdims=True)
        away = np.mean((run - pose) ** 2, axis=0)
        rest = int(np.argmax(away > 0.05 * away.max()))
        rests.append(rest if rest > 0.05 * len(view) else 0)
    return (rests[0], len(view) - rests[1]) if sum(rests) < len(view) - 8 else (0, len(view))


def motion(y: Array, lap: int) -> Array:
    """Which samples of standardised channels move, given how many make a period."""
    moving = np.ones(y.shape[1], bool)
    activity = running_mean(np.sum(y**2, axis=0), lap) - np.sum(running_mean(y, lap) ** 2, axis=0)
    # This median is weighted by the activity itself, so that any share of rest leaves it alone.
    ordered = np.sort(activity[:: 1 + lap // 4])
    usual = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)]
    resting = activity < _STILL * usual
    if resting.any():
        moving = running_mean(np.pad(resting, lap - 1), lap) == 0
    if not moving.any():
        return ~moving
    # A rest at either end may be shorter than a period, or end a little before those windows do.
    for run, flags in ((y, moving), (y[:, ::-1], moving[::-1])):
        edge = int(np.argmax(flags))
        back = max(0, edge - lap)
        if onset := _onset(run[:, back : edge + 3 * lap], lap):
            flags[: back + onset], flags[back + onset : edge] = False, True
    return moving


def _onset(y: Array, lap: int) -> int:
    """The sample from which "as a period later" describes the start better than "at rest"."""
    if y.shape[1] < 2 * lap:
        return 0
    head = y[:, :-lap] - y[:, :1]
    as_later = np.cumsum(np.sum((y[:, :-lap] - y[:, lap:]) ** 2, axis=0)) / 2
    count = np.arange(1, head.shape[1] + 1)
    at_rest = np.cumsum(np.sum(head**2, axis=0)) - np.sum(np.cumsum(head, axis=1) ** 2, 0) / count
    # Trembling during a rest costs more than this, and a slow part of the cycle gains less.
    best = int(np.argmax(as_later - 3 * at_rest)) + 1
    usual = (as_later[-1] - as_later[best - 1]) / max(1, len(count) - best)
    gain = as_later[best - 1] - 3 * at_rest[best - 1]
    worth = best > lap / 8 and gain > best * 2 * usual + 0.01 * lap * np.sum(y.var(axis=1))
    return best if worth else 0
