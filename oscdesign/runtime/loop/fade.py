"""Fade between the motion and a standing pose."""

from typing import NamedTuple

from oscdesign.runtime.loop.easing import Blend
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.values import Array

STREAM = 0.1  # of a fade's duration: poses that come this close together are one moving pose


class Fade(NamedTuple):
    """A command that is given again, as some loops do at every tick, does not begin afresh."""

    share: Blend  # of the motion in the outputs
    stand: Blend  # the pose that makes up the rest
    posed: Number = 0.0  # whether a pose was ever given
    recent: Number = 0.0  # the time left in which another pose continues the last

    def started(self, ops: Ops, duration: Number) -> "Fade":
        return self._replace(share=self._share_to(ops, 1.0, duration), recent=0.0)

    def stopped(self, ops: Ops, duration: Number, pose: Array) -> "Fade":
        stand = self.stand
        # A moving pose keeps the blend's start and progress.
        span = stand.span + stand.goal - pose
        moved = Blend(pose, stand.value, span, stand.left, stand.length).after(ops, 0.0)
        stand = ops.pick(self.recent > 0, moved, stand.aimed(ops, pose, duration))
        stand = ops.pick(self.share.value == 1, Blend.at(pose), stand)
        return Fade(self._share_to(ops, 0.0, duration), stand, self.posed, STREAM * duration)

    def _share_to(self, ops: Ops, goal: float, duration: Number) -> Blend:
        """A fade that is under way goes on, unless this one would end sooner."""
        share = self.share
        goes_on = (share.goal == goal) & (duration >= share.left * share.length)
        return ops.pick(goes_on, share, share.aimed(ops, goal, duration))

    @property
    def is_busy(self) -> Number:
        return self.share.left + self.stand.left + self.recent > 0

    def after(self, ops: Ops, dt: Number) -> "Fade":
        recent = ops.clip(self.recent - dt, 0.0, self.recent)
        return Fade(self.share.after(ops, dt), self.stand.after(ops, dt), self.posed, recent)
