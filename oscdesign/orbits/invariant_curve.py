"""A map's cycles: an orbit of whole steps, or a closed curve, whose lap seldom is."""

from dataclasses import replace

import numpy as np

from oscdesign.numerics.curves import (
    FEWEST_POINTS,
    STENCIL,
    extent,
    interpolated,
    outlines_a_curve,
    returns,
)
from oscdesign.orbits.attractor import LOCKED, STABLE, UNSTABLE, Attractor
from oscdesign.orbits.lyapunov import exponents
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.shooting import CLOSE, EXACT, shoot
from oscdesign.values import Array

_SHORT = 32  # steps; a longer orbit that turns several times is told by its curve
_ON_CURVE = 0.003  # RMS distance from the curve, as a share of its extent
_LAPS, _ALIGNING = 30, 10  # for the exponents, and before them
_PARTS = 4  # of a lap, so that a strong contraction is not lost in rounding


def cycle_of_map(rollout: Rollout, states: Array) -> Attractor | None:
    """The cycle that all these states of a run are on or near, unless it is unstable."""
    scaled = rollout.box.scaled(states)
    gaps = np.linalg.norm(scaled[-2::-1] - scaled[-1], axis=1) / (extent(scaled) + 1e-300)
    orbit = _orbit(rollout, states[-1], gaps[:_SHORT] < EXACT)
    if orbit is not None and (orbit.floquet or 0) < LOCKED:
        return orbit
    return _curve(rollout, states) or orbit or _orbit(rollout, states[-1], gaps < 1e-7)


def _orbit(rollout: Rollout, x: Array, repeats: Array) -> Attractor | None:
    """`repeats[k]` says whether the run was near x, k + 1 steps before."""
    if not len(steps := np.flatnonzero(repeats[1:])[:1] + 2):
        return None
    orbit = shoot(rollout, x[None], steps * rollout.system.dt, steps).get(0)
    if orbit is None or orbit.verdict == UNSTABLE:
        return None
    assert orbit.multipliers is not None and orbit.period is not None
    return replace(orbit, exponents=np.log(np.abs(orbit.multipliers[:4]) + 1e-300) / orbit.period)


def _curve(rollout: Rollout, states: Array) -> Attractor | None:
    """Its multipliers are exp(λ · period) for the largest Lyapunov exponents λ.

    The first belongs to the phase: it is 1, or less where the map locks to whole steps.
    """
    scaled, dt = rollout.box.scaled(states), rollout.system.dt
    if states.shape[1] < 2:
        return None
    [ago] = returns(scaled[None, :-1], scaled[None, -1] - scaled[None, -3], CLOSE)
    # A curve may pass close to itself, so the nearest return is not always a whole lap.
    for count, rough in enumerate(ago[:3], 1):
        longest = ago[len(ago) // count * count - 1]
        lap = float(longest / round(longest / rough))
        if FEWEST_POINTS <= lap < len(states) / 3 and (curve := _closed(scaled, lap)) is not None:
            if not outlines_a_curve(curve):
                return None
            ends = lap * np.arange(1, _PARTS * (_ALIGNING + _LAPS) + 1) / _PARTS
            rates = exponents(rollout, states[-1:], dt, ends, _PARTS * _ALIGNING)
            multipliers = np.exp(rates * lap * dt)
            floquet = multipliers[0] if multipliers[0] < LOCKED else multipliers[1]
            # The first cannot exceed 1 on a closed curve, so any excess measures the error.
            error = 5e-4 + max(multipliers[0] - 1, 0)
            curve = rollout.box.centre + rollout.box.half * curve
            found = Attractor.cycle(curve, lap * dt, multipliers, floquet, error, lap)
            return replace(found, exponents=rates) if found.verdict == STABLE else None
    return None


def _closed(states: Array, lap: float) -> Array | None:
    """One lap at even phases, if the whole run keeps to it."""
    first = len(states) - int(lap) - STENCIL
    checked = np.arange(0, len(states), 1 + len(states) // 1000)
    distance = interpolated(states, first + (checked - first) % lap) - states[checked]
    if np.sqrt(np.mean(distance**2) * states.shape[1]) > _ON_CURVE * extent(states):
        return None
    return interpolated(states, first + np.linspace(0, lap, round(lap), endpoint=False))
