"""Faults of logging that would mislead every later step: wrapped angles, glitches and breaks."""

from dataclasses import dataclass, replace

import numpy as np

from oscdesign.recordings.findings import Findings, listed
from oscdesign.recordings.recording import Recording
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_WILD = 6  # times the range of the bulk of a channel, beyond that range


@dataclass(frozen=True, eq=False)
class _Mended:
    values: Array
    missing: int
    unwrapped: bool = False
    glitches: int = 0


def clean(recording: Recording, found: Findings) -> Recording:
    """Channels with next to nothing in them are dropped."""
    rows = len(recording.time)
    each = recording.for_each(lambda c: _mend(recording.time, recording.values[c]))
    kept = {}
    for name, channel in zip(recording.channels, each, strict=True):
        if rows - channel.missing < MIN_SAMPLES:
            found.dropped[name] = f"it has only {rows - channel.missing} of {rows:,} values"
        else:
            kept[name] = channel
    if missing := sum(channel.missing for channel in kept.values()):
        found.remarks.append(f"Missing values, which were left out: {missing:,}.")
    if unwrapped := [name for name, channel in kept.items() if channel.unwrapped]:
        found.remarks.append(f"Unwrapped the jumps of a full turn in {listed(unwrapped)}.")
    if glitches := {name: channel.glitches for name, channel in kept.items() if channel.glitches}:
        found.remarks.append(
            "Glitches, far outside their channel's range, were left out: "
            f"{sum(glitches.values()):,} in {listed(glitches)}."
        )
    values = tuple(channel.values for channel in kept.values())
    return _without_long_breaks(Recording(recording.time, values, tuple(kept)))


def _mend(time: Array, y: Array) -> _Mended:
    holes = np.flatnonzero(~np.isfinite(y))
    if len(y) - len(holes) < MIN_SAMPLES:
        return _Mended(y, len(holes))
    if len(holes):
        y = y.copy()
        y[holes] = np.nan
    low, high = np.fmin.reduce(y), np.fmax.reduce(y)
    if (smooth := _unwrapped(y, low, high)) is not None:
        return _Mended(smooth, len(holes), unwrapped=True)
    if len(y) - len(holes) >= 50 and (wild := _glitches(y, low, high)) is not None:
        return _Mended(np.where(wild, np.nan, y), len(holes), glitches=int(wild.sum()))
    if len(y) > 100_000 and 0 < len(holes) < 0.05 * len(y) and (holes[8:] - holes[:-8] > 8).all():
        # Bridging a long log's brief dropouts now spares every later pass from minding them.
        beside = np.clip(np.add.outer(holes, [-1, 1]), 0, len(y) - 1).ravel()
        beside = beside[~np.isnan(y[beside])]
        y[holes] = np.interp(time[holes], time[beside], y[beside])
    return _Mended(y, len(holes))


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
