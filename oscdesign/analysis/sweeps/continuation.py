"""Follow one attractor as a parameter moves, and find where it ends."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.sweeps.parameters import Variation
from oscdesign.analysis.sweeps.rows import distance, rows_of
from oscdesign.orbits.attractor import CYCLE, FIXED_POINT, OTHER, STABLE, Attractor
from oscdesign.orbits.compiled import CompiledRollout
from oscdesign.orbits.equilibria import equilibria
from oscdesign.orbits.settle import find_cycle
from oscdesign.systems.system import System
from oscdesign.values import Array

CLOSE = 0.1  # in the box's units: how far an attractor may move in one step and stay itself
_LOOKS = (8, 32)  # in periods; a cycle that is near its end settles slowly


@dataclass(frozen=True, eq=False)
class End:
    """How far an attractor got, and what it was there. `cause` is None if it went all the way."""

    value: float
    row: Array
    cause: str | None


def follow(variation: Variation, row: Array, value: float, goal: float, finest: float) -> End:
    """Carry the attractor in `row` from `value` to `goal`, halving the step where it is lost."""
    step, found, first = goal - value, None, row
    if row["kind"] == OTHER:  # it has no exact form to follow
        return End((value + goal) / 2, row, "somewhere between two values")
    while value != goal:
        trial = goal if abs(step) >= abs(goal - value) else value + step
        system = variation.at(np.array([trial]))
        box, moved = system.box, _near(system, row)
        if moved and distance(new := rows_of(system, [moved])[0], row, box.half) < CLOSE:
            value, row, found, step = trial, new, moved, 1.3 * (trial - value)
        elif abs(step := (trial - value) / 2) < finest / 2:
            system = variation.at(np.array([value]))
            return End(value + step, row, _cause(system, found or _near(system, row), first))
    return End(goal, row, None)


def _near(system: System, row: Array) -> Attractor | None:
    rollout = CompiledRollout(system)
    if row["kind"] == CYCLE:
        found = find_cycle(rollout, float(row["period"]), row["state"], _LOOKS)
        return found if isinstance(found, Attractor) else None
    points = equilibria(rollout, row["state"][None])
    return next((point for point in points if point.verdict == STABLE), None)


def _cause(system: System, found: Attractor | None, first: Array) -> str:
    """A name for the bifurcation, from the attractor just before it."""
    is_flow = not system.discrete
    hopf = "a Hopf bifurcation" if is_flow else "a Neimark-Sacker bifurcation"
    if found is None:
        return "its cause is unclear"
    if found.kind == FIXED_POINT:
        assert found.eigenvalues is not None
        leading = found.eigenvalues[0]
        flips = not is_flow and leading.real < 0
        return hopf if leading.imag else "period doubling" if flips else "a fold or a pitchfork"
    assert found.multipliers is not None and found.period is not None
    floquet = found.floquet or 0
    if floquet > 0.8 and (found.amplitudes / system.box.half).max() < 0.05:
        return hopf
    if floquet > 0.8 and is_flow:
        leading = np.delete(found.multipliers, np.abs(found.multipliers - 1).argmin())[0]
        real = "period doubling" if leading.real < 0 else "a fold or a pitchfork of cycles"
        return "a torus bifurcation" if leading.imag else real
    slowing = found.period > 1.2 * first["period"]
    return "its period grows without bound" if slowing else "its cause is unclear"
