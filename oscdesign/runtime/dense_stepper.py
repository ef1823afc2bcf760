"""One net, running a step ahead of the clock. A cubic joins its signals from step to step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from oscdesign.numerics.arrays import rk4_step
from oscdesign.runtime.prepared_gait import DIAL, PreparedGait
from oscdesign.systems.continuous import ContinuousNet, leaky_velocity
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.squash import Squash
from oscdesign.values import Array

MOST_STATE = 1e6  # in size; no kick or input takes a state further


class DenseStepper(ABC):
    """`knots` holds the channels' mean, then the signals and their slopes before and after now."""

    x: Array

    def __init__(self, gait: PreparedGait) -> None:
        self.gait, self.lap, self.frequency = gait, gait.lap, 1 / gait.period
        self.knots = np.zeros((5, len(gait.offset)))
        self.knots[0, :-2] = gait.mean
        self._before, self._after = self.knots[1:3], self.knots[3:]
        self._channels = self.knots[:, :-2]
        self.place = 0.0  # between the two knots, from 0 to 1

    def start(self, phase: float) -> None:
        gait = self.gait
        index = min(int(phase * self.lap / gait.stride), len(gait.checkpoints) - 1)
        self.x[:] = gait.checkpoints[index]
        self._first_knot()
        self.place = 1.0
        self.advance(phase - index * gait.stride / self.lap)

    def advance(self, cycles: float) -> None:
        place = self.place + cycles * self.lap
        while place >= 1:
            place -= 1
            self._before[:] = self._after
            self._next_knot()
        self.place = place

    def mix(self, weight: float, size: float) -> Array:
        """`weight` times the mean, plus `size` times the swing about it."""
        return np.dot(_cubic(self.place, weight, size), self._channels)

    def slopes(self) -> Array:
        """The swing's rate of change, per cycle."""
        t = self.place
        across = 6 * t * (1 - t)
        weights = (0, -across, (1 - t) * (1 - 3 * t), across, t * (3 * t - 2))
        return self.lap * np.dot(weights, self._channels)

    @property
    def phase(self) -> float:
        cosine, sine = np.dot(_cubic(self.place, 0, 1), self.knots[:, -2:]).tolist()
        angle = math.atan2(sine, cosine) / math.tau % 1
        index = min(int(angle * DIAL), DIAL - 1)
        before, after = self.gait.dial[index : index + 2].tolist()
        return (angle + before + (angle * DIAL - index) * (after - before)) % 1 % 1

    def kick(self, change: Array) -> None:
        state = self.x[: self.gait.net.size]
        np.clip(state + change[: len(state)], -MOST_STATE, MOST_STATE, out=state)

    def drive(self, input: Array, alpha: float | None) -> None:  # noqa: B027
        """Set the external input and α, if the net has them."""

    @abstractmethod
    def _first_knot(self) -> None: ...

    @abstractmethod
    def _next_knot(self) -> None: ...


class FlowStepper(DenseStepper):
    """Between its squashes an RK4 step is linear, so each stage is one product and one squash.

    That takes a fifth of the NumPy calls. The matrices come from running the usual step on the
    coefficients of z = [1, input, x, s₁, s₂, s₃, s₄], where s_k is the squash at stage k.
    """

    def __init__(self, gait: PreparedGait, net: ContinuousNet) -> None:
        super().__init__(gait)
        size, self._own = net.size, net.squash
        self._z = np.r_[1.0, np.zeros(6 * size)]
        self._input, self.x, *squashed = np.split(self._z[1:], 6)
        one, *blocks = np.split(np.eye(len(self._z)), 1 + size * np.arange(6), axis=1)
        input, x, *firing = blocks
        stages: list[Array] = []

        def field(state: Array) -> Array:
            synaptic = firing[len(stages)] @ net.W.T
            stages.append(state)
            return leaky_velocity(state, synaptic, net.tau, one * net.bias) + input

        end = rk4_step(field, x, gait.step)
        # Each stage needs only the part of z before its own squash.
        self._stages = [
            (state[:used].T.copy(), self._z[:used], out)
            for state, out, used in zip(stages, squashed, 1 + size * np.arange(2, 6), strict=True)
        ][1:]
        self._end, self._firing, self._known = end.T.copy(), squashed[0], self._z[: 1 + 3 * size]
        stages.clear()
        signals = x @ gait.matrix.T + one * gait.offset
        slopes = gait.step * field(x) @ gait.matrix.T
        self._to_knot = np.c_[signals, slopes][: len(self._known)].T.copy()
        self._knot = self._after.reshape(-1)
        self._squash: Callable[..., Any] = np.tanh
        self.drive(self._input, None)

    def drive(self, input: Array, alpha: float | None) -> None:
        net = self.gait.net
        assert isinstance(net, ContinuousNet)
        most = MOST_STATE / net.tau.max()
        np.clip(input[: net.size], -most, most, out=self._input)
        if self._own.name != "tanh":
            squash = self._own
            if alpha is not None and squash.alpha is not None:
                squash = Squash("alpha", min(max(alpha, 1e-6), self.gait.most_alpha))
            self._squash = partial(_into, squash)
        self._squash(self.x, self._firing)

    def kick(self, change: Array) -> None:
        super().kick(change)
        self._squash(self.x, self._firing)

    def _first_knot(self) -> None:
        self._squash(self.x, self._firing)
        self._to_knot.dot(self._known, self._knot)

    def _next_knot(self) -> None:
        squash = self._squash
        for matrix, z, out in self._stages:
            squash(matrix.dot(z), out)
        self.x[:] = self._end.dot(self._z)
        self._first_knot()


class MapStepper(DenseStepper):
    """A map's slope is a central difference, so its state is one step further ahead."""

    def __init__(self, gait: PreparedGait, net: DiscreteNet) -> None:
        super().__init__(gait)
        self.x, self._net = gait.checkpoints[0].copy(), net
        self._ahead = self.knots[0].copy()

    def _first_knot(self) -> None:
        self._after[0] = self._signals()
        self._step()
        self._after[1] = self._ahead - self._after[0]

    def _next_knot(self) -> None:
        self._after[0] = self._ahead
        self._step()
        self._after[1] = (self._ahead - self._before[0]) / 2

    def _step(self) -> None:
        net = self._net
        later = np.concatenate(net.architecture.step(net.matrices, self.x[: net.size]))
        # A linear layer has no bound of its own.
        self.x[:] = np.maximum(np.minimum(later, MOST_STATE), -MOST_STATE)
        self._ahead = self._signals()

    def _signals(self) -> Array:
        return self.gait.matrix.dot(self.x) + self.gait.offset


def dense_stepper(gait: PreparedGait) -> DenseStepper:
    if isinstance(gait.net, ContinuousNet):
        return FlowStepper(gait, gait.net)
    return MapStepper(gait, gait.net)


def _cubic(t: float, weight: float, size: float) -> tuple[float, ...]:
    """Hermite's weights for the knots."""
    late, bow = t * t * (3 - 2 * t) * size, t * (1 - t) * size
    return weight, size - late, bow * (1 - t), late, -bow * t


def _into(squash: Squash, x: Array, out: Array) -> None:
    np.minimum(squash(x), MOST_STATE, out=out)  # relu has no bound of its own
