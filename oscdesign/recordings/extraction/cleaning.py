"""Take out the sensors' conventions, which would otherwise be fitted as motion."""

from dataclasses import dataclass, replace

import numpy as np

from oscdesign.recordings.diagnostics import Diagnostics, listed
from oscdesign.recordings.extraction.angles import Quaternions, unwrapped, with_steady_signs
from oscdesign.recordings.extraction.lost import JUMP, lost
from oscdesign.recordings.extraction.roughness import largest_step
from oscdesign.recordings.recording import LONG, Recording
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_BRIEF = 8  # rows


@dataclass(frozen=True, eq=False)
class Cleaned:
    recording: Recording
    quaternions: Quaternions
    logged_time: Array  # of each row, before any long breaks were shortened


@dataclass(frozen=True, eq=False)
class _Mended:
    values: Array
    missing: int
    turn: float = 0.0
    lost: int = 0


def clean(recording: Recording, found: Diagnostics) -> Cleaned:
    """Channels with next to nothing in them are dropped, and so are empty rows at either end."""
    recording, quaternions = with_steady_signs(recording, found)
    rows = len(recording.time)
    each = recording.for_each(lambda c: _mend(recording.time, recording.values[c]))
    kept = {}
    for name, channel in zip(recording.channels, each, strict=True):
        if rows - channel.missing < MIN_SAMPLES:
            found.drop(name, f"it has only {rows - channel.missing} of {rows:,} values")
        else:
            kept[name] = channel
    if not kept:
        raise found.no_rhythm("it is empty")
    if missing := sum(channel.missing for channel in kept.values()):
        found.remarks.append(f"Missing values, which were left out: {missing:,}.")
    if turns := {name: channel.turn for name, channel in kept.items() if channel.turn}:
        sizes = " or ".join(f"{turn:.5g}" for turn in sorted(set(turns.values())))
        found.remarks.append(f"Unwrapped jumps of a full turn, {sizes}, in {listed(turns)}.")
    if counts := {name: channel.lost for name, channel in kept.items() if channel.lost}:
        found.remarks.append(
            "Glitches, and values that stand for a lost signal, were left out: "
            f"{sum(counts.values()):,} in {listed(counts)}."
        )
    values = tuple(channel.values for channel in kept.values())
    recording = _without_empty_ends(Recording(recording.time, values, tuple(kept)))
    return Cleaned(_without_long_breaks(recording), quaternions, recording.time)


def _mend(time: Array, y: Array) -> _Mended:
    holes = np.flatnonzero(~np.isfinite(y))
    values = y
    if len(holes):
        y = y.copy()
        y[holes] = np.nan
        values = y if _bridged(time, y, holes) else np.delete(y, holes)
    if len(values) < MIN_SAMPLES or not _jumps(values):
        return _Mended(y, len(holes))
    gone = lost(values)
    mended, turn = unwrapped(values[~gone])
    rows = np.flatnonzero(~np.isnan(y))
    y = np.full(len(y), np.nan)
    y[rows[~gone]] = mended
    return _Mended(y, len(holes), turn, int(gone.sum()))


def _jumps(y: Array) -> bool:
    """Every convention shows as a jump, and most channels have none."""
    steps = np.diff(y)
    return bool(max(steps.max(), -steps.min()) > min(JUMP * largest_step(steps), np.ptp(y) / 2))


def _bridged(time: Array, y: Array, holes: Array) -> bool:
    """Filling a long log's few, brief dropouts now spares every later pass from minding them."""
    lasting = np.any(holes[_BRIEF:] - holes[:-_BRIEF] == _BRIEF)
    if len(y) < LONG or len(holes) > len(y) / _BRIEF or lasting:
        return False
    beside = np.clip(np.add.outer(holes, [-1, 1]), 0, len(y) - 1).ravel()
    beside = beside[~np.isnan(y[beside])]
    across = np.abs(np.diff(y[beside]))[np.diff(beside) <= _BRIEF + 1]
    if across.max(initial=0) > np.ptp(y[beside]) / 2:
        return False  # a line across a wrap or a glitch would hide it
    y[holes] = np.interp(time[holes], time[beside], y[beside])
    return True


def _without_empty_ends(recording: Recording) -> Recording:
    ends = np.array([y[[0, -1]] for y in recording.values])
    if not np.isnan(ends).all(axis=0).any():
        return recording
    filled = recording.time[np.any([~np.isnan(y) for y in recording.values], axis=0)]
    return recording.between(filled[0], filled[-1])


def _without_long_breaks(recording: Recording) -> Recording:
    """Shorten breaks that outlast the data. The phase is found afresh after each in any case."""
    logged = recording.step * len(recording.time)
    if recording.span <= 2 * logged:
        return recording
    steps, brief = np.diff(recording.time), _BRIEF * recording.step
    longest = brief + logged / max(1, int(np.sum(steps > brief)))
    return replace(recording, time=np.r_[0, np.cumsum(np.minimum(steps, longest))])
