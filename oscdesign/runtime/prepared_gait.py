"""A model made ready for a control loop. The Python stepper and the C export both run this."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import own_cycle
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.system import System
from oscdesign.values import Array, numbers

CHECKPOINTS, DIAL = 16, 64
_ALPHA_RANGE = 10  # times the model's own


@dataclass(frozen=True, eq=False)
class PreparedGait:
    """The net always takes the same `step`, so that no speed or loop rate can change its cycle.

    Its signals, `matrix · x + offset`, are the channels about their mean, then two that turn once
    in a cycle. A map's x is its state followed by its last layer's output.
    """

    net: ContinuousNet | DiscreteNet
    period: float
    step: float
    checkpoints: Array  # x at every `stride` steps from phase 0, to start from at any phase
    stride: int
    matrix: Array
    offset: Array
    mean: Array
    dial: Array  # phase minus the angle of the last two signals, at even angles, in cycles
    touchdowns: Array  # the phases at which the feet land, where they are known

    @classmethod
    def of(cls, net: ContinuousNet | DiscreteNet) -> Self:
        cycle, step, states = _one_lap(net)
        period = cycle.period or 0
        phase = step / period * np.arange(len(states))
        matrix, mean = net.readout.matrix, cycle_mean(net, cycle)
        turning, centre = _turning(net, states, phase)
        dial = _dial(states @ turning.T + centre, phase)
        if isinstance(net, DiscreteNet):
            outputs = net.architecture.latest_output(net.matrices, states.T).T
            states = np.c_[states, outputs]
            matrix = np.pad(matrix, [(0, 0), (net.size, 0)])
            turning = np.pad(turning, [(0, 0), (0, outputs.shape[1])])
        stride = -(-len(states) // CHECKPOINTS)
        signals = np.vstack([matrix, turning]), np.r_[net.readout.offset - mean, centre]
        touchdowns = numbers('"touchdowns"', net.notes.get("touchdowns", []), (None,))
        return cls(net, period, step, states[::stride], stride, *signals, mean, dial, touchdowns)

    @property
    def lap(self) -> float:
        """Steps in a period."""
        return self.period / self.step

    @property
    def most_alpha(self) -> float:
        """The largest α at which the step is stable, or 0 if the net has no α."""
        return _most_alpha(self.net)


def cycle_mean(model: System, cycle: Attractor) -> Array:
    """Of the outputs."""
    outputs = np.asarray(model.outputs(cycle.states))
    return np.where(model.moving, outputs.mean(axis=0), outputs[0])


@lru_cache(maxsize=8)  # a net cannot change, and a program may make a stepper for each episode
def _one_lap(net: ContinuousNet | DiscreteNet) -> tuple[Attractor, float, Array]:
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
    if isinstance(net, ContinuousNet) and (alpha := _most_alpha(net)):
        rate = net.with_params({"alpha": alpha}).time_scales.fastest_rate
        step = min(step, period / np.ceil(period * rate / 2))
    count = int(np.ceil(period / step - 1e-6))
    return cycle, step, np.vstack([start, rollout.run(start, step, count - 1)])


def _most_alpha(net: ContinuousNet | DiscreteNet) -> float:
    return _ALPHA_RANGE * (net.squash.alpha or 0) if isinstance(net, ContinuousNet) else 0.0


def _turning(net: ContinuousNet | DiscreteNet, states: Array, phase: Array) -> tuple[Array, Array]:
    """The two linear functions of the state that come closest to the phase's cosine and sine."""
    scale = states.std(axis=0)
    used = scale > 1e-6 * scale.max()
    if isinstance(net, ContinuousNet) and not net.W[:2, 2:].any() and used[:2].all():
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
    angle = np.maximum.accumulate(angle - np.round(angle[0]))
    return np.interp(np.arange(DIAL + 1) / DIAL, angle, phase - angle, period=1)
