"""The step and its commands, as pure functions of a state, for NumPy and JAX arrays alike."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.runtime.loop import readings, slide, wearer
from oscdesign.runtime.loop.bounds import UNBOUNDED
from oscdesign.runtime.loop.easing import Blend, Smooth
from oscdesign.runtime.loop.footfalls import Footfalls
from oscdesign.runtime.loop.governor import Limits, Motion
from oscdesign.runtime.loop.ops import PLAIN, Number, Ops
from oscdesign.runtime.loop.phase_lock import Lock
from oscdesign.runtime.loop.playback import Track
from oscdesign.runtime.loop.readings import each, one
from oscdesign.runtime.loop.runners import ALPHA_RANGE
from oscdesign.runtime.loop.setup import MOST_SPEED, TRAVEL, Gaits, Setup
from oscdesign.runtime.loop.state import Controls, State, reference_of, reference_rates
from oscdesign.targets.gaits import GAITS, delays_for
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
        self._most_cycles = 1.1 * MOST_SPEED / (2 * setup.longest_tick)  # in a unit of time
        self._first_controls = controls = Controls.of(setup)
        if pose is not None:
            pose = one_or_each("`pose`", pose, len(self.channels))
            fade = None if fade is None else between("`fade`", fade, 0, UNBOUNDED)
            controls = self._stopped(PLAIN, controls, None, pose)
            standing = controls.fade._replace(share=Blend.at(0.0))
            fading = standing.started(PLAIN, self._duration(PLAIN, controls, fade))
            self._first_controls = controls._replace(fade=fading)

    def init(self, phase: Number = 0.0) -> State:
        """On the first gait's cycle at `phase`, or fading in to that from the loop's `pose`."""
        ops, _ = _backend(None, phase)
        setup, controls, phase = self.setup, self._first_controls, one(ops, "phase", phase, 0.0)
        tracks = tuple(gait.start(ops, phase, controls.drive) for gait in setup.prepared)
        reference = reference_of(ops, setup, controls, tracks)
        move = reference_rates(ops, setup, controls, tracks, controls.frequency) * self.dt
        outputs = reference if controls.fade.posed else setup.governor.within(ops, reference)
        motion = Motion(outputs, move, reference)
        return _backend(State(controls, tracks, motion, self.dt, controls.frequency), phase)[1]

    def reset(self, state: State, phase: Number = 0.0) -> State:
        """As `init`, but with the feet and the followed channels that this state has."""
        feet, follower = state.controls.feet, state.controls.follower
        return _with(self.init(phase), feet=Footfalls.of(len(feet.airborne)), follower=follower)

    def step(
        self,
        state: State,
        speed: Number = None,
        amplitude: Any = None,
        input: Any = None,
        alpha: Number = None,
        dt: Number = None,
        command: Number = None,
        **senses: Any,
    ) -> tuple[State, Array]:
        """The next state, and its outputs."""
        ops, setup = PLAIN, self.setup
        tick = longest = self.dt
        driven = senses or input is not None or alpha is not None
        idle = not driven and speed is None and amplitude is None and dt is None and command is None
        if not idle or type(state.dt) is not float:
            given = speed, amplitude, input, alpha, dt, command, *senses.values()
            ops, state = _backend(state, *given)
        controls, tracks, motion, last_tick, cadence = state
        if dt is not None:
            longest = setup.longest_tick
            tick = ops.clip(one(ops, "dt", dt, tick + 0 * last_tick), SHORTEST_TICK * tick, longest)
        if speed is not None:
            controls = readings.with_speed(ops, controls, speed)
        if amplitude is not None:
            controls = readings.with_amplitude(ops, setup, controls, amplitude)
        if command is not None:
            controls = readings.with_command(ops, setup, controls, command)
        if driven:
            controls = readings.with_drive(ops, setup, controls, input, alpha, senses)
        if ops.perhaps(controls.busy > 0):
            if ops.perhaps(controls.started == 0):
                controls, motion = self._first(ops, controls, tracks, motion)
            controls, cadence = controls.after(ops, setup, tick)

        cycles, most, drive = cadence * tick, self._most_cycles * longest, controls.drive
        if len(tracks) == 1:
            tracks = (setup.prepared[0].playback.advance(ops, tracks[0], cycles, drive, most),)
        else:
            shares = (ops.pick(controls.plays(k), cycles, 0.0) for k in range(len(tracks)))
            playing = zip(setup.prepared, tracks, shares, strict=True)
            tracks = tuple([g.playback.advance(ops, t, own, drive, most) for g, t, own in playing])
        reference = reference_of(ops, setup, controls, tracks)
        if ops is PLAIN:
            span = self._span(ops, controls, reference) if controls.lock.engaged else None
            if passed := setup.governor.passed(motion, reference, tick, last_tick, span):
                return State(controls, tracks, passed, tick, cadence), reference.copy()
        motion = self._governed(ops, controls, motion, reference, tick, last_tick)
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
                own = gait.phase(ops, tracks[k], controls.slide.value)
                phase = ops.pick(controls.gait == k, own, phase)
        return phase

    def limb_phases(self, state: State) -> Array:
        ops, state = _backend(state)
        if not self.setup.limbs:
            raise InputError("only a limb network, alone in its loop, has a phase for each limb")
        return ops.xp.asarray(self.setup.prepared[0].playback.phases(ops, state.tracks[0])) % 1 % 1

    def stance(self, state: State) -> Array:
        ops, state = _backend(state)
        setup, controls = self.setup, state.controls
        if not setup.legs:
            raise InputError("only the feet of a named gait or a limb network have a known stance")
        if setup.limbs:
            lifted: Any = self.limb_phases(state) >= setup.limbs.duty
        else:
            phase = self.phase(state)
            lifted = sum(
                controls.mix.value[k] * ((phase - gait.touchdowns) % 1 >= gait.duty)
                for k, gait in enumerate(setup.prepared)
            )
        share, stand, _, _ = controls.fade
        if setup.lifts.any():
            raised = (stand.value - setup.prepared[0].rests[0])[1::2]
            lifted = lifted * controls.amplitude.value[1::2]
            return share.value * lifted + (1 - share.value) * raised < LIFTED
        return share.value * lifted < LIFTED

    def locked(self, state: State) -> Number:
        ops, state = _backend(state)
        lock, feet = state.controls.lock, state.controls.feet
        return ops.pick(lock.engaged > 0, lock.holds, feet.holds)

    def switch(self, state: State, gait: Any, cycles: Number = 2) -> State:
        ops, state = _backend(state, gait, cycles)
        controls, index = state.controls, self.goal_of(gait)
        cycles = one(ops, "cycles", cycles, 2.0)
        if self.setup.limbs:
            delays = each(ops, "gait", index, controls.slide.goal) % 1
            return _with(state, slide=slide.aimed(ops, controls.slide, delays, cycles))
        changes = (index != controls.gait) & (index >= 0) & (index < len(self.gaits))
        if not ops.perhaps(changes):
            return state
        phase, tracks = self.phase(state), list(state.tracks)
        for k, prepared in enumerate(self.setup.prepared):
            idle = (controls.gait != k) & (controls.mix.value[k] == 0)
            if ops.perhaps(begins := idle & (index == k)):
                tracks[k] = ops.pick(begins, prepared.start(ops, phase, controls.drive), tracks[k])
        goal = 1.0 * (ops.xp.arange(len(self.gaits)) == index)
        mix = controls.mix.aimed(ops, goal, cycles)
        controls = controls._replace(gait=ops.number(index), mix=mix, busy=1.0)
        return ops.pick(changes, state._replace(controls=controls, tracks=tuple(tracks)), state)

    def stop(self, state: State, duration: Number = None, pose: Any = None) -> State:
        ops, state = _backend(state, duration, pose)
        return state._replace(controls=self._stopped(ops, state.controls, duration, pose))

    def start(self, state: State, duration: Number = None) -> State:
        ops, state = _backend(state, duration)
        duration = self._duration(ops, state.controls, duration)
        return _with(state, fade=state.controls.fade.started(ops, duration))

    def lock(self, state: State, phase: Number) -> State:
        ops, state = _backend(state, phase)
        phase, lock = one(ops, "phase", phase, UNBOUNDED), state.controls.lock
        lock = ops.pick(phase < UNBOUNDED, lock.read(ops, phase % 1, self.phase(state)), lock)
        return _with(state, lock=lock)

    def follow(self, state: State, measured: Mapping[str, Any]) -> State:
        ops, state = _backend(state, measured)
        controls = wearer.followed(ops, self.setup, state.controls, measured, self.phase(state))
        return State(controls, *state[1:])

    def unlock(self, state: State) -> State:
        return _with(state, lock=Lock(pace=state.controls.lock.pace))

    def contacts(self, state: State, down: Any, touchdowns: Any = None) -> State:
        ops, state = _backend(state, down, touchdowns)
        down, feet = ops.xp.asarray(down).ravel() > 0, state.controls.feet
        if touchdowns is not None:
            touchdowns = ops.xp.asarray(touchdowns, float).ravel()
        elif self.setup.limbs:
            touchdowns = state.controls.slide.value
        elif self.setup.feet:
            touchdowns = ops.xp.asarray(self.setup.touchdowns)[ops.index(state.controls.gait)]
        if (known := 0 if touchdowns is None else len(touchdowns)) != len(down):
            raise InputError(
                f"{len(down)} feet need as many touchdowns, but there are {known}: give them"
            )
        if len(feet.airborne) != len(down):
            feet = Footfalls.of(len(down))
        early = each(ops, "touchdowns", touchdowns - self.phase(state), feet.usual)
        return _with(state, feet=feet.read(ops, down, early))

    def kick(self, state: State, change: Any) -> State:
        ops, state = _backend(state, change)
        change = each(ops, "the kick", change, np.zeros(self.setup.states))
        pairs = zip(self.setup.prepared, state.tracks, strict=True)
        return state._replace(tracks=tuple(g.playback.kicked(ops, t, change) for g, t in pairs))

    def goal_of(self, gait: Any) -> Any:
        """A gait's index, or for a limb network its delays."""
        limbs = self.setup.limbs
        if traced(gait):
            return gait
        if not np.ndim(gait) and gait in (*self.gaits, *range(len(self.gaits))):
            index = self.gaits.index(gait) if isinstance(gait, str) else int(gait)
            if not limbs:
                return index
            if gait not in GAITS:
                return limbs.delays
        if limbs:
            return delays_for(gait, len(limbs))
        raise InputError(f"there is no gait {gait!r}, only {', '.join(self.gaits)}")

    def _first(
        self, ops: Ops, controls: Controls, tracks: tuple[Track, ...], motion: Motion
    ) -> tuple[Controls, Motion]:
        """The first step has no earlier output to jump from, so it takes its controls at once."""
        setup, kept = self.setup, (controls.speed, controls.amplitude, controls.shares)
        speed, size, shares = (Smooth.at(each.wanted) for each in kept)
        gait = setup.prepared[0]
        frequency = gait.frequency(ops, shares.value)
        jumped = controls._replace(speed=speed, amplitude=size, shares=shares, frequency=frequency)

        def moving() -> Motion:
            reference = reference_of(ops, setup, jumped, tracks)
            steps = speed.value * frequency * self.dt * gait.playback.lap
            move = size.value * gait.swing(ops, tracks[0].slopes(ops), shares.value) * steps
            return ops.pick(
                jumps, Motion(setup.governor.within(ops, reference), move, reference), motion
            )

        jumps = (controls.started == 0) & (controls.fade.share.value == 1)  # a pose stays as it is
        taken = ops.pick(controls.started == 0, jumped, controls)
        return taken, ops.either(jumps, moving, lambda: motion)

    def _governed(
        self,
        ops: Ops,
        controls: Controls,
        motion: Motion,
        reference: Array,
        dt: Number,
        last_dt: Number,
    ) -> Motion:
        governor, engaged = self.setup.governor, controls.lock.engaged > 0
        bound = self._most_acceleration(ops, controls)
        follow = partial(governor.follow, ops, motion, reference, bound, dt, last_dt)
        spanned = partial(self._span, ops, controls, reference)
        return ops.either(engaged, lambda: follow(spanned()), lambda: follow(None))

    def _span(self, ops: Ops, controls: Controls, reference: Array) -> Limits:
        """A lock can outrun the bound on acceleration, so outputs brake for the gait's range."""
        xp, (low, high) = ops.xp, map(ops.column, self.setup.extent)
        size, (share, stand, _, _) = controls.amplitude.value, controls.fade
        wider = (high - low) * xp.maximum(abs(size - 0.5) - 0.5, 0)  # beyond 1, or under 0
        wider = wider + ops.pick(controls.lock.engaged > 0, 0.0, UNBOUNDED)
        posed = ops.pick(share.value < 1, stand.goal, reference)
        low = xp.minimum(low - wider, xp.minimum(reference, posed))
        high = xp.maximum(high + wider, xp.maximum(reference, posed))
        return low, high

    def _most_acceleration(self, ops: Ops, controls: Controls) -> Array:
        """It grows as the steady peak does, with whatever the controls ask for beyond 1."""
        lock = controls.lock
        pace = ops.clip(ops.pick(lock.is_sure, LOCKED_SHARE * lock.rate, 1.0), 1.0, MOST_SPEED)
        factor = ops.clip(controls.speed.value * pace, 1.0, MOST_SPEED) ** 2
        if alpha := self.setup.least_alpha:
            factor = factor * ops.clip(controls.drive.alpha / alpha, 1.0, ALPHA_RANGE)
        return controls.acceleration * ops.xp.maximum(abs(controls.amplitude.value), 1) * factor

    def _duration(self, ops: Ops, controls: Controls, duration: Number) -> Number:
        """By default a period."""
        period = 1 / ops.xp.asarray(self.setup.frequencies)[ops.index(controls.gait)]
        return ops.clip(one(ops, "the duration", duration, ops.number(period)), 0.0, UNBOUNDED)

    def _stopped(self, ops: Ops, controls: Controls, duration: Number, pose: Any) -> Controls:
        rests = [gait.rest(ops, controls.shares.value) for gait in self.setup.prepared]
        rest, fade = ops.xp.asarray(rests)[ops.index(controls.gait)], controls.fade
        stand, acceleration = ops.pick(fade.posed > 0, fade.stand.goal, rest), controls.acceleration
        if pose is not None:
            stand, fade = each(ops, "pose", pose, stand), fade._replace(posed=1.0)
            # A channel that swings little must still be able to reach a far pose.
            travel = TRAVEL * abs(stand - rest) / self._duration(ops, controls, None) ** 2
            acceleration = ops.xp.maximum(acceleration, travel)
        fade = fade.stopped(ops, self._duration(ops, controls, duration), stand)
        return controls._replace(fade=fade, acceleration=acceleration, busy=1.0)


def _backend(state: Any, *arguments: Any) -> tuple[Ops, Any]:
    if (state is None or type(state.dt) is float) and not any(map(traced, arguments)):
        return PLAIN, state
    from oscdesign.runtime.loop.jax_ops import BATCHED, JAX, in_jax

    return BATCHED if state and np.ndim(state.dt) else JAX, in_jax(state)


def _with(state: State, **changes: Any) -> State:
    return State(state.controls._replace(**changes, busy=1.0), *state[1:])
