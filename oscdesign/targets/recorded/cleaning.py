"""Faults of logging that would mislead every later step: wrapped angles, glitches and breaks."""

from dataclasses import replace

import numpy as np

from oscdesign.targets.recorded.findings import Findings, listed
from oscdesign.targets.recorded.recording import Recording
from oscdesign.values import Array

_WILD = 6  # times the range of the bulk of a channel, beyond that range


def clean(recording: Recording, found: Findings) -> Recording:
    """Channels with nothing in them are dropped."""
    unwrapped, glitches, missing = [], {}, 0
    usable, mended = np.ones(len(recording.values), bool), list(recording.values)
    for c, (name, y) in enumerate(zip(recording.channels, recording.values, strict=True)):
        finite = np.isfinite(y)
        count = int(np.count_nonzero(finite))
        if count < 4:
            usable[c], found.dropped[name] = False, f"it has only {count} of {len(y):,} values"
            continue
        missing += len(y) - count
        if count < len(y) and np.isinf(y).any():
            mended[c] = y = np.where(finite, y, np.nan)
        low, high = np.fmin.reduce(y), np.fmax.reduce(y)
        if (smooth := _unwrapped(y, low, high)) is not None:
            mended[c] = smooth
            unwrapped.append(name)
        elif count >= 50 and (wild := _glitches(y, low, high)) is not None:
            mended[c], glitches[name] = np.where(wild, np.nan, y), np.count_nonzero(wild)
    if missing:
        found.remarks.append(f"Missing values, which were left out: {missing:,}.")
    if unwrapped:
        found.remarks.append(f"Unwrapped the jumps of a full turn in {listed(unwrapped)}.")
    if glitches:
        found.remarks.append(
            f"Glitches, far outside their channel's range, were left out: "
            f"{sum(glitches.values()):,} in {listed(glitches)}."
        )
    return _without_long_breaks(replace(recording, values=tuple(mended)).only(usable))


def _unwrapped(y: Array, low: float, high: float) -> Array | None:
    """The angle without its jumps, if it fills one turn and runs on smoothly across them."""
    for turn in (2 * np.pi, 360.0):
        middle = min((0, turn / 2), key=lambda centre: abs((low + high) / 2 - centre))
        if high - low < 0.75 * turn or max(high - middle, middle - low) > 0.6 * turn:
            continue
        known = ~np.isnan(y)
        steps = np.diff(y[known])
        jumps = np.abs(steps) > turn / 2
        if not jumps.any() or jumps.all():
            continue
        across, others = np.abs(turn - np.abs(steps[jumps])), np.abs(steps[~jumps])
        # A square wave jumps too, but hardly moves in between. Noise moves too much.
        usual = others.mean()
        if (
            across.max() <= min(2 * others.max(), turn / 3)
            and np.median(across) / 5 < usual < turn / 14
        ):
            smooth = y.copy()
            smooth[known] = np.unwrap(y[known], period=turn)
            return smooth - turn * np.round((smooth[known].mean() - middle) / turn)
    return None


def _glitches(y: Array, low: float, high: float) -> Array | None:
    """Where it has lone values such as 9999, if anywhere. A real spike has flanks, and is none."""
    # Evenly spaced rows could all fall on one phase of the rhythm.
    sample = np.random.default_rng(0).choice(y, 4096) if len(y) > 4096 else y
    bottom, top = np.nanquantile(np.r_[sample, low, high], [0.03, 0.97])
    reach = top - bottom
    if reach == 0 or max(high - top, bottom - low) <= _WILD * reach:
        return None
    beyond = np.maximum(y - top, bottom - y) / reach
    wild = beyond > _WILD
    return wild if np.count_nonzero(beyond > 1) <= 1.5 * np.count_nonzero(wild) else None


def _without_long_breaks(recording: Recording) -> Recording:
    """Shorten breaks that outlast the data. The phase is found afresh after each in any case."""
    logged = recording.step * len(recording.time)
    if recording.span < 2 * logged:
        return recording
    steps = np.diff(recording.time)
    longest = 10 * recording.step + logged / max(1, int(np.sum(steps > 10 * recording.step)))
    return replace(recording, time=np.r_[0, np.cumsum(np.minimum(steps, longest))])
