"""Newton's method on a lap, for many systems at once. It gives cycles and their multipliers."""

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.curves import returns
from oscdesign.orbits.attractor import UNSTABLE, Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.values import Array

CLOSE = 0.05  # as a share of a lap's extent: a run that comes back this near has come round
PRECISION = 2e-5  # Newton's last correction. The period is then within a fifteenth of that
EXACT = 2e-3  # a return this close is taken for a whole lap
_LAPS_TRIED = 4  # a cycle may pass close to itself, so the nearest return need not be a lap
_MIN_STEPS, _NEWTON_STEPS, _HALVINGS = 32, 14, 6
_ROUGHLY = 0.03  # a correction from which the step is halved, as well
_SPARE_STEPS = 3  # for the multipliers' sake. A kink in the rule would take any number
_CLEARLY_UNSTABLE = 2  # a multiplier that is not worth refining
_AFFORDABLE = 2e6  # steps × states², in a lap that only comes close


def cycles_in(
    rollout: Rollout,
    trails: Array,
    dt: Array | float,
    every: Array | int = 1,
    close: float = CLOSE,
    precision: float = PRECISION,
) -> dict[int, Attractor]:
    """The cycles that a flow's trails end on or near, by member, less those that are unstable.

    The trails' samples are `dt` apart, and `every` steps to a sample are stable.
    """
    x, found = trails[:, -1], dict[int, Attractor]()
    scaled = rollout.box.scaled(trails)
    heading = (rollout.velocity(x[:, None]) / rollout.box.half)[:, 0]
    laps = returns(scaled, heading, close)
    if len(x) == 1 and x.shape[1] > 2:
        exact = returns(scaled, heading, EXACT)[:, :1]
        tried = 1 + np.sum(np.cumsum(laps[0, 1:_LAPS_TRIED]) * every * x.size**2 < _AFFORDABLE)
        laps = np.unique(np.c_[laps[:, :tried], exact], axis=1)
    else:  # no cycle in the plane crosses itself, and a stack is given only a quick look
        laps = laps[:, :1]
    for lap in laps.T:
        lap[list(found)] = np.inf
        if len(members := np.flatnonzero((lap > 4) & (lap < np.inf))):
            period, steps = (lap * dt)[members], (lap * every)[members]
            cycles = shoot(rollout.take(members), x[members], period, steps, close, precision)
            found |= {int(members[k]): c for k, c in cycles.items() if c.verdict != UNSTABLE}
    return found


