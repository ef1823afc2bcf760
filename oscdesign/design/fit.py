"""The one entry to every design method."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from oscdesign.design.direct.design import MAX_NEURONS, design
from oscdesign.design.forcing.options import checked_shape, forcing_options
from oscdesign.design.result import FitResult
from oscdesign.design.rtrl.options import rtrl_options
from oscdesign.disk import PathLike
from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import listed
from oscdesign.recordings.matrix import read_matrix
from oscdesign.recordings.target_file import names_a_gait, read_target
from oscdesign.targets.gaits import Gait
from oscdesign.targets.shapes import SHAPES
from oscdesign.targets.target import Target
from oscdesign.values import Progress, positive, silent, whole
from oscdesign.version import VERSION

TOLERANCES = (1e-4, 0.9)


def fit(
    target: PathLike | Target | ArrayLike | None = None,
    *,
    dt: float | None = None,
    columns: Sequence[int | str] | None = None,
    time: int | str | None = None,
    between: ArrayLike | None = None,
    data_period: float | None = None,
    demo: int | str | None = None,
    topic: str | None = None,
    gait: str | ArrayLike | None = None,
    duty: float | None = None,
    segments: int | None = None,
    period: float | None = None,
    neurons: int | None = None,
    tol: float | None = None,
    seed: int = 0,
    forced: Sequence[int] | None = None,
    shape: PathLike | ArrayLike | None = None,
    phases: ArrayLike | None = None,
    amplitude: ArrayLike | None = None,
    tau: ArrayLike | None = None,
    alpha: float | None = None,
    self_only: bool = False,
    rate: float | None = None,
    cycles: int | None = None,
    net: str | None = None,
    trainer: str | None = None,
    steps: int | None = None,
    forcing: float | None = None,
    plain: bool = False,
    restarts: int | None = None,
    noise: float | None = None,
    process_noise: float | None = None,
    forgetting: ArrayLike | None = None,
    recurrent_rate: float | None = None,
    polish: bool = True,
    progress: Progress = silent,
) -> FitResult:
    """Design an oscillator and judge it by its free run. Check `result.passed`.

    `net` selects a discrete-time net. `forced`, `shape` or no target selects teacher forcing.
    Otherwise the design is direct. Indices start at 0. Bad input raises `InputError`, and training
    that diverges raises `SolveError`.

    Args:
        target: "circle", "eight", a gait's name, a recording (a file, or an array with a row for
            each time), or a `Target`. Without one, the target is sinusoids.
        dt: The time between rows, where there is no time column.
        columns: The names or indices of the columns to fit.
        time: The name or index of the time column, or "none" if no column is time.
        between: The first and last time to use.
        data_period: The recording's period, where it cannot be found.
        demo: The index or name of the demonstration, sheet or section to read.
        topic: The topic to read from a ROS bag, where there is a choice.
        gait: A gait's name, or each leg's delay in cycles. The target is then one leg's cycle.
        duty: The share of the cycle for which a built-in leg is on the ground.
        segments: The joints of the gait "swim". By default 8.
        period: The period that the oscillator should have. By default, the target's.
        neurons: The net's size. By default, direct design grows it until it meets `tol`.
        tol: The largest error to accept, as a fraction. For direct design the default is 0.01.
        seed: The same seed gives the same model.
        forced: The neurons that follow the target's channels, in order. The rest are free.
        shape: The matrix A, or a file or text that holds it. It selects hybrid forcing.
        phases: The sinusoids' phases, in degrees.
        amplitude: The sinusoids' amplitude: one value, or one for each. By default 1.
        tau: One time constant, or one for each neuron. By default period / 2π.
        alpha: Use Jouffroy's squash, with this α, in place of tanh.
        self_only: Force only the self-connections.
        rate: The learning rate η. For teacher forcing it is that at amplitude 1, by default 0.2.
            For "gd" it is that of the feed-forward weights. For a Kalman trainer it selects the
            learning-rate form, and is its first η.
        cycles: Learn for exactly this many cycles.
        net: A discrete net's layers and delays, such as "4R", "8x2(4)" or "3x2Rx2(2)".
        trainer: "gd", "cg", "gekf" (the default), "ndekf" or "meka".
        steps: The discrete net's steps in a period. By default 100.
        forcing: The teacher's weight, from 0 (none) to 1 (full, the default).
        plain: One run as in the paper, judged on its final weights.
        restarts: How many runs train at once. By default 16, or fewer for a large net.
        noise: Noise on the forced values, as a share of the amplitude.
        process_noise: A Kalman trainer's Q.
        forgetting: A Kalman trainer's λ, or its first and last. By default 0.999 to 0.9999.
        recurrent_rate: The learning rate of "gd" for recurrent weights. By default 0.2.
        polish: False stops at what the learning rule gives.
        progress: Called with a message and the share done, or None where that is unknown.
    """
    whole("--seed", seed, 0, 2**64 - 1)
    if neurons is not None:
        neurons = whole("--neurons", neurons, 2, MAX_NEURONS)
    if period is not None:
        period = positive("--period", period)
    if tol is not None and not TOLERANCES[0] <= positive("--tol", tol) <= TOLERANCES[1]:
        raise InputError(
            f"--tol must be from {TOLERANCES[0]:.2%} to {TOLERANCES[1]:.0%}, not {100 * tol:g}%: "
            "write one percent as 0.01"
        )
    if isinstance(shape, str | os.PathLike):
        name, shape = f"--shape {shape}", read_matrix(shape)
        checked_shape(shape, name)
    teaching: dict[str, Any] = _given(
        forced=forced,
        shape=shape,
        phases=phases,
        amplitude=amplitude,
        tau=tau,
        alpha=alpha,
        self_only=self_only or None,
    )
    learning = _given(rate=rate, cycles=cycles)
    discrete = _given(
        net=net,
        trainer=trainer,
        steps=steps,
        forcing=forcing,
        plain=plain or None,
        restarts=restarts,
        noise=noise,
        process_noise=process_noise,
        forgetting=forgetting,
        recurrent_rate=recurrent_rate,
    )
    reading = _given(
        dt=dt,
        columns=columns,
        time=time,
        between=between,
        data_period=data_period,
        demo=demo,
        topic=topic,
    )
    walking = _given(gait=gait, duty=duty, segments=segments)
    if names_a_gait(target):
        if gait is not None:
            raise InputError(f"{target!s} is already a gait: drop --gait")
        walking["gait"], target = target, None
    cycle, recording = read_target(target, period, **reading)
    notes: dict[str, Any] = {"units": recording.units} if recording and recording.units else {}
    if recording and recording.time_unit and period is None:
        notes["time_unit"] = recording.time_unit
    if "gait" in walking:
        legs = Gait.of(walking["gait"], segments)
        cycle = legs.target(cycle, duty, period)
        if "units" in notes:
            notes["units"] = legs.for_each_leg(notes["units"])
        notes["touchdowns"] = list(legs.offsets)
    elif walking:
        raise InputError(f"{_first(walking)} is for a gait: drop it, or name one, such as trot")
    if net is None and discrete:
        raise InputError(f"{_first(discrete)} is for a discrete net: drop it, or add --net 6R")

    # Threads slow these small matrices down, and would make the model depend on the core count.
    with threadpool_limits(1, "blas"):
        if net is not None:
            if other := _given(neurons=neurons) | teaching:
                raise InputError(f"{_first(other)} is for continuous nets: drop it, or --net")
            if cycle is None:
                raise InputError(f"--net needs a target: a file, a gait, {' or '.join(SHAPES)}")
            plan = rtrl_options(cycle, **discrete, **learning)
            from oscdesign.design.rtrl.train import train

            result = train(plan, polish, tol, seed, progress)
        elif cycle is not None and forced is None and shape is None:
            if teaching or learning or not polish:
                option = _first(teaching | learning | {"no_polish": True})
                remedy = "the target" if option in ("--phases", "--amplitude") else "add --forced"
                raise InputError(
                    f"{option} is for teacher forcing, but a target alone is designed directly: "
                    f"drop {option}, or {remedy}"
                )
            result = design(cycle, tol, neurons, seed, progress)
        else:
            lesson = forcing_options(cycle, neurons=neurons, period=period, **teaching, **learning)
            from oscdesign.design.forcing.teach import (
                teach,  # JAX takes longer than a direct design
            )

            result = teach(lesson, polish, tol, seed, progress)

    options = reading | _given(period=period, neurons=neurons, tol=tol)
    options |= walking | teaching | learning | discrete
    result = replace(result, recording=recording)
    made_in_python = not isinstance(target, str | os.PathLike | None)
    made = {
        "oscdesign": VERSION,
        "source": Path(target).name if isinstance(target, str | os.PathLike) else None,
        **({"from_array": True} if made_in_python else {}),
        "options": {**options, "seed": seed, "polish": polish},
        **result.figures(),
    }
    if recording:
        from oscdesign.views.recording_summary import remarks

        made["reading"] = list(recording.remarks)
        result = replace(result, remarks=(*remarks(recording), *result.remarks, *_lost(result)))
    return replace(
        result,
        model=replace(
            result.model, notes={"made": made, **notes, "history": result.history.to_notes()}
        ),
    )


def _lost(result: FitResult) -> list[str]:
    """A pass may leave out channels whose data hardly fix them, and must then say so."""
    if not result.passed or result.accuracy is None or not result.accuracy.lost.any():
        return []
    names = listed(list(compress(result.accuracy.channels, result.accuracy.lost)))
    return [f"The net hardly follows {names}: the data fix too little. A --tol asks for more."]


def _given(**options: object) -> dict[str, Any]:
    """The options that are set, as plain lists and numbers."""
    return {
        name: np.asarray(value, dtype=object).tolist()
        for name, value in options.items()
        if value is not None
    }


def _first(options: dict[str, Any]) -> str:
    """The first of these options, as the command line spells it."""
    return "--" + next(iter(options)).replace("_", "-")
