"""Either family's step, compiled: in double precision to follow a run, in single to label many."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from oscdesign.analysis.region import Box
from oscdesign.numerics.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.orbits.attractor import DIVERGED, UNDECIDED
from oscdesign.systems import flow
from oscdesign.systems.architecture import Architecture
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.systems.squash import Squash, squashed
from oscdesign.values import Array

BALLS_AT_ONCE = 8
FAR = 1e6  # box widths; a start that gets so far has diverged
_BLOCK = 512  # steps that one call traces
_TILES = 16  # in one call on a CPU


def _product(matrix: Any, x: Any) -> Any:
    """For a few neurons a sum fuses with its neighbours, where a matrix product would not."""
    if len(x) <= 4:
        return sum(matrix[:, j, None] * x[j] for j in range(len(x)))
    return matrix @ x


def _rough_tanh(x: Any) -> Any:
    """A Padé approximant: within 0.0014 of tanh, at half the cost."""
    x = jnp.clip(x, -3.6467, 3.6467)
    square = x * x
    return x * (945 + square * (105 + square)) / (945 + square * (420 + 15 * square))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Flow:
    W: Any
    tau: Any
    bias: Any
    alpha: Any
    squash: str = field(metadata={"static": True})

    def step(self, x: Any, dt: Any) -> Any:
        def velocity(x: Any) -> Any:
            rough = self.squash == "rough"
            firing = _rough_tanh(x) if rough else squashed(self.squash, x, self.alpha)
            return flow.leaky_velocity(x, _product(self.W, firing), self.tau, self.bias)

        return flow.rk4_step(velocity, x, dt)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Map:
    matrices: Any
    wiring: Architecture = field(metadata={"static": True})

    def step(self, x: Any, dt: Any) -> Any:
        return self.wiring.step(self.matrices, x)[0]


class Balls(NamedTuple):
    """Capture balls in the box's units, in groups. z is inside where 2 c·z − |z|² > |c|² − r²."""

    twice_centres: Any  # (groups, BALLS_AT_ONCE, size)
    thresholds: Any  # (groups, BALLS_AT_ONCE)
    labels: Any
    groups: Any  # how many are in use; the arrays come in few sizes, so as to compile seldom

    @classmethod
    def of(cls, centres: Array, radii: Array, labels: Array) -> "Balls":
        used = -(-len(radii) // BALLS_AT_ONCE)
        room = next(size for size in 256 * 16 ** np.arange(5) if size >= len(radii))

        def grouped(values: Array, fill: float) -> Array:
            full = np.full((room, *values.shape[1:]), fill, np.float32)
            full[: len(values)] = values
            return full.reshape(-1, BALLS_AT_ONCE, *values.shape[1:])

        thresholds = np.sum(centres**2, axis=1) - radii**2
        parts = grouped(2 * centres, 0), grouped(thresholds, np.inf), grouped(labels, UNDECIDED)
        return cls._make(jax.device_put([*parts, np.int32(used)]))


class Compiled:
    """States are shaped (size, starts), so that the starts lie along the processor's vectors."""

    def __init__(self, net: ContinuousNet | DiscreteNet, box: Box) -> None:
        self._made_of = net, box
        dynamics: _Flow | _Map
        if isinstance(net, DiscreteNet):
            dynamics, self._unit = _Map(net.matrices, net.architecture), net.dt
        else:
            # Single precision would not hold a τ in every unit of time.
            self._unit = float(net.tau.min())
            tau, alpha = net.tau[:, None] / self._unit, np.array(net.squash.alpha or 0.0)
            dynamics = _Flow(net.W, tau, net.bias[:, None], alpha, net.squash.name)
        with double_on_cpu():
            self._double = jax.device_put(dynamics)
        single = dynamics, box.centre[:, None], 1 / box.half[:, None]
        self._single = jax.device_put(jax.tree.map(lambda a: a.astype(np.float32), single))
        self._rough = self._single
        if isinstance(net, ContinuousNet) and net.squash == Squash():
            self._rough = replace(self._single[0], squash="rough"), *self._single[1:]
        # A tile's arrays stay in the cache. An accelerator wants all the starts that it can get.
        if jax.default_backend() == "cpu":
            self._tile = 1024 if net.size <= 8 else 512
            self.batch = _TILES * self._tile
        else:
            self._tile = self.batch = max(2**12, 2**20 // net.size)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine builds its own, for its own device."""
        return Compiled, self._made_of

    def trace(self, x: Array, dt: float, steps: int) -> tuple[Array, Array]:
        """A `Tracer`."""
        x, trail = x.T, []
        with double_on_cpu():
            for done in range(0, steps, _BLOCK):
                count = min(_BLOCK, steps - done)
                x, states = _trace(self._double, x, dt / self._unit, count)
                trail.append(np.asarray(states)[:count])
            return np.concatenate(trail), np.asarray(x).T

    def capture(
        self, x: Array, balls: Balls, dt: float, steps: int, rough: bool = False
    ) -> tuple[Array, Array]:
        """Step up to `batch` states, and label those that are then in a ball or have diverged.

        Every start is stepped in a tile of one shape, so its label cannot depend on its company.
        """
        count = x.shape[1]
        if count < self.batch:
            x, some = np.zeros((len(x), self.batch), np.float32), x
            x[:, :count] = some
        # Each array handed to JAX costs as much as a thousand steps, so the numbers go as one.
        numbers = np.array([-(-count // self._tile), steps, dt / self._unit], np.float32)
        net = self._rough if rough else self._single
        x, labels = _capture(net, balls, x, numbers, self._tile)
        return np.asarray(x)[:, :count], np.asarray(labels)[:count]


@jit_on_one_core
def _trace(dynamics: Any, x: Any, dt: Any, count: Any) -> Any:
    def step(k: Any, carry: Any) -> Any:
        x = dynamics.step(carry[0], dt)
        return x, lax.dynamic_update_index_in_dim(carry[1], x[:, 0], k, 0)

    return lax.fori_loop(0, count, step, (x, jnp.zeros((_BLOCK, len(x)))))


def _capture_tiles(net: Any, balls: Balls, x: Any, numbers: Any, tile: int) -> Any:
    dynamics, centre, per_half = net
    (tiles, steps), dt = numbers[:2].astype(np.int32), numbers[2]

    def label(x: Any) -> Any:
        z = (x - centre) * per_half
        squared = sum(row**2 for row in z)

        def test(group: Any, found: Any) -> Any:
            nearness = _product(balls.twice_centres[group], z)
            inside = (
                jnp.where(
                    near - squared > balls.thresholds[group, k], balls.labels[group, k], UNDECIDED
                )
                for k, near in enumerate(nearness)
            )
            return reduce(jnp.maximum, inside, found)

        found = lax.fori_loop(0, balls.groups, test, jnp.full_like(squared, UNDECIDED))
        return jnp.where(squared < FAR**2, found, DIVERGED).astype(np.int16)

    def one_tile(k: Any, carry: Any) -> Any:
        x = lax.dynamic_slice_in_dim(carry[0], k * tile, tile, 1)
        x = lax.fori_loop(0, steps, lambda _, x: dynamics.step(x, dt), x)
        update = lax.dynamic_update_slice_in_dim
        return update(carry[0], x, k * tile, 1), update(carry[1], label(x), k * tile, 0)

    # A GPU would otherwise multiply with 10 bits.
    with jax.default_matmul_precision("float32"):
        return lax.fori_loop(0, tiles, one_tile, (x, jnp.zeros(x.shape[1], np.int16)))


_capture = jit_on_one_core(_capture_tiles, "tile")
