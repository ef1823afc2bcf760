"""Yield to the robot's own feet: one that meets the ground sooner than usual hurries the stride.

A foot that always lands a little early does so at any cadence, so no change of speed can remove
that offset, and each foot's usual one is learnt. A late foot does not hold the stride back, as
waiting would bring it no nearer to the ground.
"""

from typing import NamedTuple

import numpy as np

from oscdesign.numerics.arrays import wrapped
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.phase_lock import OVERDUE
from oscdesign.values import Array

# A touch is a landing, and no bounce, after this long in the air and this long since the last one.
AIRBORNE, STRIDE = 0.08, 0.6  # cycles
LEARNING = 0.4  # the share of a landing's difference that becomes usual
STUMBLE = 0.1  # cycles; a landing further than this from the usual counts as this far
HURRY, MOST_HURRY = 5.0, 0.09  # how fast it is made up, per cycle, and the limit on the pace


class Footfalls(NamedTuple):
    airborne: Array  # cycles since each foot was down
    landed: Array  # cycles since each landed
    usual: Array  # how early each lands
    engaged: Number = 0.0
    behind: Number = 0.0  # the cycles that are yet to be made up
    unseen: Number = 0.0  # cycles since the feet were last read
    since: Number = OVERDUE  # cycles since one landed as usual

    @staticmethod
    def of(feet: int) -> "Footfalls":
        return Footfalls(*np.zeros((3, feet)))

    def read(self, ops: Ops, down: Array, early: Array) -> "Footfalls":
        """`early` is how early each foot would be, if it landed now."""
        xp, usual, behind, since = ops.xp, self.usual, self.behind, self.since
        airborne, landed = self.airborne + self.unseen, self.landed + self.unseen
        lands = down & (airborne > AIRBORNE) & (landed > STRIDE)
        if ops.perhaps(lands.any()):
            off = wrapped(early - usual)
            since = ops.pick((lands & (abs(off) < STUMBLE)).any(), 0.0, since)
            off = xp.where(lands, xp.clip(off, -STUMBLE, STUMBLE), 0.0)
            usual, landed = usual + LEARNING * off, xp.where(lands, 0.0, landed)
            behind = ops.clip(behind + ops.number(xp.maximum(off, 0).mean()), 0.0, STUMBLE)
        return Footfalls(xp.where(down, 0.0, airborne), landed, usual, 1.0, behind, 0.0, since)

    def after(self, ops: Ops, cycles: Number) -> tuple["Footfalls", Number]:
        """A tick later, and the factor on the speed in that tick."""
        hurry = ops.clip(HURRY * self.behind / (1 + HURRY * cycles), 0.0, MOST_HURRY)
        unseen, since = self.unseen + self.engaged * cycles, self.since + cycles
        return Footfalls(*self[:4], self.behind - hurry * cycles, unseen, since), 1 + hurry

    @property
    def holds(self) -> Number:
        return self.since < OVERDUE
