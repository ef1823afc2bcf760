"""A model made ready for a control loop. The Python stepper and the C export both run this."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.playback import Playback, Track, one_lap
from oscdesign.runtime.loop.runners import Drive
from oscdesign.runtime.rest import lifts_of, rest_of
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.values import Array, numbers

_PHASES = 1024  # at which the cycle is kept
# A tick may be too long to show the cycle's sharpest bend, but other speeds will show it.
_UNSEEN_PEAK = 0.7
_WORTH_SHIFTING = 0.1  # the gain in two gaits' correlation for which one's phase 0 is moved


@dataclass(frozen=True, eq=False)
class PreparedGait:
    net: ContinuousNet | DiscreteNet
    playback: Playback
    period: float
    rest: Array
    cycle: Array  # the outputs, at even phases from the net's own phase 0
    acceleration: Array  # each channel's steady peak
    touchdowns: Array  # the phases at which the feet land, where they are known
    duty: float | None  # of a built-in leg
    origin: float = 0.0  # the net's own phase at the loop's phase 0

    @classmethod
    def of(cls, net: ContinuousNet | DiscreteNet, dt: float, rest: Array) -> Self:
        """`rest` is NaN for the channels that keep their own."""
        found, _, states = one_lap(net)
        period, rest = found.period or 0, np.where(np.isnan(rest), rest_of(net, found), rest)
        playback = Playback.of(net, rest)
        spacings = np.array([0.1 / playback.lap, np.clip(dt / period, 1e-4, 0.5)])
        phases = 1 + np.arange(_PHASES) / _PHASES
        swing = playback.channels_at(phases + np.r_[0, spacings, -spacings][:, None])
        bends = abs(swing[1:3] + swing[3:] - 2 * swing[0]).max(axis=1)
        sharpest, seen = bends / (spacings[:, None] * period) ** 2
        acceleration = np.maximum(seen, _UNSEEN_PEAK * sharpest)
        # A channel that is still on the cycle can yet be moved by an input or a kick.
        reach = abs(net.readout.matrix).sum(axis=1) * states.std(axis=0).max()
        still = np.ptp(swing[0], axis=0) <= 1e-6 * reach
        acceleration = np.where(still, reach * (2 * np.pi / period) ** 2, acceleration)
        touchdowns = numbers('"touchdowns"', net.notes.get("touchdowns", []), (None,))
        cycle, duty = rest + swing[0], None
        if lifts_of(net).any():
            lift = net.target.samples[:, 1] if net.target else cycle[:, 1] - cycle[:, 1].min()
            duty = float(1 - 2 * lift.mean() / lift.max())  # in the air it is a squared sine
        return cls(net, playback, period, rest, cycle, acceleration, touchdowns, duty)

    def aligned_with(self, other: Self) -> Self:
        """Recordings may begin anywhere in the stride, and a blend of two would then cancel."""
        if self.duty and other.duty:  # named gaits all begin as their first foot lands
            return self
        scale = np.hypot(self.cycle.std(axis=0), other.cycle.std(axis=0))
        moving = self.net.moving & other.net.moving & (scale > 0)
        ours, theirs = (
            np.fft.rfft(gait.cycle[:, moving] / scale[moving], axis=0)[1:] for gait in (self, other)
        )
        overlap = np.fft.irfft(np.r_[0, np.sum(ours * theirs.conj(), axis=1)]) * _PHASES / 2
        perfect = np.linalg.norm(ours) * np.linalg.norm(theirs)
        if overlap.max() - overlap[0] <= _WORTH_SHIFTING * perfect:
            return self
        origin = float(overlap.argmax() / _PHASES)
        return replace(self, origin=origin, touchdowns=(self.touchdowns - origin) % 1)

    def range_within(self, low: Array, high: Array) -> Array:
        """The share of each channel's range that lies inside these limits."""
        kept, whole = (np.ptp(y, axis=0) for y in (np.clip(self.cycle, low, high), self.cycle))
        return np.divide(kept, whole, out=np.ones_like(whole), where=self.net.moving & (whole > 0))

    def start(self, ops: Ops, phase: Number, drive: Drive) -> Track:
        return self.playback.start(ops, (phase + self.origin) % 1, drive)

    def phase(self, ops: Ops, track: Track) -> Number:
        # A tiny negative number rounds to 1 the first time.
        return (self.playback.phase(ops, track) - self.origin) % 1 % 1
