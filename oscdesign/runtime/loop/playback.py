"""One net, running a step ahead of the clock. A cubic joins its signals from step to step."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics.curves import hermite
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import own_cycle
from oscdesign.runtime.loop.ops import PLAIN, Number, Ops
from oscdesign.runtime.loop.runners import (
    MOST_STATE,
    Drive,
    FlowRunner,
    MapRunner,
    Runner,
    most_alpha,
)
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.readout import Readout
from oscdesign.values import Array

CHECKPOINTS, DIAL = 16, 64
_FEWEST_STEPS = 64  # in a period; they keep a pacemaker's period within 3 parts in a million
_STEP_ERROR = 2.5e-3  # the most that the steps may cost an output, in its standard deviations


class Track(NamedTuple):
    """Where a net is."""

    x: Array
    knots: Array  # the signals and their slopes, before now and after
    place: Number  # between the two, from 0 to 1

    def signals(self, ops: Ops) -> Array:
        return ops.weighted(hermite(self.place), self.knots)

    def slopes(self, ops: Ops) -> Array:
        """Per step."""
        t = self.place
        across = 6 * t * (1 - t)
        return ops.weighted((-across, (1 - t) * (1 - 3 * t), across, t * (3 * t - 2)), self.knots)


@dataclass(frozen=True, eq=False)
class Playback:
    """The net always takes the same step, so that no speed or loop rate can change its cycle.

    Its signals are a readout's, then two that turn once in a cycle, or two for each limb. A map's
    checkpoints are its state followed by its last layer's output.
    """

    runner: Runner
    lap: float  # steps in a period
    checkpoints: Array  # at every `stride` steps from phase 0, to start from at any phase
    stride: int
    dial: Array  # phase minus the angle of two turning signals, at even angles, in cycles

    @classmethod
    def of(
        cls, net: ContinuousNet | DiscreteNet, readout: Readout, senses: Array, limbs: Limbs | None
    ) -> Self:
        cycle, step, states = one_lap(net)
        lap, matrix = (cycle.period or 0) / step, readout.matrix
        phase = np.arange(len(states)) / lap
        if limbs:  # they are alike, so the first one's dial serves them all
            phase, paced = phase - limbs.delays[0], True
        else:
            paced = isinstance(net, ContinuousNet) and not net.W[:2, 2:].any()
        turning, centre = _turning(states, phase, paced)
        dial = _dial(states @ turning.T + centre, phase)
        if limbs:
            turning = np.kron(np.eye(len(limbs)), turning[:, : limbs.neurons])
            centre = np.tile(centre, len(limbs))
        if isinstance(net, DiscreteNet):
            outputs = net.architecture.latest_output(net.matrices, states.T).T
            states = np.c_[states, outputs]
            matrix = np.pad(matrix, [(0, 0), (net.size, 0)])
            turning = np.pad(turning, [(0, 0), (0, outputs.shape[1])])
        signals = np.vstack([matrix, turning]), np.r_[readout.offset, centre]
        runner = (MapRunner if net.discrete else FlowRunner)(net, step, *signals, senses, limbs)
        stride = -(-len(states) // CHECKPOINTS)
        return cls(runner, float(lap), states[::stride], stride, dial)

    def start(self, ops: Ops, phase: Number, drive: Drive) -> Track:
        place = phase * self.lap
        checkpoint = ops.clip(place // self.stride, 0, len(self.checkpoints) - 1)
        x = ops.xp.asarray(self.checkpoints)[ops.index(checkpoint)]
        track = Track(*self.runner.start(ops, x, drive), 1.0)
        return self.advance(ops, track, phase - checkpoint * self.stride / self.lap, drive, 0.25)

    def advance(self, ops: Ops, track: Track, cycles: Number, drive: Drive, most: float) -> Track:
        """By `cycles`, which is never over `most`."""
        x, knots, place = track
        steps, place = divmod(place + cycles * self.lap, 1)
        if ops.perhaps(steps >= 1):
            x, knots = self.runner.run(ops, x, knots, drive, steps, most * self.lap + 1)
        return Track(x, knots, place)

    @cached_property
    def channels(self) -> int:
        """How many signals are the readout's."""
        phases = len(self.runner.limbs) if self.runner.limbs else 1
        return len(self.runner.offset) - 2 * phases

    def phases(self, ops: Ops, track: Track) -> list[Number]:
        """The net's, or each limb's own."""
        signals, dial, phases = track.signals(ops), ops.xp.asarray(self.dial), []
        for k in range(self.channels, len(signals), 2):
            angle = ops.atan2(signals[k + 1], signals[k]) / math.tau % 1
            index = ops.index(ops.clip(angle * DIAL, 0, DIAL - 1))
            before, after = ops.number(dial[index]), ops.number(dial[index + 1])
            phases.append(angle + before + (angle * DIAL - index) * (after - before))
        return phases

    def kicked(self, ops: Ops, track: Track, change: Array) -> Track:
        size = self.runner.net.size
        state = ops.xp.clip(track.x[:size] + change[:size], -MOST_STATE, MOST_STATE)
        return track._replace(x=ops.xp.concat([state, track.x[size:]]))

    def channels_at(self, phases: Array) -> Array:
        """The readout's signals in a free run from phase 0, as the cubics give them."""
        step, place = np.divmod(phases * self.lap, 1)
        drive = self.runner.resting_drive
        x, knots = self.runner.start(PLAIN, self.checkpoints[0], drive)
        pairs = np.empty((int(step.max()) + 1, *knots.shape))
        for k in range(len(pairs)):
            x, knots = self.runner.run(PLAIN, x, knots, drive, 1, 1)
            pairs[k] = knots
        pairs = pairs[step.astype(int), :, : self.channels]
        return np.einsum("k...,...kc->...c", hermite(place), pairs)


