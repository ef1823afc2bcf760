"""One cycle of a recording, and the one check of it against the rows that it came from."""

from dataclasses import dataclass, replace

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.recordings.diagnostics import Diagnostics, listed
from oscdesign.recordings.extraction.angles import LOOSE, Quaternions
from oscdesign.values import Array

OVERSHOOT = 0.025  # of a channel's recorded range; a smooth peak may rise so far between two rows
_BRIDGED, _WIDEST_HOLE = 0.05, 0.3  # of a cycle: a hole worth a remark, and one too wide to bridge
_EXPLAINED = 0.02  # of a channel's variance; a cycle that holds less is no rhythm


@dataclass(frozen=True, eq=False)
class Channel:
    """One channel of a cycle, in its own units."""

    name: str
    samples: Array  # from phase 0; just one if it is constant
    recorded: tuple[float, float]  # the range of its rows
    level: float  # what it is held at if it has no rhythm
    rows: Array  # without their wander, for pictures
    standard_error: float = 0.0  # RMS, of the samples
    smoothed_error: float = 0.0  # what is left of that in the harmonics that were kept
    allowed_error: float = 0.0  # a closer fit would be no closer to any recorded cycle
    scatter: float = 0.0  # RMS distance of the rows from the samples, for several cycles
    gap: float = 0.0  # end minus start, for a single cycle
    wander: float = 0.0  # RMS
    restless: bool = False  # whether its scatter is motion, and not noise
    frozen: bool = False  # whether values were left out as frozen
    hole: float = 0.0  # the longest share of the cycle that lacks rows
    otherwise: str = ""  # how it moves, if that is not with the cycle and not just noise


@dataclass(frozen=True, eq=False)
class Cycle:
    channels: tuple[Channel, ...]
    period: float
    phase: Array  # of the channels' `rows`, in cycles; NaN for those left out
    spans: Array  # the first and last time of each stretch that was used
    count: float = 1  # of cycles used
    spread: float | None = None  # of the cycles' lengths, as a share of the period
    single: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels)

    @property
    def samples(self) -> Array:
        """A row for each phase."""
        count = max(len(channel.samples) for channel in self.channels)
        return np.column_stack([_resampled(channel.samples, count) for channel in self.channels])


def checked(cycle: Cycle, quaternions: Quaternions, found: Diagnostics) -> Cycle:
    """Each channel left has rows at every phase, explains them, and keeps to their range."""
    kept, held = [], []
    turning = _turning(cycle, quaternions)
    for channel in cycle.channels:
        low, high = channel.recorded
        if channel.name in turning:
            found.drop(channel.name, "it is part of a quaternion that keeps on turning")
        elif channel.hole > _WIDEST_HOLE:
            found.drop(channel.name, f"it has no values in {channel.hole:.0%} of the cycle")
        elif _has_rhythm(channel):
            kept.append(replace(channel, samples=_in_range(channel)))
        elif channel.otherwise and not found.named:
            found.drop(channel.name, channel.otherwise)
        else:
            if high > low:
                held.append(channel.name)
            constant = np.full(1, channel.level)
            kept.append(Channel(channel.name, constant, (low, high), channel.level, channel.rows))
    moving = [channel for channel in kept if len(channel.samples) > 1]
    if not moving:
        raise found.no_rhythm("every channel is constant, drifts, or is only noise")
    _remark_on(moving, held, found)
    return replace(cycle, channels=tuple(kept))


def _has_rhythm(channel: Channel) -> bool:
    variance = channel.samples.var() if np.ptp(channel.samples) else 0
    rounding = np.finfo(float).eps * channel.wander**2
    return bool(variance > _EXPLAINED * (variance + channel.scatter**2) + rounding)


def _in_range(channel: Channel) -> Array:
    low, high = channel.recorded
    margin = OVERSHOOT * (high - low)
    return -_under(-_under(channel.samples, high + margin), margin - low)


def _under(y: Array, limit: float) -> Array:
    """Peaks are rounded off to the limit, as clipping them would make corners."""
    excess = y.max() - limit
    if excess <= 0:
        return y
    return y - np.maximum(y - (limit - excess), 0) ** 2 / (4 * excess)


def _turning(cycle: Cycle, quaternions: Quaternions) -> set[str]:
    """Quaternions that a cycle cannot hold: after a full turn, they have the opposite sign."""
    if not quaternions:
        return set()
    samples, turning = cycle.samples, set[str]()
    for names in quaternions:
        length = np.linalg.norm(samples[:, np.isin(cycle.names, names)], axis=1)
        if np.abs(length - 1).max() > LOOSE:
            turning.update(names)
    return turning


def _remark_on(moving: list[Channel], held: list[str], found: Diagnostics) -> None:
    if names := [each.name for each in moving if each.wander > each.samples.std() / 2]:
        found.remarks.append(f"Took out the drift or slow wander of {listed(names)}.")
    if names := [each.name for each in moving if each.frozen]:
        found.remarks.append(f"Left out frozen values in {listed(names)}.")
    if holes := {each.name: each.hole for each in moving if each.hole > _BRIDGED}:
        found.remarks.append(
            f"Bridged up to {max(holes.values()):.0%} of the cycle, where {listed(holes)} had no "
            "values."
        )
    if held:
        found.remarks.append(f"Held constant, as they do not follow the rhythm: {listed(held)}.")


def _resampled(samples: Array, count: int) -> Array:
    if len(samples) in (1, count):
        return np.broadcast_to(samples, count)
    return fourier.resample(samples, count)
