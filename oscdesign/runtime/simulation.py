"""A net's free run, sampled at even times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError, SolveError
from oscdesign.runtime.iteration import sampled_steps
from oscdesign.runtime.prepared_gait import cycle_mean, one_lap
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.values import Array, Progress, between, numbers, one_or_each, positive, silent

Kicks = Sequence[tuple[float, ArrayLike]]  # each a time, and what to add to the state then
MAX_VALUES = 250_000_000  # states and outputs together: 2 GB
MAX_SPAN = 1e9  # in the net's fastest time constants; about an hour of solving
_PIECE_ROWS, _OPENING_ROWS = 2048, 8192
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
        model: ContinuousNet | DiscreteNet,
        duration: float | None = None,
        dt: float | None = None,
        *,
        start: ArrayLike | None = None,
        input: ArrayLike = 0.0,
        speed: float | None = None,
        period: float | None = None,
        cycles: float | None = None,
        amplitude: float = 1.0,
        kicks: Kicks = (),
    ) -> None:
        for pair in (
            {"`speed`": speed, "`period`": period},
            {"`duration`": duration, "`cycles`": cycles},
        ):
            if None not in pair.values():
                raise InputError(f"{' and '.join(pair)} set the same thing: drop one")
        self.amplitude = between("`amplitude`", amplitude, 0, 1e6)
        if isinstance(model, DiscreteNet):
            rate, unit = 1 / model.dt, "steps"
        else:
            rate, unit = model.fastest_rate, "fastest time constants"
        own = model.likely_period
        if self.amplitude != 1 or period is not None or cycles is not None:
            own, states = one_lap(model)
            self.mean = cycle_mean(model, own, states)
        if period is not None:
            speed = own / positive("`period`", period)
        self.speed = 1.0 if speed is None else positive("`speed`", speed)
        period, self.rate = own / self.speed, rate * self.speed
        if duration is None:
            duration = period * (10 if cycles is None else positive("`cycles`", cycles))
        duration = positive("`duration`", duration)
        if dt is None:
            dt = (
                model.dt / self.speed
                if isinstance(model, DiscreteNet)
                else min(period, duration) / 100
            )
        self.dt = positive("`dt`", dt)
        if self.dt > duration:
            raise InputError(f"`dt` ({self.dt:g}) is longer than `duration` ({duration:g})")
        if duration / self.dt * (model.size + len(model.channels)) > MAX_VALUES:
            raise InputError(
                f"{duration / self.dt:.3g} rows of this net are over the limit of "
                f"{MAX_VALUES:,} values: raise `dt` or lower `duration`"
            )
        if duration * self.rate > MAX_SPAN:
            raise InputError(
                f"`duration` is over the limit for this net, {MAX_SPAN / self.rate:.3g}, which is "
                f"{MAX_SPAN:,.0f} of its {unit}"
            )
        self.model, self.rows = model, int(duration / self.dt * (1 + 1e-12)) + 1
        self.start = model.start if start is None else numbers("`start`", start, (model.size,))
        self.input = one_or_each("`input`", input, model.size)
        if isinstance(model, DiscreteNet) and self.input.any():
            raise InputError("a discrete net has no external input: drop `input`")
        self.kicks = [
            (
                between("the time of `kicks`", time, 0, duration),
                one_or_each("`kicks`", by, model.size),
            )
            for time, by in kicks
        ]

    def pieces(self, progress: Progress = silent) -> Iterator[Run]:
        done = 0
        for states in self._states():
            with np.errstate(over="ignore", invalid="ignore"):
                outputs = self.model.outputs(states)
                if self.amplitude != 1:
                    outputs = self.mean + self.amplitude * (outputs - self.mean)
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
            if isinstance(self.model, DiscreteNet):
                time = round(time / self.model.dt) * self.model.dt
            rows = min(self.rows, math.ceil(time / dt - 1e-9))
            yield from self._sampled(x, done * dt - since, rows - done)
            [[x]] = self._sampled(x, time - since, 1)
            x, since, done = x + change, time, rows
        yield from self._sampled(x, done * dt - since, self.rows - done)

    def _sampled(self, x: Array, first: float, rows: int) -> Iterator[Array]:
        """The rows from `first` after the state x."""
        first, dt = max(first, 0.0), self.dt * self.speed
        if isinstance(self.model, DiscreteNet):
            yield from sampled_steps(self.model, x, first, dt, rows)
            return
        if not rows:
            return
        from oscdesign.runtime.initial_solve import initial_solve

        last = first + dt * (rows - 1)
        opening = initial_solve(self.model, x, self.input, last + 1e-6 * dt)
        known = rows if opening.end >= last else max(0, math.floor((opening.end - first) / dt) + 1)
        for done in range(0, known, _OPENING_ROWS):
            yield opening(first + dt * np.arange(done, min(known, done + _OPENING_ROWS)))
        if known < rows:
            [x] = opening(np.array([opening.end]))
            yield from self._compiled(self.model, x, first + known * dt - opening.end, rows - known)

    def _compiled(self, net: ContinuousNet, x: Array, first: float, rows: int) -> Iterator[Array]:
        from oscdesign.runtime.integrator import integrate

        dt, most = (
            self.dt * self.speed,
            int(np.clip(_PIECE_SPAN / (self.dt * self.rate), 1, _PIECE_ROWS)),
        )
        for done in range(0, rows, most):
            count = min(most, rows - done)
            # Every piece asks for as many times, so that the solver compiles once.
            times = first + dt * np.minimum(np.arange(_PIECE_ROWS), count - 1)
            yield (states := integrate(net, x, times, self.input)[:count])
            x, first = states[-1], dt


def simulate(
    model: ContinuousNet | DiscreteNet,
    duration: float | None = None,
    dt: float | None = None,
    *,
    start: ArrayLike | None = None,
    input: ArrayLike = 0.0,
    speed: float | None = None,
    period: float | None = None,
    cycles: float | None = None,
    amplitude: float = 1.0,
    kicks: Kicks = (),
    progress: Progress = silent,
) -> Run:
    """Run a net free, and sample it at t = 0, dt, 2 dt, … up to `duration`.

    The default is ten periods from the model's own `start`. A failed solve raises `SolveError`.

    For a continuous net, the solver picks its own steps, so `dt` (by default a hundredth of a
    period) does not affect accuracy. `input` is the constant I, one value or one for each neuron.
    For a discrete net, `dt` is by default its step. Samples between steps are interpolated.

    `speed` multiplies the frequency, or `period` sets it. `cycles` gives the duration in periods.
    `amplitude` scales each channel about its mean. `kicks` lists (time, change of state).
    """
    playback: dict[str, Any] = {
        "speed": speed,
        "period": period,
        "cycles": cycles,
        "amplitude": amplitude,
    }
    job = Simulation(model, duration, dt, start=start, input=input, kicks=kicks, **playback)
    outputs, states = np.empty((job.rows, len(model.channels))), np.empty((job.rows, model.size))
    done = 0
    for piece in job.pieces(progress):
        rows = slice(done, done + len(piece.t))
        outputs[rows], states[rows], done = piece.outputs, piece.states, rows.stop
    return Run(job.dt * np.arange(job.rows), outputs, states, model.channels)
