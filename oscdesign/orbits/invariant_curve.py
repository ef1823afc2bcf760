"""A map's cycles: an orbit of whole steps, or a closed curve, whose lap seldom is."""

from dataclasses import replace

import numpy as np

from oscdesign.numerics.curves import FEWEST_POINTS, extent, turns_in
from oscdesign.numerics.winding import winding
from oscdesign.orbits.attractor import LOCKED, STABLE, UNSTABLE, Attractor
from oscdesign.orbits.lyapunov import spectrum
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.shooting import EXACT, shoot
from oscdesign.values import Array

_SHORT = 32  # steps of an orbit that Newton's method is tried on before the run has reached it
_SLOW = 17  # steps in a turn, from which a weak lock still leaves the curve its phase
_STEPS = 3000  # for the exponents, in whole laps


def cycle_of_map(rollout: Rollout, states: Array) -> Attractor | None:
    """The cycle that all these states of a run are on or near, unless it is unstable."""
    scaled = rollout.box.scaled(states)
    gaps = np.linalg.norm(scaled[-2::-1] - scaled[-1], axis=1) / (extent(scaled) + 1e-300)
    orbit = _orbit(rollout, states[-1], gaps[:_SHORT] < EXACT)
    if orbit is None or orbit.verdict != STABLE:
        orbit = _orbit(rollout, states[-1], gaps < 1e-7) or orbit
    if orbit is None or orbit.verdict != STABLE:
        return _curve(rollout, states) or orbit
    assert orbit.steps is not None and orbit.floquet is not None
    turns = turns_in(orbit.states)
    if orbit.steps < _SLOW * turns or (orbit.floquet < LOCKED and turns != 2):
        return orbit
    # A rhythm of many steps is still one of that period, though it locks weakly or every two laps.
    return _curve(rollout, states) or orbit


def _orbit(rollout: Rollout, x: Array, repeats: Array) -> Attractor | None:
    """`repeats[k]` says whether the run was near x, k + 1 steps before."""
    if not len(steps := np.flatnonzero(repeats[1:])[:1] + 2):
        return None
    orbit = shoot(rollout, x[None], steps * rollout.system.dt, steps).get(0)
    return None if orbit is None or orbit.verdict == UNSTABLE else orbit


def _curve(rollout: Rollout, states: Array) -> Attractor | None:
    """Its multipliers are exp(λ · period) for the two largest Lyapunov exponents λ.

    The first belongs to the phase: it is 1, or less where the map locks to whole steps.
    """
    if states.shape[1] < 2 or (wound := winding(rollout.box.scaled(states))) is None:
        return None
    steps, curve, dt = (
        1 / wound[0],
        rollout.box.centre + rollout.box.half * wound[1],
        rollout.system.dt,
    )
    if FEWEST_POINTS * turns_in(curve) > len(curve):
        return None
    # Over a stretch that ends where it began, the phase's offset has its first length again.
    halves = np.arange(_STEPS // 4, max(_STEPS // 2, 1.5 * steps, len(states) / 7)) / steps
    total = 2 * round(steps * halves[np.abs(halves - halves.round()).argmin()])
    found = spectrum(rollout, states[-1:], dt, total, aligning=_STEPS // 3, count=2)
    multipliers = np.exp(found.values * steps * dt)
    floquet = multipliers[0] if multipliers[0] < LOCKED else multipliers[1]
    # The first cannot exceed 1 on a closed curve, so any excess measures the error.
    error = 5e-4 * min(1, steps / 100) + max(multipliers[0] - 1, 0)
    cycle = Attractor.cycle(curve, steps * dt, multipliers, floquet, error, steps)
    errors = found.errors + error / (steps * dt)
    # The phase's offset grows in weak chaos, and shrinks on the way to an orbit of whole steps.
    growth = found.values[0] * total * dt
    if cycle.verdict != STABLE or growth > 2 or (growth < -2 and steps < _SLOW):
        return None
    return replace(cycle, exponents=found.values, exponent_errors=errors)
