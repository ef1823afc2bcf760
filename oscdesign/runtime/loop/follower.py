"""Find a wearer's phase and cadence in raw measured channels.

Each of a bank of Kalman filters explains the samples as the model's own cycle, with a phase, a rate,
a gain and an offset for each channel. They start at spread phases, and the one that has lately
explained most leads. Now and then one of the others starts afresh, so that no error lasts. A last
explanation is that the wearer stands still. Channels are in the cycle's standard deviations, and
times in cycles of the net as it would run with no lock.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.values import Array

FILTERS = 8
# A wearer differs from the model for a stretch of the stride at a time, so more samples do not tell
# more. The variance of one is this over the time since the last.
NOISE = 1e-3
# The variances of a fresh filter's phase, rate, gain and offset, and what each gains in a cycle.
FIRST_PHASE, FIRST_RATE, FIRST_GAIN, FIRST_OFFSET = 0.005, 0.06, 0.04, 0.1
PHASE_DRIFT, RATE_DRIFT, GAIN_DRIFT, OFFSET_DRIFT = 1e-5, 0.02, 1e-3, 1e-3
LEAST_RATE, MOST_RATE, LEAST_GAIN, MOST_GAIN = 0.4, 2.0, 0.5, 1.7  # of a walking wearer
MEMORY = 0.5  # the time over which a filter's cost is summed
RESTART, HANDICAP = (
    0.125,
    4.0,
)  # the time between fresh starts, and what a fresh filter must make up
# A standing wearer's channels settle in this time, and standing is weighed against walking over this.
SETTLE, GLANCE = 0.1, 0.15
HALTING, RESUMING = 4.0, 4.0  # the lead in cost at which it does each
FITTING, LOST = 0.15, 0.6  # mean squared misses: the most for a lock, and the least for a halt
FIRST_MISFIT, JUDGING = 0.3, 0.3  # that mean at first, and the time over which it is taken

Cycle = Callable[[Array], tuple[Array, Array]]  # phases to channels and slopes, (filters, channels)


class Follower(NamedTuple):
    levels: dict[str, Number]  # of each followed channel, if the wearer stands
    means: Array  # (filters, 3 + channels)
    covariances: Array
    costs: Array  # twice the negative log-likelihood of the recent samples
    glances: Array  # the same over a shorter time
    still: Number = 0.0  # that of standing
    misfit: Number = FIRST_MISFIT  # the leader's recent mean squared miss
    turn: Number = 0.0  # whose whole part is the last filter that started afresh
    standing: Number = 0.0

    @staticmethod
    def of(channels: Sequence[str]) -> "Follower":
        means = np.zeros((FILTERS, 3 + len(channels)))
        means[:, 0], means[:, 1:3] = np.arange(FILTERS) / FILTERS, 1
        covariances = np.tile(_first_covariance(len(channels)), (FILTERS, 1, 1))
        return Follower(dict.fromkeys(channels, 0.0), means, covariances, *np.zeros((2, FILTERS)))

    def read(self, ops: Ops, samples: Array, seen: Array, gap: Number, cycle: Cycle) -> "Follower":
        """`samples` are in the order of the channels' sorted names, `gap` after the last ones."""
        xp, count = ops.xp, len(samples)
        moving = np.eye(3 + count) + gap * np.outer(*np.eye(3 + count)[:2])
        drift = np.diag([PHASE_DRIFT, RATE_DRIFT, GAIN_DRIFT, *[OFFSET_DRIFT] * count])
        means, covariances = (
            self.means @ moving.T,
            moving @ self.covariances @ moving.T + gap * drift,
        )
        noise, costs, misses = NOISE / ops.clip(gap, 1e-4, 0.1), 0 * self.costs, 0 * self.costs
        predicted, (values, slopes) = means, cycle(means[:, 0])
        for c in range(count):
            zero, gain = 0 * costs, predicted[:, 2]
            own = [zero + (k == c) for k in range(count)]
            effects = xp.asarray([gain * slopes[:, c], zero, values[:, c], *own]).T
            raw = samples[c] - gain * values[:, c] - predicted[:, 3 + c]
            miss = raw - (effects * (means - predicted)).sum(axis=1)
            shared = (covariances @ effects[..., None])[..., 0]
            spread = (shared * effects).sum(axis=1) + noise
            gains = shared * (seen[c] / spread)[:, None]
            means = means + gains * miss[:, None]
            covariances = covariances - gains[:, :, None] * shared[:, None, :]
            covariances = (covariances + covariances.mT) / 2  # or rounding would grow
            # The second term is near log(spread / noise), which is slow in firmware.
            costs = costs + seen[c] * (miss**2 / spread + 2 * (spread - noise) / (spread + noise))
            misses = misses + seen[c] * raw**2
        least = [-np.inf, LEAST_RATE, LEAST_GAIN, *[-np.inf] * count]
        most = [np.inf, MOST_RATE, MOST_GAIN, *[np.inf] * count]
        means = xp.clip(means, np.array(least), np.array(most))
        means = means - (means // 1) * np.eye(3 + count)[0]

        names, glance = sorted(self.levels), GLANCE / (GLANCE + gap)
        off = seen * (samples - xp.asarray([self.levels[name] for name in names]))
        levels = {n: self.levels[n] + off[c] * gap / (SETTLE + gap) for c, n in enumerate(names)}
        still = self.still * glance + (off**2).sum() / noise
        glances, costs = (
            self.glances * glance + misses / noise,
            self.costs * MEMORY / (MEMORY + gap) + costs,
        )
        leader = costs.argmin()
        misfit = misses[leader] / ops.clip(seen.sum(), 1, count)
        misfit = misfit + (self.misfit - misfit) * JUDGING / (JUDGING + gap)
        lead = glances[leader] - still
        standing = ops.pick(self.standing > 0, lead > -RESUMING, lead > HALTING) | (misfit > LOST)
        later = Follower(
            levels, means, covariances, costs, glances, still, misfit, self.turn, 1.0 * standing
        )
        return later._restarted(ops, gap)

    def _restarted(self, ops: Ops, gap: Number) -> "Follower":
        xp, turn = ops.xp, self.turn + ops.clip(gap / RESTART, 0.0, 1.0)
        if not ops.perhaps(due := turn // 1 > self.turn // 1):
            return self._replace(turn=turn)
        leader, index = self.costs.argmin(), turn // 1 % FILTERS
        fresh = due & (np.arange(FILTERS) == index) & (np.arange(FILTERS) != leader)
        mean = self.means[leader]
        # Every other one starts where the leader is, in case only the cadence has jumped.
        moved = ops.pick(index % 2 == 0, 0.0, (index + 1) / (FILTERS + 2))
        mean = xp.concat([xp.asarray([mean[0] + moved, (mean[1] + 1) / 2]), mean[2:]])
        return self._replace(
            means=xp.where(fresh[:, None], mean, self.means),
            covariances=xp.where(
                fresh[:, None, None], _first_covariance(len(self.levels)), self.covariances
            ),
            costs=xp.where(fresh, self.costs[leader] + HANDICAP, self.costs),
            glances=xp.where(fresh, self.glances[leader], self.glances),
            turn=turn % FILTERS,
        )

    def estimate(self, ops: Ops) -> tuple[Number, Number, Number]:
        """The wearer's phase and rate, and whether the cycle fits the samples."""
        phase, rate = map(ops.number, self.means[self.costs.argmin(), :2])
        return phase, rate * (1 - self.standing), self.misfit < FITTING


def _first_covariance(channels: int) -> Array:
    return np.diag([FIRST_PHASE, FIRST_RATE, FIRST_GAIN, *[FIRST_OFFSET] * channels])
