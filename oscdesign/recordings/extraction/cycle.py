"""One cycle, and the one check of it against the rows that it came from."""

from dataclasses import dataclass, field, replace

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction.cleaning import Cleaned
from oscdesign.recordings.findings import Findings, listed
from oscdesign.values import Array

# Of a channel's recorded range: a smooth peak may rise this far between two rows.
OVERSHOOT = 0.025
_BRIDGED, _WIDEST_HOLE = 0.05, 0.3  # of a cycle: a hole worth a remark, and one too wide to bridge
_EXPLAINED = 0.02  # of a channel's variance; a cycle that holds less is no rhythm
_UNIT_LENGTH = 0.1  # how far a quaternion's length may stray from those of its rows


@dataclass(frozen=True, eq=False)
class Channel:
    """One channel of a cycle, in its own units."""

    name: str
    samples: Array  # from phase 0
    recorded: tuple[float, float]  # the range of its rows
    level: float  # what it is held at if it has no rhythm
    rows: Array  # some of them, without their wander, for pictures
    standard_error: float = 0.0  # RMS, of the samples
    smoothed_error: float = 0.0  # what is left of that in the harmonics that were kept
    scatter: float = 0.0  # RMS distance of the rows from the samples, for several cycles
    gap: float = 0.0  # end minus start, for a single cycle
    hole: float = 0.0  # the longest share of the cycle with no row
    otherwise: str = ""  # how it moves, if that is not with the cycle and not just noise


@dataclass(frozen=True, eq=False)
class Cycle:
    channels: tuple[Channel, ...]
    period: float
    phase: Array  # of the channels' `rows`, in cycles; NaN for those left out
    span: tuple[float, float]  # the first and last time used
    count: float = 1  # of cycles used
    single: bool = field(default=False, kw_only=True)
    spread: float | None = None  # of the cycles' lengths, as a share of the period

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels)

    @property
    def samples(self) -> Array:
        """A row for each phase."""
        return np.column_stack([channel.samples for channel in self.channels])


def checked(cycle: Cycle, cleaned: Cleaned, named: bool, found: Findings) -> Cycle:
    """Each channel that is left has rows at every phase, explains them, and keeps to their range.

    Channels that the user `named` are never dropped.
    """
    kept, held = [], []
    turning = _turning(cycle, cleaned)
    for channel in cycle.channels:
        name, still = channel.name, not _has_rhythm(channel)
        fault = turning.get(name, "")
        if channel.hole > _WIDEST_HOLE and np.ptp(channel.recorded):
            fault = f"it has no values in {channel.hole:.0%} of the cycle"
        if fault and named:
            raise InputError(f"--columns includes {name!r}, but {fault}: leave it out")
        if fault or (still and channel.otherwise and not named):
            found.dropped[name] = fault or channel.otherwise
        elif still:
            if np.ptp(channel.recorded):
                held.append(name)
            level = np.full(len(channel.samples), channel.level)
            kept.append(
                replace(channel, samples=level, standard_error=0.0, smoothed_error=0.0, gap=0.0)
            )
        else:
            margin = OVERSHOOT * np.ptp(channel.recorded)
            low, high = channel.recorded
            kept.append(replace(channel, samples=channel.samples.clip(low - margin, high + margin)))
    moving = [channel for channel in kept if np.ptp(channel.samples)]
    if not moving:
        raise found.no_rhythm("every channel is constant, drifts, or is only noise")
    if held:
        found.remarks.append(f"Held constant, as they do not follow the rhythm: {listed(held)}.")
    if bridged := {channel.name: channel.hole for channel in moving if channel.hole > _BRIDGED}:
        found.remarks.append(
            f"Bridged up to {max(bridged.values()):.0%} of the cycle, where {listed(bridged)} had "
            "no values."
        )
    return replace(cycle, channels=tuple(kept))


def _has_rhythm(channel: Channel) -> bool:
    variance = channel.samples.var() if np.ptp(channel.samples) else 0
    return bool(variance > _EXPLAINED * (variance + channel.scatter**2))


def _turning(cycle: Cycle, cleaned: Cleaned) -> dict[str, str]:
    """Quaternions that a cycle cannot hold: after a full turn, they have the opposite sign."""
    samples = {channel.name: channel.samples for channel in cycle.channels}
    faults = {}
    for names, (shortest, longest) in cleaned.quaternions.items():
        length = np.linalg.norm([samples[name] for name in names], axis=0)
        if length.min() < shortest - _UNIT_LENGTH or length.max() > longest + _UNIT_LENGTH:
            faults |= dict.fromkeys(names, "it is part of a quaternion that keeps on turning")
    return faults
