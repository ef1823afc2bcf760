"""How a limb network's limbs fall into step."""

import numpy as np

from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.limbs import Limbs
from oscdesign.values import Array

STARTS, LAPS = 64, 10
IN_STEP = 0.02  # cycles
_LOOKS = 16  # in each lap


def delays_after(rollout: Rollout, cycle: Attractor, starts: Array) -> tuple[Array, Array]:
    """Times in cycles, and each run's delays less the gait's, shaped (runs, times, limbs)."""
    limbs, period = Limbs.of(rollout.system), cycle.period or 0
    assert limbs is not None
    every = -(-round(period / rollout.time_step(period)) // _LOOKS)
    later = rollout.trace(starts[:, None], period / _LOOKS, LAPS * _LOOKS, every)[0]
    phases = limbs.angles(np.concatenate([starts[:, None], later], axis=1)) + limbs.delays
    turned = np.exp(2j * np.pi * phases)
    late = -np.angle(turned * turned.mean(axis=-1, keepdims=True).conj()) / (2 * np.pi)
    return np.arange(LAPS * _LOOKS + 1) / _LOOKS, late


def cycles_to_lock(rollout: Rollout, cycle: Attractor) -> float:
    """The longest that random starts take, until every limb stays in step with every other."""
    draws = np.random.default_rng(3).normal(size=(STARTS, rollout.system.size))
    spread = cycle.states.std(axis=0) * draws
    times, late = delays_after(rollout, cycle, cycle.states.mean(axis=0) + 2 * spread)
    out_of_step = ~(np.ptp(late, axis=-1).max(axis=0) < IN_STEP)
    return (
        np.inf if out_of_step[-1] else float(times[np.flatnonzero(out_of_step).max(initial=0) + 1])
    )
