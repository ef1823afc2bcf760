"""The wiring of a discrete-time net, and its notation: `4R`, `8x2(4)`, `3x2Rx2(2)`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from oscdesign.errors import InputError
from oscdesign.numerics.arrays import padded, product
from oscdesign.systems.squash import squashed

_LAYER = re.compile(r"([0-9]{1,9})_?(R?L?|LR)")
_NET = re.compile(r"([^()]+)(?:\(([0-9]{1,9})\))?")


class LayerShape(NamedTuple):
    """One layer, without its weights."""

    units: int
    recurrent: bool
    activation: str


@dataclass(frozen=True)
class Architecture:
    """Layers from first to last. The first listens to the last one's latest `delays` outputs.

    The state is each recurrent layer's previous output, then those taps, newest first.
    """

    layers: tuple[LayerShape, ...]
    delays: int

    @classmethod
    def parse(cls, text: str) -> Self:
        net = _NET.fullmatch("".join(str(text).upper().split()))
        found = [_LAYER.fullmatch(part) for part in re.split("[X×]", net[1])] if net else []
        parts = ((int(f[1]), "R" in f[2], "linear" if "L" in f[2] else "tanh") for f in found if f)
        layers = tuple(map(LayerShape._make, parts))
        if not net or len(layers) < len(found):
            raise InputError(
                f"`net={text!r}` is malformed: write layer sizes joined by x, with R after a "
                "recurrent layer, L after a linear one, and delays last in brackets, as in 4R, "
                "8x2(4) or 3x2Rx2(2)"
            )
        delays = int(net[2] or 0)
        if min(layer.units for layer in layers) < 1:
            raise InputError(f"`net={text!r}` has an empty layer: give each at least one unit")
        if not delays and not layers[0].recurrent:
            raise InputError(
                f"`net={text!r}` feeds nothing to its first layer: make that layer recurrent, as "
                "in 4R, or add delays, as in 8x2(4)"
            )
        return cls(layers, delays)

    def __str__(self) -> str:
        marks = {"tanh": "", "linear": "L", "logistic": " logistic", "relu": " relu"}
        layers = (f"{units}{'R' if own else ''}{marks[kind]}" for units, own, kind in self.layers)
        return "x".join(layers) + (f"({self.delays})" if self.delays else "")

    @cached_property
    def neurons(self) -> int:
        return sum(layer.units for layer in self.layers)

    @cached_property
    def taps(self) -> int:
        return self.delays * self.layers[-1].units

    @cached_property
    def size(self) -> int:
        """The length of the state."""
        return self.taps + sum(layer.units for layer in self.layers if layer.recurrent)

    @cached_property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """Of each layer's matrix [W R bias], which has a row for each unit."""
        before = (self.taps, *(layer.units for layer in self.layers[:-1]))
        return tuple(
            (units, inputs + (units if recurrent else 0) + 1)
            for (units, recurrent, _), inputs in zip(self.layers, before, strict=True)
        )

    @cached_property
    def weights(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes)

    @cached_property
    def newest(self) -> tuple[int, ...]:
        """Where each copy of the last layer's latest output begins in the state."""
        first_tap, last = self.size - self.taps, self.layers[-1]
        own = (first_tap - last.units,) if last.recurrent else ()
        return (*own, first_tap) if self.delays else own

    def matrices(self, weights: Any) -> list[Any]:
        """Cut a flat vector of weights into the layers' matrices."""
        matrices, used = [], 0
        for rows, columns in self.shapes:
            matrices.append(weights[used : used + rows * columns].reshape(rows, columns))
            used += rows * columns
        return matrices

    def route(self, x: Any, respond: Callable[[int, Any], Any]) -> tuple[Any, Any]:
        """One step's new state and last layer's output. The state runs down the first axis.

        `respond(k, inputs)` gives layer k's output. Its inputs are the layer before, then its own
        previous output if it is recurrent. Derivatives take the same route as the values.
        """
        xp, kept, used = x.__array_namespace__(), [], 0
        y = taps = x[self.size - self.taps :]
        for k, (units, recurrent, _) in enumerate(self.layers):
            if recurrent:
                y = respond(k, xp.concat([y, x[used : used + units]]))
                kept.append(y)
                used += units
            else:
                y = respond(k, y)
        return xp.concat([*kept, y, taps])[: self.size], y

    def activate(self, k: int, matrix: Any, inputs: Any) -> Any:
        """Layer k's output, y = activation(W · input + R · y_previous + bias)."""
        drive = product(matrix[:, :-1], inputs, fused=False) + padded(matrix[:, -1], inputs)
        return squashed(self.layers[k].activation, drive)

    def step(self, matrices: list[Any], x: Any) -> tuple[Any, Any]:
        """The dynamics, for NumPy and JAX arrays shaped (size, ...)."""
        return self.route(x, lambda k, inputs: self.activate(k, matrices[k], inputs))

    def latest_output(self, matrices: list[Any], x: Any) -> Any:
        """The last layer's output in the step that led to x."""
        if self.newest:
            return x[self.newest[0] :][: self.layers[-1].units]
        # The state ends with the last recurrent layer, and the layers after it follow from that.
        last = max(k for k, layer in enumerate(self.layers) if layer.recurrent)
        y = x[-self.layers[last].units :]
        for k in range(last + 1, len(self.layers)):
            y = self.activate(k, matrices[k], y)
        return y
