"""Take a net's own fixed steps. Each ends in a knot: the signals there, then their slopes."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oscdesign.numerics.arrays import rk4_step
from oscdesign.runtime.loop.ops import PLAIN, Number, Ops
from oscdesign.systems.continuous import ContinuousNet, leaky_velocity
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.squash import squashed
from oscdesign.values import Array

MOST_STATE = 1e6  # in size; no kick or input takes a state further
ALPHA_RANGE = 10.0  # times the model's own


class Drive(NamedTuple):
    """What acts on the net from outside."""

    input: Array  # as long as the largest net's state
    alpha: Number = 0.0  # 0 for the net's own


def most_alpha(net: ContinuousNet | DiscreteNet) -> float:
    """The largest α that the step must be stable at, or 0 if the net has no α."""
    return ALPHA_RANGE * (net.squash.alpha or 0) if isinstance(net, ContinuousNet) else 0.0


@dataclass(eq=False)
class Runner(ABC):
    """The signals are `matrix · x + offset`. The first `net.size` values of x are the state."""

    net: Any
    step: float
    matrix: Array
    offset: Array

    def start(self, ops: Ops, checkpoint: Array, drive: Drive) -> tuple[Array, Array]:
        """x and the knots, of which only the later one is of use."""
        with ops.precise():
            x = self._begun(ops, checkpoint)
            return x, ops.xp.concat([self._knot(ops, x, drive)] * 2)

    def run(
        self, ops: Ops, x: Array, knots: Array, drive: Drive, steps: Number, most: float
    ) -> tuple[Array, Array]:
        """x and the last two knots, after a number of steps that is never over `most`."""
        with ops.precise():
            near, before = x, knots[2:]
            if ops.perhaps(steps >= 2):
                near = ops.repeat(partial(self._next, ops), x, drive, steps - 1, int(most))
                before = ops.pick(steps >= 2, self._knot(ops, near, drive), before)
            end = self._next(ops, near, drive)
            later = end, ops.xp.concat([before, self._knot(ops, end, drive)])
        return ops.pick(steps >= 1, later, (x, knots))

    def _begun(self, ops: Ops, checkpoint: Array) -> Array:
        return checkpoint

    @abstractmethod
    def _next(self, ops: Ops, x: Array, drive: Drive) -> Array: ...

    @abstractmethod
    def _knot(self, ops: Ops, x: Array, drive: Drive) -> Array: ...


@dataclass(eq=False)
class FlowRunner(Runner):
    _fused: "_FusedSteps" = field(init=False)

    def __post_init__(self) -> None:
        self._fused = _FusedSteps(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.net, self.step, self.matrix, self.offset)

    def run(
        self, ops: Ops, x: Array, knots: Array, drive: Drive, steps: Number, most: float
    ) -> tuple[Array, Array]:
        if ops is PLAIN:
            return self._fused.run(x, knots, drive, int(steps))
        return super().run(ops, x, knots, drive, steps, most)

    def input(self, ops: Ops, drive: Drive) -> Array:
        most = MOST_STATE / self.net.tau.max()
        return ops.xp.clip(drive.input[: self.net.size], -most, most)

    def firing(self, ops: Ops, x: Array, drive: Drive) -> Array:
        name, alpha = self.net.squash.name, self.net.squash.alpha
        if alpha:
            alpha = ops.pick(drive.alpha > 0, ops.clip(drive.alpha, 0, most_alpha(self.net)), alpha)
        return _bounded(ops, squashed(name, x, alpha), name)

    def _velocity(self, ops: Ops, x: Array, drive: Drive) -> Array:
        synaptic = self.net.W @ self.firing(ops, x, drive)
        tau, bias = ops.column(self.net.tau), ops.column(self.net.bias)
        return leaky_velocity(x, synaptic, tau, bias) + self.input(ops, drive)

    def _next(self, ops: Ops, x: Array, drive: Drive) -> Array:
        return rk4_step(lambda x: self._velocity(ops, x, drive), x, self.step)

    def _knot(self, ops: Ops, x: Array, drive: Drive) -> Array:
        slopes = self.step * (self.matrix @ self._velocity(ops, x, drive))
        return ops.xp.stack([self.matrix @ x + ops.column(self.offset), slopes])


class _FusedSteps(threading.local):
    """The same steps in a fifth of the NumPy calls, on each thread's own scratch arrays.

    Between its squashes an RK4 step is linear, so each stage is one product and one squash. The
    matrices come from running the usual step on the coefficients of z = [1, input, x, s₁, …, s₄],
    where s_k is the squash at stage k.
    """

    def __init__(self, runner: FlowRunner) -> None:
        net, size = runner.net, runner.net.size
        z = np.r_[1.0, np.zeros(6 * size)]
        one, *blocks = np.split(np.eye(len(z)), 1 + size * np.arange(6), axis=1)
        input, x, *firing = blocks
        stages: list[Array] = []

        def velocity(state: Array) -> Array:
            synaptic = firing[len(stages)] @ net.W.T
            stages.append(state)
            return leaky_velocity(state, synaptic, net.tau, one * net.bias) + input

        end = rk4_step(velocity, x, runner.step)
        self._input, state, first, *later = np.split(z[1:], 6)
        # Each stage needs only the part of z before its own squash.
        products = [
            (matrix[:used].T.copy().dot, z[:used], out)
            for matrix, out, used in zip(stages[1:], later, 1 + size * np.arange(3, 6), strict=True)
        ]
        stages.clear()
        known = z[: 1 + 3 * size]
        signals = x @ runner.matrix.T + one * runner.offset
        slopes = runner.step * velocity(x) @ runner.matrix.T
        to_knot = np.c_[signals, slopes][: len(known)].T.copy()
        knots = np.zeros((4, len(runner.offset)))
        to_end, ends = end.T.copy().dot, (*knots.reshape(2, -1),)
        self._parts: Any = z, state, first, products, to_end, to_knot.dot, known, knots, *ends
        self._runner, self._drive = runner, Drive(z)
        self._squash: Callable[..., Any] = np.tanh
        self._held: Array | None = None  # the x that the scratch arrays are up to date with

    def run(self, x: Array, earlier: Array, drive: Drive, steps: int) -> tuple[Array, Array]:
        z, state, first, products, to_end, to_knot, known, knots, before, after = self._parts
        stale = x is not self._held
        if drive is not self._drive:
            self._driven(drive)
            stale = True
        squash, self._held = self._squash, None  # in case the run is interrupted
        if stale:
            state[:] = x
            squash(x, first)
        if steps == 1:
            knots[:2] = earlier[2:]
        for left in range(steps, 0, -1):
            for product, part, out in products:
                squash(product(part), out)
            state[:] = x = to_end(z)
            squash(x, first)
            if left <= 2:
                to_knot(known, before if left == 2 else after)
        self._held = x
        return x, knots.copy()

    def _driven(self, drive: Drive) -> None:
        runner = self._runner
        self._drive, self._input[:] = drive, runner.input(PLAIN, drive)
        if runner.net.squash.name != "tanh":
            self._squash = lambda x, out: np.copyto(out, runner.firing(PLAIN, x, drive))


@dataclass(eq=False)
class MapRunner(Runner):
    """A map's slope is a central difference, so x holds three checkpoints, the latest first."""

    def _begun(self, ops: Ops, checkpoint: Array) -> Array:
        ahead = self._ahead(ops, checkpoint)
        return ops.xp.concat([ahead, checkpoint, 2 * checkpoint - ahead])

    def _ahead(self, ops: Ops, x: Array) -> Array:
        later = self.net.architecture.step(self.net.matrices, x[: self.net.size])
        return _bounded(ops, ops.xp.concat(later), "linear")

    def _next(self, ops: Ops, x: Array, drive: Drive) -> Array:
        return ops.xp.concat([self._ahead(ops, x), x[: 2 * len(x) // 3]])

    def _knot(self, ops: Ops, x: Array, drive: Drive) -> Array:
        ahead, now, behind = (self.matrix @ part for part in x.reshape(3, -1, *x.shape[1:]))
        return ops.xp.asarray([now + ops.column(self.offset), (ahead - behind) / 2])


def _bounded(ops: Ops, x: Array, unit: str) -> Array:
    if unit not in ("linear", "relu"):  # the others have bounds of their own
        return x
    return ops.xp.maximum(ops.xp.minimum(x, MOST_STATE), -MOST_STATE)
