"""Name what one run is doing: a cycle, refined by Newton's method if it is a flow's, or `other`."""

from dataclasses import replace

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.orbits.attractor import CYCLE, OTHER, UNSTABLE, Attractor, verdict_on
from oscdesign.orbits.invariant_curve import curve_through
from oscdesign.orbits.limit_cycle import LimitCycle, extent, refine, returns
from oscdesign.orbits.lyapunov import exponents
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.system import Tracer
from oscdesign.values import Array

_LAPS_TRIED = 4  # a cycle may pass close to itself, so the nearest return need not be a lap
_EXACT = 2e-3  # a return this close, as a share of the run's extent
_HALVINGS, _PRECISE = 4, 2e-5  # the period is then within a fifteenth of that
_CLOUD = 4096


def cycle_of(
    net: ContinuousNet | DiscreteNet, tracer: Tracer, states: Array, dt: float
) -> Attractor | None:
    """The cycle that the end of this run is on or near, unless that is unstable."""
    if isinstance(net, DiscreteNet):
        found = _curve(net, tracer, states) or _whole_steps(tracer, states, dt)
    else:
        found = _flow_cycle(net, tracer, states, dt)
    return found and _from_phase_0(net, found)


def other_of(tracer: Tracer, states: Array, dt: float, slowest: float) -> Attractor | None:
    """A long run that neither shrinks, grows nor repeats is on a torus or is chaotic."""
    spreads = [np.linalg.norm(part.std(axis=0)) for part in np.array_split(states, 2)]
    if not 0.9 * spreads[0] < spreads[1] < 1.1 * spreads[0]:
        return None
    # A run that comes back exactly on every lap is on a neutral or very slowly settling cycle.
    ago = returns(states[:-1], states[-1] - states[-3], _EXACT)
    if len(ago) > 10 and ago[0] < len(states) / 50 and np.ptp(np.diff(ago[:10])) < 0.01 * ago[0]:
        return None
    stretch = max(1, round(2 * slowest / dt))
    found = exponents(tracer, states[-1], dt, stretch * np.arange(1, 2001), 100, extent(states))
    picks = np.sort(np.random.default_rng(0).integers(len(states), size=_CLOUD))
    return Attractor(OTHER, states[picks], exponents=found)


def _flow_cycle(net: ContinuousNet, tracer: Tracer, states: Array, dt: float) -> Attractor | None:
    heading = net.velocity(states[-1])
    laps = [*returns(states, heading)[:_LAPS_TRIED], *returns(states, heading, _EXACT)[:1]]
    for lap in dict.fromkeys(laps):
        cycle = refine(net, tracer, states[-1], lap * dt, max(64, int(1.5 * lap)))
        if cycle is not None and (cycle := _sharpened(net, tracer, cycle)).verdict != UNSTABLE:
            return _attractor(cycle)
    return None


def _sharpened(net: ContinuousNet, tracer: Tracer, cycle: LimitCycle) -> LimitCycle:
    """Halve the step until the period holds still.

    The trivial multiplier misses the step's own error, as fixed steps follow a slightly different
    flow whose trivial multiplier is 1 too. So the last change in the multiplier counts as error.
    """
    for _ in range(_HALVINGS):
        finer = refine(net, tracer, cycle.states[-1], cycle.period, 2 * len(cycle.states))
        if finer is None:
            break
        change = abs(finer.period / cycle.period - 1)
        cycle = replace(finer, step_error=abs(finer.floquet - cycle.floquet))
        if change < _PRECISE:
            break
    return cycle


def _curve(net: DiscreteNet, tracer: Tracer, states: Array) -> Attractor | None:
    curve = curve_through(net, tracer, states[len(states) // 2 :])
    if curve is None or not curve.stable:
        return None
    rates = np.log(curve.multipliers + 1e-300) / curve.period
    return replace(_attractor(curve), exponents=rates, steps=curve.period / net.dt)


def _whole_steps(tracer: Tracer, states: Array, dt: float) -> Attractor | None:
    """A map's orbit that repeats exactly but outlines no curve, as one of two steps does."""
    late = states[len(states) // 2 :]
    gaps = np.linalg.norm(late[-2::-1] - late[-1], axis=1)
    repeats = np.flatnonzero(gaps < 1e-10 * extent(late)) + 1
    if not len(repeats) or extent(late[-repeats[0] :]) < 1e-4 * extent(late) + 1e-9:
        return None
    steps = int(repeats[0])
    rates = exponents(tracer, late[-1], dt, steps * np.arange(1, 61), 20, extent(late))
    multipliers = np.exp(rates * steps * dt)
    verdict = verdict_on(multipliers[0], 1, 1e-3)
    if verdict == UNSTABLE:
        return None
    figures = steps * dt, steps, multipliers, float(multipliers[0]), 1e-3
    return Attractor(CYCLE, late[-steps:].copy(), verdict, None, rates, *figures)


def _attractor(cycle: LimitCycle) -> Attractor:
    return Attractor(
        CYCLE,
        cycle.states,
        cycle.verdict,
        period=float(cycle.period),
        multipliers=cycle.multipliers[np.argsort(-np.abs(cycle.multipliers), kind="stable")],
        floquet=cycle.floquet,
        floquet_error=cycle.error,
    )


def _from_phase_0(net: ContinuousNet | DiscreteNet, cycle: Attractor) -> Attractor:
    """Phase 0 is at x0 if that is on the cycle, and otherwise at the first moving state's peak."""
    states, count = cycle.states, len(cycle.states)
    moving = np.ptp(states, axis=0) > 1e-6 * extent(states)
    height = states[:, moving.argmax()]
    if net.x0 is not None:
        distance = np.linalg.norm(states - net.x0, axis=1)
        gap = np.linalg.norm(np.diff(states, axis=0), axis=1).max()
        if distance.min() < 0.01 * extent(states) + gap / 2:
            height = -(distance**2)
    top = int(height.argmax())
    if count <= 16:  # too few steps to say what lies between them
        return replace(cycle, states=np.roll(states, -top, axis=0))
    left, middle, right = height[np.arange(top - 1, top + 2) % count]
    between = (left - right) / (2 * (left + right - 2 * middle) - 1e-300)
    return replace(cycle, states=fourier.resample(states, count, (top + between) / count))
