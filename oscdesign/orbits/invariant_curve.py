"""A map's cycles: an orbit of whole steps, or a closed curve, whose lap seldom is."""

from dataclasses import replace

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.curves import (
    FEWEST_POINTS,
    STENCIL,
    extent,
    interpolated,
    nearest_on_curve,
    returns,
    turns_in,
)
from oscdesign.orbits.attractor import LOCKED, STABLE, UNSTABLE, Attractor
from oscdesign.orbits.lyapunov import spectrum
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.shooting import CLOSE, EXACT, shoot
from oscdesign.values import Array

_SHORT = 32  # steps of an orbit that Newton's method is tried on before the run has reached it
_SLOW = 17  # steps in a turn, from which a weak lock still leaves the curve its phase
_ON_CURVE = 0.003  # RMS distance from the curve, as a share of its extent
_STEPS = 3000  # for the exponents, in whole laps
_STRIDES = 6  # that are tried


def cycle_of_map(rollout: Rollout, states: Array) -> Attractor | None:
    """The cycle that all these states of a run are on or near, unless it is unstable."""
    scaled = rollout.box.scaled(states)
    gaps = np.linalg.norm(scaled[-2::-1] - scaled[-1], axis=1) / (extent(scaled) + 1e-300)
    orbit = _orbit(rollout, states[-1], gaps[:_SHORT] < EXACT)
    if orbit is None or orbit.verdict != STABLE:
        orbit = _orbit(rollout, states[-1], gaps < 1e-7) or orbit
    if orbit is None or orbit.verdict != STABLE:
        return _curve(rollout, states, gaps) or orbit
    assert orbit.steps is not None and orbit.floquet is not None
    turns = turns_in(orbit.states)
    if orbit.steps < _SLOW * turns or (orbit.floquet < LOCKED and turns != 2):
        return orbit
    # A rhythm of many steps is still one of that period, though it locks weakly or every two laps.
    return _curve(rollout, states, gaps) or orbit


def _orbit(rollout: Rollout, x: Array, repeats: Array) -> Attractor | None:
    """`repeats[k]` says whether the run was near x, k + 1 steps before."""
    if not len(steps := np.flatnonzero(repeats[1:])[:1] + 2):
        return None
    orbit = shoot(rollout, x[None], steps * rollout.system.dt, steps).get(0)
    return None if orbit is None or orbit.verdict == UNSTABLE else orbit


def _curve(rollout: Rollout, states: Array, gaps: Array) -> Attractor | None:
    """A run that turns too fast to outline its curve does so in strides that nearly close.

    `gaps[k]` is how near the run was to its last state, k + 1 steps before.
    """
    if states.shape[1] < 2:
        return None
    scaled = rollout.box.scaled(states)
    closest = np.flatnonzero(gaps <= np.minimum.accumulate(gaps)) + 1
    strides = [k for k in closest[gaps[closest - 1] < 0.15].tolist() if 1 < k < len(gaps) / 50]
    for stride, fewest in [(1, _SLOW), *((k, _SLOW) for k in strides[:_STRIDES]), (1, 0)]:
        some = scaled[(len(scaled) - 1) % stride :: stride]
        if (found := _lap(some, fewest)) is None:
            continue
        lap, curve = found
        turn = 1 / lap
        if stride > 1:
            # A stride makes whole turns and 1 / lap more. One step shows how many.
            _, (before, after) = nearest_on_curve(scaled[-2:], curve)
            turn = (round(stride * (after - before) - turn) + turn) / stride % 1
            if nearest_on_curve(scaled[-stride:], curve)[0].max() > 0.01 * extent(curve):
                return None  # the run hops between several curves
        if turn > 0.5:
            turn, curve = 1 - turn, curve[::-1]
        curve = rollout.box.centre + rollout.box.half * curve
        return _measured(rollout, states[-1], curve, 1 / turn, stride * lap)
    return None


def _lap(states: Array, fewest: int) -> tuple[float, Array] | None:
    """The rows in a lap, and the curve at even phases, if the states go slowly round one."""
    [ago] = returns(states[None, :-1], states[None, -1] - states[None, -3], CLOSE)
    # A curve may pass close to itself, so the nearest return is not always a whole lap.
    for count, rough in enumerate(ago[:3], 1):
        longest = ago[len(ago) // count * count - 1]
        lap = float(longest / round(longest / rough))
        if FEWEST_POINTS <= lap < len(states) / 3 and (curve := _closed(states, lap)) is not None:
            turns = turns_in(curve)
            # Where a turn is too few rows to interpolate, several turns pass for one lap.
            repeats = extent(fourier.resample(curve, len(curve), 1 / turns) - curve) < 0.1 * extent(
                curve
            )
            if repeats and turns > 1:
                fewest = _SLOW * turns
            return (lap, curve) if lap >= max(FEWEST_POINTS * turns, fewest) else None
    return None


def _closed(states: Array, lap: float) -> Array | None:
    """One lap at even phases, if the whole run keeps to it."""
    first = len(states) - int(lap) - STENCIL
    checked = np.arange(0, len(states), 1 + len(states) // 1000)
    distance = interpolated(states, first + (checked - first) % lap) - states[checked]
    if np.sqrt(np.mean(distance**2) * states.shape[1]) > _ON_CURVE * extent(states):
        return None
    return interpolated(states, first + np.linspace(0, lap, round(lap), endpoint=False))


def _measured(
    rollout: Rollout, x: Array, curve: Array, steps: float, closing: float
) -> Attractor | None:
    """Its multipliers are exp(λ · period) for the two largest Lyapunov exponents λ.

    The first belongs to the phase: it is 1, or less where the map locks to whole steps. The run
    covers the curve evenly in `closing` steps, and the exponents are taken over twice as many.
    """
    dt, counts = rollout.system.dt, np.arange(1, 1 + max(1, _STEPS // 2 // closing)) * closing
    halves = counts[len(counts) // 2 :].round()
    total = 2 * int(halves[np.abs(halves / steps - (halves / steps).round()).argmin()])
    found = spectrum(rollout, x[None], dt, total, aligning=_STEPS // 3, count=2)
    multipliers = np.exp(found.values * steps * dt)
    floquet = multipliers[0] if multipliers[0] < LOCKED else multipliers[1]
    # The first cannot exceed 1 on a closed curve, so any excess measures the error.
    error = 5e-4 * min(1, steps / 100) + max(multipliers[0] - 1, 0)
    cycle = Attractor.cycle(curve, steps * dt, multipliers, floquet, error, steps)
    errors = found.errors + error / (steps * dt)
    if cycle.verdict != STABLE:
        return None
    return replace(cycle, exponents=found.values, exponent_errors=errors)
