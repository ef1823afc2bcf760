"""Sensors' conventions, which would otherwise be fitted as motion."""

from dataclasses import dataclass, replace

import numpy as np

from oscdesign.recordings.extraction.series import flagged, runs
from oscdesign.recordings.findings import Findings, listed
from oscdesign.recordings.recording import LONG, Recording, some_rows, thinned
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_TURNS = (2 * np.pi, 360.0, *(2.0**bits for bits in range(8, 33)))
_JUMP = 4  # times the largest steps of the motion itself
_SMOOTH = 0.7  # a mean step under this many standard deviations is motion; noise has 1.1
_WILD = 6  # times the range of the bulk of a channel, beyond that range
_BULK = 0.97  # the share of values, or steps, that are ordinary
_LENGTHS = (0.7, 1.1)  # of a quaternion; animators' are often not quite of unit length


@dataclass(frozen=True, eq=False)
class Cleaned:
    recording: Recording
    quaternions: dict[tuple[str, ...], tuple[float, float]]  # their least and greatest lengths


@dataclass(frozen=True, eq=False)
class _Mended:
    values: Array
    missing: int
    turn: float = 0.0
    lost: int = 0


def clean(recording: Recording, found: Findings) -> Cleaned:
    """Channels with next to nothing in them are dropped, and so are empty rows at either end."""
    recording, quaternions = _with_steady_signs(recording, found)
    rows = len(recording.time)
    each = recording.for_each(lambda c: _mend(recording.time, recording.values[c]))
    kept = {}
    for name, channel in zip(recording.channels, each, strict=True):
        if rows - channel.missing < MIN_SAMPLES:
            found.dropped[name] = f"it has only {rows - channel.missing} of {rows:,} values"
        else:
            kept[name] = channel
    if not kept:
        raise found.no_rhythm("it is empty")
    if missing := sum(channel.missing for channel in kept.values()):
        found.remarks.append(f"Missing values, which were left out: {missing:,}.")
    if turns := {name: channel.turn for name, channel in kept.items() if channel.turn}:
        sizes = " or ".join(f"{turn:.5g}" for turn in sorted(set(turns.values())))
        found.remarks.append(f"Unwrapped jumps of a full turn, {sizes}, in {listed(turns)}.")
    if lost := {name: channel.lost for name, channel in kept.items() if channel.lost}:
        found.remarks.append(
            "Glitches, and values that stand for a lost signal, were left out: "
            f"{sum(lost.values()):,} in {listed(lost)}."
        )
    values = tuple(channel.values for channel in kept.values())
    recording = Recording(recording.time, values, tuple(kept))
    if all(np.isnan(y[0]) for y in values) or all(np.isnan(y[-1]) for y in values):
        filled = recording.time[np.any([~np.isnan(y) for y in values], axis=0)]
        recording = recording.between(filled[0], filled[-1])
    return Cleaned(recording, quaternions)


def without_freezes(recording: Recording, period: float) -> Recording:
    """A value that holds for a whole period is no part of the rhythm: a lost marker, or a rest."""

    def thaw(c: int) -> Array:
        y = recording.values[c]
        spans = at_rare_values(y, holds(y))
        spans = spans[recording.time[spans[:, 1] - 1] - recording.time[spans[:, 0]] > period]
        if not len(spans):
            return y
        thawed = np.where(flagged(spans, len(y)), np.nan, y)
        return thawed if np.count_nonzero(~np.isnan(thawed)) >= MIN_SAMPLES else y

    return replace(recording, values=tuple(recording.for_each(thaw)))


def holds(y: Array) -> Array:
    """The `runs` of rows that repeat the row before."""
    return runs(y[1:] == y[:-1]) + 1


def at_rare_values(y: Array, spans: Array) -> Array:
    """A marker freezes wherever it is. A floor, a limit or an idle joint returns to one value."""
    _, which, counts = np.unique(y[spans[:, 0]], return_inverse=True, return_counts=True)
    return spans[counts[which] <= 2]


def _mend(time: Array, y: Array) -> _Mended:
    holes = np.flatnonzero(~np.isfinite(y))
    values, known = y, None
    if len(holes):
        values = y = y.copy()
        y[holes] = np.nan
        if not _bridged(time, y, holes):
            known = ~np.isnan(y)
            values = y[known]
    if len(values) < MIN_SAMPLES:
        return _Mended(y, len(holes))
    steps = np.diff(values)
    jump = max(steps.max(), -steps.min())
    if jump <= _JUMP * np.quantile(np.abs(thinned(steps)), 0.9) and jump < np.ptp(values) / 2:
        return _Mended(y, len(holes))  # every convention shows as a jump

    lost = _lost(values)
    mended = values[~lost]
    if turn := _turn(mended):
        middle = (mended.min() + mended.max()) / 2
        mended = np.unwrap(mended, period=turn)
        mended -= turn * np.round((mended.mean() - middle) / turn)
    rows = np.arange(len(y)) if known is None else np.flatnonzero(known)
    y = np.full(len(y), np.nan)
    y[rows[~lost]] = mended
    return _Mended(y, len(holes), turn, int(lost.sum()))


def _bridged(time: Array, y: Array, holes: Array) -> bool:
    """Filling a long log's few, brief dropouts now spares every later pass from minding them."""
    brief = 8
    if len(y) < LONG or len(holes) > len(y) / 20 or (holes[brief:] - holes[:-brief] == brief).any():
        return False
    beside = np.clip(np.add.outer(holes, [-1, 1]), 0, len(y) - 1).ravel()
    beside = beside[~np.isnan(y[beside])]
    if (
        np.abs(np.diff(y[beside])[np.diff(beside) <= brief + 1]).max(initial=0)
        > np.ptp(y[beside]) / 2
    ):
        return False  # a line across a wrap or a glitch would hide it
    y[holes] = np.interp(time[holes], time[beside], y[beside])
    return True


