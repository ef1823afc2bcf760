"""A net's free run, sampled at even times."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError, SolveError
from oscdesign.models.continuous import ContinuousNet
from oscdesign.models.discrete import DiscreteNet
from oscdesign.runtime.iteration import sampled_steps
from oscdesign.values import Array, Progress, numbers, one_or_each, positive, silent

MAX_VALUES = 250_000_000  # states and outputs together: 2 GB
MAX_SPAN = 1e9  # in the net's fastest time constants; about an hour of solving
_PIECE_ROWS = 2048
_PIECE_SPAN = 1e5  # short enough for Ctrl-C and progress to stay responsive


@dataclass(frozen=True, eq=False)
class Run:
    t: Array  # (times,)
    outputs: Array  # (times, channels)
    states: Array  # (times, size)
    channels: tuple[str, ...]


class Simulation:
    """A checked request, run piece by piece so that a long run can go straight to a file."""

    def __init__(
        self,
        model: ContinuousNet | DiscreteNet,
        duration: float | None = None,
        dt: float | None = None,
        start: ArrayLike | None = None,
        input: ArrayLike = 0.0,
    ) -> None:
        if isinstance(model, DiscreteNet):
            period, self.rate, unit = model.period or 100 * model.dt, 1 / model.dt, "steps"
            dt = model.dt if dt is None else dt
        else:
            period, self.rate = model.period or 2 * np.pi * model.tau.max(), model.fastest_rate
            unit = "fastest time constants"
        duration = 10 * period if duration is None else positive("--duration", duration)
        self.dt = min(period, duration) / 100 if dt is None else positive("--dt", dt)
        if self.dt > duration:
            raise InputError(f"--dt ({self.dt:g}) is longer than --duration ({duration:g})")
        if duration / self.dt * (model.size + len(model.channels)) > MAX_VALUES:
            raise InputError(
                f"{duration / self.dt:.3g} rows of this net are over the limit of "
                f"{MAX_VALUES:,} values: raise --dt or lower --duration"
            )
        if duration * self.rate > MAX_SPAN:
            raise InputError(
                f"--duration is over the limit for this net, {MAX_SPAN / self.rate:.3g}, which is "
                f"{MAX_SPAN:,.0f} of its {unit}"
            )
        self.model, self.rows = model, int(duration / self.dt * (1 + 1e-12)) + 1
        self.start = model.start if start is None else numbers("--start", start, (model.size,))
        self.input = one_or_each("--input", input, model.size)
        if isinstance(model, DiscreteNet) and self.input.any():
            raise InputError("a discrete net has no external input: drop --input")

    def pieces(self, progress: Progress = silent) -> Iterator[Run]:
        if isinstance(self.model, DiscreteNet):
            source = sampled_steps(self.model, self.start, self.dt, self.rows)
        else:
            source = self._solved(self.model)
        done = 0
        for states in source:
            with np.errstate(over="ignore", invalid="ignore"):
                outputs = self.model.outputs(states)
            if not np.isfinite(outputs).all():
                raise SolveError("the outputs overflow, so there are no numbers to return")
            t = self.dt * np.arange(done, done + len(states))
            yield Run(t, outputs, states, self.model.channels)
            done += len(states)
            progress(f"t = {t[-1]:.6g}", done / self.rows)

    def _solved(self, net: ContinuousNet) -> Iterator[Array]:
        from oscdesign.runtime.integrator import integrate

        most = int(np.clip(_PIECE_SPAN / (self.dt * self.rate), 1, _PIECE_ROWS))
        yield (states := self.start[None])
        for done in range(1, self.rows, most):
            count = min(most, self.rows - done)
            # Every piece asks for as many times, so that the solver compiles once.
            times = self.dt * np.minimum(np.arange(1, _PIECE_ROWS + 1), count)
            yield (states := integrate(net, states[-1], times, self.input)[:count])


def simulate(
    model: ContinuousNet | DiscreteNet,
    duration: float | None = None,
    dt: float | None = None,
    *,
    start: ArrayLike | None = None,
    input: ArrayLike = 0.0,
    progress: Progress = silent,
) -> Run:
    """Run a net free, and sample it at t = 0, dt, 2 dt, … up to `duration`.

    The default is ten periods from the model's own `start`. A failed solve raises `SolveError`.

    For a continuous net, the solver picks its own steps, so `dt` (by default a hundredth of a
    period) does not affect accuracy. `input` is the constant I, one value or one for each neuron.
    For a discrete net, `dt` is by default its step. Samples between steps are interpolated.
    """
    job = Simulation(model, duration, dt, start, input)
    outputs, states = np.empty((job.rows, len(model.channels))), np.empty((job.rows, model.size))
    done = 0
    for piece in job.pieces(progress):
        rows = slice(done, done + len(piece.t))
        outputs[rows], states[rows], done = piece.outputs, piece.states, rows.stop
    return Run(job.dt * np.arange(job.rows), outputs, states, model.channels)
