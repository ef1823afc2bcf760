"""Check that evenly spaced rows are one closed cycle, and find whether the end is repeated."""

import numpy as np

from oscdesign.errors import InputError
from oscdesign.targets.target import MIN_SAMPLES, Target
from oscdesign.values import Array

# RMS differences, in standard deviations, between stretches that repeat or resemble each other.
_SAME, _ALIKE = 0.1, 0.8


def one_cycle(rows: Target) -> tuple[int, list[str]]:
    """How many of the rows make up the cycle (all, or all but the last), and remarks on that."""
    values, remarks = rows.standard, []
    lags, differences = _repeats(values)
    if lag := next(iter(lags[differences < _SAME**2]), 0):
        raise InputError(
            f"it repeats every {lag} rows, so it holds about {len(values) / lag:.1f} cycles: "
            "give one cycle"
        )
    # One stride can look like two cycles, as a pelvis rises on each step, so this is no error.
    if lag := next(iter(lags[differences < _ALIKE**2]), 0):
        remarks.append(
            f"The rows roughly repeat every {lag}, but all {len(values)} were taken as one cycle. "
            "If they hold several, give just one."
        )
    gap, steps = np.abs(values[0] - values[-1]), np.abs(np.diff(values, axis=0))
    open_ended = gap > np.maximum(3 * steps.max(axis=0), 0.05)
    if open_ended.any():
        name = np.array(rows.channels)[rows.moving][open_ended.argmax()]
        raise InputError(
            f"{str(name)!r} ends {gap[open_ended.argmax()]:.2g} standard deviations from where it "
            "starts: give one whole cycle, or leave the channel out with --columns"
        )
    near = np.linalg.norm(gap) <= np.linalg.norm(steps[0] + steps[-1]) / 4 + 1e-9
    # Close ends also occur on either side of a peak, where both rows belong to the cycle. So the
    # join must be smoother without the last row, or not much rougher if the ends are the same.
    same = np.linalg.norm(gap) < 0.01 * np.linalg.norm(steps[[0, -1]], axis=1).min()
    smoother = _seam(values[:-1]) < (2 if same else 0.8) * _seam(values)
    if near and smoother and len(values) > MIN_SAMPLES:
        return len(values) - 1, [*remarks, "The last row repeats the first, so it was left out."]
    if not gap.any():
        remarks.append("The last row equals the first, but was kept: delete it if it is a repeat.")
    return len(values), remarks


def _seam(values: Array) -> float:
    """How rough the signal is where its end joins its start."""
    around = values[np.arange(-4, 4) % len(values)]
    return float(np.linalg.norm(np.diff(around, 4, axis=0)))


def _repeats(values: Array) -> tuple[Array, Array]:
    """The lags at which the rows come back after moving away, with their squared differences."""
    count = len(values)
    lags = np.arange(1, int(0.6 * count) + 1)
    power = np.mean(np.abs(np.fft.rfft(values, 2 * count, axis=0)) ** 2, axis=1)
    energy = np.cumsum(np.mean(values**2, axis=1))
    both = energy[count - 1 - lags] + energy[-1] - energy[lags - 1]
    difference = (both - 2 * np.fft.irfft(power)[lags]) / (count - lags)
    # Two still stretches match too, so the match must cover a fair share of the motion.
    moving = both / (count - lags) > 1
    away = np.maximum.accumulate(difference) > 1
    found = away & moving & (difference <= np.r_[difference[1:], np.inf])
    return lags[found], difference[found]
