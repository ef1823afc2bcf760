"""A model made ready for a control loop. The Python stepper and the C export both run this."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.arrays import wrapped
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.playback import Playback, Track, one_lap
from oscdesign.runtime.loop.runners import Drive
from oscdesign.runtime.rest import lifts_of, rest_of
from oscdesign.systems.commands import Commands, own_recording
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.readout import Readout
from oscdesign.values import Array, numbers, unchecked

_PHASES = 1024  # at which the cycle is kept
# A tick may be too long to show the cycle's sharpest bend, but other speeds will show it.
_UNSEEN_PEAK = 0.6
_WORTH_SHIFTING = 0.1  # the gain in two gaits' correlation for which one's phase 0 is moved
_OWN_TIMING = 0.08  # cycles; strides that both begin at heel strike can differ by this much


@dataclass(frozen=True, eq=False)
class PreparedGait:
    net: ContinuousNet | DiscreteNet
    playback: Playback
    period: float
    # A net with commands has a row for each recording in these. Any other has one row.
    speeds: Array
    rests: Array
    cycles: Array  # the outputs, at even phases from the net's own phase 0
    acceleration: Array  # each channel's steady peak
    touchdowns: Array  # the phases at which the feet land, where they are known
    duty: float | None  # of a built-in leg or a limb
    origin: float = 0.0  # the net's own phase at the loop's phase 0

    @classmethod
    def of(
        cls,
        net: ContinuousNet | DiscreteNet,
        dt: float,
        rest: Array,
        senses: Array,
        limbs: Limbs | None,
    ) -> Self:
        """`rest` is NaN for the channels that keep their own."""
        found, _, states = one_lap(net)
        period, readouts, speeds = found.period or 0, [net.readout], np.ones(1)
        if commands := Commands.of(net):
            readouts, speeds = commands.readouts, commands.speeds
        own_rests = [rest_of(unchecked(net, readout=each), found) for each in readouts]
        rests = np.where(np.isnan(rest), own_rests, rest)
        offsets = np.ravel([each.offset for each in readouts] - rests)
        swings = Readout(np.vstack([each.matrix for each in readouts]), offsets)
        playback = Playback.of(net, swings, senses, limbs)
        # A channel that is still on the cycle can yet be moved by an input or a kick.
        reach = abs(swings.matrix).sum(axis=1) * states.std(axis=0).max()
        swing, bends = _shape(playback, dt / period, reach)
        cycles = (rests + swing.reshape(-1, *rests.shape)).swapaxes(0, 1)
        acceleration = np.max(bends.reshape(rests.shape) * (speeds[:, None] / period) ** 2, axis=0)
        touchdowns = numbers('"touchdowns"', net.notes.get("touchdowns", []), (None,))
        duty = _duty(net, cycles[0])
        return cls(net, playback, period, speeds, rests, cycles, acceleration, touchdowns, duty)

    @property
    def cycle(self) -> Array:
        """At the net's own command."""
        return self.cycles[own_recording(len(self.cycles))]

    def frequency(self, ops: Ops, shares: Array) -> Number:
        return ops.number(ops.weighted(shares, self.speeds)) / self.period

    def rest(self, ops: Ops, shares: Array) -> Array:
        """`shares` are those of its recordings."""
        if len(self.rests) == 1:
            return ops.column(self.rests[0])
        return ops.weighted(shares, [ops.column(rest) for rest in self.rests])

    def swing(self, ops: Ops, signals: Array, shares: Array) -> Array:
        """The channels about their rest, from a track's signals. The same goes for their slopes."""
        swings = signals[: self.playback.channels]
        if len(self.rests) == 1:
            return swings
        return ops.weighted(shares, swings.reshape(*self.rests.shape, *swings.shape[1:]))

    def aligned_with(self, other: Self) -> Self:
        """Recordings may begin anywhere in the stride, and a blend of two would then cancel."""
        if lifts_of(self.net).any() and lifts_of(other.net).any():
            return self  # named gaits all begin as their first foot lands
        moving = (np.ptp(self.cycle, axis=0) > 0) & self.net.moving & other.net.moving
        if not moving.any():
            return self
        likeness = fourier.correlations(self.cycle[:, moving], other.cycle[:, moving])
        origin = float(likeness.argmax() / len(likeness))
        if likeness.max() - likeness[0] <= _WORTH_SHIFTING or abs(wrapped(origin)) < _OWN_TIMING:
            return self
        return replace(self, origin=origin, touchdowns=(self.touchdowns - origin) % 1)

    def range_within(self, low: Array, high: Array) -> Array:
        """The share of each channel's range that lies inside these limits."""
        kept, whole = (np.ptp(y, axis=0) for y in (np.clip(self.cycle, low, high), self.cycle))
        return np.divide(kept, whole, out=np.ones_like(whole), where=self.net.moving & (whole > 0))

    def start(self, ops: Ops, phase: Number, drive: Drive) -> Track:
        return self.playback.start(ops, (phase + self.origin) % 1, drive)

    def phase(self, ops: Ops, track: Track, delays: Array) -> Number:
        """For limbs at these delays, it is the mean of what each one's own phase implies."""
        phase, *others = self.playback.phases(ops, track)
        if others:
            phase = phase + delays[0]
            apart = (wrapped(other + delays[k] - phase) for k, other in enumerate(others, 1))
            phase = ops.number(phase + sum(apart) / len(delays))
        return (phase - self.origin) % 1 % 1  # a tiny negative number rounds to 1 the first time


def _shape(playback: Playback, tick: float, reach: Array) -> tuple[Array, Array]:
    """The signals over a cycle, and each one's peak acceleration, with time in cycles."""
    spacings = np.array([0.1 / playback.lap, np.clip(tick, 1e-4, 0.5)])
    phases = 1 + np.arange(_PHASES) / _PHASES
    swing = playback.channels_at(phases + np.r_[0, spacings, -spacings][:, None])
    sharpest, seen = abs(swing[1:3] + swing[3:] - 2 * swing[0]).max(axis=1) / spacings[:, None] ** 2
    still = np.ptp(swing[0], axis=0) <= 1e-6 * reach
    return swing[0], np.where(
        still, reach * (2 * np.pi) ** 2, np.maximum(seen, _UNSEEN_PEAK * sharpest)
    )


def _duty(net: ContinuousNet | DiscreteNet, cycle: Array) -> float | None:
    if limbs := Limbs.of(net):
        return limbs.duty
    if not lifts_of(net).any():
        return None
    lift = net.target.samples[:, 1] if net.target else cycle[:, 1] - cycle[:, 1].min()
    return float(1 - 2 * lift.mean() / lift.max())  # in the air it is a squared sine
