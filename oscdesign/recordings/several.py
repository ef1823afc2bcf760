"""Several recordings of one rhythm, each with a command, brought into step with each other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.recordings.inspection import Inspection
from oscdesign.recordings.target_file import read_target
from oscdesign.systems.commands import own_recording
from oscdesign.targets.target import FROM_RECORDING, Target
from oscdesign.values import Array, numbers

MOST_RECORDINGS = 16
_ALIKE = 0.5  # the least correlation of neighbours, whose blend would otherwise be like neither


@dataclass(frozen=True, eq=False)
class Recordings:
    """By rising command, with the phase and order of channels of the one given first."""

    values: Array
    targets: tuple[Target, ...]
    inspections: tuple[Inspection | None, ...]
    shifts: Array  # where in its own cycle each is at phase 0

    @classmethod
    def read(cls, sources: Any, command: Any, **reading: Any) -> Self:
        """`reading` is for `inspect`."""
        listed = list(sources) if isinstance(sources, list | tuple) else [sources]
        given = [source for source in listed if source is not None]
        values = numbers("`command`", np.atleast_1d(command), (None,))
        if len(values) != len(given) or not 2 <= len(values) <= MOST_RECORDINGS:
            raise InputError(
                f"`command` takes a value for each of 2 to {MOST_RECORDINGS} recordings, but there "
                f"are {len(values)} values for {len(given)}"
            )
        if len(set(values)) < len(values):
            raise InputError("`command` has a value twice: give each recording its own")
        order = np.argsort(values)
        read = [read_target(given[k], None, **reading) for k in order]
        ordered, first = [cycle for cycle, _ in read if cycle], int(order.argmin())
        values, shifts = values[order], np.zeros(len(values))
        for k in sorted(range(len(values)), key=lambda k: abs(k - first))[1:]:
            nearer = k + 1 if k < first else k - 1
            pair = f"the recordings for {values[k]:g} and {values[nearer]:g}"
            ordered[k], shifts[k] = _matched(ordered[k], ordered[nearer], pair)
        return cls(values, tuple(ordered), tuple(found for _, found in read), shifts % 1)

    @property
    def own(self) -> int:
        return own_recording(len(self.values))

    @property
    def remarks(self) -> list[str]:
        """What was done to them, less the middle one's reading, which the summary shows."""
        shifted = [
            f"At {value:g}: played from {shift:.0%} of its cycle, to match the first recording, "
            "which sets phase 0 and so when a foot lands."
            for value, shift in zip(self.values, self.shifts, strict=True)
            if 0.08 < shift < 0.92
        ]
        return shifted + [
            f"At {self.values[k]:g}: {remark}"
            for k, found in enumerate(self.inspections)
            if found and k != self.own
            for remark in found.all_remarks()
        ]

    @cached_property
    def stacked(self) -> Target:
        """Every recording's channels in turn, at the middle one's period."""
        rows, names = max(len(each.samples) for each in self.targets) | 1, self.targets[0].channels
        parts = [each.resampled(rows) for each in self.targets]
        known = {
            name: np.concatenate([_known(each, name) for each in parts], axis=-1)
            for name in FROM_RECORDING
            if any(getattr(each, name) is not None for each in parts)
        }
        channels = tuple(
            stacked_name(name, value) for value in self.values.tolist() for name in names
        )
        samples = np.hstack([each.samples for each in parts])
        return Target(samples, self.targets[self.own].period, channels, **known)


def stacked_name(channel: str, value: float) -> str:
    return f"{channel} at {value!r}"


def _matched(target: Target, other: Target, pair: str) -> tuple[Target, float]:
    """With the other's order of channels, and shifted to its phase; and that shift."""
    if set(target.channels) != set(other.channels):
        odd = sorted(set(target.channels) ^ set(other.channels))
        raise InputError(
            f"{pair} need the same channels, but only one has {odd[0]!r}: pick them with `columns`"
        )
    order = [target.channels.index(name) for name in other.channels]
    known = {n: a[..., order] for n in FROM_RECORDING if (a := getattr(target, n)) is not None}
    target = Target(target.samples[:, order], target.period, other.channels, **known)
    both = target.moving & other.moving
    ratios = {"period": target.period / other.period}
    for c in np.flatnonzero(both):
        ratios[f"the size of {other.channels[c]!r}"] = target.deviation[c] / other.deviation[c]
    for what, ratio in ratios.items():
        if (fold := max(ratio, 1 / ratio)) > 30:
            raise InputError(f"{pair} differ {fold:.0f}-fold in {what}: check their units")
    likeness = np.zeros(1)
    if both.any():
        likeness = fourier.correlations(target.samples[:, both], other.samples[:, both])
    if likeness.max() < _ALIKE:
        raise InputError(
            f"{pair} are too unlike to blend, with a correlation of {likeness.max():.2f}: check "
            "that each is one stride of the same gait, or fit them apart and switch between them"
        )
    shift = fourier.peak(likeness)
    return target.resampled(len(target.samples) | 1, shift), shift


def _known(target: Target, name: str) -> Array:
    """What a recording has, or what stands for it in an exact target."""
    if (value := getattr(target, name)) is not None:
        return value
    return target.extent if name == "recorded" else 0 * target.mean
