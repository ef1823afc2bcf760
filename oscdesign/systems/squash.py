"""The squashing function s, for NumPy and JAX arrays alike."""

from dataclasses import dataclass
from typing import Any

from oscdesign.errors import InputError
from oscdesign.values import positive


def squashed(name: str, x: Any, alpha: Any) -> Any:
    """s(x). Here α may be an array, so that compiled code can take any."""
    if name == "linear":
        return x
    xp = x.__array_namespace__()
    return xp.tanh(xp.tanh(alpha * x / 2) if name == "alpha" else x)


@dataclass(frozen=True)
class Squash:
    """`tanh`, `linear`, or Jouffroy's `alpha`: s(x) = tanh(tanh(αx / 2))."""

    name: str = "tanh"
    alpha: float | None = None

    def __post_init__(self) -> None:
        if self.name not in ("tanh", "linear", "alpha"):
            raise InputError(f"the squash must be tanh, linear or alpha, not {self.name!r}")
        if (self.name == "alpha") != (self.alpha is not None):
            raise InputError("the alpha squash needs a value of alpha, and no other takes one")
        if self.alpha is not None:
            object.__setattr__(self, "alpha", positive("alpha", self.alpha))

    def __call__(self, x: Any) -> Any:
        return squashed(self.name, x, self.alpha)

    def slope(self, x: Any) -> Any:
        xp = x.__array_namespace__()
        if self.name == "linear":
            return xp.ones_like(x)
        outer = 1 - self(x) ** 2
        if self.alpha is None:
            return outer
        return outer * (1 - xp.tanh(self.alpha * x / 2) ** 2) * self.alpha / 2
