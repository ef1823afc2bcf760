"""A model made ready for a control loop. The Python stepper and the C export both run this."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.orbits.invariant_curve import find_curve
from oscdesign.orbits.limit_cycle import NoCycle, extent, find_cycle
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.squash import Squash
from oscdesign.systems.system import run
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
        period, states = one_lap(net)
        step = period / len(states) if isinstance(net, ContinuousNet) else net.dt
        phase = step / period * np.arange(len(states))
        matrix, mean = net.readout.matrix, cycle_mean(net, period, states)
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


def one_lap(net: ContinuousNet | DiscreteNet) -> tuple[float, Array]:
    """The period, and the states at each of the net's steps from phase 0."""
    if net.x0 is not None and net.period is not None:
        states = _lap_from_start(net, net.period)
        # A model may have been edited since these were measured.
        slack = 1.5 * np.linalg.norm(states[1] - states[0]) * isinstance(net, DiscreteNet)
        if np.linalg.norm(states[-1] - states[0]) < slack + 0.003 * extent(states):
            return net.period, states[:-1]
    if isinstance(net, ContinuousNet):
        cycle = find_cycle(net, net.likely_period)
    else:
        cycle = find_curve(net, net.likely_period)
    if isinstance(cycle, NoCycle):
        raise InputError(
            f"the model has no rhythm, as from its start it {cycle.value}: if `oscdesign analyze` "
            'finds a cycle, put a state near that in the model\'s "x0"'
        )
    return cycle.period, _lap_from_start(replace(net, x0=cycle.states[0]), cycle.period)[:-1]


def cycle_mean(net: ContinuousNet | DiscreteNet, period: float, states: Array) -> Array:
    """Of the outputs. A map's last step runs past the end of the cycle, so it counts in part."""
    weights = np.ones(len(states))
    if isinstance(net, DiscreteNet):
        weights[-1] -= len(states) - period / net.dt
    still = ~net.readout.matrix.any(axis=1)
    return np.where(still, net.readout.offset, weights @ net.outputs(states) / weights.sum())


def _lap_from_start(net: ContinuousNet | DiscreteNet, period: float) -> Array:
    steps = period / net.time_step(period)
    if isinstance(net, ContinuousNet) and (alpha := _most_alpha(net)):
        steps = max(steps, period * replace(net, squash=Squash("alpha", alpha)).fastest_rate / 2)
    count = max(2, int(np.ceil(steps - 1e-6)))
    return np.vstack([net.start, run(net, net.start, period / count, count)])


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
