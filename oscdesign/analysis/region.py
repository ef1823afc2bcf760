"""Where starts are placed: a model's own box, a grid in a plane, or at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.box import Box
from oscdesign.systems.system import System
from oscdesign.values import Array, numbers, one_or_each, whole

MAX_GRID = 10_000  # its labels take 200 MB, and their repair and times about 1 GB more
MAX_RANDOM = 100_000_000  # starts × states: 400 MB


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
        system: System,
        count: int,
        bounds: ArrayLike | None = None,
        plane: Sequence[int] | None = None,
        at: ArrayLike | None = None,
    ) -> Self:
        if system.size < 2:
            raise InputError("a model with one state has no plane: use `random`")
        count, plane = whole("`grid`", count, 2, MAX_GRID), (0, 1) if plane is None else plane
        if len(plane) != 2 or plane[0] == plane[1] or not set(plane) <= set(range(system.size)):
            raise InputError(
                f"`plane` needs two different states of the {system.size}, as in `plane=[0, 1]`"
            )
        box, plane = system.box, (int(plane[0]), int(plane[1]))
        if np.ndim(np.array(at, object)) == 1 and 1 < np.size(at) == system.size - 2:  # type: ignore[arg-type]
            others, at = numbers("`at`", at, (None,)), np.zeros(system.size)
            at[np.delete(np.arange(system.size), plane)] = others
        at = one_or_each("`at`", 0 if at is None else at, system.size)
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
        rng = np.random.default_rng(whole("`seed`", seed, 0, 2**64 - 1))
        points = rng.random(shape, np.float32)
        points *= 2 * box.half
        points += box.centre - box.half
        return cls(box, points)

    @property
    def count(self) -> int:
        return len(self.points)

    def states(self, cells: Array) -> Array:
        return self.points[cells].T


def nullclines(rollout: Rollout, grid: Grid) -> list[list[Array]]:
    """For each of two states, the curves on which it stands still."""
    from contourpy import contour_generator

    rates = rollout.velocity(grid.all_states()).T.reshape(2, len(grid.x), len(grid.y))
    lines = (contour_generator(grid.x, grid.y, rate.T).lines(0) for rate in rates)
    return [[np.asarray(line)[:, grid.plane] for line in each] for each in lines]
