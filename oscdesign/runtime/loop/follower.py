"""Find a wearer's phase and cadence in raw measured channels, and see when they stand still.

A `FilterBank` does the finding, in its units. Meanwhile the wearer's own shape of stride is learnt,
as it would otherwise show as a wobble of the phase.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oscdesign.runtime.loop.filter_bank import GAIN, OFFSETS, PHASE, RATE, Cycle, FilterBank
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.values import Array

KNOTS = 16  # of the wearer's habit
ADAPTING, FORGETTING = 0.06, 0.01  # the shares of a miss and of the habit, in a stride
# A wearer stands if their channels, smoothed over SETTLE, keep within BAND for longer than the
# cycle ever does. That time is in strides at their last rate, or at least at QUIET_RATE.
SETTLE, BAND, QUIET_RATE = 0.07, 0.2, 0.5
FITTING, LOST = 0.2, 1.2  # mean squared misses: the most for a lock, and the least for a halt
FIRST_MISFIT, JUDGING = 0.3, 0.3  # that mean at first, and the time over which it is taken
SMALLEST, LARGEST, SLOWEST = 0.51, 1.69, 0.35  # the gains and the rate of what is still a stride
PUZZLED = 24.0  # moves by BAND, about a stride's, after which it begins afresh if none fits


class Follower(NamedTuple):
    names: dict[str, None]  # of the channels, which JAX takes as fixed; arrays are in sorted order
    bank: FilterBank
    habit: Array  # (KNOTS, channels): how the wearer's cycle differs from the model's
    levels: Array  # the smoothed channels
    anchors: Array  # what they were when they last moved
    quiet: Number = 0.0  # strides since then
    quiet_rate: Number = 1.0
    misfit: Number = FIRST_MISFIT
    puzzled: Number = 0.0  # how often the channels have moved in a way that is no stride

    @staticmethod
    def of(names: Sequence[str]) -> "Follower":
        count = len(names)
        arrays = np.zeros((KNOTS, count)), np.zeros(count), np.zeros(count)
        return Follower(dict.fromkeys(names), FilterBank.of(count), *arrays)

    def read(
        self,
        ops: Ops,
        samples: Array,
        seen: Array,
        lost: Number,
        gap: Number,
        cycle: Cycle,
        longest_quiet: float,
    ) -> tuple["Follower", Number]:
        """The follower after these samples, and whether the net should halt.

        `lost` counts the samples that are not `seen` because they are impossible, or long overdue.
        """

        def habitual(phases: Array) -> tuple[Array, Array]:
            values, slopes = cycle(phases)
            more, steeper = looked_up(ops, self.habit, phases[:, None])
            return values + more, slopes + steeper

        bank, misses = self.bank.read(ops, samples, seen, gap, habitual)
        leader, misfit = (
            bank.leader,
            (misses + 2 * LOST * lost) / ops.clip(seen.sum() + lost, 1, len(seen)),
        )
        misfit = misfit + (self.misfit - misfit) * JUDGING / (JUDGING + gap)

        levels = self.levels + seen * (samples - self.levels) * (gap / (SETTLE + gap))
        moved = levels, 0.0, ops.clip(leader[RATE], QUIET_RATE, 1e9)
        still = self.anchors, self.quiet + gap * self.quiet_rate, self.quiet_rate
        anchors, quiet, quiet_rate = ops.pick(
            (abs(levels - self.anchors) > BAND).any(), moved, still
        )
        halts = (quiet > longest_quiet) | (misfit > LOST)

        miss = samples - leader[GAIN] * habitual(leader[PHASE, None])[0] - leader[OFFSETS:]
        apart = abs((leader[PHASE] * KNOTS - np.arange(KNOTS) + 1) % KNOTS - 1)
        step = ops.pick(
            halts | (misfit >= FITTING), 0.0, ops.clip(KNOTS * gap * leader[RATE], 0, 1)
        )
        near = ops.xp.maximum(1 - apart, 0)[:, None] * step * seen
        habit = self.habit + near * (ADAPTING * miss - FORGETTING * self.habit)
        bank = bank.restarted(ops, gap)
        later = Follower(self.names, bank, habit, levels, anchors, quiet, quiet_rate, misfit)
        # The filters share a gain, offsets and a habit. If those are wrong, all start afresh.
        puzzled = self.puzzled + ops.pick(quiet > 0, 0.0, ops.pick(later.fits, -1.0, 1.0))
        puzzled = ops.pick(quiet > longest_quiet, 0.0, ops.clip(puzzled, 0.0, PUZZLED))
        if ops.perhaps(puzzled == PUZZLED):
            fresh = later._replace(bank=FilterBank.of(len(seen)), habit=0 * habit)
            return ops.pick(puzzled == PUZZLED, fresh, later._replace(puzzled=puzzled)), halts
        return later._replace(puzzled=puzzled), halts

    @property
    def fits(self) -> Number:
        """Whether the samples are a stride of a likely size and cadence."""
        leader = self.bank.leader
        sized = (leader[GAIN] > SMALLEST) & (leader[GAIN] < LARGEST)
        return (self.misfit < FITTING) & sized & (leader[RATE] > SLOWEST)


def looked_up(ops: Ops, table: Array, phases: Array) -> tuple[Array, Array]:
    """The values and slopes of a periodic table's columns, with lines between its rows."""
    row, part = divmod(phases * len(table), 1)
    row, columns, table = row.astype(int), np.arange(table.shape[1]), ops.xp.asarray(table)
    before, after = table[row % len(table), columns], table[(row + 1) % len(table), columns]
    return before + part * (after - before), len(table) * (after - before)
