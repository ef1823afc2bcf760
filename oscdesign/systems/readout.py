"""The linear map from a network's neurons to the user's channels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oscdesign.targets.target import Target
from oscdesign.values import Array, numbers, one_or_each


@dataclass(frozen=True, eq=False)
class Readout:
    """outputs = matrix · x + offset."""

    matrix: Array
    offset: Array

    def __post_init__(self) -> None:
        matrix = numbers("the readout matrix", self.matrix, (None, None))
        offset = one_or_each("the readout offset", self.offset, len(matrix))
        vars(self).update(matrix=matrix, offset=offset)

    def __call__(self, x: Array) -> Array:
        return x @ self.matrix.T + self.offset

    def in_units_of(self, target: Target) -> Self:
        """Turn a readout of `target.standard` into one of all the target's channels."""
        restore = np.diag(target.deviation)[:, target.moving]
        return type(self)(restore @ self.matrix, restore @ self.offset + target.mean)
