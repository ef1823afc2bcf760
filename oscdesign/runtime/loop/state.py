"""All that changes as a control loop runs, and the outputs that it stands for."""

from typing import Any, NamedTuple

import numpy as np

from oscdesign.runtime.loop import slide as sliding
from oscdesign.runtime.loop.easing import Blend, Smooth
from oscdesign.runtime.loop.fade import Fade
from oscdesign.runtime.loop.follower import Follower
from oscdesign.runtime.loop.footfalls import Footfalls
from oscdesign.runtime.loop.governor import Motion
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.phase_lock import Lock
from oscdesign.runtime.loop.playback import Track
from oscdesign.runtime.loop.runners import Drive
from oscdesign.runtime.loop.setup import MOST_SPEED, Setup
from oscdesign.systems.commands import own_recording
from oscdesign.values import Array


class Controls(NamedTuple):
    """What commands change. A steady run leaves it as it is."""

    # A tick may change these.
    speed: Smooth
    amplitude: Smooth
    shares: Smooth  # of the recordings, in a net with commands
    mix: Blend  # the gaits' weights
    slide: Blend  # the limbs' delays
    frequency: Number  # at those shares and weights
    fade: Fade
    lock: Lock
    feet: Footfalls
    drive: Drive
    started: Number  # whether there has been a step
    busy: Number  # whether the next tick will change any
    # Only a command changes these.
    uniform: Number  # the amplitude, if it was one value for all the channels
    gait: Number  # its index
    acceleration: Array  # its bound, at speed and amplitude 1
    follower: Follower | None

    @staticmethod
    def of(setup: Setup) -> "Controls":
        first, count = setup.prepared[0], len(setup.channels)
        return Controls(
            speed=Smooth.at(1.0),
            amplitude=Smooth.at(np.ones(count)),
            shares=Smooth.at(np.eye(len(first.speeds))[own_recording(len(first.speeds))]),
            mix=Blend.at(np.eye(len(setup.names))[0]),
            slide=Blend.at(setup.limbs.delays if setup.limbs else np.zeros(0)),
            frequency=1 / first.period,
            fade=Fade(Blend.at(1.0), Blend.at(np.zeros(count))),
            lock=Lock(),
            feet=Footfalls.of(setup.feet),
            drive=first.playback.runner.resting_drive._replace(input=np.zeros(setup.states)),
            started=0.0,
            busy=1.0,
            uniform=1.0,
            gait=0.0,
            acceleration=setup.acceleration,
            follower=None,
        )

    def plays(self, gait: int) -> Number:
        return (self.gait == gait) | (self.mix.value[gait] > 0)

    def after(self, ops: Ops, setup: Setup, dt: Number) -> tuple["Controls", Number]:
        """A tick later, and the cadence in that tick."""
        speed, size, shares, mix, slide, frequency, fade, lock, feet, drive = self[:10]
        lags = dt / setup.smoothing
        if ops.perhaps(speed.left > 0):
            speed = speed.after(ops, lags)
        if ops.perhaps(size.left > 0):
            size = size.after(ops, lags)
        if setup.commands and ops.perhaps(shares.left > 0):
            shares = shares.after(ops, lags)
            frequency = setup.prepared[0].frequency(ops, shares.value)
        cadence = frequency * speed.value
        locking = (lock.engaged > 0) | (lock.pace != 1)
        if ops.perhaps(locking):
            lock = lock.after(ops, cadence * dt)
            cadence = ops.clip(cadence * lock.pace, 0.0, MOST_SPEED * frequency)
        if ops.perhaps(feet.engaged > 0):
            feet, pace = feet.after(ops, cadence * dt)
            cadence = cadence * pace
        if len(setup.names) > 1 and ops.perhaps(mix.left > 0):
            mix = mix.after(ops, cadence * dt)
            frequency = ops.number(ops.weighted(mix.value, setup.frequencies))
        if setup.limbs and ops.perhaps(slide.left > 0):
            slide = slide.after(ops, cadence * dt)
            drive = sliding.driving(ops, drive, slide)
        if ops.perhaps(fading := fade.is_busy):
            fade = fade.after(ops, dt)
        easing = speed.left + size.left + shares.left + mix.left + slide.left + feet.engaged > 0
        busy = ops.pick(easing | locking | fading, 1.0, 0.0)
        changed = speed, size, shares, mix, slide, frequency, fade, lock, feet, drive, 1.0, busy
        return Controls(*changed, *self[12:]), cadence


class State(NamedTuple):
    """To JAX it is a pytree of floats."""

    controls: Controls
    tracks: tuple[Track, ...]  # one for each gait
    motion: Motion
    dt: Number  # of the last tick
    cadence: Number  # in it, in cycles per unit of time


def reference_of(ops: Ops, setup: Setup, controls: Controls, tracks: tuple[Track, ...]) -> Array:
    """The outputs, before any bound."""
    moving, share = _moving(ops, setup, controls, tracks), controls.fade.share.value
    if ops.perhaps(share < 1):
        return share * moving + (1 - share) * controls.fade.stand.value
    return moving


def reference_rates(
    ops: Ops, setup: Setup, controls: Controls, tracks: tuple[Track, ...], cadence: Number
) -> Array:
    size, shares, mix = controls.amplitude, controls.shares, controls.mix
    rates = 0 * size.value
    for k, (gait, track) in enumerate(zip(setup.prepared, tracks, strict=True)):
        if not ops.perhaps(controls.plays(k)):
            continue
        slopes = gait.swing(ops, track.slopes(ops), shares.value)
        own = size.value * slopes * (cadence * gait.playback.lap)
        if ops.perhaps(size.left + shares.left + mix.left > 0):
            signals = track.signals(ops)
            swing, rest = gait.swing(ops, signals, shares.value), gait.rest(ops, shares.value)
            easing = size.slope * swing
            if setup.commands:
                easing += gait.rest(ops, shares.slope) + size.value * gait.swing(
                    ops, signals, shares.slope
                )
            own = own + easing / setup.smoothing
            rates = rates + mix.slope[k] * cadence * (rest + size.value * swing)
        rates = rates + mix.value[k] * own
    share, stand, _, _ = controls.fade
    if ops.perhaps(share.value < 1):
        fading = share.slope * (_moving(ops, setup, controls, tracks) - stand.value)
        return share.value * rates + (1 - share.value) * stand.slope + fading
    return rates


def _moving(ops: Ops, setup: Setup, controls: Controls, tracks: tuple[Track, ...]) -> Any:
    size, shares = controls.amplitude.value, controls.shares.value
    if len(tracks) == 1:
        gait = setup.prepared[0]
        return gait.rest(ops, shares) + size * gait.swing(ops, tracks[0].signals(ops), shares)
    return sum(
        controls.mix.value[k]
        * (gait.rest(ops, shares) + size * gait.swing(ops, track.signals(ops), shares))
        for k, (gait, track) in enumerate(zip(setup.prepared, tracks, strict=True))
        if ops.perhaps(controls.plays(k))
    )
