"""The discrete-time network: layers with internal recurrence, tapped delays, or both."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product as pairs
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.numerics.arrays import namespace
from oscdesign.systems.architecture import Architecture, LayerShape
from oscdesign.systems.box import Box
from oscdesign.systems.net import Net
from oscdesign.systems.readout import Readout
from oscdesign.systems.squash import UNITS
from oscdesign.systems.system import NEAR_ORIGIN
from oscdesign.targets.shapes import is_circle
from oscdesign.targets.target import Target
from oscdesign.values import Array, numbers, positive, unchecked, whole

_PARTS = ("W", "R", "bias")
MAX_DELAYS = 10_000


def near_origin(size: int, target: Target) -> Array:
    """P_ss's second start. Hagner et al. put it nearer the origin for the circle."""
    return np.full(size, 1e-4 if is_circle(target) else NEAR_ORIGIN)


@dataclass(frozen=True, eq=False)
class Layer:
    """y = activation(W · input + R · y_previous + bias)."""

    W: Array | None
    R: Array | None
    bias: Array
    activation: str = "tanh"

    def __post_init__(self) -> None:
        if self.activation not in UNITS:
            raise InputError(f"the activation must be {', '.join(UNITS)}, not {self.activation!r}")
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

    discrete = vectorized = True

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
        if not isinstance(layers, Sequence) or not all(isinstance(x, Layer) for x in layers):
            raise InputError("`layers` must be a list of Layer(W, R, bias)")
        delays, dt = whole("delays", delays, 0, MAX_DELAYS), positive("dt", dt)
        vars(self).update(layers=tuple(layers), delays=delays, dt=dt)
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
            own = layer.units if layer.recurrent else 0
            W, R, bias = np.split(matrix, [-1 - own, -1], axis=1)
            layers.append(
                Layer(W if W.size else None, R if own else None, bias[:, 0], layer.activation)
            )
        return cls(layers, architecture.delays, **fields)

    @cached_property
    def architecture(self) -> Architecture:
        units = (LayerShape(len(x.bias), x.R is not None, x.activation) for x in self.layers)
        return Architecture(tuple(units), self.delays)

    @cached_property
    def matrices(self) -> list[Array]:
        """Each layer's [W R bias], for NumPy."""
        return self._joined(np)

    def _joined(self, xp: Any) -> list[Any]:
        parts = ([layer.W, layer.R, layer.bias] for layer in self.layers)
        return [xp.column_stack([part for part in each if part is not None]) for each in parts]

    def _with_matrices(self, x: Any) -> tuple[list[Any], Any]:
        """Both in one library's arrays. JAX's are not kept, as their trace will end."""
        kept = isinstance(x, np.ndarray) and "matrices" in vars(self)
        xp = np if kept else namespace(x, *self.params.values())
        return (self.matrices, x) if xp is np else (self._joined(xp), xp.asarray(x))

    def rule(self, x: Any) -> Any:
        return self.architecture.step(*self._with_matrices(x))[0]

    def outputs(self, x: Any) -> Any:
        """The outputs of the step that led to x."""
        return self.readout(self.architecture.latest_output(*self._with_matrices(x.T)).T)

    @property
    def params(self) -> dict[str, Any]:
        """Named by layer: `W@1`, `R@1`, `bias@1`, …"""
        return {
            f"{part}@{k}": getattr(layer, part)
            for (k, layer), part in pairs(enumerate(self.layers, 1), _PARTS)
            if getattr(layer, part) is not None
        }

    def rebuilt(self, params: Mapping[str, Any]) -> Self:
        layers = tuple(
            unchecked(layer, **{part: params.get(f"{part}@{k}") for part in _PARTS})
            for k, layer in enumerate(self.layers, 1)
        )
        net = unchecked(self, layers=layers)
        vars(net).pop("matrices", None)
        return net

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
    def box(self) -> Box:
        return Box(np.zeros(self.size), np.maximum(1, np.abs(self.start)))

    @property
    def structure(self) -> Hashable:
        return self.architecture, self.dt

    @property
    def variables(self) -> dict[str, Array]:
        return super().variables | {"gain": np.array(1.0)}

    def with_variables(self, variables: Mapping[str, Array]) -> Self:
        """`gain` multiplies every weight."""
        weights = {k: variables["gain"] * v for k, v in variables.items() if k[0] in "WR"}
        return self.rebuilt({**variables, **weights})

    def sliders(self, plane: tuple[int, int]) -> list[str]:
        """Those of two units of the first layer: the plane's, if it has them."""
        letter = "w" if self.layers[0].R is None else "r"
        count = min(self.params[f"{letter.upper()}@1"].shape)
        shown = [k + 1 for k in (plane if max(plane) < count else range(min(count, 2)))]
        weights = [f"{letter}{i},{j}" for i, j in pairs(shown, shown)]
        return [*weights, *(f"bias{k}" for k in shown), "gain"]

    def leeway(self, name: str, value: float) -> float:
        return 0.5