def shoot(
    rollout: Rollout,
    near: Array,
    period: Array,
    steps: Array,
    close: float = CLOSE,
    precision: float = PRECISION,
    claimed: bool = False,
) -> dict[int, Attractor]:
    """Solve flow(x, period) = x for a state close to each of `near`. Gives the cycles by member.

    A flow's step is halved until that no longer moves the cycle. A map keeps its `steps`.
    A `claimed` cycle was refined before, so that its agreeing with this step is check enough.
    """
    is_flow, count = not rollout.system.discrete, len(near)
    x, period, found = near.copy(), np.array(period, float), dict[int, Attractor]()
    if is_flow:
        steps = np.maximum(steps, _MIN_STEPS)
        # Members with the same count of steps are traced together.
        steps = np.ceil(steps) if count == 1 else 2 ** np.round(np.log2(steps))
    steps, left = steps.astype(int), np.arange(count)
    most_steps = np.minimum(steps * 2**_HALVINGS, np.maximum(2 * steps, rollout.patience // 2))
    earlier = np.full(count, np.nan)  # the multiplier under a step twice as long
    worst = np.full(count, np.inf)  # a correction that would show that Newton's method is lost
    spare = 0 if claimed else _SPARE_STEPS
    for attempt in range(_NEWTON_STEPS):
        going = np.zeros(count, bool)
        for group in [left[steps[left] == each] for each in np.unique(steps[left])]:
            lap = _Lap(rollout.take(group), x[group], period[group], steps[group[0]])
            x[group] += lap.change[:, :-1]
            period[group] += lap.change[:, -1]
            # A long jump may land on a cycle that this run would never reach.
            moved = np.linalg.norm((x[group] - near[group]) / lap.half, axis=1)
            sound = (moved < close * lap.width) & (np.abs(lap.change[:, -1]) < period[group] / 4)
            sound &= lap.correction < worst[group]
            worst[group] = np.maximum(lap.correction, _ROUGHLY / 10)
            done = sound & (lap.correction < (precision if is_flow else 1e-10))
            if is_flow and (attempt or not claimed):
                done &= ~np.isnan(earlier[group])  # only a halved step shows the step's error
            again = np.zeros(len(group), bool)
            if is_flow and count == 1 and done[0] and spare:
                # Near a saddle, the multipliers are far more sensitive than the cycle is.
                _, floquet, miss = lap.multipliers(done)
                again = miss > 30 * precision  # take this correction, before another halving
                done = ~again & (np.abs(floquet - earlier) < 100 * precision)
                spare -= 1
            laps = lap.turns(done)
            cycles = lap.cycles(done & (laps == 1), period[group], earlier[group])
            found |= {int(group[k]): cycle for k, cycle in cycles.items()}
            period[group] /= laps
            steps[group] = -(-steps[group] // laps)
            going[group] = sound & (~done | (laps > 1))
            if is_flow:
                finer = going[group] & (lap.correction < _ROUGHLY) & ~again
                finer &= 2 * steps[group] <= most_steps[group]
                earlier[group[finer]] = lap.multipliers(finer)[1] ** (1 / laps[finer])
                steps[group[finer]] *= 2
                going[group] &= ~(earlier[group] > _CLEARLY_UNSTABLE)
        if not len(left := np.flatnonzero(going)):
            break
    return found


class _Lap:
    """One lap from each member's x, and Newton's `change` to x and then the period."""

    @np.errstate(all="ignore")
    def __init__(self, rollout: Rollout, x: Array, period: Array, steps: int) -> None:
        (count, size), self.is_flow = x.shape, not rollout.system.discrete
        self.half = half = np.broadcast_to(rollout.box.half, (count, 1, size))[:, 0]
        offsets = half[:, None] * np.eye(size)
        self.states, offsets = rollout.linearised(x, offsets, period / steps, steps)
        # All is in the box's units, and in periods.
        self.monodromy, ends = (offsets / half[:, None]).mT, self.states[:, -1]
        self.width = np.linalg.norm(np.ptp(self.states.mT.copy(), axis=2) / half, axis=1)
        system = np.tile(np.eye(size + 1), (count, 1, 1))
        system[:, :size, :size] = self.monodromy - (1 - 1e-13) * np.eye(size)
        if self.is_flow:  # the last row pins the phase: the state may not slide along the cycle
            headings = rollout.velocity(np.stack([ends, x], 1)) * (period[:, None] / half)[:, None]
            system[:, :size, size], system[:, size, :size] = headings[:, 0], headings[:, 1]
            system[:, size, size] = 1e-13
        gap = np.c_[(x - ends) / half, np.zeros(count)]
        sound = (np.abs(system).max(axis=(1, 2)) < 1e12) & (self.width > 1e-6)
        change = np.full(gap.shape, np.nan)
        change[sound] = np.linalg.solve(system[sound], gap[sound, :, None])[..., 0]
        move = np.linalg.norm(change[:, :size], axis=1) / self.width
        self.correction = np.maximum(move, np.abs(change[:, size]))
        self.change = change * np.c_[half, period]

    def turns(self, which: Array) -> Array:
        """An offset that turns on each lap can make several laps pass for one."""
        turns, steps = np.ones(len(which), int), self.states.shape[1]
        if which.any():
            scaled = self.states[which] / self.half[which, None]
            sizes = np.abs(fourier.harmonics(scaled.swapaxes(0, 1))[1:]).max(axis=-1)
            present = sizes > (2e-4 if self.is_flow else 1e-7) * sizes.max(axis=0)
            turns[which] = np.gcd.reduce(np.arange(1, len(sizes) + 1)[:, None] * present)
        return turns if self.is_flow else np.gcd(turns, steps)

    def multipliers(self, which: Array) -> tuple[Array, Array, Array]:
        """All of them from the largest down, the largest non-trivial size, and its error."""
        values = np.linalg.eigvals(self.monodromy[which])
        values = np.take_along_axis(values, np.argsort(-np.abs(values), 1, kind="stable"), 1)
        if not self.is_flow:  # a map's orbit has no direction to slide in
            return values, np.abs(values[:, 0]), np.zeros(len(values))
        # The trivial multiplier is exactly 1, so its distance from 1 measures the error.
        sizes, misses = np.abs(values), np.abs(values - 1)
        sizes[np.arange(len(values)), misses.argmin(axis=1)] = 0
        return values, sizes.max(axis=1), misses.min(axis=1)

    def cycles(self, which: Array, period: Array, earlier: Array) -> dict[int, Attractor]:
        values, floquet, error = self.multipliers(which)
        # Fixed steps follow a slightly different flow, whose trivial multiplier is 1 too. So the
        # change since the step was halved counts as error.
        error = np.fmax(error, np.abs(floquet - earlier[which]))
        steps = None if self.is_flow else self.states.shape[1]
        rows = zip(period[which].tolist(), values, floquet.tolist(), error.tolist(), strict=True)
        return {
            k: Attractor.cycle(self.states[k], *figures, steps)
            for k, figures in zip(np.flatnonzero(which).tolist(), rows, strict=True)
        }
