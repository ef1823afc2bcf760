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

    table: Any  # (groups, BALLS_AT_ONCE, size + 2): 2 c, then the right side, then the label
    groups: int  # how many are in use; the table comes in few sizes, so as to compile seldom

    @classmethod
    def of(cls, centres: Array, radii: Array, labels: Array) -> "Balls":
        room = next(size for size in 2048 * 16 ** np.arange(4) if size >= len(radii))
        table = np.zeros((room, centres.shape[1] + 2), np.float32)
        table[:, -2] = np.inf
        table[: len(radii)] = np.c_[2 * centres, np.sum(centres**2, axis=1) - radii**2, labels]
        table = table.reshape(-1, BALLS_AT_ONCE, table.shape[1])
        return cls(jax.device_put(table), -(-len(radii) // BALLS_AT_ONCE))


class Labeller:
    """States are shaped (size, starts), so that the starts lie along the processor's vectors."""

    def __init__(self, system: System, workers: int | None = 1) -> None:
        self._system, self._workers, box = system, workers, system.box
        self.dtype: Any = np.float32 if system.single_precision else np.float64
        self._exact, self._rough = Dynamics.of(system), Dynamics.of(system.roughly())
        # Each array handed to JAX costs as much as a thousand steps, so they go together.
        numbers = np.r_[box.centre, 1 / box.half, pack(system)].astype(self.dtype)
        with jax.enable_x64(not system.single_precision):
            self._numbers = jax.device_put(numbers)
        # A tile's arrays stay in the cache. An accelerator wants all the starts that it can get.
        if jax.default_backend() == "cpu":
            self._tile = 2048 if system.size <= 2 else 1024 if system.size <= 8 else 512
            self.batch, self._runs = _TILES * self._tile, _RUNS if system.size <= 16 else _RUNS // 4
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
                return np.asarray(_trail(self._exact, self._numbers, tile, counts))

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
        if self._tile < count <= self.batch // 4:  # a wide call takes long, even half empty
            parts = np.split(x, range(self._tile, count, self._tile), axis=1)
            found = zip(
                *(self.capture(part, balls, dt, steps, rough) for part in parts), strict=True
            )
            x, labels = (np.concatenate(each, axis=-1) for each in found)
            return x, labels
        width = self._tile if count <= self._tile else self.batch
        if count < width:
            x, some = np.zeros((len(x), width), self.dtype), x
            x[:, :count] = some
        counts = np.array([-(-count // self._tile), steps, balls.groups, dt], self.dtype)
        dynamics, x = self._rough if rough else self._exact, np.ascontiguousarray(x)
        with jax.enable_x64(not self._system.single_precision):
            x, labels = _capture(dynamics, self._numbers, balls.table, x, counts, self._tile)
        return np.asarray(x)[:, :count], np.asarray(labels)[:count]


def _capture_tiles(
    dynamics: Dynamics, numbers: Any, table: Any, x: Any, counts: Any, tile: int
) -> Any:
    centre, per_half = numbers[: 2 * len(x)].reshape(2, -1, 1)
    (tiles, steps, groups), dt = counts[:3].astype(np.int32), counts[3]
    step = dynamics.on_columns("step", numbers[2 * len(x) :])

    def label(x: Any) -> Any:
        z = (x - centre) * per_half
        squared = sum(row**2 for row in z)

        def test(group: Any, found: Any) -> Any:
            balls = table[group]
            for k, near in enumerate(product(balls[:, :-2], z)):
                inside = near - squared > balls[k, -2]
                found = jnp.maximum(found, jnp.where(inside, balls[k, -1], UNDECIDED))
            return found

        found = lax.fori_loop(0, groups, test, jnp.full_like(squared, UNDECIDED))
        return jnp.where(squared < FAR**2, found, DIVERGED).astype(np.int16)

    def one_tile(k: Any, carry: Any) -> Any:
        x = lax.dynamic_slice_in_dim(carry[0], k * tile, tile, 1)
        x = lax.fori_loop(0, steps, lambda _, x: step(x, dt), x)
        update = lax.dynamic_update_slice_in_dim
        return update(carry[0], x, k * tile, 1), update(carry[1], label(x), k * tile, 0)

    # A GPU would otherwise multiply with 10 bits.
    with jax.default_matmul_precision("float32"):
        return lax.fori_loop(0, tiles, one_tile, (x, jnp.zeros(x.shape[1], np.int16)))


def _trail_of_tile(dynamics: Dynamics, numbers: Any, x: Any, counts: Any) -> Any:
    steps, dt = counts[0].astype(np.int32), counts[1]
    step = dynamics.on_columns("step", numbers[2 * x.shape[1] :])

    def look(x: Any, _: None) -> Any:
        x = lax.fori_loop(0, steps, lambda _, x: step(x, dt), x)
        return x, x

    with jax.default_matmul_precision("float32"):
        return lax.scan(look, x.T, length=LOOKS)[1].mT


_trail = jit_on_one_core(_trail_of_tile, "dynamics")
_capture = jit_on_one_core(_capture_tiles, "dynamics", "tile")