def _lost(y: Array) -> Array:
    """Where values stand for no reading."""
    for marker in (0, -1, y.min(), y.max()):
        if (flags := y == marker).any() and _is_marker(y, flags):
            return flags
    return _glitches(y)


def _is_marker(y: Array, flags: Array) -> bool:
    """Whether a smooth signal jumps to this one value and back."""
    spans = runs(flags)
    edges = spans[(spans > 0) & (spans < len(y))]
    if not len(edges) or len(y) - np.count_nonzero(flags) < 4 * MIN_SAMPLES:
        return False
    jump = np.median(np.abs(y[edges] - y[edges - 1]))
    rows = some_rows(len(y) - 1) + 1
    rows = rows[~flags[rows] & ~flags[rows - 1]]
    steps = np.abs(y[rows] - y[rows - 1])
    if not len(rows) or not 0 < steps.mean() < _SMOOTH * y[rows].std():
        return False
    # A signal that is switched off for much of every cycle is real.
    lengths = np.diff(edges)
    regular = len(edges) > 1 and np.all(np.abs(lengths[2:] - lengths[:-2]) < 2 + lengths[2:] / 4)
    switched = regular and flags.mean() > 1 / 4
    return bool(jump > _JUMP * np.quantile(steps, _BULK) and not switched and _is_held(spans, y))


def _is_held(spans: Array, y: Array) -> bool:
    """A lone extreme value is a peak or a wrap, unless it is zero."""
    return bool(y[spans[0, 0]] == 0 or np.diff(spans).max() > 2)


def _glitches(y: Array) -> Array:
    """Lone values such as 9999. A real spike has flanks, and is none."""
    bottom, top = np.quantile(thinned(y), [1 - _BULK, _BULK])
    if top == bottom:
        return np.zeros(len(y), bool)
    beyond = np.maximum(y - top, bottom - y) / (top - bottom)
    wild = beyond > _WILD
    return wild & (np.count_nonzero(beyond > 1) <= 1.5 * np.count_nonzero(wild))


def _turn(y: Array) -> float:
    """The size of a full turn, if it leaves one end of its range and comes back at the other."""
    steps, extent = np.diff(y), np.ptp(y)
    jumps = np.abs(steps) > extent / 3
    if not jumps.any() or np.abs(steps[jumps]).min() < 2 * extent / 3:
        return 0.0
    ordinary = np.where(jumps, 0, steps)
    largest = 2 * np.quantile(np.abs(thinned(ordinary)), _BULK)
    sides = np.array([np.r_[ordinary[1:], 0], np.r_[0, ordinary[:-1]]])[:, jumps]
    from_end_to_end = np.abs(steps[jumps]).min() > extent - 2 * largest
    if not (from_end_to_end and np.abs(sides).max() < largest):
        return 0.0
    beside = sides.mean(axis=0)
    turn = float(np.median(np.abs(steps[jumps] - beside)))
    usual = [size for size in _TURNS if abs(size - turn) < largest / 2 and size > 0.999 * extent]
    # Any other size must be met from both sides, unlike a sawtooth's, and while moving towards it.
    both_ways = steps[jumps].min() < 0 < steps[jumps].max()
    spiky = (jumps[1:] & jumps[:-1]).any()
    if not usual and (spiky or not (both_ways and np.mean(beside * steps[jumps] < 0) > _BULK)):
        return 0.0
    turn = usual[0] if usual else turn
    # A square wave jumps too, but only noise moves it in between.
    smooth = np.unwrap(y, period=turn)
    return turn if np.abs(np.diff(smooth)).mean() < _SMOOTH * smooth.std() else 0.0


def _with_steady_signs(
    recording: Recording, found: Findings
) -> tuple[Recording, dict[tuple[str, ...], tuple[float, float]]]:
    """q and −q are one rotation, and loggers switch between them freely."""
    values, quaternions, flipped = list(recording.values), {}, []
    for first in _quaternions(recording):
        names = recording.channels[first : first + 4]
        q = np.array(values[first : first + 4])
        length = np.linalg.norm(q, axis=0)
        rows = np.flatnonzero(length > 0)
        turned = np.sum(q[:, rows[1:]] * q[:, rows[:-1]], axis=0) < 0
        if turned.any():
            q[:, rows[1:]] *= (-1.0) ** np.cumsum(turned)
            values[first : first + 4] = q
            flipped += names
        quaternions[names] = length[rows].min(), length[rows].max()
    if flipped:
        found.remarks.append(f"Undid changes of sign in the quaternions {listed(flipped)}.")
    return replace(recording, values=tuple(values)), quaternions


def _quaternions(recording: Recording) -> list[int]:
    """The first of each four channels in a row whose length stays near 1."""
    rows = slice(0, LONG // 16)
    some = np.array([y[rows] for y in recording.values])
    strays = {}
    for first in range(len(some) - 3):
        q = some[first : first + 4]
        length = np.linalg.norm(q, axis=0)
        q, length = q[:, length > 0], length[length > 0]
        if len(length) >= MIN_SAMPLES and _LENGTHS[0] < length.min() <= length.max() < _LENGTHS[1]:
            # Successive rotations are close, whatever their signs.
            cosines = np.sum(q[:, 1:] * q[:, :-1], axis=0) / length[1:] / length[:-1]
            stray = np.abs(length - 1).mean()
            if stray < 1e-3 or cosines.min() < -_BULK and np.abs(cosines).min() > 0.9:
                strays[first] = stray
    chosen: list[int] = []
    for first in sorted(strays, key=strays.__getitem__):
        if all(abs(first - other) >= 4 for other in chosen):
            chosen.append(first)
    return sorted(chosen)
