"""A model's free run, sampled at even times."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.disk import PathLike
from oscdesign.errors import InputError, SolveError
from oscdesign.orbits.backends import rollout_of
from oscdesign.orbits.settle import NoCycle, find_cycle, own_cycle
from oscdesign.runtime.iteration import sampled_steps
from oscdesign.runtime.rest import rest_of
from oscdesign.runtime.varying_input import VaryingInput, driven_states
from oscdesign.systems.equations import driven
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.values import Array, Progress, between, numbers, one_or_each, positive, silent

Kicks = Sequence[tuple[float, ArrayLike]]  # each a time, and what to add to the state then
Input = ArrayLike | Callable[[float], ArrayLike] | PathLike
MAX_VALUES = 250_000_000  # states and outputs together: 2 GB
MAX_SPAN = 1e9  # in the net's fastest time constants; about an hour of solving
_PIECE_ROWS, _INITIAL_ROWS = 2048, 8192
_STIFFER = 30  # than at the start or anywhere in the model's box: a solve would seem to hang
_PIECE_SPAN = 1e5  # short enough for Ctrl-C and progress to stay responsive


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    t: Array  # (times,)
    outputs: Array  # (times, channels)
    states: Array  # (times, size)
    channels: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Run({len(self.t):,} rows to t = {self.t[-1]:g}, {len(self.channels)} channels)"


class Simulation:
    """A checked request, run piece by piece so that a long run can go straight to a file."""

    def __init__(
        self,
        model: ModelLike,
        duration: float | None = None,
        dt: float | None = None,
        *,
        start: ArrayLike | None = None,
        input: Input = 0.0,
        speed: float | None = None,
        period: float | None = None,
        cycles: float | None = None,
        amplitude: float = 1.0,
        kicks: Kicks = (),
    ) -> None:
        if speed is not None and period is not None:
            raise InputError("`speed` and `period` set the same thing: drop one")
        if duration is not None and cycles is not None:
            raise InputError("`duration` and `cycles` set the same thing: drop one")
        self.amplitude = between("`amplitude`", amplitude, 0, 1e6)
        self.model = model = as_system(model)
        self.start = model.start if start is None else numbers("`start`", start, (model.size,))
        self.varying = VaryingInput.of(input, model)
        constant = one_or_each("`input`", 0 if self.varying else input, model.size)
        if model.discrete and (self.varying or constant.any()):
            raise InputError("a discrete model has no external input: drop `input`")
        self.rollout = rollout_of(driven(model, constant))
        if duration is None and cycles is None and self.varying and self.varying.times.any():
            duration = self.varying.times[-1]
        own = self.rollout.likely_period
        needs_cycle = self.amplitude != 1 or period is not None or cycles is not None
        if needs_cycle or duration is None or (dt is None and model.period and not model.discrete):
            # The period is that of this run, with its start and its input, whatever is claimed.
            cycle = find_cycle(self.rollout, start=self.start)
            if isinstance(cycle, NoCycle) and needs_cycle:
                # An input may end the rhythm. Then none can be played, but laps can be counted.
                cycle = own_cycle(self.rollout if period else rollout_of(model))
            if not isinstance(cycle, NoCycle):
                own, self.rest = cycle.period or own, rest_of(model, cycle)
        if period is not None:
            speed = own / positive("`period`", period)
        self.speed = 1.0 if speed is None else positive("`speed`", speed)
        period, self.rate = own / self.speed, self.rollout.scales.fastest_rate * self.speed
        if duration is None:
            duration = period * (10 if cycles is None else positive("`cycles`", cycles))
        duration = positive("`duration`", duration)
        if self.varying and (begins := self.varying.times[:1].sum()) >= duration:
            raise InputError(f"`input` begins at {begins:g}, after the run: count its time from 0")
        if dt is None:
            dt = model.dt / self.speed if model.discrete else min(period, duration) / 100
        self.dt = positive("`dt`", dt)
        if self.dt > duration:
            raise InputError(f"`dt` ({self.dt:g}) is longer than `duration` ({duration:g})")
        if duration / self.dt * (model.size + len(model.channels)) > MAX_VALUES:
            raise InputError(
                f"{duration / self.dt:.3g} rows of this model are over the limit of "
                f"{MAX_VALUES:,} values: raise `dt` or lower `duration`"
            )
        if duration * self.rate > MAX_SPAN:
            unit = "steps" if model.discrete else "fastest time constants"
            raise InputError(
                f"`duration` is over the limit for this model, {MAX_SPAN / self.rate:.3g}, which "
                f"is {MAX_SPAN:,.0f} of its {unit}"
            )
        self.rows = int(duration / self.dt * (1 + 1e-12)) + 1
        self.kicks = []
        for time, change in kicks:
            time = between("the time of `kicks`", time, 0, duration)
            self.kicks.append((time, one_or_each("`kicks`", change, model.size)))

    def pieces(self, progress: Progress = silent) -> Iterator[Run]:
        done = 0
        for states in self._states():
            with np.errstate(over="ignore", invalid="ignore"):
                outputs = np.asarray(self.model.outputs(states))
                if self.amplitude != 1:
                    outputs = self.rest + self.amplitude * (outputs - self.rest)
            if not np.isfinite(outputs).all():
                raise SolveError("the outputs overflow, so there are no numbers to return")
            t = self.dt * np.arange(done, done + len(states))
            yield Run(t, outputs, states, self.model.channels)
            done += len(states)
            progress(f"t = {t[-1]:.6g}", done / self.rows)

    def _states(self) -> Iterator[Array]:
        """From kick to kick, on the net's own clock."""
        x, since, done, dt = self.start, 0.0, 0, self.dt * self.speed
        for time, change in sorted(self.kicks, key=lambda kick: kick[0]):
            time *= self.speed
            if self.model.discrete:
                time = round(time / self.model.dt) * self.model.dt
            rows = min(self.rows, math.ceil(time / dt - 1e-9))
            yield from self._sampled(x, since, done * dt - since, rows - done)
            [[x]] = self._sampled(x, since, time - since, 1)
            x, since, done = x + change, time, rows
        yield from self._sampled(x, since, done * dt - since, self.rows - done)

    def _sampled(self, x: Array, since: float, first: float, rows: int) -> Iterator[Array]:
        """The rows from `first` after the state x, which is at the time `since`."""
        first, dt = max(first, 0.0), self.dt * self.speed
        if not rows:
            return
        if self.model.discrete:
            yield from sampled_steps(self.rollout, x, first, dt, rows)
        elif self.varying:
            times = (since + first + dt * np.arange(rows)) / self.speed
            start = since / self.speed
            yield from driven_states(self.rollout, x, self.varying, self.speed, start, times)
        else:
            yield from self._solved(x, first, dt, rows)

    def _solved(self, x: Array, first: float, dt: float, rows: int) -> Iterator[Array]:
        from oscdesign.runtime.initial_solve import initial_solve

        last = first + dt * (rows - 1)
        initial = initial_solve(self.rollout, x, last + 1e-6 * dt)
        known = rows if initial.end >= last else max(0, math.floor((initial.end - first) / dt) + 1)
        for done in range(0, known, _INITIAL_ROWS):
            yield initial(first + dt * np.arange(done, min(known, done + _INITIAL_ROWS)))
        if known < rows:
            [x] = initial(np.array([initial.end]))
            yield from self._compiled(x, first + known * dt - initial.end, dt, rows - known)

    def _compiled(self, x: Array, first: float, dt: float, rows: int) -> Iterator[Array]:
        from oscdesign.orbits.compiled import CompiledRollout
        from oscdesign.runtime.integrator import integrate

        rollout = CompiledRollout(self.rollout.system)
        stiffest = _STIFFER * rollout.fastest_rate_at(self.start[None])
        span = _PIECE_SPAN if rollout.rate_is_bounded else _PIECE_SPAN / _STIFFER
        most = int(np.clip(span / (self.dt * self.rate), 1, _PIECE_ROWS))
        for done in range(0, rows, most):
            if rollout.fastest_rate_at(x[None]) > stiffest:
                raise SolveError("the run is far out of bounds, and too stiff there: check `input`")
            count = min(most, rows - done)
            # Every piece asks for as many times, so that the solver compiles once.
            times = first + dt * np.minimum(np.arange(_PIECE_ROWS), count - 1)
            yield (states := integrate(rollout, x, times)[:count])
            x, first = states[-1], dt


