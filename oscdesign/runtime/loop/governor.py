"""The last stage before the motors. It bounds each output's acceleration, rate and range.

Whatever keeps to the bounds passes unchanged. Otherwise an output rejoins its reference as soon as
it can without overshooting, and brakes in time for a limit.
"""

from dataclasses import dataclass
from typing import NamedTuple

from oscdesign.runtime.loop.ops import Number, Ops, clipped
from oscdesign.values import Array

# Shares of the bound on acceleration. The reference's own motion needs the rest of the first. The
# second is above that motion's peak, so a gait that stays inside its limits is never braked.
REJOINING, BRAKING = 0.4, 0.85

Limits = tuple[Array, Array] | None  # low and high


class Motion(NamedTuple):
    outputs: Array
    move: Array  # in the last tick
    reference: Array  # what the outputs would be with no bounds


@dataclass(frozen=True, eq=False)
class Governor:
    limits: Limits
    max_rate: Array | None
    dt: float
    gentle: Array  # a change of the move in a tick of `dt` that is always allowed

    def within(self, ops: Ops, values: Array) -> Array:
        return (
            values if self.limits is None else clipped(ops, values, *map(ops.column, self.limits))
        )

    def passed(
        self, motion: Motion, reference: Array, dt: float, last_dt: float, span: Limits
    ) -> Motion | None:
        """What `follow` would give, where a few NumPy calls show that no bound applies."""
        outputs, coasting, last_reference = motion
        if outputs is not last_reference and (outputs != last_reference).any():
            return None
        move, gentle = reference - outputs, self.gentle
        if not dt == last_dt == self.dt:
            coasting = coasting * (dt / last_dt)
            gentle = gentle * (dt * min(dt, last_dt) / self.dt**2)
        beyond = abs(move - coasting) > gentle
        if self.max_rate is not None:
            beyond |= abs(move) > self.max_rate * dt
        if self.limits or span:
            stop = reference + move * abs(move) / (2 * BRAKING * gentle)
            for low, high in filter(None, (self.limits, span)):
                beyond |= (stop < low) | (stop > high)
        return None if True in beyond.tolist() else Motion(reference, move, reference)

    def follow(
        self,
        ops: Ops,
        motion: Motion,
        reference: Array,
        most: Array,
        dt: Number,
        last_dt: Number,
        span: Limits,
    ) -> Motion:
        """One tick of `dt`, after one of `last_dt`.

        `most` is the bound on acceleration. The outputs brake for `span` as far as that allows.
        """
        xp, outputs = ops.xp, motion.outputs
        change = most * (dt * dt)  # that the move may undergo in a tick
        gap, rejoining = motion.reference - outputs, REJOINING * change
        closable = xp.maximum(_stoppable(ops, abs(gap), rejoining), rejoining)
        whole = reference - outputs
        move = whole - (gap - clipped(ops, gap, -closable, closable))
        if span is not None:
            move = _braked(ops, move, outputs - span[0], span[1] - outputs, change)
        coasting, change_now = motion.move * (dt / last_dt), change * ((1 + last_dt / dt) / 2)
        move = clipped(ops, move, coasting - change_now, coasting + change_now)
        if self.max_rate is not None:
            most_move = ops.column(self.max_rate) * dt
            move = clipped(ops, move, -most_move, most_move)
        if self.limits is None:
            return Motion(xp.where(move == whole, reference, outputs + move), move, reference)
        low, high = map(ops.column, self.limits)
        move = _braked(ops, move, outputs - low, high - outputs, change)
        later = xp.where(move == whole, reference, outputs + move)
        later = clipped(ops, later, xp.minimum(low, outputs), xp.maximum(high, outputs))
        return Motion(later, move, reference)

    def rates(self, ops: Ops, motion: Motion, of_reference: Array, dt: Number) -> Array:
        rates = ops.xp.where(motion.outputs == motion.reference, of_reference, motion.move / dt)
        return (
            rates if self.max_rate is None else clipped(ops, rates, -self.max_rate, self.max_rate)
        )


def _braked(ops: Ops, move: Array, below: Array, above: Array, change: Array) -> Array:
    """With this much room each way. An output that began outside may only move inwards."""
    rooms = ops.xp.maximum(below, 0), ops.xp.maximum(above, 0)
    down, up = (ops.xp.minimum(_stoppable(ops, room, BRAKING * change), room) for room in rooms)
    return clipped(ops, move, -down, up)


def _stoppable(ops: Ops, distance: Array, change: Array) -> Array:
    """The longest move after which ever shorter ones, by `change` each, stay within `distance`."""
    return 2 * distance / (ops.xp.sqrt(2 * distance / change + 0.25) + 0.5)
