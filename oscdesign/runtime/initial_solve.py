"""The start of a flow's run, by SciPy. Most runs need no more, as they end or begin to repeat.

That spares them the seconds that JAX takes to start, and makes a long run cost no more laps than
a short one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import DOP853, OdeSolution
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from oscdesign.numerics.arrays import RUNAWAY
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.shooting import shoot
from oscdesign.values import Array

_MOST_STEPS = 4000  # about half of the time that JAX takes to start
_PATIENCE = 900  # steps with no near return, in a run too long to finish here
_NEAR, _SAME = 0.05, 1e-9  # returns, as shares of the lap's extent
_FIRM = 0.9  # under this multiplier, what is left of the approach is within ten times _SAME
_KNOTS = 32  # for each of the solver's steps in the lap


@dataclass(frozen=True, eq=False)
class InitialSolve:
    """The run is known until `end`, which is infinite if it repeats from `lap.x[0]` on."""

    end: float
    solution: Callable[[Array], Array]
    lap: CubicSpline | None = None

    def __call__(self, times: Array) -> Array:
        """The states at rising times."""
        early = len(times) if self.lap is None else int(np.searchsorted(times, self.lap.x[0]))
        parts = [self.solution(times[:early]).T] if early else []
        return np.concatenate([*parts, *([self.lap(times[early:])] if self.lap else [])])


def initial_solve(rollout: Rollout, x: Array, duration: float) -> InitialSolve:
    velocity, half = rollout.field(), rollout.box.half
    first_step = min(duration, 0.01 / rollout.scales.fastest_rate)
    tolerances = {"rtol": 1e-11, "atol": 1e-13 * np.minimum(half, 1)}
    solver = DOP853(lambda t, x: velocity(x), 0, x, duration, first_step=first_step, **tolerances)
    times, pieces = [0.0], list[Callable[[float], Array]]()
    came_back = 0
    # The mark is a state that the run may come back to. It moves on whenever that seems unlikely.
    mark, heading, marked, steps, reach, side = x, velocity(x) / half**2, 0.0, 0, 0.0, 0.0
    while solver.status == "running" and len(pieces) < _MOST_STEPS:
        with np.errstate(over="ignore", invalid="ignore"):
            failed = solver.step()
        if failed or not np.abs(solver.y).max() < np.sqrt(RUNAWAY):
            break
        if len(pieces) > came_back + _PATIENCE and solver.t * _MOST_STEPS < len(pieces) * duration:
            break
        times.append(solver.t)
        pieces.append(piece := solver.dense_output())
        before, side = side, (solver.y - mark) @ heading
        steps, reach = steps + 1, max(reach, float(np.linalg.norm((solver.y - mark) / half)))
        if before < 0 <= side and reach > 1e-6 * np.abs(mark / half).max():
            time = _crossing(piece, mark, heading, *times[-2:])
            gap = np.linalg.norm((piece(time) - mark) / half) / reach
            if gap < _SAME and _attracts(rollout, mark, time - marked):
                solution = OdeSolution(times, pieces)
                knots = np.linspace(marked, time, _KNOTS * steps + 1)
                states = np.vstack([solution(knots[:-1]).T, solution(marked)])
                lap = CubicSpline(knots, states, bc_type="periodic")
                return InitialSolve(np.inf, solution, lap)
            if gap < _NEAR:
                came_back = len(pieces)
                mark, marked, steps, reach, side = piece(time), time, 0, 0.0, 0.0
                heading = velocity(mark) / half**2
        elif steps > 200 + len(pieces) / 2:
            mark, marked, steps, reach, side = solver.y, solver.t, 0, 0.0, 0.0
            heading = velocity(mark) / half**2
    solution = OdeSolution(times, pieces) if pieces else lambda t: np.tile(x[:, None], len(t))
    return InitialSolve(times[-1], solution)


def _crossing(
    piece: Callable[[float], Array], mark: Array, heading: Array, start: float, end: float
) -> float:
    def side(time: float) -> float:
        return (piece(time) - mark) @ heading

    return brentq(side, start, end, xtol=1e-15 * end) if side(start) < 0 < side(end) else end


def _attracts(rollout: Rollout, x: Array, period: float) -> bool:
    """A run can also repeat on a neutral or unstable cycle, from which it may yet drift."""
    steps = max(64, period * rollout.scales.fastest_rate)
    if steps > 5_000:
        return False
    cycle = shoot(rollout, x[None], np.array([period]), np.array([steps]), precision=1e-3).get(0)
    return cycle is not None and (cycle.floquet or 0) < _FIRM
