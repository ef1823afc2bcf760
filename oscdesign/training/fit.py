"""The one entry to every design method."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import signature
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from oscdesign.disk import PathLike
from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import listed
from oscdesign.recordings.inspection import Inspection, inspect
from oscdesign.recordings.several import Recordings
from oscdesign.recordings.target_file import names_a_gait, read_target
from oscdesign.targets.gaits import over_legs
from oscdesign.targets.shapes import SHAPES
from oscdesign.targets.target import Target
from oscdesign.training.direct.choice import design_directly
from oscdesign.training.direct.design import MAX_NEURONS
from oscdesign.training.direct.limbs import MOST_NEURONS
from oscdesign.training.lesson import plan_lesson, read_shape
from oscdesign.training.result import FitResult
from oscdesign.training.rtrl.options import rtrl_options
from oscdesign.values import Progress, positive, silent, whole
from oscdesign.version import VERSION

TOLERANCES = (1e-4, 0.9)
# Each declares its options as its keyword-only arguments.
_DECLARATIONS: tuple[Callable[..., Any], ...] = (inspect, over_legs, plan_lesson, rtrl_options)

Options = dict[str, Any]
Source = PathLike | Target | ArrayLike


def fit(
    target: Source | Sequence[Source] | None = None,
    *,
    period: float | None = None,
    neurons: int | None = None,
    tol: float | None = None,
    command: ArrayLike | None = None,
    seed: int = 0,
    polish: bool = True,
    progress: Progress = silent,
    **options: Any,
) -> FitResult:
    """Design an oscillator and judge it by its free run. Check `result.passed`.

    `net` selects a discrete-time net. `forced`, `shape` or no target selects teacher forcing.
    Otherwise the design is direct. Indices start at 0. Bad input raises `InputError`, and training
    that diverges raises `SolveError`.

    Args:
        target: "circle", "eight", a gait's name, a recording (a file, or an array with a row for
            each time), or a `Target`. Without one, the target is sinusoids.
        period: The period that the oscillator should have. By default, the target's.
        neurons: The net's size. By default, direct design grows it until it meets `tol`.
        tol: The largest error to accept, as a fraction. For direct design the default is 0.01,
            or 0.02 with `limbs`.
        command: A value for each of several recordings, which `target` then lists. The net moves
            between them as the stepper's `command` does.
        seed: The same seed gives the same model.
        polish: False stops at what the learning rule gives.
        progress: Called with a message and the share done, or None where that is unknown.
        **options: Those of `inspect` for a recording, of `targets.gaits.over_legs` for a gait, and
            of `training.lesson.plan_lesson` or `training.rtrl.options.rtrl_options`.
    """
    known = {name for declaration in _DECLARATIONS for name in _declared(declaration)}
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"fit() got an unexpected keyword argument {unknown[0]!r}")
    whole("`seed`", seed, 0, 2**64 - 1)
    if neurons is not None:
        most = MOST_NEURONS if options.get("limbs") else MAX_NEURONS
        neurons = whole("`neurons`", neurons, 2, most)
    if period is not None:
        period = positive("`period`", period)
    if tol is not None and not TOLERANCES[0] <= positive("`tol`", tol) <= TOLERANCES[1]:
        raise InputError(
            f"`tol` must be from {TOLERANCES[0]:.2%} to {TOLERANCES[1]:.0%}, not {100 * tol:g}%: "
            "write one percent as 0.01"
        )
    # The model's notes must hold the matrix itself, as its file may change.
    options = _given(options | {"shape": read_shape(options.get("shape"))})
    if names_a_gait(target):
        if "gait" in options:
            raise InputError(f"{target!s} is already a gait: drop `gait`")
        options["gait"], target = target, None

    reading, recordings = _taken_by(inspect, options), None
    if command is None:
        cycle, recording = read_target(target, period, **reading)
    else:
        _refuse(_given({"period": period}), "one recording, as several keep their own: drop it")
        recordings = Recordings.read(target, command, **reading)
        cycle, recording = recordings.stacked, recordings.inspections[recordings.own]
    notes, legs = _units(recording, keeps_time=period is None), None
    if "gait" in options:
        legs = over_legs(cycle, period, **_taken_by(over_legs, options))
        cycle, notes = legs.target, legs.spread_notes(notes)
    else:
        _refuse(_taken_by(over_legs, options), "a gait: drop it, or name one, such as trot")

    forcing, rtrl = _taken_by(plan_lesson, options), _taken_by(rtrl_options, options)
    if "net" not in options:
        _refuse(_without(rtrl, forcing), "a discrete net: drop it, or add `net='6R'`")
    if {"net", "forced", "shape"} & set(options):
        only = _given({"limbs": options.get("limbs"), "command": command})
        _refuse(only, "direct design: drop it, or `net`, `forced` and `shape`")
    # Threads slow these small matrices down, and would make the model depend on the core count.
    with threadpool_limits(1, "blas"):
        if "net" in options:
            continuous = _given({"neurons": neurons}) | _without(forcing, rtrl)
            _refuse(continuous, "continuous nets: drop it, or `net`")
            if cycle is None:
                raise InputError(f"`net` needs a target: a file, a gait, {' or '.join(SHAPES)}")
            training = rtrl_options(cycle, **rtrl)
            from oscdesign.training.rtrl.train import train

            result = train(training, polish, tol, seed, progress)
        elif cycle is None or "forced" in options or "shape" in options:
            teaching = plan_lesson(cycle, neurons, period, **forcing)
            from oscdesign.training.forcing import teach  # JAX outlasts a direct design

            result = teach(teaching, polish, tol, seed, progress)
        else:
            _refuse_in_direct_design([*forcing] if polish else [*forcing, "polish=False"])
            result = design_directly(cycle, legs, recordings, tol, neurons, seed, progress)

    options |= _given({"period": period, "neurons": neurons, "tol": tol, "command": command})
    options |= {"seed": seed, "polish": polish}
    remarks = (*(recordings.remarks if recordings else ()), *result.remarks)
    result = replace(result, recording=recording, remarks=remarks)
    return _with_notes(result, target, options, notes)


def _declared(declaration: Callable[..., Any]) -> list[str]:
    arguments = signature(declaration).parameters.values()
    return [argument.name for argument in arguments if argument.kind is argument.KEYWORD_ONLY]


def _taken_by(declaration: Callable[..., Any], options: Options) -> Options:
    return {name: options[name] for name in _declared(declaration) if name in options}


def _without(options: Options, others: Options) -> Options:
    return {name: value for name, value in options.items() if name not in others}


def _given(options: Options) -> Options:
    """Those that are set, as plain lists and numbers."""
    plain = {name: np.asarray(value, dtype=object).tolist() for name, value in options.items()}
    return {name: v for name, v in plain.items() if v is not None and v is not False}


def _refuse(options: Options, purpose: str) -> None:
    if options:
        raise InputError(f"`{next(iter(options))}` is for {purpose}")


def _refuse_in_direct_design(names: list[str]) -> None:
    if names:
        remedy = "the target" if names[0] in ("phases", "amplitude") else "add `forced`"
        raise InputError(
            f"`{names[0]}` is for teacher forcing, but a target alone is designed directly: "
            f"drop `{names[0]}`, or {remedy}"
        )


def _units(recording: Inspection | None, keeps_time: bool) -> dict[str, Any]:
    notes: dict[str, Any] = {"units": recording.units} if recording and recording.units else {}
    if recording and recording.time_unit and keeps_time:
        notes["time_unit"] = recording.time_unit
    return notes


def _with_notes(
    result: FitResult, source: object, options: Options, notes: dict[str, Any]
) -> FitResult:
    """Record in the model how it was made."""
    made: dict[str, Any] = {"oscdesign": VERSION, "source": None}
    if isinstance(source, str | os.PathLike):
        made["source"] = Path(source).name
    elif isinstance(source, list | tuple) and all(isinstance(x, str | os.PathLike) for x in source):
        made["source"] = [Path(each).name for each in source]
    elif source is not None:
        made["from_array"] = True
    made |= {"options": options, **result.figures()}
    if result.recording:
        made["reading"] = list(result.recording.remarks)
        remarks = (*result.recording.all_remarks(), *result.remarks, *_lost(result))
        result = replace(result, remarks=remarks)
    notes = {"made": made, **notes, **result.model.notes, "history": result.history.to_notes()}
    return replace(result, model=replace(result.model, notes=notes))


def _lost(result: FitResult) -> list[str]:
    """A pass may leave out channels whose data hardly fix them, and must then say so."""
    if not result.passed or result.accuracy is None or not result.accuracy.lost.any():
        return []
    names = listed(list(compress(result.accuracy.channels, result.accuracy.lost)))
    return [f"The net hardly follows {names}: the data fix too little. A `tol` asks for more."]
