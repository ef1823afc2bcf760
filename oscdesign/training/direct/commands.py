"""Design one net for several recordings, by fitting all their channels at once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oscdesign.analysis.performance import shape_error
from oscdesign.numerics import fourier
from oscdesign.recordings.several import Recordings, stacked_name
from oscdesign.systems.commands import Commands
from oscdesign.targets.target import Target
from oscdesign.training.accuracy import Accuracy, is_noisy
from oscdesign.training.judge import judge, require_accuracy, require_period
from oscdesign.training.result import AtCommand, FitResult
from oscdesign.values import Array

_RETRIES = 4
_MARGIN = 0.98  # of the tolerance, so that any way of measuring finds it met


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
    tried = []
    for _ in range(_RETRIES):
        whole = designed(np.repeat(care, len(moving) // len(care))[moving])
        result, excess = _split(whole, recordings, spread, tol, default_tol)
        tried.append((not result.passed, excess.max(), result))
        if excess.max() < _MARGIN or not whole.passed:
            break
        care *= np.clip(1.1 * excess, 1, 2)
    return min(tried, key=lambda each: each[:2])[-1]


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
        [net.channels.index(stacked_name(name, value)) for name in targets[0].channels]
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
