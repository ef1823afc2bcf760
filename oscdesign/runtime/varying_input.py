"""A flow's run under an input that changes with time: a function, or a table."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from oscdesign.disk import blaming
from oscdesign.errors import InputError, diverged
from oscdesign.orbits.rollout import Rollout
from oscdesign.recordings.input_table import read_input
from oscdesign.systems.box import FAR
from oscdesign.systems.system import System
from oscdesign.values import Array, one_or_each

_PIECE_ROWS = 2048
Signal = Callable[[float], Any]


@dataclass(frozen=True, eq=False)
class VaryingInput:
    """A function of time, or else straight lines between a table's rows."""

    function: Signal | None
    times: Array
    values: Array

    @classmethod
    def of(cls, input: Any, model: System) -> "VaryingInput | None":
        """None if it is a constant."""
        if isinstance(input, str | os.PathLike):
            with blaming(input):
                return cls(None, *read_input(input, model))
        if hasattr(input, "columns"):  # a DataFrame
            return cls(None, *read_input(input, model))
        if not callable(input):
            return None
        varying = cls(input, np.empty(0), np.empty((0, model.size)))
        if not np.array_equal(varying._checked(0.0), varying._checked(0.0)):
            raise InputError("`input` must depend on t alone: draw any noise first, and look it up")
        return varying

    def stretches(self, start: float, end: float) -> Iterator[tuple[float, Signal]]:
        """The end of each stretch, and the input in it. A table's has no corner or jump."""
        if self.function is not None:
            yield end, self._checked
            return
        times, values = self.times, self.values
        for left, right in pairwise(np.unique(np.r_[start, times.clip(start, end), end]).tolist()):
            after = int(np.searchsorted(times, left, "right"))
            row, slope = max(after - 1, 0), 0.0
            if 0 < after < len(times):  # beyond its ends it holds still
                slope = (values[after] - values[row]) / (times[after] - times[row])
            yield right, lambda t, row=row, slope=slope: values[row] + slope * (t - times[row])  # type: ignore[misc]

    def _checked(self, time: float) -> Array:
        assert self.function is not None
        value = np.asarray(self.function(time))
        if value.dtype.kind in "biu":  # a pulse may be typed as a comparison
            value = value.astype(float)
        fits = value.shape in ((), (1,), self.values.shape[1:]) and value.dtype.kind == "f"
        if not fits or not np.isfinite(value).all():
            one_or_each(f"`input` at t = {time:g}", value, self.values.shape[1])
        return value


def driven_states(
    rollout: Rollout, x: Array, input: VaryingInput, speed: float, start: float, times: Array
) -> Iterator[Array]:
    """The states at rising `times`, in pieces, from x at `start`. Time is as it is played."""
    from scipy.integrate import RK45

    # A solver at rest takes long steps, and would step over a function's short pulse.
    longest = np.inf
    if input.function is not None:
        longest = np.diff(times[:2]).min(initial=rollout.scales.slowest / speed / 50)
    velocity, half, done, piece = rollout.field(), rollout.box.half, 0, list[Array]()
    end = max(times[-1], start) + 1e-9 / (speed * rollout.scales.fastest_rate)
    step = None
    for stop, signal in input.stretches(start, max(end, np.nextafter(times[-1], np.inf))):
        solver = RK45(
            lambda t, x, signal=signal: speed * (velocity(x) + signal(t)),
            *(start, x, stop),
            rtol=1e-9,
            atol=1e-11 * half,
            max_step=longest,
            first_step=step and min(step, stop - start),
        )
        while solver.status == "running":
            step = solver.h_abs
            with np.errstate(over="ignore", invalid="ignore"):
                failed = solver.step()
            if failed or not np.abs(solver.y / half).max() < FAR**2:
                raise diverged()
            if done < len(times) and times[done] <= solver.t:
                reached = int(np.searchsorted(times, solver.t, "right"))
                piece += list(solver.dense_output()(times[done:reached]).T)
                done = reached
            if len(piece) >= _PIECE_ROWS:
                yield np.array(piece)
                piece = []
        start, x = stop, solver.y
    if piece:
        yield np.array(piece)
