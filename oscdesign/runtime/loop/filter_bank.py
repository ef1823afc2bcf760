"""Kalman filters that each explain a wearer's samples as the model's own cycle.

A filter's unknowns are the phase, its rate, a gain, the rate's ramp, and each channel's offset.
They start at spread phases, and the one that has lately explained most leads. Channels are in the
cycle's standard deviations, and times in cycles of the net as it would run with no lock. The
constants were tuned on human hip angles, as in benchmarks/following.py.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from oscdesign.runtime.loop.ops import Number, Ops, clipped
from oscdesign.values import Array

FILTERS = 8
PHASE, RATE, GAIN, RAMP, OFFSETS = range(5)  # places among the unknowns
# A wearer differs from the model for a stretch of the stride at a time, so more samples do not tell
# more. The variance of one is this over the time since the last.
NOISE = 1.6e-3
_FIRST = (0.016, 1.0, 0.035, 0.02, 0.2)  # the variances of a fresh filter's unknowns
_DRIFT = (2e-6, 5e-4, 1e-4, 0.015, 4e-5)  # what each gains in a cycle
_LEAST, _MOST = (-1e9, 0.0, 0.5, -1e9, -1e9), (1e9, 2.0, 1.7, 1e9, 1e9)
RAMP_TIME, MEMORY = 3.0, 3.0  # for which a ramp lasts, and over which a filter's cost is summed
# A gain that is too high can pass for an uneven rate for ever, where one too low is soon corrected.
FIRST_GAIN, SHRINK = 0.9, 0.7
RESTART, HANDICAP = 0.125, 0.5  # the time between fresh starts, and the cost of one
# Who starts afresh in each turn, at what distance from the leader's phase. The first four live only
# long enough to catch a jump. The others live for four cycles, to get the gain and offsets right.
_TURNS = np.arange(32)
RESTARTED = np.where(_TURNS % 8 == 7, 4 + _TURNS // 8, _TURNS % 4)
RESTART_SHIFTS = np.where(RESTARTED == 1, (1 + _TURNS // 4 % 3) / 4, 0)

Cycle = Callable[[Array], tuple[Array, Array]]  # phases to channels and slopes, (phases, channels)


@cache
def priors(channels: int) -> Array:
    """For each unknown, in rows: its first variance, its drift, its least value and its most."""
    return np.repeat([_FIRST, _DRIFT, _LEAST, _MOST], [1, 1, 1, 1, channels], axis=1)


@cache
def _motion(channels: int) -> tuple[Array, Array, Array, Array]:
    """Matrices on the unknowns: the identity, what grows from what, what fades, and the drift."""
    unit = np.eye(OFFSETS + channels)
    growing = np.outer(unit[PHASE], unit[RATE]) + np.outer(unit[RATE], unit[RAMP])
    return unit, growing, np.diag(unit[RAMP]), np.diag(priors(channels)[1])


class FilterBank(NamedTuple):
    means: Array  # (filters, unknowns)
    covariances: Array
    costs: Array  # twice the negative log-likelihood of the recent samples
    turn: Number = 0.0

    @staticmethod
    def of(channels: int) -> "FilterBank":
        means = np.zeros((FILTERS, OFFSETS + channels))
        means[:, PHASE], means[:, RATE], means[:, GAIN] = (
            np.arange(FILTERS) / FILTERS,
            1,
            FIRST_GAIN,
        )
        covariances = np.tile(np.diag(priors(channels)[0]), (FILTERS, 1, 1))
        return FilterBank(means, covariances, np.zeros(FILTERS))

    def read(
        self, ops: Ops, samples: Array, seen: Array, gap: Number, cycle: Cycle
    ) -> tuple["FilterBank", Number]:
        """The bank after samples that came `gap` after the last, and its leader's squared miss."""
        _, _, least, most = priors(len(samples))
        unit, growing, fading, drift = _motion(len(samples))
        moving = unit + gap * growing - fading * (gap / (RAMP_TIME + gap))
        means = predicted = self.means @ moving.T
        covariances = moving @ self.covariances @ moving.T + gap * drift
        noise, costs = NOISE / ops.clip(gap, 1e-4, 0.1), self.costs * (MEMORY / (MEMORY + gap))
        (values, slopes), gain = cycle(predicted[:, PHASE]), predicted[:, GAIN, None]
        raw = samples - gain * values - predicted[:, OFFSETS:]
        for c in range(len(samples)):
            effects = gain * slopes[:, c, None] * unit[PHASE] + values[:, c, None] * unit[GAIN]
            effects = effects + unit[OFFSETS + c]
            miss = raw[:, c] - (effects * (means - predicted)).sum(axis=1)
            shared = (covariances @ effects[..., None])[..., 0]
            spread = (shared * effects).sum(axis=1) + noise
            gains = shared * (seen[c] / spread)[:, None]
            means = means + gains * miss[:, None]
            covariances = covariances - gains[:, :, None] * shared[:, None, :]
            # The second term is near log(spread / noise), which is slow in firmware.
            costs = costs + seen[c] * (miss**2 / spread + 2 * (spread - noise) / (spread + noise))
        means = clipped(ops, means - means // 1 * unit[PHASE], least, most)
        covariances = (covariances + covariances.mT) / 2  # or rounding would grow
        return FilterBank(means, covariances, costs, self.turn), raw[costs.argmin()] ** 2 @ seen

    @property
    def leader(self) -> Array:
        return self.means[self.costs.argmin()]

    def restarted(self, ops: Ops, gap: Number) -> "FilterBank":
        """Now and then a filter that does not lead starts afresh, so that no error lasts."""
        xp, turn = ops.xp, (self.turn + ops.clip(gap / RESTART, 0.0, 1.0)) % len(RESTARTED)
        if not ops.perhaps(due := turn // 1 != self.turn // 1):
            return self._replace(turn=turn)
        index, shift = (xp.asarray(each)[ops.index(turn)] for each in (RESTARTED, RESTART_SHIFTS))
        fresh = due & (np.arange(FILTERS) == index) & (np.arange(FILTERS) != self.costs.argmin())
        phase, rate, gain, *_ = leader = self.leader
        first = [phase + shift, (rate + 1) / 2, gain * ops.pick(index < 4, 1.0, SHRINK), 0 * rate]
        variances = np.diag(priors(len(leader) - OFFSETS)[0])
        return FilterBank(
            xp.where(fresh[:, None], xp.concat([xp.asarray(first), leader[OFFSETS:]]), self.means),
            xp.where(fresh[:, None, None], variances, self.covariances),
            xp.where(fresh, self.costs.min() + HANDICAP, self.costs),
            turn,
        )
