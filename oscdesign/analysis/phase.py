"""How a cycle answers a push: its phase response, its isochrons, and its time to recover."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oscdesign.analysis.robustness import nearest_on_curve, spread_of
from oscdesign.numerics import fourier
from oscdesign.orbits.attractor import Attractor
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.system import Tracer, jacobians
from oscdesign.values import Array

PHASES = 256
_KICKS, _KICK, _RECOVERED = 128, 0.1, 0.1
_MOST_LAPS = 200
_FEWEST_POINTS = 1024


def phase_response(net: ContinuousNet | DiscreteNet, tracer: Tracer, cycle: Attractor) -> Array:
    """The phase advance in cycles for a unit kick to each state, at phases k / PHASES.

    It is the adjoint's periodic solution, Z_k = M_kᵀ Z_{k+1} for the Jacobian M of a step, scaled
    so that moving along the cycle advances the phase at its own rate.
    """
    dt, lap = _step(net, cycle)
    # A flow's lap closes exactly. A map's does not, so it runs on until that is forgotten.
    steps = round(lap * (1 if cycle.steps is None else 1 + _laps_to_shrink(cycle, 1e-3)))
    states = np.vstack([cycle.states[0], tracer(cycle.states[:1], dt, steps)[0][:-1]])
    advance, pieces = (
        partial(net.advance, dt=dt),
        np.array_split(states, 1 + states.size * net.size // 2**20),
    )

    monodromy = np.eye(net.size)
    for piece in pieces:
        for jacobian in jacobians(advance, piece):
            monodromy = jacobian @ monodromy
    values, vectors = np.linalg.eig(monodromy.T)
    adjoint, backwards = vectors[:, np.abs(values).argmax()].real, []
    for piece in reversed(pieces):
        for jacobian in jacobians(advance, piece)[::-1]:
            backwards.append(adjoint := adjoint @ jacobian)

    count = min(steps, int(lap) + 4)
    phase, found = np.arange(count) / lap, np.array(backwards[::-1][:count])
    if isinstance(net, ContinuousNet):
        heading = net.velocity(states) * lap * dt
        phase, found, heading = (
            np.r_[phase, 1],
            *(np.vstack([a, a[:1]]) for a in (found, heading)),
        )
    else:
        waves = np.exp(2j * np.pi * np.outer(phase, range(len(cycle.states) // 2 + 1)))
        heading = (waves @ fourier.harmonics(2 * np.pi * fourier.derivative(cycle.states))).real
    from scipy.interpolate import CubicSpline

    response = found / np.sum(found * heading, axis=1, keepdims=True)
    return CubicSpline(phase, response)(np.arange(PHASES) / PHASES)


def asymptotic_phase(
    net: ContinuousNet | DiscreteNet, tracer: Tracer, cycle: Attractor, starts: Array, dt: float
) -> Array:
    """The phase of the point on the cycle that each start falls in step with. NaN if there is none.

    Its contours are the isochrons. `dt` is an accurate step for the whole space.
    """
    assert cycle.period is not None
    spread = spread_of(cycle.states)
    curve = _curve(cycle) / spread
    phases, x = np.full(len(starts), np.nan), starts
    steps, laps = round(cycle.period / dt) + 1, 0.0
    for _ in range(10 + _laps_to_shrink(cycle, 1e-4)):
        x, laps = tracer(x, dt, steps)[1], laps + steps * dt / cycle.period
        distance, place = nearest_on_curve(
            x[out := np.flatnonzero(np.isnan(phases))] / spread, curve
        )
        arrived = distance < 2e-3
        phases[out[arrived]] = (place[arrived] - laps) % 1
        if arrived.all():
            break
    return phases


def recovery_time(
    net: ContinuousNet | DiscreteNet, tracer: Tracer, cycle: Attractor
) -> float | None:
    """The median time for a kick of 10% to every state to shrink to a tenth, if it does."""
    lap, since = _step(net, cycle)[1], np.zeros(_KICKS)
    # A kick may shrink and grow again within a lap, so the time is the last that it was too large.
    for steps, distances in _after_kicks(net, tracer, cycle):
        since[~(distances < _RECOVERED * _KICK)] = steps + 1
        if steps >= max(2 * np.median(since), lap):
            return float(np.median(since) * _step(net, cycle)[0])
    return None


def kick_distances(
    net: ContinuousNet | DiscreteNet, tracer: Tracer, cycle: Attractor
) -> tuple[Array, Array]:
    """Times, and each kicked run's distance from the cycle, until most have shrunk 100-fold."""
    (dt, lap), found = _step(net, cycle), []
    for steps, distances in _after_kicks(net, tracer, cycle):
        found.append((steps * dt, distances))
        if steps > lap and np.median(distances) < _RECOVERED**2 * _KICK:
            break
    return np.array([time for time, _ in found]), np.array([each for _, each in found])


def _after_kicks(
    net: ContinuousNet | DiscreteNet, tracer: Tracer, cycle: Attractor
) -> Iterator[tuple[int, Array]]:
    """Steps since the kicks, and distances from the cycle in its standard deviations."""
    (dt, lap), rng = _step(net, cycle), np.random.default_rng(0)
    spread, steps = spread_of(cycle.states), 0
    curve = _curve(cycle) / spread
    x = rng.choice(cycle.states, _KICKS) + _KICK * spread * rng.normal(size=(_KICKS, net.size))
    while steps <= lap * (3 + _laps_to_shrink(cycle, _RECOVERED**4)):
        yield steps, nearest_on_curve(x / spread, curve)[0]
        gap = 1 + steps // 40
        x, steps = tracer(x, dt, gap)[1], steps + gap


def _step(net: ContinuousNet | DiscreteNet, cycle: Attractor) -> tuple[float, float]:
    """The step that the cycle was found with, and how many make a lap."""
    assert cycle.period is not None
    lap = cycle.steps or len(cycle.states)
    return cycle.period / lap, lap


def _laps_to_shrink(cycle: Attractor, share: float) -> int:
    per_lap = np.log(np.clip(cycle.floquet or 0, 1e-9, 1 - 1e-9))
    return int(min(_MOST_LAPS, np.ceil(np.log(share) / per_lap)))


def _curve(cycle: Attractor) -> Array:
    count = len(cycle.states)
    return (
        fourier.resample(cycle.states, _FEWEST_POINTS)
        if count < _FEWEST_POINTS
        else cycle.states[:: -(-count // 8192)]
    )
