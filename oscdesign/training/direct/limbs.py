"""Design one limb, copy it for each of a gait's limbs, and couple the copies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oscdesign.analysis.limb_phases import LAPS, cycles_to_lock
from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.numerics.arrays import rk4_step
from oscdesign.orbits.phase import PHASES
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.readout import Readout
from oscdesign.systems.senses import Sense
from oscdesign.targets.gaits import Legs
from oscdesign.training.direct import pacemaker
from oscdesign.training.direct.design import design
from oscdesign.training.direct.pacemaker import Pacemaker
from oscdesign.training.judge import (
    best_of,
    judge,
    require,
    require_accuracy,
    require_period,
    retimed,
)
from oscdesign.training.result import FitResult
from oscdesign.training.senses import closest_weights, design_sense, towards, with_sense
from oscdesign.values import Array, Progress

MOST_LIMBS, MOST_NEURONS = 32, 256
LIMBS_TOL = 0.02  # delays that are not quarters of a cycle bend each limb by about 1%
COUPLING = 0.35  # a stronger one locks sooner, but bends the limbs more
LOAD_GAIN = 0.75  # the most by which the body's whole weight changes a leg's rate
_MOST_LOAD = 2.0
_TRIAL_LOAD = 0.15  # at mid-stance, in the run that a limb is fitted along
# A load widens the pacemaker's circle. A built-in leg's step grows as this power of its radius,
# which is what carries a loaded leg over rough ground.
_GROWTH = 2.0
_TRIAL_STEPS = 256  # in a lap of that


def design_limbs(
    legs: Legs,
    tol: float | None,
    neurons: int | None,
    seed: int,
    progress: Progress,
    care: Array | float = 1.0,
) -> FitResult:
    """`neurons` is the whole net's size. `care` is as for `design`, on one leg's channels."""
    count = len(legs.gait.legs)
    if not 2 <= count <= MOST_LIMBS:
        raise InputError(f"`limbs` takes from 2 to {MOST_LIMBS} limbs, not {count}")
    if neurons is not None and (neurons % count or neurons < 2 * count):
        raise InputError(f"`neurons` must be a multiple of the {count} limbs, from {2 * count}")
    driver, load, missed = pacemaker.rounded(), None, None
    wanted = towards((legs.duty or 0) / 2, LOAD_GAIN)(np.arange(PHASES) / PHASES)
    if legs.duty is not None:
        load, found = closest_weights(driver.net, driver.cycle, wanted)
        missed = float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))
        driver = _loaded(driver, load, legs)

    def sense_of(limb: FitResult) -> Sense | None:
        if load is None or limb.cycle is None:
            return None
        if legs.rest is not None:  # a built-in leg is meant to step further under load
            return Sense(np.pad(load, (0, limb.neurons - 2))[:, None], np.array([0, _MOST_LOAD]))
        sense = design_sense(limb, "load", wanted).sense
        return Sense(sense.weights, sense.range.clip(0, _MOST_LOAD))

    def attempts() -> Iterator[FitResult]:
        each, most = neurons and neurons // count, MOST_NEURONS // count
        # Part of the tolerance is left for what the coupling bends.
        for k, more in enumerate(np.array([1, 1.5, 2.2]) * (2 if tol else 1)):
            limb = design(legs.leg, tol, each, seed + k, progress, care * more, driver, most)
            progress("coupling the limbs", None)
            result = _judged(_coupled(limb, legs, sense_of(limb)), legs, limb, tol)
            advice = "Raise `tol`, or drop `limbs`." if limb.passed else limb.advice
            yield replace(result, advice=advice, load_error=missed)

    return best_of(attempts())


def _loaded(driver: Pacemaker, load: Array, legs: Legs) -> Pacemaker:
    """Two laps, of which the first bears a load.

    Followers that were fitted to the cycle alone would answer a load in any way at all, and might
    drive a foot into the ground.
    """
    cycle, duty = fourier.resample(driver.cycle.states, 1024) @ [1, 1j], legs.duty or 0
    even, angles = np.arange(1024) / 1024, np.unwrap(np.angle(cycle)) / (2 * np.pi)

    def velocity(z: Array) -> Array:
        """Of the pacemaker and its angle. That is not wrapped, so that it counts the laps."""
        lap = phase_at(z[2]) % 2
        pressure = _TRIAL_LOAD * np.sin(np.pi * lap / duty) * (lap < duty)
        change = driver.net.rule(z[:2]) + pressure * load
        return np.r_[change, (z[0] * change[1] - z[1] * change[0]) / (2 * np.pi * z[:2] @ z[:2])]

    def phase_at(angle: Array) -> Array:
        return angle + np.interp(angle, angles, even - angles, period=1)

    period = driver.cycle.period or 0
    run = [np.r_[driver.cycle.states[0], angles[0]]]
    while run[-1][2] < 4.1 + angles[0]:
        run.append(rk4_step(velocity, run[-1], period / _TRIAL_STEPS))
    steps, phases = np.arange(len(run)), phase_at(np.array(run)[:, 2])
    first, last = np.interp([2, 4], phases, steps)  # by then the run repeats
    times = np.linspace(first, last, 4 * _TRIAL_STEPS, endpoint=False)
    *pair, phase = (np.interp(times, steps, each) for each in (*np.array(run).T[:2], phases))
    orbit = replace(driver, states=np.c_[*pair], laps=(last - first) / _TRIAL_STEPS, phase=phase)
    if legs.rest is None:  # a recorded leg keeps its size
        return orbit
    size = np.hypot(*pair) / np.interp(phase, even, abs(cycle), period=1)
    return replace(orbit, size=size**_GROWTH, rest=legs.rest)


def _coupled(limb: FitResult, legs: Legs, load: Sense | None) -> ContinuousNet:
    one, delays = limb.model, np.array(legs.gait.offsets)
    assert isinstance(one, ContinuousNet)
    limbs, each = Limbs(legs.gait.legs, delays, COUPLING, legs.duty, one.size), np.eye(len(delays))
    starts = [limb.cycle.shifted(-d).states[0] if limb.cycle else one.start for d in delays]
    net = ContinuousNet(
        np.kron(each, one.W) + limbs.weights,
        np.tile(one.tau, len(limbs)),
        np.tile(one.bias, len(limbs)),
        readout=Readout(np.kron(each, one.readout.matrix), np.tile(one.readout.offset, len(limbs))),
        channels=legs.target.channels,
        x0=np.concatenate(starts),
        notes={"limbs": limbs.to_notes()},
    )
    if load is None:
        return net
    return with_sense(net, "load", Sense(np.kron(each, load.weights), load.range))


def _judged(net: ContinuousNet, legs: Legs, limb: FitResult, tol: float | None) -> FitResult:
    net = retimed(net, legs.target.period)
    result = judge(net, legs.target, "direct design of limbs", limb.history)
    result = require_period(require_accuracy(result, tol, LIMBS_TOL))
    if result.cycle is None:
        return result
    cycles = cycles_to_lock(Rollout(result.model), result.cycle)
    miss = f"its limbs do not lock within {LAPS} cycles"
    return require(replace(result, cycles_to_lock=cycles), cycles < np.inf, miss)
