"""An oscillator inside a control loop. It needs NumPy alone."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.runtime.controls import AIRBORNE, MOST_AMPLITUDE, MOST_SPEED, Blend, Lock, Smooth
from oscdesign.runtime.dense_stepper import dense_stepper
from oscdesign.runtime.setup import Gaits, Limits, Setup
from oscdesign.values import Array, between, one_or_each


class Stepper:
    """Call `step` once in every `dt`. It starts on the first gait's cycle, at phase 0.

    A control keeps its value until it is given another. One that is NaN or infinite is ignored,
    and one out of range is held at the edge, so that no sensor can stop the loop.

    Args:
        gaits: A model, or a list or dictionary of models with the same channels.
        dt: The time between calls.
        pose: Outputs to fade in from.
        fade: How long that takes. By default one period.
        limits: (low, high), each one value or one a channel, or {channel: (low, high)}.
        smoothing: The time constant of speed and amplitude. By default 0.08 periods.
    """

    def __init__(
        self,
        gaits: Gaits,
        dt: float,
        *,
        pose: ArrayLike | None = None,
        fade: float | None = None,
        limits: Limits | None = None,
        smoothing: float | None = None,
    ) -> None:
        self._setup = setup = Setup.of(gaits, dt, limits, smoothing)
        self.dt, self.channels, self.gaits = setup.dt, setup.channels, setup.names
        self._steppers = [dense_stepper(gait) for gait in setup.prepared]
        self._current = self._steppers[0]
        self._current.start(0)
        self._playing = [(1.0, self._current)]  # with their weights
        self._frequency, self._limits = self._current.frequency, setup.limits
        self._mix = Blend(np.eye(len(self._steppers))[0])
        # The share of the motion in the outputs, then what a standing pose adds to them.
        self._fade, self._faded = Blend(np.eye(1 + len(self.channels))[0]), False
        self._speed, self._amplitude, self._lock = Smooth(setup.keep), Smooth(setup.keep), Lock()
        self._wanted_speed = self._wanted_amplitude = 1.0
        self._input, self._started = np.zeros(setup.states), False
        self._alpha: float | None = None
        self._tick = self.dt * self._frequency  # the cycles in the latest step
        self._cycles, self._airborne = 0.0, np.zeros(0)  # since `contacts`, and since each touch
        self._stand = None if pose is None else one_or_each("pose", pose, len(self.channels))
        if self._stand is not None:
            self._fade = Blend(np.r_[0, self._stand])
            self.start(fade)

    def __repr__(self) -> str:
        return f"Stepper(gait={self.gait!r}, phase={self.phase:.3f}, channels={self.channels})"

    def step(
        self,
        speed: float | None = None,
        amplitude: float | None = None,
        input: ArrayLike | None = None,
        alpha: float | None = None,
    ) -> Array:
        """Advance by `dt`, and return the outputs.

        Args:
            speed: A factor on the frequency, from 0 to 10.
            amplitude: A factor on each channel's swing about its mean, from 0 to 10.
            input: A continuous net's input I: one value, or one for each neuron.
            alpha: The α of Jouffroy's squash, up to ten times the model's.
        """
        if speed is not None and speed != self._wanted_speed and math.isfinite(speed):
            self._wanted_speed = min(max(float(speed), 0.0), MOST_SPEED)
        if (
            amplitude is not None
            and amplitude != self._wanted_amplitude
            and math.isfinite(amplitude)
        ):
            self._wanted_amplitude = min(max(float(amplitude), 0.0), MOST_AMPLITUDE)
        if input is not None or alpha is not None:
            self._drive(input, alpha)
        if not self._started:  # there is no earlier output to jump from
            self._started = True
            self._speed.jump(self._wanted_speed)
            self._amplitude.jump(self._wanted_amplitude)
        tick, wanted = self.dt * self._frequency, self._wanted_speed
        if self._lock.engaged:
            wanted = min(wanted * self._lock.pace(tick * wanted), MOST_SPEED)
        self._amplitude.follow(self._wanted_amplitude)
        self._tick = cycles = tick * self._speed.follow(wanted)
        self._cycles += cycles
        for _, stepper in self._playing:
            stepper.advance(cycles)
        if self._mix.left:
            self._advance_mix(cycles)
        if self._fade.left:
            self._fade.advance(self.dt)
            self._faded = bool(self._fade.left or self._fade.value[0] < 1)
        return self.outputs

    @property
    def outputs(self) -> Array:
        """Those of the latest step."""
        out = self._unlimited()
        if self._limits is None:
            return out
        return np.minimum(np.maximum(out, self._limits[0]), self._limits[1])

    @property
    def rates(self) -> Array:
        """The outputs' rates of change, per unit of time."""
        size, change = self._amplitude.value, np.zeros(len(self.channels))
        for weight, stepper in self._playing:
            gain = self._mix.change[self._steppers.index(stepper)]
            change += stepper.mix(gain, gain * size + weight * self._amplitude.change)
            change += weight * size * self._tick * stepper.slopes()
        if self._faded:
            fade = self._fade
            change = fade.value[0] * change + fade.change[0] * self._motion() + fade.change[1:]
        if self._limits is not None:
            change[self._unlimited() != self.outputs] = 0
        return change / self.dt

    @property
    def phase(self) -> float:
        """From 0 to 1, read from the net's state. 0 is the target's first row."""
        return self._current.phase

    @property
    def gait(self) -> str:
        """The one that is playing, or being switched to."""
        return self.gaits[self._steppers.index(self._current)]

    def switch(self, gait: str | int, cycles: float = 2) -> None:
        """Blend into another gait, by name or index. The two stay in step meanwhile."""
        if gait not in (*self.gaits, *range(len(self.gaits))):
            raise InputError(f"there is no gait {gait!r}, only {', '.join(self.gaits)}")
        index = self.gaits.index(gait) if isinstance(gait, str) else gait
        length, stepper = between("cycles", cycles, 0, 1e300), self._steppers[index]
        if stepper is self._current:
            return
        if all(stepper is not other for _, other in self._playing):
            stepper.start(self.phase)
            self._playing.append((0.0, stepper))
        self._current = stepper
        self._mix.aim(np.eye(len(self.gaits))[index], length)

    def stop(self, duration: float | None = None, pose: ArrayLike | None = None) -> None:
        """Fade to a stand, by default in one period, at the last pose given or else the mean."""
        stand = self._current.gait.mean if self._stand is None else self._stand
        if pose is not None:
            stand = self._stand = _sensed("pose", pose, stand)
        self._fade_to(np.r_[0, stand], duration)

    def start(self, duration: float | None = None) -> None:
        """Fade back in from a stand."""
        self._fade_to(np.eye(1 + len(self.channels))[0], duration)

    def lock(self, phase: float) -> None:
        """Say what the phase should be now. The speed adapts until it is.

        Call it before every step with an outside rhythm's phase, or just when an event occurs.
        """
        if math.isfinite(phase):
            self._lock.read(phase - self.phase)

    def contacts(self, down: Sequence[float], touchdowns: ArrayLike | None = None) -> None:
        """Lock to the feet. Call it before every step, with which of them are on the ground.

        `touchdowns` are the phases at which they should land. A named gait knows its own.
        """
        phases = self._current.gait.touchdowns if touchdowns is None else np.ravel(touchdowns)
        if len(phases) != len(down):
            raise InputError(
                f"{len(down)} feet need as many touchdowns, but there are {len(phases)}: give them"
            )
        if len(self._airborne) != len(down):
            self._airborne = np.zeros(len(down))
        self._airborne += self._cycles
        self._cycles = 0.0
        for foot, touching in enumerate(down):
            if touching > 0:
                if self._airborne[foot] > AIRBORNE:
                    self.lock(phases[foot])
                self._airborne[foot] = 0

    def kick(self, change: ArrayLike) -> None:
        """Add to the net's state: one value, or one for each component."""
        change = _sensed("the kick", change, 0 * self._input)
        for _, stepper in self._playing:
            stepper.kick(change)

    def _drive(self, input: ArrayLike | None, alpha: float | None) -> None:
        prepared = self._setup.prepared
        if input is not None:
            if all(gait.net.discrete for gait in prepared):
                raise InputError("a discrete net has no external input: drop input")
            self._input = _sensed("input", input, self._input)
        if alpha is not None and math.isfinite(alpha):
            if not any(gait.most_alpha for gait in prepared):
                raise InputError("only a net with the alpha squash has an alpha: fit with `alpha`")
            self._alpha = alpha
        for stepper in self._steppers:
            stepper.drive(self._input, self._alpha)

    def _advance_mix(self, cycles: float) -> None:
        self._mix.advance(cycles)
        self._playing = [
            (weight, stepper)
            for weight, stepper in zip(self._mix.value.tolist(), self._steppers, strict=True)
            if weight > 0 or stepper is self._current
        ]
        self._frequency = sum(weight * stepper.frequency for weight, stepper in self._playing)

    def _fade_to(self, goal: Array, duration: float | None) -> None:
        length = self._current.gait.period if duration is None else duration
        self._fade.aim(goal, between("the fade's duration", length, 0, 1e300))
        self._faded = True

    def _unlimited(self) -> Array:
        if self._faded:
            return self._fade.value[0] * self._motion() + self._fade.value[1:]
        return self._motion()

    def _motion(self) -> Array:
        size = self._amplitude.value
        (weight, stepper), *others = self._playing
        out = stepper.mix(weight, weight * size)
        for weight, stepper in others:
            out += stepper.mix(weight, weight * size)
        return out


def _sensed(name: str, value: ArrayLike, otherwise: Array) -> Array:
    """One value or one each, with `otherwise` in place of those that are not finite."""
    given = np.asarray(value, float)
    if given.shape not in ((), (1,), otherwise.shape):
        raise InputError(f"{name} must be one value or {len(otherwise)}, not {given.size}")
    return np.where(np.abs(given) < 1e30, given, otherwise)