def simulate(
    model: ModelLike,
    duration: float | None = None,
    dt: float | None = None,
    *,
    start: ArrayLike | None = None,
    input: Input = 0.0,
    speed: float | None = None,
    period: float | None = None,
    cycles: float | None = None,
    amplitude: float = 1.0,
    kicks: Kicks = (),
    progress: Progress = silent,
) -> Run:
    """Run a model free, and sample it at t = 0, dt, 2 dt, … up to `duration`.

    The default is ten periods from the model's own `start`. A failed solve raises `SolveError`.

    For a flow, the solver picks its own steps, so `dt` (by default a hundredth of a period) does
    not affect accuracy. `input` is added to dx/dt: one value or one for each state, a function of
    t that gives such, or the file of a table. For a map, `dt` is by default its step, and samples
    between steps are interpolated.

    `speed` multiplies the frequency, or `period` sets it. `cycles` gives the duration in periods.
    `amplitude` scales each channel about its mean, or a lift about the ground.
    `kicks` lists (time, change of state).
    """
    job = Simulation(
        model, duration, dt, start=start, input=input, speed=speed, period=period, cycles=cycles,
        amplitude=amplitude, kicks=kicks,
    )  # fmt: skip
    model = job.model
    outputs, states = np.empty((job.rows, len(model.channels))), np.empty((job.rows, model.size))
    done = 0
    for piece in job.pieces(progress):
        rows = slice(done, done + len(piece.t))
        outputs[rows], states[rows], done = piece.outputs, piece.states, rows.stop
    return Run(job.dt * np.arange(job.rows), outputs, states, model.channels)
