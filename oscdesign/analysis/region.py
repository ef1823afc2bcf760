"""Where starts are placed: a model's own box, a grid in a plane, or at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.values import Array, numbers, one_or_each, whole

MAX_GRID = 10_000  # its labels take 200 MB, and their repair and times about 1 GB more
MAX_RANDOM = 100_000_000  # starts × states: 400 MB
_FARTHEST = 1e4  # box widths


@dataclass(frozen=True, eq=False)
class Box:
    """centre ± half. Distances between states are measured in the model's own `half`."""

    centre: Array
    half: Array

    @classmethod
    def of(cls, net: ContinuousNet | DiscreteNet) -> Self:
        """As far as the neurons typically drive each other. For two, it holds every attractor."""
        if isinstance(net, DiscreteNet):
            return cls(np.zeros(net.size), np.maximum(1, np.abs(net.start)))
        return cls.around(net.W, net.bias)

    @classmethod
    def around(cls, W: Array, bias: Array) -> Self:
        """That of a flow, or of each in a stack of them."""
        return cls(bias, np.maximum(1, 1.5 * np.linalg.norm(W, axis=-1)))

    def scaled(self, states: Array) -> Array:
        return (states - self.centre) / self.half

    def random(self, rng: np.random.Generator, count: int) -> Array:
        return self.centre + self.half * rng.uniform(-1, 1, (count, len(self.half)))

    def part(self, axes: Sequence[int], bounds: ArrayLike | None) -> "Box":
        """A box on these axes: `bounds` is (low, high), or one such pair for each."""
        own = Box(self.centre[list(axes)], self.half[list(axes)])
        if bounds is None:
            return own
        single = np.array(bounds, object).ndim == 1
        ends = numbers("`bounds`", bounds, (2,) if single else (None, 2)).reshape(-1, 2)
        if len(ends) not in (1, len(axes)):
            raise InputError(
                f"`bounds` needs one low:high, or {len(axes)} of them, not {len(ends)}"
            )
        low, high = np.broadcast_to(ends, (len(axes), 2)).T
        if not (low < high).all():
            raise InputError("`bounds` must run from low to high, as in -3:3")
        own.check_near("`bounds`", np.array([low, high]))
        return Box((low + high) / 2, (high - low) / 2)

    def check_near(self, name: str, states: Array) -> None:
        if np.abs(self.scaled(states)).max() > _FARTHEST:
            raise InputError(
                f"{name} is over the limit of {_FARTHEST:,.0f} times the net's own range"
            )


@dataclass(frozen=True, eq=False)
class Grid:
    """Cell (i, j) is the state `at`, with x[i] and y[j] on the two axes of `plane`."""

    plane: tuple[int, int]
    x: Array
    y: Array
    at: Array

    @classmethod
    def of(
        cls,
        net: ContinuousNet | DiscreteNet,
        count: int,
        bounds: ArrayLike | None = None,
        plane: Sequence[int] | None = None,
        at: ArrayLike | None = None,
    ) -> Self:
        if net.size < 2:
            raise InputError("a net with one state has no plane: use `random`")
        count, plane = whole("`grid`", count, 2, MAX_GRID), (0, 1) if plane is None else plane
        if len(plane) != 2 or plane[0] == plane[1] or not set(plane) <= set(range(net.size)):
            raise InputError(
                f"`plane` needs two different states from x1 to x{net.size}, as in 1,2"
            )
        box, plane = Box.of(net), (int(plane[0]), int(plane[1]))
        if np.ndim(np.array(at, object)) == 1 and 1 < np.size(at) == net.size - 2:  # type: ignore[arg-type]
            others, at = numbers("`at`", at, (None,)), np.zeros(net.size)
            at[np.delete(np.arange(net.size), plane)] = others
        at = one_or_each("`at`", 0 if at is None else at, net.size)
        box.check_near("`at`", at)
        view = box.part(plane, bounds)
        x, y = np.linspace(view.centre - view.half, view.centre + view.half, count).T
        return cls(plane, x, y, at)

    @property
    def count(self) -> int:
        return len(self.x) ** 2

    def all_states(self) -> Array:
        """Every start in double precision, a row for each."""
        cells = np.arange(len(self.x))
        return self.crossing(cells[:, None], cells, float).T

    def states(self, cells: Array) -> Array:
        """The starts at these places in the flattened grid, shaped (size, cells)."""
        return self.crossing(*np.divmod(cells, len(self.x)))

    def crossing(self, i: Array, j: Array, dtype: type = np.float32) -> Array:
        """The same, for rows i and columns j that broadcast against each other."""
        states: Array = np.empty((len(self.at), *np.broadcast_shapes(i.shape, j.shape)), dtype)
        varied: dict[int, Array] = {
            self.plane[0]: self.x[i].astype(dtype),
            self.plane[1]: self.y[j].astype(dtype),
        }
        for k, value in enumerate(self.at):
            states[k] = varied.get(k, value)
        return states.reshape(len(self.at), -1)


@dataclass(frozen=True, eq=False)
class Scatter:
    """Starts spread evenly at random through a box. `points` has a row for each."""

    box: Box
    points: Array

    @classmethod
    def of(cls, box: Box, count: int, seed: int, option: str = "`random`") -> Self:
        shape = whole(option, count, 1, MAX_RANDOM // len(box.half)), len(box.half)
        points = np.random.default_rng(whole("`seed`", seed, 0, 2**64 - 1)).random(
            shape, np.float32
        )
        points *= 2 * box.half
        points += box.centre - box.half
        return cls(box, points)

    @property
    def count(self) -> int:
        return len(self.points)

    def states(self, cells: Array) -> Array:
        return self.points[cells].T
