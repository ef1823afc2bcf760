"""Run a system until it settles, and name where: for the judge, the analysers and the stepper."""

from collections.abc import Callable, Iterable
from enum import Enum

import numpy as np

from oscdesign.errors import InputError, SolveError
from oscdesign.numerics.curves import extent
from oscdesign.orbits.attractor import CYCLE, FIXED_POINT, STABLE, Attractor, safe_radius
from oscdesign.orbits.equilibria import fixed_points
from oscdesign.orbits.invariant_curve import cycle_of_map
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.shooting import EXACT, PRECISION, cycles_in, shoot
from oscdesign.systems.box import FAR
from oscdesign.values import Array

# Ever longer looks at a run, in guessed periods. A map can follow its target long and then leave.
_FLOW_LOOKS, _MAP_LOOKS = (2.5, 6, 12, 24, 48, 96, 192), (200, 400)


class NoCycle(Enum):
    """The other ways a run can end. Each value finishes the sentence "In a free run it …"."""

    FIXED_POINT = "ends on a fixed point"
    DIVERGED = "diverges"
    STIFF = "is too stiff to integrate"
    UNSETTLED = "does not settle on a stable cycle in time"
    KNOWN = "joins an attractor that is known already"


def settle(
    rollout: Rollout,
    x: Array,
    looks: Iterable[tuple[float, int]],
    is_known: Callable[[Array, float], bool] = lambda states, duration: False,
    precision: float = PRECISION,
) -> tuple[Attractor | NoCycle, Array]:
    """Each look is a step and a count of them. It also gives the last half of the last look."""
    box = rollout.box
    for dt, steps in looks:
        states = rollout.run(x, dt, steps)
        x, late = states[-1], states[steps // 2 :]
        if not np.abs(box.scaled(x)).max() < FAR:
            return NoCycle.DIVERGED, late
        if is_known(late, len(late) * dt):
            return NoCycle.KNOWN, late
        first, second, third = (extent(part / box.half) for part in np.array_split(late, 3))
        point = fixed_points(rollout, x[None]).get(0) if third <= 0.9 * first + 1e-12 else None
        if point is not None:
            distance = np.linalg.norm((late - point.states) / box.half, axis=1).max()
            decay = point.decay(rollout.scales.slowest)
            radius = safe_radius(FIXED_POINT, point.states, decay, box)
            # A run may pass close to a point that it then leaves.
            if third < 1e-12 or distance < radius:
                return point, late
        if rollout.system.discrete:
            cycle = cycle_of_map(rollout, late)
        else:
            cycle = cycles_in(rollout, states[None], dt, precision=precision).get(0)
        if cycle is not None:
            return cycle, late
    # A steady shrinking is a weakly damped fixed point.
    if point is not None and point.verdict == STABLE and third * first < 1.05 * second**2:
        return point, late
    return NoCycle.UNSETTLED, late


def find_cycle(
    rollout: Rollout,
    period_guess: float | None = None,
    start: Array | None = None,
    flow_looks: tuple[float, ...] = _FLOW_LOOKS,
) -> Attractor | NoCycle:
    """The stable cycle that a run reaches, by default from the system's own start."""
    system, guess = rollout.system, period_guess or rollout.likely_period
    try:
        dt = rollout.time_step(guess)
    except SolveError:
        return NoCycle.STIFF
    lap, x = max(guess / dt, 8), system.start if start is None else start
    if system.period and not system.discrete and np.array_equal(x, system.x0):  # type: ignore[arg-type]
        # If the claim is true, one lap shows it.
        claim = x[None], np.array([system.period]), np.array([system.period / dt])
        cycle = shoot(rollout, *claim, close=EXACT, claimed=True).get(0)
        if cycle is not None and cycle.verdict == STABLE:
            return cycle
    first, *later = _MAP_LOOKS if system.discrete else flow_looks
    laps = [first, *(n for n in later if n <= 2 * rollout.patience / lap)]
    found, _ = settle(rollout, x, [(dt, round(count * lap)) for count in laps])
    if isinstance(found, NoCycle):
        return found
    if found.kind == CYCLE:
        return found if found.verdict == STABLE else NoCycle.UNSETTLED
    if found.verdict != STABLE and start is None and system.x0 is None:
        # Equal starts keep a symmetric system, such as a half-centre, on its saddle.
        nudge = rollout.box.half * np.random.default_rng(0).normal(0, 0.01, system.size)
        return find_cycle(rollout, guess, found.states[0] + nudge)
    return NoCycle.FIXED_POINT


def own_cycle(rollout: Rollout, start: Array | None = None) -> Attractor:
    """A model's rhythm, from its phase 0. It is measured, whatever the model claims."""
    cycle = find_cycle(rollout, start=start)
    if isinstance(cycle, NoCycle):
        raise InputError(
            f"no rhythm was found, as from its start the model {cycle.value}: if `oscdesign "
            'analyze` finds a cycle, put a state near that in the model\'s "x0"'
        )
    return cycle.from_phase_0(rollout.system)
