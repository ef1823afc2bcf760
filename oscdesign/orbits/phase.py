"""How a cycle answers a push: its phase response, its isochrons, and its time to recover."""

from collections.abc import Iterator

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.curves import nearest_on_curve, spread_of
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.values import Array

PHASES = 256
_KICKS, _KICK, _RECOVERED = 128, 0.1, 0.1
_MOST_LAPS = 200
_CURVE_POINTS = (1024, 8192)


def phase_response(rollout: Rollout, cycle: Attractor) -> Array:
    """The phase advance in cycles for a unit kick to each state, at phases k / PHASES.

    It is the adjoint's periodic solution, Z_k = M_kᵀ Z_{k+1} for the Jacobian M of a step, scaled
    so that moving along the cycle advances the phase at its own rate.
    """
    from scipy.interpolate import CubicSpline

    assert cycle.period is not None
    size, lap = cycle.states.shape[1], cycle.steps or len(cycle.states)
    dt, states = cycle.period / lap, cycle.states
    is_fast = cycle.steps is not None and lap < PHASES / 8
    rows = _covering(lap) if is_fast else np.arange(int(lap) + 2)
    if cycle.steps is not None:  # a map's lap does not close, so it runs on until that is forgotten
        steps = len(rows) + round(lap * _laps_to_shrink(cycle, 1e-3))
        states = np.vstack([states[0], rollout.run(states[0], dt, steps - 1)])
    piece = int(np.clip(2**20 // size**2, 1, 512))

    def jacobians(first: int) -> Array:
        """Of a piece of the steps. Every piece has one shape, so that it compiles once."""
        some = np.resize(states[first : first + piece], (piece, size))
        offsets = rollout.linearised(some, np.tile(np.eye(size), (piece, 1, 1)), dt, 1)[1]
        return offsets.mT[: len(states) - first]

    monodromy, firsts = np.eye(size), range(0, len(states), piece)
    for first in firsts:
        for jacobian in jacobians(first):
            monodromy = jacobian @ monodromy
    values, vectors = np.linalg.eig(monodromy.T)
    adjoint, backwards = vectors[:, np.abs(values).argmax()].real, []
    for first in reversed(firsts):
        for jacobian in jacobians(first)[::-1]:
            backwards.append(adjoint := adjoint @ jacobian)

    found = np.array(backwards[::-1])[rows % len(states)]
    if cycle.steps is None:
        heading = rollout.velocity(states)[rows % len(states)] * cycle.period
    else:
        slopes = fourier.resample(
            2 * np.pi * fourier.derivative(cycle.states), 16 * _CURVE_POINTS[0]
        )
        heading = slopes[np.round(rows / lap * len(slopes)).astype(int) % len(slopes)]
    response = found / np.sum(found * heading, axis=1, keepdims=True)
    phases = np.arange(PHASES) / PHASES
    if is_fast:
        return np.transpose([np.interp(phases, rows / lap, each, period=1) for each in response.T])
    return CubicSpline(rows / lap, response)(phases)


def _covering(lap: float) -> Array:
    """The steps in which a map that turns fast comes close to every phase."""
    for count in 2 ** np.arange(8, 16):
        phases = np.sort(np.arange(count) / lap % 1)
        if np.diff(phases, append=1).max() < 2 / PHASES:
            break
    return np.arange(count)


def asymptotic_phase(rollout: Rollout, cycle: Attractor, starts: Array, dt: float) -> Array:
    """The phase of the point on the cycle that each start falls in step with. NaN if there is none.

    Its contours are the isochrons. `dt` is an accurate step for the whole space.
    """
    assert cycle.period is not None
    spread = spread_of(cycle.states, rollout.box.half)
    curve = _curve(cycle) / spread
    phases, x = np.full(len(starts), np.nan), starts
    steps, laps = round(cycle.period / dt) + 1, 0.0
    for _ in range(10 + _laps_to_shrink(cycle, 1e-4)):
        x, laps = rollout.trace(x, dt, steps)[1], laps + steps * dt / cycle.period
        out = np.flatnonzero(np.isnan(phases))
        distance, place = nearest_on_curve(x[out] / spread, curve)
        arrived = distance < 2e-3
        phases[out[arrived]] = (place[arrived] - laps) % 1
        if arrived.all():
            break
    return phases


def recovery_time(rollout: Rollout, cycle: Attractor, dt: float) -> float | None:
    """The median time for a kick of 10% to every state to shrink to a tenth, if it does."""
    since = np.zeros(_KICKS)
    # A kick may shrink and grow again within a lap, so the time is the last that it was too large.
    for time, distances in _after_kicks(rollout, cycle, dt):
        since[~(distances < _RECOVERED * _KICK)] = time + dt
        if time >= max(2 * np.median(since), cycle.period or 0):
            return float(np.median(since))
    return None


def kick_distances(rollout: Rollout, cycle: Attractor, dt: float) -> tuple[Array, Array]:
    """Times, and each kicked run's distance from the cycle, until most have shrunk 100-fold."""
    found = []
    for time, distances in _after_kicks(rollout, cycle, dt):
        found.append((time, distances))
        if time > (cycle.period or 0) and np.median(distances) < _RECOVERED**2 * _KICK:
            break
    return np.array([time for time, _ in found]), np.array([each for _, each in found])


def _after_kicks(rollout: Rollout, cycle: Attractor, dt: float) -> Iterator[tuple[float, Array]]:
    """Times since the kicks, and distances from the cycle in its standard deviations."""
    assert cycle.period is not None
    spread, steps, rng = spread_of(cycle.states, rollout.box.half), 0, np.random.default_rng(0)
    curve = _curve(cycle) / spread
    x = rng.choice(cycle.states, _KICKS) + _KICK * spread * rng.normal(size=(_KICKS, len(spread)))
    while steps * dt <= cycle.period * (3 + _laps_to_shrink(cycle, _RECOVERED**4)):
        yield steps * dt, nearest_on_curve(x / spread, curve)[0]
        gap = 1 + steps // 40
        x, steps = rollout.trace(x, dt, gap)[1], steps + gap


def _laps_to_shrink(cycle: Attractor, share: float) -> int:
    return min(_MOST_LAPS, cycle.laps_to_shrink(share))


def _curve(cycle: Attractor) -> Array:
    return fourier.resample(cycle.states, int(np.clip(len(cycle.states), *_CURVE_POINTS)))
