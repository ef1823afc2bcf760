"""The continuous-time network."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import product as pairs
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.numerics.arrays import padded, product
from oscdesign.systems.box import Box
from oscdesign.systems.net import Net
from oscdesign.systems.readout import Readout
from oscdesign.systems.squash import Squash
from oscdesign.systems.system import TimeScales
from oscdesign.targets.target import Target
from oscdesign.values import Array, numbers, one_or_each, positive, unchecked


def leaky_velocity(x: Any, synaptic: Any, tau: Any, bias: Any) -> Any:
    """ẋ = (−x − synaptic + bias) / τ. In a free run `synaptic` is W s(x)."""
    return (bias - x - synaptic) * (1 / tau)  # XLA would divide for every state


@dataclass(frozen=True, eq=False, repr=False, init=False)
class ContinuousNet(Net):
    """dx/dt = (−x − W s(x) + bias) / tau + I, with outputs = readout(x).

    `W[i, j]` carries neuron j to neuron i. The squash s is a `Squash` or its name. The input I is
    given at run time.
    """

    W: Array
    tau: Array
    bias: Array
    squash: Squash

    positive = ("tau", "alpha")
    vectorized = True

    def __init__(
        self,
        W: ArrayLike,
        tau: ArrayLike = 1.0,
        bias: ArrayLike = 0.0,
        squash: Squash | str = "tanh",
        readout: Readout | None = None,
        channels: tuple[str, ...] | None = None,
        x0: ArrayLike | None = None,
        period: float | None = None,
        target: Target | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        size = len(numbers("W", W, (None, None)))
        vars(self).update(
            W=numbers("W", W, (size, size)),
            tau=one_or_each("tau", tau, size),
            bias=one_or_each("bias", bias, size),
            squash=squash if isinstance(squash, Squash) else Squash(squash),
        )
        positive("every tau", self.tau.min())
        self._fill(size, readout, channels, x0, period, target, notes)

    def rule(self, x: Any) -> Any:
        synaptic = product(self.W, self.squash(x))
        return leaky_velocity(x, synaptic, padded(self.tau, x), padded(self.bias, x))

    def outputs(self, x: Any) -> Any:
        return self.readout(x)

    @property
    def state_names(self) -> tuple[str, ...]:
        plain = np.array_equal(self.readout.matrix, np.eye(self.size))
        return self.channels if plain and not self.readout.offset.any() else super().state_names

    @property
    def params(self) -> dict[str, Any]:
        alpha = {"alpha": self.squash.alpha} if self.squash.name == "alpha" else {}
        return {"W": self.W, "tau": self.tau, "bias": self.bias, **alpha}

    def rebuilt(self, params: Mapping[str, Any]) -> Self:
        alpha = params.get("alpha")
        if isinstance(alpha, np.ndarray) and not alpha.ndim:
            alpha = float(alpha)
        squash = unchecked(self.squash, alpha=alpha)
        return unchecked(self, W=params["W"], tau=params["tau"], bias=params["bias"], squash=squash)

    @property
    def size(self) -> int:
        return len(self.W)

    def near_origin(self, target: Target) -> Array:
        start = super().near_origin(target)
        if "limbs" in self.notes:  # limbs that start exactly alike can never draw apart
            start[0] *= 2
        return start

    @property
    def box(self) -> Box:
        """As far as the neurons typically drive each other. For two, it holds every attractor."""
        centre, swing, least = self.bias, 1.0, 1.0
        if self.squash.name == "logistic":  # it swings about a half
            centre, swing = self.bias - self.W.sum(axis=1) / 2, 0.5
        elif self.squash.name == "relu":  # it has no scale of its own, so the biases set one
            largest = np.abs(self.bias).max(axis=0)
            swing = least = largest + (largest == 0)
        return Box(centre.T, np.maximum(least, 1.5 * swing * np.linalg.norm(self.W, axis=1)).T)

    @property
    def time_scales(self) -> TimeScales:
        gains, tau = np.abs(self.W * self.squash.steepest).T.mT, self.tau.T
        bound = (np.eye(self.size) + gains) / tau[..., None]
        rate = np.abs(np.linalg.eigvals(bound)).max(axis=-1)
        if self.size > 4:  # for many neurons, the norm bounds the Jacobian more tightly
            coupling = (self.W * self.squash.steepest).T.mT / tau[..., None]
            rate = np.minimum(rate, 1 / tau.min(axis=-1) + np.linalg.matrix_norm(coupling, ord=2))
        return TimeScales(rate, tau.max(axis=-1))

    @property
    def structure(self) -> Hashable:
        return self.squash.name

    def roughly(self) -> Self:
        if self.squash.name != "tanh":
            return self
        return unchecked(self, squash=unchecked(self.squash, name="rough"))

    @property
    def variables(self) -> dict[str, Array]:
        return super().variables | {"gain": np.array(1.0), "input": np.zeros(self.size)}

    def with_variables(self, variables: Mapping[str, Array]) -> Self:
        """`gain` multiplies every weight, and a constant `input` is a bias."""
        W = variables["gain"] * variables["W"]
        bias = variables["bias"] + variables["tau"] * variables["input"]
        return self.rebuilt({**variables, "W": W, "bias": bias})

    def sliders(self, plane: tuple[int, int]) -> list[str]:
        """Those of the two neurons in the plane."""
        shown = [k + 1 for k in plane]
        names = [f"w{i},{j}" for i, j in pairs(shown, shown)]
        names += [f"{key}{k}" for key, k in pairs(("tau", "input"), shown)]
        return [*names, "alpha" if self.squash.alpha else "gain"]

    def leeway(self, name: str, value: float) -> float:
        return 2 / self.tau.mean() if name == "input" else max(2, abs(value))