@lru_cache(maxsize=8)  # a net cannot change, and a program may make a stepper for each episode
def one_lap(net: ContinuousNet | DiscreteNet) -> tuple[Attractor, float, Array]:
    """The net's cycle, its step, and the states at each from phase 0."""
    rollout = Rollout(net)
    cycle = own_cycle(rollout)
    if not cycle.is_gradual:
        raise InputError("the model's cycle jumps between a few states, so it has no phase")
    start, period = cycle.states[0], cycle.period or 0
    if net.x0 is not None and cycle.passes(net.x0, within=0.003):
        start = net.x0
    else:  # the step is chosen along the run from x0
        rollout = Rollout(replace(net, x0=start))
    step = rollout.time_step(period)
    if isinstance(net, ContinuousNet):
        step = period / _enough_steps(net, rollout, period, round(period / step))
    count = int(np.ceil(period / step - 1e-6))
    return cycle, step, np.vstack([start, rollout.run(start, step, count - 1)])


def _enough_steps(net: ContinuousNet, rollout: Rollout, period: float, fine: int) -> int:
    """In a period. `fine` steps suit the analysers, but a control loop pays for each."""
    steepest = net.with_params({"alpha": most_alpha(net)}) if most_alpha(net) else net
    steps = fine
    if fine > _FEWEST_STEPS:
        exact = rollout.run(rollout.system.start, period / fine, fine)[1::2]
        coarse = rollout.run(rollout.system.start, 2 * period / fine, len(exact))
        matrix = net.readout.matrix
        # A channel that hardly moves is measured against the neurons that make it up.
        scale = np.maximum((exact @ matrix.T).std(axis=0), 1e-3 * abs(matrix) @ exact.std(axis=0))
        error = np.max(abs((coarse - exact) @ matrix.T) / (scale + 1e-300))
        steps = min(fine, math.ceil(fine / 2 * (error / _STEP_ERROR) ** 0.25))  # RK4's order
    return max(steps, _FEWEST_STEPS, math.ceil(period * steepest.time_scales.fastest_rate / 2))


def _turning(states: Array, phase: Array, paced: bool) -> tuple[Array, Array]:
    """The two linear functions of the state that come closest to the phase's cosine and sine."""
    scale = states.std(axis=0)
    used = scale > 1e-6 * scale.max()
    if paced and used[:2].all():
        used[2:] = False  # a pacemaker sets the phase, whatever its followers do
    x = (states - states.mean(axis=0))[:, used] / scale[used]
    wanted = np.c_[np.cos(2 * np.pi * phase), np.sin(2 * np.pi * phase)]
    # The ridge keeps the weights small, so that the phase stays sensible off the cycle.
    found = np.linalg.solve(x.T @ x + 0.01 * len(x) * np.eye(x.shape[1]), x.T @ wanted)
    matrix = np.zeros((2, states.shape[1]))
    matrix[:, used] = found.T / scale[used]
    return matrix, -matrix @ states.mean(axis=0)


def _dial(turning: Array, phase: Array) -> Array:
    angle = np.unwrap(np.arctan2(turning[:, 1], turning[:, 0]) / (2 * np.pi), period=1)
    angle = np.maximum.accumulate(angle - np.round(angle[0] - phase[0]))
    return np.interp(np.arange(DIAL + 1) / DIAL, angle, phase - angle, period=1)
