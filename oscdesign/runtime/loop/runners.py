"""Take a net's own fixed steps. Each ends in a knot: the signals there, then their slopes."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oscdesign.numerics.arrays import rk4_step
from oscdesign.runtime.loop.ops import PLAIN, Number, Ops, clipped
from oscdesign.systems.continuous import ContinuousNet, leaky_velocity
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.limbs import Limbs, turns_of
from oscdesign.systems.squash import squashed
from oscdesign.values import Array

MOST_STATE = 1e6  # in size; no kick or input takes a state further
ALPHA_RANGE = 10.0  # times the model's own


class Drive(NamedTuple):
    """What acts on the net from outside."""

    input: Array  # as long as the largest net's state
    sensed: Array  # every sense's values
    turns: Array  # the cosines and sines of the limbs' delays
    clocks: Array  # a factor on each limb's rate
    sliding: Number = 0.0  # whether any of those is not 1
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
    senses: Array  # what each sensed value adds to each bias
    limbs: Limbs | None  # if their delays may change

    @property
    def resting_drive(self) -> Drive:
        delays = self.limbs.delays if self.limbs else np.zeros(0)
        sensed = np.zeros(self.senses.shape[1])
        return Drive(np.zeros(self.net.size), sensed, turns_of(delays), np.ones_like(delays))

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
    W: Array = field(init=False)  # from `firing`
    _fused: "_FusedSteps" = field(init=False)

    def __post_init__(self) -> None:
        self.W = self.net.W
        if self.limbs:  # they hear each other through a field that follows the delays
            self.W = np.c_[(self.net.W - self.limbs.cross_weights).round(13), self.limbs.listening]
        self._fused = _FusedSteps(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.net, self.step, self.matrix, self.offset, self.senses, self.limbs)

    def run(
        self, ops: Ops, x: Array, knots: Array, drive: Drive, steps: Number, most: float
    ) -> tuple[Array, Array]:
        if ops is PLAIN and not drive.sliding:
            return self._fused.run(x, knots, drive, int(steps))
        return super().run(ops, x, knots, drive, steps, most)

    def input(self, ops: Ops, drive: Drive) -> Array:
        most = MOST_STATE / self.net.tau.max()
        input = clipped(ops, drive.input[: self.net.size], -most, most)
        return (
            input + self.senses @ drive.sensed / ops.column(self.net.tau)
            if self.senses.size
            else input
        )

    def firing(self, ops: Ops, x: Array, drive: Drive) -> Array:
        name, alpha = self.net.squash.name, self.net.squash.alpha
        if alpha:
            alpha = ops.pick(drive.alpha > 0, ops.clip(drive.alpha, 0, most_alpha(self.net)), alpha)
        firing = _bounded(ops, squashed(name, x, alpha), name)
        return (
            ops.xp.concat([firing, self.limbs.field(firing, drive.turns)]) if self.limbs else firing
        )

    def _velocity(self, ops: Ops, x: Array, drive: Drive) -> Array:
        synaptic = self.W @ self.firing(ops, x, drive)
        tau, bias = ops.column(self.net.tau), ops.column(self.net.bias)
        velocity = leaky_velocity(x, synaptic, tau, bias) + self.input(ops, drive)
        if self.limbs:
            return velocity * ops.xp.repeat(drive.clocks, self.limbs.neurons, axis=0)
        return velocity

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
        ends = np.cumsum([1, size, size, *[runner.W.shape[1]] * 4])
        z = np.eye(1, ends[-1])[0]
        one, input, x, *firing = np.split(np.eye(len(z)), ends[:-1], axis=1)
        stages: list[Array] = []

        def velocity(state: Array) -> Array:
            synaptic = firing[len(stages)] @ runner.W.T
            stages.append(state)
            return leaky_velocity(state, synaptic, net.tau, one * net.bias) + input

        end = rk4_step(velocity, x, runner.step)
        _, self._input, state, first, *later = np.split(z, ends[:-1])
        # Each stage needs only the part of z before its own squash.
        products = [
            (matrix[:used].T.copy().dot, z[:used], out)
            for matrix, out, used in zip(stages[1:], later, ends[3:6], strict=True)
        ]
        stages.clear()
        known = z[: ends[3]]
        signals = x @ runner.matrix.T + one * runner.offset
        slopes = runner.step * velocity(x) @ runner.matrix.T
        to_knot = np.c_[signals, slopes][: len(known)].T.copy()
        knots = np.zeros((4, len(runner.offset)))
        to_end, halves = end.T.copy().dot, knots.reshape(2, -1)
        self._parts: Any = z, state, first, products, to_end, to_knot.dot, known, knots, *halves
        self._runner, self._drive = runner, runner.resting_drive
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
        runner, size = self._runner, len(self._input)
        turned = drive.turns is not self._drive.turns
        self._drive, self._input[:] = drive, runner.input(PLAIN, drive)
        if runner.net.squash.name != "tanh":
            self._squash = lambda x, out: np.copyto(out, runner.firing(PLAIN, x, drive))
        elif runner.limbs and turned:  # the field is linear, so one product gives it
            field = runner.limbs.field(np.eye(size), drive.turns[..., None]).dot
            self._squash = lambda x, out: field(np.tanh(x, out[:size]), out[size:])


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
    return clipped(ops, x, -MOST_STATE, MOST_STATE)
