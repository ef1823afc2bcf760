"""Follow one attractor as a parameter moves, and find where it ends."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.basins.compiled import Compiled
from oscdesign.analysis.basins.follow import cycle_of
from oscdesign.analysis.region import Box
from oscdesign.analysis.sweeps.parameters import AnyNet, Variation
from oscdesign.analysis.sweeps.rows import distance, row_of
from oscdesign.orbits.attractor import CYCLE, FIXED_POINT, OTHER, STABLE, Attractor
from oscdesign.orbits.equilibria import equilibria
from oscdesign.orbits.limit_cycle import has_stopped
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.values import Array

CLOSE = 0.1  # in the box's units: how far an attractor may move in one step and stay itself
_MOST_STEPS = 200_000  # in one look


@dataclass(frozen=True, eq=False)
class End:
    """How far an attractor got, and what it was there. `cause` is None if it went all the way."""

    value: float
    row: Array
    cause: str | None


def cycle_from(net: AnyNet, x: Array, period: float) -> Attractor | None:
    """The stable cycle that a run from x settles on, if it is of roughly this period or less."""
    tracer = Compiled(net, Box.of(net)).trace
    flows = isinstance(net, ContinuousNet)
    dt = min(period / 32, 0.5 / net.fastest_rate) if isinstance(net, ContinuousNet) else net.dt
    for laps in (4, 16, 64) if flows else (16, 64, 512):
        states = tracer(x[None], dt, min(_MOST_STEPS, int(laps * period / dt) + 32))[0]
        if has_stopped(states[-len(states) // 4 :]):
            return None
        if (cycle := cycle_of(net, tracer, states, dt)) and cycle.verdict == STABLE:
            return cycle
        x = states[-1]
    return None


def follow(variation: Variation, row: Array, value: float, goal: float, finest: float) -> End:
    """Carry the attractor in `row` from `value` to `goal`, halving the step where it is lost."""
    step, found, first = goal - value, None, row
    if row["kind"] == OTHER:  # it has no exact form to follow
        return End((value + goal) / 2, row, "somewhere between two values")
    while value != goal:
        trial = goal if abs(step) >= abs(goal - value) else value + step
        net = variation.net_at(np.array([trial]))
        box, moved = Box.of(net), _near(net, row)
        if moved and distance(new := row_of(net, moved)[0], row, box.half) < CLOSE:
            value, row, found, step = trial, new, moved, 1.3 * (trial - value)
        elif abs(step := (trial - value) / 2) < finest / 2:
            net = variation.net_at(np.array([value]))
            return End(value + step, row, _cause(net, found or _near(net, row), first))
    return End(goal, row, None)


def _near(net: AnyNet, row: Array) -> Attractor | None:
    if row["kind"] == CYCLE:
        return cycle_from(net, row["state"], float(row["period"]))
    points = equilibria(net, Box.of(net), row["state"][None])
    return next((point for point in points if point.verdict == STABLE), None)


def _cause(net: AnyNet, found: Attractor | None, first: Array) -> str:
    """A name for the bifurcation, from the attractor just before it."""
    flows = isinstance(net, ContinuousNet)
    hopf = "a Hopf bifurcation" if flows else "a Neimark-Sacker bifurcation"
    if found is None:
        return "its cause is unclear"
    if found.kind == FIXED_POINT:
        assert found.eigenvalues is not None
        leading = found.eigenvalues[0]
        flips = not flows and leading.real < 0
        return hopf if leading.imag else "period doubling" if flips else "a fold or a pitchfork"
    assert found.multipliers is not None and found.period is not None
    floquet = found.floquet or 0
    if floquet > 0.8 and (found.amplitudes / Box.of(net).half).max() < 0.05:
        return hopf
    if floquet > 0.8 and flows:
        leading = np.delete(found.multipliers, np.abs(found.multipliers - 1).argmin())[0]
        real = "period doubling" if leading.real < 0 else "a fold or a pitchfork of cycles"
        return "a torus bifurcation" if leading.imag else real
    return (
        "its period grows without bound"
        if found.period > 1.2 * first["period"]
        else "its cause is unclear"
    )
