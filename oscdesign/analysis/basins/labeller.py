"""The scan's inner loop: step many starts by the system's own rule, and test them against balls."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from oscdesign.numerics.arrays import product
from oscdesign.numerics.jax_scope import jit_on_one_core
from oscdesign.orbits.attractor import DIVERGED, UNDECIDED
from oscdesign.orbits.compiled import Dynamics, pack
from oscdesign.systems.box import FAR
from oscdesign.systems.system import System
from oscdesign.values import Array

BALLS_AT_ONCE = 8
LOOKS = 16  # in a trail
_RUNS = 256  # of a trail in one call on a CPU
_TILES = 16  # in one call on a CPU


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


class Labeller:
    """States are shaped (size, starts), so that the starts lie along the processor's vectors."""

    def __init__(self, system: System, workers: int | None = 1) -> None:
        self._system, self._workers, box = system, workers, system.box
        self.dtype: Any = np.float32 if system.single_precision else np.float64
        self._exact, self._rough = Dynamics.of(system), Dynamics.of(system.roughly())
        numbers = pack(system), box.centre[:, None], 1 / box.half[:, None]
        with jax.enable_x64(not system.single_precision):
            self._numbers = jax.device_put([each.astype(self.dtype) for each in numbers])
        # A tile's arrays stay in the cache. An accelerator wants all the starts that it can get.
        if jax.default_backend() == "cpu":
            self._tile = 1024 if system.size <= 8 else 512
            self.batch, self._runs = _TILES * self._tile, _RUNS if system.size <= 16 else _RUNS // 2
        else:
            self._tile = self.batch = max(2**12, 2**20 // system.size)
            self._runs = 2**11

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine builds its own, for its own device."""
        return Labeller, (self._system,)

    def cost(self, runs: int) -> float:
        """Of a step, in units of about a nanosecond."""
        size = self._system.size
        return max(runs, _RUNS) * size * (1 + size / 16) * (1 if self.dtype is np.float32 else 3)

    def trail(self, x: Array, dt: float, steps: int) -> Array:
        """The states after every so many steps, shaped (LOOKS, starts, size)."""
        size, count = x.shape
        tiles = np.empty((-(-count // self._runs) * self._runs, size), self.dtype)
        tiles[:count], tiles[count:] = x.T, x[:, 0]
        counts = np.array([steps, dt], self.dtype)

        def one(tile: Array) -> Any:
            with jax.enable_x64(not self._system.single_precision):
                return np.asarray(_trail(self._exact, self._numbers[0], tile, counts))

        parts = np.split(tiles, len(tiles) // self._runs)
        if self._workers == 1 or steps * self.cost(count) < 1e5:
            return np.concatenate([*map(one, parts)], axis=1)[:, :count]
        with ThreadPoolExecutor(self._workers or os.cpu_count()) as threads:
            return np.concatenate([*threads.map(one, parts)], axis=1)[:, :count]

    def capture(
        self, x: Array, balls: Balls, dt: float, steps: int, rough: bool = False
    ) -> tuple[Array, Array]:
        """Step up to `batch` states, and label those that are then in a ball or have diverged.

        Every start is stepped in a tile of one shape, so its label cannot depend on its company.
        """
        count = x.shape[1]
        if count < self.batch:
            x, some = np.zeros((len(x), self.batch), self.dtype), x
            x[:, :count] = some
        # Each array handed to JAX costs as much as a thousand steps, so the counts go as one.
        counts = np.array([-(-count // self._tile), steps, dt], self.dtype)
        dynamics = self._rough if rough else self._exact
        with jax.enable_x64(not self._system.single_precision):
            x, labels = _capture(dynamics, self._numbers, balls, x, counts, self._tile)
        return np.asarray(x)[:, :count], np.asarray(labels)[:count]


def _capture_tiles(
    dynamics: Dynamics, numbers: Any, balls: Balls, x: Any, counts: Any, tile: int
) -> Any:
    packed, centre, per_half = numbers
    (tiles, steps), dt = counts[:2].astype(np.int32), counts[2]
    step = dynamics.on_columns("step", packed)

    def label(x: Any) -> Any:
        z = (x - centre) * per_half
        squared = sum(row**2 for row in z)

        def test(group: Any, found: Any) -> Any:
            for k, near in enumerate(product(balls.twice_centres[group], z)):
                inside = near - squared > balls.thresholds[group, k]
                found = jnp.maximum(found, jnp.where(inside, balls.labels[group, k], UNDECIDED))
            return found

        found = lax.fori_loop(0, balls.groups, test, jnp.full_like(squared, UNDECIDED))
        return jnp.where(squared < FAR**2, found, DIVERGED).astype(np.int16)

    def one_tile(k: Any, carry: Any) -> Any:
        x = lax.dynamic_slice_in_dim(carry[0], k * tile, tile, 1)
        x = lax.fori_loop(0, steps, lambda _, x: step(x, dt), x)
        update = lax.dynamic_update_slice_in_dim
        return update(carry[0], x, k * tile, 1), update(carry[1], label(x), k * tile, 0)

    # A GPU would otherwise multiply with 10 bits.
    with jax.default_matmul_precision("float32"):
        return lax.fori_loop(0, tiles, one_tile, (x, jnp.zeros(x.shape[1], np.int16)))


def _trail_of_tile(dynamics: Dynamics, packed: Any, x: Any, counts: Any) -> Any:
    steps, dt, step = counts[0].astype(np.int32), counts[1], dynamics.on_columns("step", packed)

    def look(x: Any, _: None) -> Any:
        x = lax.fori_loop(0, steps, lambda _, x: step(x, dt), x)
        return x, x

    with jax.default_matmul_precision("float32"):
        return lax.scan(look, x.T, length=LOOKS)[1].mT


_trail = jit_on_one_core(_trail_of_tile, "dynamics")
_capture = jit_on_one_core(_capture_tiles, "dynamics", "tile")
