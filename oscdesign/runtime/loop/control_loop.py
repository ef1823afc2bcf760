"""The step and its commands, as pure functions of a state, for NumPy and JAX arrays alike."""

from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.runtime.loop.easing import Blend, Smooth
from oscdesign.runtime.loop.footfalls import Footfalls
from oscdesign.runtime.loop.governor import Motion
from oscdesign.runtime.loop.ops import PLAIN, Number, Ops
from oscdesign.runtime.loop.phase_lock import Lock
from oscdesign.runtime.loop.runners import ALPHA_RANGE, Drive
from oscdesign.runtime.loop.setup import (
    MOST_AMPLITUDE,
    MOST_SPEED,
    TRAVEL,
    UNBOUNDED,
    Gaits,
    Setup,
)
from oscdesign.runtime.loop.state import Controls, State, reference_of, reference_rates
from oscdesign.values import Array, between, one_or_each, traced

SHORTEST_TICK = 1e-3  # times `dt`
# A lock's rate counts as speed in the bound on acceleration, less what the headroom already covers.
LOCKED_SHARE = 0.85
LIFTED = 0.05  # the share of its full lift at which a foot counts as leaving the ground


class ControlLoop:
    """A `Stepper` without its state: each method takes one, and a command returns the next.

    The options, the methods and their arguments are the stepper's. They run on JAX if the state
    holds JAX's arrays or an argument is being traced, and otherwise on NumPy.

    Example:
        loop = ControlLoop(model, 0.02)
        state, outputs = jax.lax.scan(loop.step, loop.init(), speeds)
    """

    def __init__(
        self,
        gaits: Gaits,
        dt: float,
        *,
        pose: Any = None,
        fade: float | None = None,
        **options: Any,
    ) -> None:
        self.setup = setup = Setup.of(gaits, dt, **options)
        self.dt, self.channels, self.gaits = setup.dt, setup.channels, setup.names
        self._most_cycles = MOST_SPEED * 1.1 * setup.frequencies.max()  # in a unit of time
        self._first_controls = controls = Controls.of(setup)
        if pose is not None:
            pose = one_or_each("`pose`", pose, len(self.channels))
            fade = None if fade is None else between("`fade`", fade, 0, UNBOUNDED)
            controls = self._stopped(PLAIN, controls, None, pose)
            controls = controls._replace(fade=Blend.at(controls.fade.goal))
            self._first_controls = self._fading(PLAIN, controls, None, fade)

    def init(self, phase: Number = 0.0) -> State:
        """On the first gait's cycle at `phase`, or fading in to that from the loop's `pose`."""
        ops, _ = _backend(None, phase)
        setup, controls, phase = self.setup, self._first_controls, _one(ops, "phase", phase, 0.0)
        tracks = tuple(gait.start(ops, phase, controls.drive) for gait in setup.prepared)
        reference = reference_of(ops, setup, controls, tracks)
        move = reference_rates(ops, setup, controls, tracks, controls.frequency) * self.dt
        motion = Motion(setup.governor.within(ops, reference), move, reference)
        return _backend(State(controls, tracks, motion, self.dt, controls.frequency), phase)[1]

    def reset(self, state: State, phase: Number = 0.0) -> State:
        """As `init`, but with as many feet as `contacts` has been told of."""
        return _with(self.init(phase), feet=Footfalls.of(len(state.controls.feet.airborne)))

    def step(
        self,
        state: State,
        speed: Number = None,
        amplitude: Any = None,
        input: Any = None,
        alpha: Number = None,
        dt: Number = None,
    ) -> tuple[State, Array]:
        """The next state, and its outputs."""
        ops, setup = PLAIN, self.setup
        tick = longest = self.dt
        given = not (speed is None and amplitude is None and input is None and alpha is None)
        if given or dt is not None or type(state.dt) is not float:
            ops, state = _backend(state, speed, amplitude, input, alpha, dt)
        controls, tracks, motion, last_tick, cadence = state
        if dt is not None:
            longest = setup.longest_tick
            tick = ops.clip(
                _one(ops, "dt", dt, tick + 0 * last_tick), SHORTEST_TICK * tick, longest
            )
        if given:
            controls = self._read(ops, controls, speed, amplitude, input, alpha)
        if ops.perhaps(controls.busy > 0):
            if ops.perhaps(controls.started == 0):
                controls, motion = self._first(ops, controls, motion)
            controls, cadence = controls.after(ops, setup, tick)

        cycles, most, later = cadence * tick, self._most_cycles * longest, []
        for k, gait in enumerate(setup.prepared):
            own = cycles if len(tracks) == 1 else ops.pick(controls.plays(k), cycles, 0.0)
            later.append(gait.playback.advance(ops, tracks[k], own, controls.drive, most))
        tracks = tuple(later)

        reference = reference_of(ops, setup, controls, tracks)
        if ops is PLAIN and (passed := setup.governor.passed(motion, reference, tick, last_tick)):
            motion = passed
        else:
            bound = self._most_acceleration(ops, controls)
            motion = setup.governor.follow(ops, motion, reference, bound, tick, last_tick)
        return State(controls, tracks, motion, ops.number(tick), cadence), motion.outputs.copy()

    def outputs(self, state: State) -> Array:
        return state.motion.outputs.copy()

    def rates(self, state: State) -> Array:
        ops, (controls, tracks, motion, dt, cadence) = _backend(state)
        rates = reference_rates(ops, self.setup, controls, tracks, cadence)
        return self.setup.governor.rates(ops, motion, rates, dt)

    def phase(self, state: State) -> Number:
        ops, (controls, tracks, *_) = _backend(state)
        phase = 0.0
        for k, gait in enumerate(self.setup.prepared):
            if ops.perhaps(controls.gait == k):
                phase = ops.pick(controls.gait == k, gait.phase(ops, tracks[k]), phase)
        return phase

    def stance(self, state: State) -> Array:
        ops, state = _backend(state)
        setup, controls, phase = self.setup, state.controls, self.phase(state)
        if not setup.lifts.any():
            raise InputError("only the built-in legs of a named gait are known to have a stance")
        lifted = sum(
            controls.mix.value[k] * ((phase - gait.touchdowns) % 1 >= gait.duty)
            for k, gait in enumerate(setup.prepared)
        )
        return lifted * controls.fade.value[0] * controls.amplitude.value[1::2] < LIFTED

    def locked(self, state: State) -> Number:
        ops, state = _backend(state)
        lock, feet = state.controls.lock, state.controls.feet
        return ops.pick(lock.engaged > 0, lock.holds, feet.holds)

    def switch(self, state: State, gait: Any, cycles: Number = 2) -> State:
        ops, state = _backend(state, gait, cycles)
        controls, index = state.controls, self.index_of(gait)
        changes = (index != controls.gait) & (index >= 0) & (index < len(self.gaits))
        if not ops.perhaps(changes):
            return state
        phase, tracks = self.phase(state), list(state.tracks)
        for k, prepared in enumerate(self.setup.prepared):
            idle = (controls.gait != k) & (controls.mix.value[k] == 0)
            if ops.perhaps(begins := idle & (index == k)):
                tracks[k] = ops.pick(begins, prepared.start(ops, phase, controls.drive), tracks[k])
        goal = 1.0 * (ops.xp.arange(len(self.gaits)) == index)
        mix = controls.mix.aimed(ops, goal, _one(ops, "cycles", cycles, 2.0))
        controls = controls._replace(gait=ops.number(index), mix=mix, busy=1.0)
        return ops.pick(changes, state._replace(controls=controls, tracks=tuple(tracks)), state)

    def stop(self, state: State, duration: Number = None, pose: Any = None) -> State:
        ops, state = _backend(state, duration, pose)
        return state._replace(controls=self._stopped(ops, state.controls, duration, pose))

    def start(self, state: State, duration: Number = None) -> State:
        ops, state = _backend(state, duration)
        return state._replace(controls=self._fading(ops, state.controls, None, duration))

    def lock(self, state: State, phase: Number) -> State:
        ops, state = _backend(state, phase)
        phase, lock = _one(ops, "phase", phase, UNBOUNDED), state.controls.lock
        lock = ops.pick(phase < UNBOUNDED, lock.read(ops, phase % 1 - self.phase(state)), lock)
        return _with(state, lock=lock)

    def unlock(self, state: State) -> State:
        return _with(state, lock=Lock(pace=state.controls.lock.pace))

    def contacts(self, state: State, down: Any, touchdowns: Any = None) -> State:
        ops, state = _backend(state, down, touchdowns)
        down, feet = ops.xp.asarray(down).ravel() > 0, state.controls.feet
        if touchdowns is not None:
            touchdowns = ops.xp.asarray(touchdowns, float).ravel()
        elif self.setup.feet:
            touchdowns = ops.xp.asarray(self.setup.touchdowns)[ops.index(state.controls.gait)]
        if (known := 0 if touchdowns is None else len(touchdowns)) != len(down):
            raise InputError(
                f"{len(down)} feet need as many touchdowns, but there are {known}: give them"
            )
        if len(feet.airborne) != len(down):
            feet = Footfalls.of(len(down))
        early = _each(ops, "touchdowns", touchdowns - self.phase(state), feet.usual)
        return _with(state, feet=feet.read(ops, down, early))

    def kick(self, state: State, change: Any) -> State:
        ops, state = _backend(state, change)
        change = _each(ops, "the kick", change, np.zeros(self.setup.states))
        pairs = zip(self.setup.prepared, state.tracks, strict=True)
        return state._replace(tracks=tuple(g.playback.kicked(ops, t, change) for g, t in pairs))

    def index_of(self, gait: Any) -> Number:
        """Of a gait that is given by name or index."""
        if traced(gait):
            return gait
        if gait not in (*self.gaits, *range(len(self.gaits))):
            raise InputError(f"there is no gait {gait!r}, only {', '.join(self.gaits)}")
        return self.gaits.index(gait) if isinstance(gait, str) else int(gait)

    def _read(
        self, ops: Ops, controls: Controls, speed: Any, amplitude: Any, input: Any, alpha: Any
    ) -> Controls:
        if speed is not None:
            speed = ops.clip(_one(ops, "speed", speed, controls.speed.wanted), 0.0, MOST_SPEED)
            if ops.perhaps(speed != controls.speed.wanted):
                controls = controls._replace(speed=controls.speed.aimed(speed), busy=1.0)
        if amplitude is not None:
            uniform = float(amplitude) if isinstance(amplitude, float | int) else np.nan
            if ops.perhaps(uniform != controls.uniform):
                size = _each(ops, "amplitude", amplitude, controls.amplitude.wanted)
                # A foot that walks backwards still lifts.
                size = ops.xp.where(ops.column(self.setup.lifts), abs(size), size)
                size = ops.xp.minimum(ops.xp.maximum(size, -MOST_AMPLITUDE), MOST_AMPLITUDE)
                uniform = uniform if abs(uniform) < UNBOUNDED else UNBOUNDED
                aimed = controls.amplitude.aimed(size)
                controls = controls._replace(amplitude=aimed, uniform=uniform, busy=1.0)
        if input is None and alpha is None:
            return controls
        drive = controls.drive
        if input is not None and all(gait.net.discrete for gait in self.setup.prepared):
            raise InputError("a discrete net has no external input: drop input")
        alpha = _one(ops, "alpha", alpha, drive.alpha)
        if not self.setup.least_alpha and not traced(alpha) and alpha:
            raise InputError("only a net with the alpha squash has an alpha: fit with `alpha`")
        input = drive.input if input is None else _each(ops, "input", input, drive.input)
        return controls._replace(drive=Drive(input, alpha))

    def _first(self, ops: Ops, controls: Controls, motion: Motion) -> tuple[Controls, Motion]:
        """The first step has no earlier output to jump from, so it takes its controls at once."""
        speed, size = Smooth.at(controls.speed.wanted), Smooth.at(controls.amplitude.wanted)
        growth = controls.fade.value[0] * (size.value - 1)
        rest = ops.column(self.setup.prepared[0].rest)
        reference = motion.reference + growth * (motion.reference - rest)
        outputs = self.setup.governor.within(ops, reference)
        jumped = speed, size, Motion(outputs, motion.move * size.value * speed.value, reference)
        kept = controls.speed, controls.amplitude, motion
        speed, size, motion = ops.pick(controls.started == 0, jumped, kept)
        return controls._replace(speed=speed, amplitude=size), motion

    def _most_acceleration(self, ops: Ops, controls: Controls) -> Array:
        """It grows as the steady peak does, with whatever the controls ask for beyond 1."""
        lock = controls.lock
        pace = ops.clip(ops.pick(lock.is_sure, LOCKED_SHARE * lock.rate, 1.0), 1.0, MOST_SPEED)
        factor = ops.clip(controls.speed.value * pace, 1.0, MOST_SPEED) ** 2
        if alpha := self.setup.least_alpha:
            factor = factor * ops.clip(controls.drive.alpha / alpha, 1.0, ALPHA_RANGE)
        return controls.acceleration * ops.xp.maximum(abs(controls.amplitude.value), 1) * factor

    def _frequency(self, ops: Ops, controls: Controls) -> Number:
        return ops.number(ops.xp.asarray(self.setup.frequencies)[ops.index(controls.gait)])

    def _stopped(self, ops: Ops, controls: Controls, duration: Number, pose: Any) -> Controls:
        rests = ops.xp.asarray([gait.rest for gait in self.setup.prepared])
        rest, frequency = rests[ops.index(controls.gait)], self._frequency(ops, controls)
        stand = ops.pick(controls.posed > 0, controls.stand, rest)
        if pose is not None:
            stand = _each(ops, "pose", pose, stand)
            # A channel that swings little must still be able to reach a far pose.
            travel = TRAVEL * abs(stand - rest) * frequency**2
            acceleration = ops.xp.maximum(controls.acceleration, travel)
            controls = controls._replace(stand=stand, posed=1.0, acceleration=acceleration)
        return self._fading(ops, controls, stand, duration)

    def _fading(self, ops: Ops, controls: Controls, stand: Any, duration: Number) -> Controls:
        """To a stand, or with None back to the motion."""
        goal = np.eye(1 + len(self.channels))[0]
        if stand is not None:
            goal = ops.xp.concat([np.zeros(1), stand])
        length = _one(ops, "the duration", duration, 1 / self._frequency(ops, controls))
        fade = controls.fade.aimed(ops, goal, length)
        # A loop that gives the same command at every tick must not begin the fade afresh each time.
        same = (goal == controls.fade.goal).all() & (fade.length == controls.fade.length)
        fade = ops.pick(same, controls.fade, fade)
        return controls._replace(fade=fade, standing=float(stand is not None), busy=1.0)


