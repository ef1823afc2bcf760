"""A range of states. Distances between states are measured in a system's own box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.values import Array, numbers

FAR = 1e6  # in the box's units; a run that gets so far has diverged
_FARTHEST_START = 1e4


@dataclass(frozen=True, eq=False)
class Box:
    """centre ± half. For a stack of systems, each is shaped (systems, 1, size)."""

    centre: Array
    half: Array

    @classmethod
    def within(cls, bounds: ArrayLike, size: int | None = None) -> Self:
        """`bounds` is (low, high), or one such pair for each state."""
        single = np.array(bounds, object).ndim == 1
        ends = numbers("`bounds`", bounds, (2,) if single else (None, 2)).reshape(-1, 2)
        size = size or len(ends)
        if len(ends) not in (1, size):
            raise InputError(f"`bounds` needs one range, or {size} of them, not {len(ends)}")
        low, high = np.broadcast_to(ends, (size, 2)).T
        if not (low < high).all():
            raise InputError("`bounds` must run from low to high")
        return cls((low + high) / 2, (high - low) / 2)

    @property
    def ends(self) -> Array:
        """Two rows: the lowest states and the highest."""
        return np.array([self.centre - self.half, self.centre + self.half])

    def scaled(self, states: Array) -> Array:
        return (states - self.centre) / self.half

    def random(self, rng: np.random.Generator, count: int) -> Array:
        return self.centre + self.half * rng.uniform(-1, 1, (count, len(self.half)))

    def nudges(self, rng: np.random.Generator, count: int, share: float) -> Array:
        """Random offsets about zero, over `share` of the box's width."""
        return share * (self.random(rng, count) - self.centre)

    def filled(self, count: int) -> Array:
        """Multiples of irrational numbers fill a box more evenly than random ones do."""
        size, root = self.half.shape[-1], 2.0
        for _ in range(40):
            root = (1 + root) ** (1 / (size + 1))
        unit = (0.5 + np.outer(np.arange(1, count + 1), root ** -np.arange(1.0, size + 1))) % 1
        if size > 4:  # there it takes thousands of them to stop lining up
            unit = np.random.default_rng(0).random(unit.shape)
        return self.centre + self.half * (2 * unit - 1)

    def part(self, axes: Sequence[int], bounds: ArrayLike | None) -> "Box":
        """A box on these axes, within `bounds` or else this one's own."""
        own = Box(self.centre[list(axes)], self.half[list(axes)])
        box = own if bounds is None else Box.within(bounds, len(axes))
        own.check_near("`bounds`", box.ends)
        return box

    def check_near(self, name: str, states: Array) -> None:
        if np.abs(self.scaled(states)).max() > _FARTHEST_START:
            raise InputError(
                f"{name} is over the limit of {_FARTHEST_START:,.0f} times the model's own range"
            )
