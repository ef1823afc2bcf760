"""Design one net for several recordings, by fitting all their channels at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from oscdesign.analysis.performance import shape_error
from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.systems.commands import Commands
from oscdesign.targets.target import FROM_RECORDING, Target
from oscdesign.training.accuracy import Accuracy, is_noisy
from oscdesign.training.judge import judge, require_accuracy, require_period
from oscdesign.training.result import AtCommand, FitResult
from oscdesign.values import Array, numbers

MOST_RECORDINGS = 16
_RETRIES = 4
_ALIKE = 0.5  # the least correlation of neighbours, whose blend would otherwise be like neither


@dataclass(frozen=True, eq=False)
class Recordings:
    """By rising command, each shifted to match the middle one."""

    values: Array
    targets: tuple[Target, ...]
    order: Array  # where each stood as it was given

    @classmethod
    def of(cls, targets: Sequence[Target], command: Any) -> Self:
        values = numbers("`command`", np.atleast_1d(command), (None,))
        if len(values) != len(targets) or not 2 <= len(values) <= MOST_RECORDINGS:
            raise InputError(
                f"`command` takes a value for each of 2 to {MOST_RECORDINGS} recordings, but there "
                f"are {len(values)} values for {len(targets)}"
            )
        if len(set(values)) < len(values):
            raise InputError("`command` has a value twice: give each recording its own")
        order = np.argsort(values)
        ordered, own = [targets[k] for k in order], len(values) // 2
        for k in sorted(range(len(ordered)), key=lambda k: abs(k - own))[1:]:
            nearer = k + 1 if k < own else k - 1
            pair = f"the recordings for {values[order[k]]:g} and {values[order[nearer]]:g}"
            ordered[k] = _matched(ordered[k], ordered[nearer], pair)
        return cls(values[order], tuple(ordered), order)

    @property
    def own(self) -> int:
        return len(self.values) // 2

    @property
    def stacked(self) -> Target:
        """Every recording's channels in turn, at the middle one's period."""
        rows, names = max(len(each.samples) for each in self.targets) | 1, self.targets[0].channels
        parts = [each.resampled(rows) for each in self.targets]
        known = {
            name: np.concatenate([_known(each, name) for each in parts], axis=-1)
            for name in FROM_RECORDING
            if any(getattr(each, name) is not None for each in parts)
        }
        channels = tuple(f"{name} at {value!r}" for value in self.values.tolist() for name in names)
        samples = np.hstack([each.samples for each in parts])
        return Target(samples, self.targets[self.own].period, channels, **known)


def design_commanded(
    recordings: Recordings,
    spread: Callable[[Target], Target],
    designed: Callable[[Array], FitResult],
    tol: float | None,
    default_tol: float,
) -> FitResult:
    """`designed` fits the stacked channels, given how much each moving one counts.

    `spread` gives the whole body's target for one recording.
    """
    moving, care = recordings.stacked.moving, np.ones(len(recordings.values))
    for _ in range(_RETRIES):
        whole = designed(np.repeat(care, len(moving) // len(care))[moving])
        result, excess = _split(whole, recordings, spread, tol, default_tol)
        if result.passed or not whole.passed:
            break
        care *= np.clip(1.1 * excess, 1, 2)
    return result


def _split(
    whole: FitResult,
    recordings: Recordings,
    spread: Callable[[Target], Target],
    tol: float | None,
    default_tol: float,
) -> tuple[FitResult, Array]:
    """The net at its own command, judged at every one, and how far over its tolerance each is."""
    net, own, targets = whole.model, recordings.own, list(map(spread, recordings.targets))
    rows = [
        [net.channels.index(f"{name} at {value!r}") for name in targets[0].channels]
        for value in recordings.values.tolist()
    ]
    speeds = np.array([targets[own].period / each.period for each in targets])
    commands = Commands(
        recordings.values, speeds, net.readout.matrix[rows], net.readout.offset[rows]
    )
    readouts = commands.readouts
    notes = {**net.notes, "commands": commands.to_notes()}
    net = replace(net, readout=readouts[own], channels=targets[own].channels, notes=notes)
    result = require_period(judge(net, targets[own], whole.method, whole.history))
    kept = {name: getattr(whole, name) for name in ("advice", "cycles_to_lock", "load_error")}
    if result.cycle is None:
        return replace(result, **kept), np.ones(len(targets))
    states, each, excess = fourier.resample(result.cycle.states, 512), [], []
    misses = list(result.misses)
    for value, target, readout, speed in zip(
        recordings.values, targets, readouts, speeds, strict=True
    ):
        error = float(shape_error(target, np.arange(512) / 512, readout(states))[0])
        accuracy = Accuracy.of(target, readout(states))
        there = replace(result, target=target, error=error, accuracy=accuracy, misses=())
        misses += [f"at {value:g} {m}" for m in require_accuracy(there, tol, default_tol).misses]
        each.append(AtCommand(float(value), target, (result.period or 0) / speed, error))
        noisy = tol is None and is_noisy(target)
        excess.append(accuracy.excess if noisy else error / (tol or default_tol))
    return replace(result, misses=tuple(misses), commands=tuple(each), **kept), np.array(excess)


def _matched(target: Target, other: Target, pair: str) -> Target:
    """With the other's order of channels, and shifted to its phase."""
    if set(target.channels) != set(other.channels):
        odd = sorted(set(target.channels) ^ set(other.channels))
        raise InputError(
            f"{pair} need the same channels, but only one has {odd[0]!r}: pick them with `columns`"
        )
    order = [target.channels.index(name) for name in other.channels]
    known = {n: a[..., order] for n in FROM_RECORDING if (a := getattr(target, n)) is not None}
    target = Target(target.samples[:, order], target.period, other.channels, **known)
    both = target.moving & other.moving
    ratios = np.r_[target.deviation[both] / other.deviation[both]]
    for what, ratio in ("period", target.period / other.period), ("size", np.median(ratios)):
        if not 1 / 20 < ratio < 20:
            raise InputError(
                f"{pair} differ {max(ratio, 1 / ratio):.0f}-fold in {what}: check units"
            )
    likeness = fourier.correlations(target.samples[:, both], other.samples[:, both])
    if likeness.max() < _ALIKE:
        raise InputError(
            f"{pair} are too unlike to blend, with a correlation of {likeness.max():.2f}: check "
            "that each is one stride of the same gait, or fit them apart and `switch`"
        )
    return target.resampled(len(target.samples) | 1, fourier.peak(likeness))


def _known(target: Target, name: str) -> Array:
    """What a recording has, or what stands for it in an exact target."""
    if (value := getattr(target, name)) is not None:
        return value
    return target.extent if name == "recorded" else 0 * target.mean
