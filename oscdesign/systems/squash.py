"""The squashing function s, for NumPy and JAX arrays alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.values import positive

UNITS = ("tanh", "linear", "logistic", "relu")


def squashed(name: str, x: Any, alpha: Any = None) -> Any:
    if name == "linear":
        return x
    if name == "tanh":
        return _tanh(x)
    xp = x.__array_namespace__()
    if name == "logistic":  # this form cannot overflow
        return 0.5 + 0.5 * xp.tanh(x / 2)
    if name == "relu":  # the real part picks the branch, so that a complex step gives the slope
        return xp.where(x.real > 0, x, 0)
    if name == "rough":  # a Padé approximant: within 0.0014 of tanh, at half the cost
        x = xp.clip(x, -3.6467, 3.6467)
        square = x * x
        return x * (945 + square * (105 + square)) / (945 + square * (420 + 15 * square))
    return xp.tanh(xp.tanh(alpha * x / 2))


def _tanh(x: Any) -> Any:
    if not isinstance(x, np.ndarray):
        return x.__array_namespace__().tanh(x)
    if x.size <= 64 or x.dtype.kind != "c":
        return np.tanh(x)
    # For the tiny imaginary part of a complex step this is exact, and many times as fast.
    y = np.empty_like(x)
    y.real = real = np.tanh(x.real)
    y.imag = x.imag * (1 - real * real)
    return y


@dataclass(frozen=True)
class Squash:
    """`tanh`, `linear`, `logistic`, `relu`, or Jouffroy's `alpha`: s(x) = tanh(tanh(αx / 2))."""

    name: str = "tanh"
    alpha: float | None = None

    def __post_init__(self) -> None:
        if self.name not in (*UNITS, "alpha"):
            raise InputError(f"the squash must be {', '.join(UNITS)} or alpha, not {self.name!r}")
        if (self.name == "alpha") != (self.alpha is not None):
            raise InputError("the alpha squash needs a value of alpha, and no other takes one")
        if self.alpha is not None:
            object.__setattr__(self, "alpha", positive("alpha", self.alpha))

    def __call__(self, x: Any) -> Any:
        return squashed(self.name, x, self.alpha)

    @property
    def steepest(self) -> Any:
        """Its largest slope."""
        if self.alpha is not None:
            return self.alpha / 2
        return 0.25 if self.name == "logistic" else 1.0

    def slope(self, x: Any) -> Any:
        xp, y = x.__array_namespace__(), self(x)
        if self.alpha is not None:
            return (1 - y**2) * (1 - xp.tanh(self.alpha * x / 2) ** 2) * self.steepest
        if self.name == "logistic":
            return y * (1 - y)
        if self.name == "relu":
            return xp.sign(y)
        return 1 - y**2 if self.name == "tanh" else xp.ones_like(x)
