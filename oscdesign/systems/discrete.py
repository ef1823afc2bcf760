"""The discrete-time network: layers with internal recurrence, tapped delays, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.systems.architecture import Architecture, LayerShape
from oscdesign.systems.net import Net
from oscdesign.systems.readout import Readout
from oscdesign.systems.system import NEAR_ORIGIN
from oscdesign.targets.shapes import is_circle
from oscdesign.targets.target import Target
from oscdesign.values import Array, numbers, positive, whole

MAX_DELAYS = 10_000


def near_origin(size: int, target: Target) -> Array:
    """P_ss's second start. Hagner et al. put it nearer the origin for the circle."""
    return np.full(size, 1e-4 if is_circle(target) else NEAR_ORIGIN)


@dataclass(frozen=True, eq=False)
class Layer:
    """y = activation(W · input + R · y_previous + bias). The activation is tanh or linear."""

    W: Array | None
    R: Array | None
    bias: Array
    activation: str = "tanh"

    def __post_init__(self) -> None:
        if self.activation not in ("tanh", "linear"):
            raise InputError(f"the activation must be tanh or linear, not {self.activation!r}")
        bias = numbers("bias", self.bias, (None,))
        if not len(bias):
            raise InputError("bias is empty: give one for each unit")
        vars(self).update(
            W=None if self.W is None else numbers("W", self.W, (len(bias), None)),
            R=None if self.R is None else numbers("R", self.R, (len(bias), len(bias))),
            bias=bias,
        )


@dataclass(frozen=True, eq=False, repr=False, init=False)
class DiscreteNet(Net):
    """A step takes `dt`. The first layer's input is the last one's latest `delays` outputs.

    The state is each recurrent layer's previous output, then those taps, newest first. The
    readout applies to the last layer's output.
    """

    layers: tuple[Layer, ...]
    delays: int
    dt: float

    def __init__(
        self,
        layers: Sequence[Layer],
        delays: int = 0,
        dt: float = 1.0,
        readout: Readout | None = None,
        channels: tuple[str, ...] | None = None,
        x0: ArrayLike | None = None,
        period: float | None = None,
        target: Target | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        vars(self).update(
            layers=tuple(layers),
            delays=whole("delays", delays, 0, MAX_DELAYS),
            dt=positive("dt", dt),
        )
        if not layers or not self.size:
            raise InputError("a discrete net needs a recurrent layer, or a layer and delays")
        inputs = self.architecture.taps
        for number, layer in enumerate(layers, 1):
            if inputs and layer.W is None:
                raise InputError(f"layer {number} has {inputs} inputs, so it needs W")
            if not inputs and layer.W is not None:
                raise InputError("layer 1 has W, but no delays feed it: set delays, or drop W")
            if inputs:
                numbers(f"layer {number}'s W", layer.W, (len(layer.bias), inputs))
            inputs = len(layer.bias)
        self._fill(inputs, readout, channels, x0, period, target, notes)

    @classmethod
    def of(cls, architecture: Architecture, weights: Array, **fields: Any) -> "DiscreteNet":
        """The net with this flat vector of weights."""
        layers = []
        for layer, matrix in zip(architecture.layers, architecture.matrices(weights), strict=True):
            W, R = np.split(
                matrix[:, :-1], [matrix.shape[1] - 1 - layer.units * layer.recurrent], 1
            )
            activation = "linear" if layer.linear else "tanh"
            layers.append(
                Layer(W if W.size else None, R if R.size else None, matrix[:, -1], activation)
            )
        return cls(layers, architecture.delays, **fields)

    @cached_property
    def architecture(self) -> Architecture:
        units = (
            LayerShape(len(layer.bias), layer.R is not None, layer.activation == "linear")
            for layer in self.layers
        )
        return Architecture(tuple(units), self.delays)

    @cached_property
    def matrices(self) -> list[Array]:
        return [
            np.column_stack([part for part in (layer.W, layer.R, layer.bias) if part is not None])
            for layer in self.layers
        ]

    @property
    def size(self) -> int:
        return self.architecture.size

    @property
    def neurons(self) -> int:
        return self.architecture.neurons

    @property
    def layout(self) -> str:
        return str(self.architecture)

    def near_origin(self, target: Target) -> Array:
        return near_origin(self.size, target)

    @property
    def likely_period(self) -> float:
        return self.period or 100 * self.dt

    def time_step(self, period: float) -> float:
        return self.dt

    def advance(self, x: Array, dt: float) -> Array:
        """One step. A map has no other step than its own, so `dt` is not used."""
        later, _ = self.architecture.step(self.matrices, x.reshape(-1, self.size).T)
        return later.T.reshape(x.shape)

    def drift(self, x: Array) -> Array:
        return self.advance(x, self.dt) - x

    def outputs(self, x: Array) -> Array:
        """The outputs of the step that led to x."""
        y = self.architecture.latest_output(self.matrices, x.reshape(-1, self.size).T)
        return self.readout(y.T.reshape(*x.shape[:-1], len(y)))
