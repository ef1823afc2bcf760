"""All that changes as a control loop runs, and the outputs that it stands for."""

from typing import Any, NamedTuple

import numpy as np

from oscdesign.runtime.loop.easing import Blend, Smooth
from oscdesign.runtime.loop.footfalls import Footfalls
from oscdesign.runtime.loop.governor import Motion
from oscdesign.runtime.loop.ops import Number, Ops
from oscdesign.runtime.loop.phase_lock import Lock
from oscdesign.runtime.loop.playback import Track
from oscdesign.runtime.loop.runners import Drive
from oscdesign.runtime.loop.setup import MOST_SPEED, Setup
from oscdesign.values import Array


class Controls(NamedTuple):
    """What commands change. A steady run leaves it as it is."""

    # A tick may change these.
    speed: Smooth
    amplitude: Smooth
    mix: Blend  # the gaits' weights
    frequency: Number  # their mean, by those weights
    fade: Blend  # the share of the motion in the outputs, then what a stand adds to them
    lock: Lock
    feet: Footfalls
    started: Number  # whether there has been a step
    busy: Number  # whether the next tick will change any
    # Only a command changes these.
    uniform: Number  # the amplitude, if it was one value for all the channels
    drive: Drive
    gait: Number  # its index
    standing: Number  # whether it is fading out, or has done so
    stand: Array
    posed: Number  # whether `stand` was ever given
    acceleration: Array  # its bound, at speed and amplitude 1

    @staticmethod
    def of(setup: Setup) -> "Controls":
        count = len(setup.channels)
        return Controls(
            speed=Smooth.at(1.0),
            amplitude=Smooth.at(np.ones(count)),
            uniform=1.0,
            drive=Drive(np.zeros(setup.states)),
            gait=0.0,
            mix=Blend.at(np.eye(len(setup.names))[0]),
            frequency=1 / setup.prepared[0].period,
            fade=Blend.at(np.eye(1 + count)[0]),
            standing=0.0,
            stand=np.zeros(count),
            posed=0.0,
            acceleration=setup.acceleration,
            lock=Lock(),
            feet=Footfalls.of(setup.feet),
            started=0.0,
            busy=1.0,
        )

    def plays(self, gait: int) -> Number:
        return (self.gait == gait) | (self.mix.value[gait] > 0)

    def after(self, ops: Ops, setup: Setup, dt: Number) -> tuple["Controls", Number]:
        """A tick later, and the cadence in that tick."""
        speed, amplitude, mix, frequency, fade, lock, feet = self[:7]
        if ops.perhaps(speed.left > 0):
            speed = speed.after(ops, dt / setup.smoothing)
        if ops.perhaps(amplitude.left > 0):
            amplitude = amplitude.after(ops, dt / setup.smoothing)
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
        if ops.perhaps(fade.left > 0):
            fade = fade.after(ops, dt)
        easing = speed.left + amplitude.left + mix.left + fade.left + feet.engaged > 0
        busy = ops.pick(easing | locking, 1.0, 0.0)
        later = Controls(speed, amplitude, mix, frequency, fade, lock, feet, 1.0, busy, *self[9:])
        return later, cadence


class State(NamedTuple):
    """To JAX it is a pytree of floats."""

    controls: Controls
    tracks: tuple[Track, ...]  # one for each gait
    motion: Motion
    dt: Number  # of the last tick
    cadence: Number  # in it, in cycles per unit of time


def reference_of(ops: Ops, setup: Setup, controls: Controls, tracks: tuple[Track, ...]) -> Array:
    """The outputs, before any bound."""
    moving, fade = _moving(ops, setup, controls, tracks), controls.fade
    if ops.perhaps(controls.standing + fade.left > 0):
        return fade.value[0] * moving + fade.value[1:]
    return moving


def reference_rates(
    ops: Ops, setup: Setup, controls: Controls, tracks: tuple[Track, ...], cadence: Number
) -> Array:
    size, fade, mix = controls.amplitude, controls.fade, controls.mix
    rates = 0 * size.value
    for k, (gait, track) in enumerate(zip(setup.prepared, tracks, strict=True)):
        if not ops.perhaps(controls.plays(k)):
            continue
        own = size.value * track.slopes(ops)[:-2] * (cadence * gait.playback.lap)
        if ops.perhaps(size.left + mix.left > 0):
            swing = track.signals(ops)[:-2]
            own = own + size.slope / setup.smoothing * swing
            rates = rates + mix.slope[k] * cadence * (gait.rest + size.value * swing)
        rates = rates + mix.value[k] * own
    if ops.perhaps(controls.standing + fade.left > 0):
        moving, fading = _moving(ops, setup, controls, tracks), fade.slope
        return fade.value[0] * rates + fading[0] * moving + fading[1:]
    return rates


def _moving(ops: Ops, setup: Setup, controls: Controls, tracks: tuple[Track, ...]) -> Any:
    size = controls.amplitude.value
    if len(tracks) == 1:
        return ops.column(setup.prepared[0].rest) + size * tracks[0].signals(ops)[:-2]
    return sum(
        controls.mix.value[k] * (ops.column(gait.rest) + size * track.signals(ops)[:-2])
        for k, (gait, track) in enumerate(zip(setup.prepared, tracks, strict=True))
        if ops.perhaps(controls.plays(k))
    )
