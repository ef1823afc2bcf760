"""Decide whether a recording holds one cycle, several or none, and get that cycle."""

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction.cleaning import clean
from oscdesign.recordings.extraction.many_cycles import mean_cycle
from oscdesign.recordings.extraction.one_cycle import Loop
from oscdesign.recordings.extraction.period import Reading, find_period, given_period, two_readings
from oscdesign.recordings.findings import Cycle, Findings
from oscdesign.recordings.recording import Recording
from oscdesign.values import Array

_OPEN = 0.8  # RMS gap, in standard deviations, past which rows are no loop
_MOST_SWINGS = 7  # of a channel within one cycle


def extract(recording: Recording, period: float | None, loops: bool, found: Findings) -> Cycle:
    """`period` is the recording's own, if known. `loops` hints that its end repeats its start."""
    recording = clean(recording, found)
    if not any(np.nanmax(y) > np.nanmin(y) for y in recording.values):
        raise found.no_rhythm("every channel is constant" if recording.channels else "it is empty")
    if period is not None:
        cycle = _with_period(recording, period, found)
    else:
        cycle = _unaided(recording, loops, found)
    if not np.ptp(cycle.samples, axis=1).any():
        raise found.no_rhythm("every channel is constant, or only noise")
    return cycle


def _with_period(recording: Recording, period: float, found: Findings) -> Cycle:
    cycles = (recording.span + recording.step) / period
    if cycles < 0.9:
        raise InputError(
            f"--data-period is {period:g}, but it lasts only {recording.span:g}: check the unit"
        )
    if period < 3 * recording.step:
        raise InputError(
            f"--data-period is {period:g}, under three of its steps of {recording.step:g}: "
            "check the unit"
        )
    if cycles < 1.2:
        start = recording.time[0]
        first = recording.between(start, start + period * (1 + 1e-6))
        if extra := len(recording.time) - len(first.time):
            found.remarks.append(f"Rows past the end of the one cycle were left out: {extra:,}.")
        return Loop.of(first, period).cycle(found)
    repeat = given_period(recording, period)
    if repeat.mismatch > 0.85:
        raise InputError(
            f"nothing in it repeats every {period:g}: correct --data-period, or leave it out"
        )
    return mean_cycle(recording, repeat, found)


def _unaided(recording: Recording, loops: bool, found: Findings) -> Cycle:
    reading = find_period(recording) if len(recording.time) >= 10 else None
    if reading is None:
        loop = Loop.of(recording, loops=loops)
        _check_loop(loop, found)
        return loop.cycle(found)
    cycles = recording.span / reading.repeat.period
    if cycles > 2 * _MOST_SWINGS:
        return mean_cycle(recording, reading.repeat, found)
    loop = Loop.of(recording, loops=loops)
    one = _is_one_cycle(loop, reading, cycles)
    if one:
        _check_loop(loop, found)
        found.remarks.append(
            f"It roughly repeats every {reading.repeat.period:.4g}, but was taken as one cycle. "
            "If it holds several, give that with --data-period."
        )
        return loop.cycle(found)
    if one is None:
        found.remarks.append(
            f"If it is one cycle, not {cycles:.1f}, give --data-period {loop.period:.6g}."
        )
    return mean_cycle(recording, reading.repeat, found)


def _is_one_cycle(loop: Loop, reading: Reading, cycles: float) -> bool | None:
    """One stride can look like two cycles. But it closes far better than its halves match.

    None means probably not.
    """
    shaped = (loop.noise < 0.7 * loop.deviation) & ~loop.drifting
    if shaped @ reading.repeat.weights <= reading.repeat.weights.sum() / 2:
        return False
    gap, seam, noise = (_rms(a, loop, shaped) for a in (loop.gaps, loop.seam, loop.noise))
    apart = np.sqrt(max(2 * reading.aligned[shaped].mean() - noise**2, 0))
    if cycles < 1.8 or cycles < 4.5 and apart > 1:
        return bool(max(gap, seam) < apart and gap < _OPEN)
    # With a rest at each end, any number of cycles closes.
    if apart < 0.05 or gap > apart or reading.cycles < min(0.9 * cycles, _MOST_SWINGS * 2):
        return False
    if max(gap, 3 * seam) > apart / 3:
        return None if cycles < 4.5 else False
    if apart > (0.15 if cycles < 2.5 and seam < 0.002 else 0.5):
        return True
    if cycles < 2.5:
        raise two_readings(reading.repeat.period, loop.period)
    return False


def _check_loop(loop: Loop, found: Findings) -> None:
    """Refuse rows that do not repeat, if they are not one cycle either."""
    kept = ~loop.drifting & (loop.deviation > 0)
    if not kept.any():
        return  # the cycle says which of the two it is
    shaped = kept & (loop.noise < 0.7 * loop.deviation)
    seamless = shaped.any() and _rms(np.hypot(loop.gaps, loop.seam), loop, shaped) < 0.003
    if not seamless and all(map(_wanders, loop.recording.only(shaped).values)):
        raise found.no_rhythm("it looks like noise: nothing repeats, and it is no smooth cycle")
    moving = shaped | loop.drifting
    gap = _rms(loop.gaps, loop, shaped)
    if gap > _OPEN or loop.drifting.sum() > 0.7 * moving.sum():
        raise InputError(
            "nothing in it repeats, and it is not one cycle, as it ends "
            f"{_rms(loop.gaps, loop, moving):.2g} standard deviations from where it starts: "
            "give a longer recording, one whole cycle, or --data-period"
        )


def _wanders(y: Array) -> bool:
    """Whether it swings too often for one cycle, or is as jagged as a random walk."""
    y = y[~np.isnan(y)]
    y = (y - y.mean()) / y.std()
    crossings = np.count_nonzero(np.diff(np.sign(y[np.abs(y) > 0.7])))
    if crossings > 2 * _MOST_SWINGS or len(y) >= 10 and np.mean(np.diff(y) ** 2) > 1.1:
        return True
    if len(y) < 100:
        return False
    sizes = np.array([np.median(np.abs(y[lag:] - y[:-lag])) for lag in (1, 3, 9)])
    if not sizes.all():
        return False
    # Steps grow with the lag's square root. Noise on a smooth cycle grows slowly, then fast.
    early, late = np.diff(np.log(sizes)) / np.log(3)
    return bool(0.25 < early < 0.7 and late < min(0.7, early + 0.2))


def _rms(values: Array, loop: Loop, weights: Array) -> float:
    """Over the channels, each in its standard deviations."""
    return float(np.sqrt(weights @ (values / (loop.deviation + 1e-300)) ** 2 / weights.sum()))
