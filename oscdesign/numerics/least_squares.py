"""Levenberg–Marquardt on normal equations that the caller builds.

SciPy's solvers factor the whole Jacobian, and ours are tall and structured. Importing
`scipy.optimize` also takes longer than a typical design.
"""

from collections.abc import Iterator
from typing import Protocol, Self, TypeVar

import numpy as np

from oscdesign.values import Array


class Point(Protocol):
    """A problem evaluated at some parameters."""

    @property
    def parameters(self) -> Array: ...

    @property
    def cost(self) -> float:
        """The sum of the squared residuals r."""

    def moved_to(self, parameters: Array) -> Self:
        """The same problem at other parameters."""

    def normal_equations(self) -> tuple[Array, Array]:
        """JᵀJ and Jᵀr, for the Jacobian J of r."""


P = TypeVar("P", bound=Point)


def descend(point: P, steps: int, gain: float, damping: float = 1e-3) -> Iterator[P]:
    """Yield ever better points, until three steps together cut the cost by less than `gain`."""
    costs = [point.cost]
    for _ in range(steps):
        curvature, gradient = point.normal_equations()
        identity, boost = np.eye(len(gradient)), 2.0
        while True:
            step = -np.linalg.solve(curvature + damping * identity, gradient)
            trial = point.moved_to(point.parameters + step)
            if trial.cost < point.cost:
                break
            damping, boost = damping * boost, 2 * boost
            if damping > 1e12:
                return
        # Nielsen's rule: trust the linear model as far as it predicted this step.
        agreement = (point.cost - trial.cost) / (step @ (damping * step - gradient))
        damping = max(damping * max(1 / 3, 1 - (2 * agreement - 1) ** 3), 1e-14)
        point = trial
        yield point
        costs.append(point.cost)
        if len(costs) > 3 and costs[-1] > (1 - gain) * costs[-4]:
            return