def _backend(state: Any, *arguments: Any) -> tuple[Ops, Any]:
    if (state is None or type(state.dt) is float) and not any(map(traced, arguments)):
        return PLAIN, state
    from oscdesign.runtime.loop.jax_ops import BATCHED, JAX, in_jax

    return BATCHED if state and np.ndim(state.dt) else JAX, in_jax(state)


def _with(state: State, **changes: Any) -> State:
    return State(state.controls._replace(**changes, busy=1.0), *state[1:])


def _one(ops: Ops, name: str, value: Any, otherwise: Number) -> Number:
    """A number from a sensor or a user, or `otherwise` if it is absent or not finite."""
    if value is None:
        return otherwise
    if type(value) is not float and np.ndim(value) > np.ndim(otherwise):
        raise InputError(f"{name} must be one value, not {np.size(value)}")
    value = ops.number(value)
    return ops.pick(abs(value) < UNBOUNDED, value, otherwise)


def _each(ops: Ops, name: str, value: Any, otherwise: Array) -> Array:
    """One value or one each, with `otherwise` in place of those that are not finite."""
    given = ops.xp.asarray(value, float)
    if given.ndim > otherwise.ndim or given.shape[:1] not in ((), (1,), otherwise.shape[:1]):
        raise InputError(f"{name} must be one value or {len(otherwise)}, not {given.size}")
    return ops.xp.where(abs(given) < UNBOUNDED, given, otherwise)
