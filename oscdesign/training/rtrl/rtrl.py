"""Real-time recurrent learning: a net's derivatives by its weights, carried forward in time.

With x ← F(x, w) and S = ∂x/∂w, each step does S ← F_x S + F_w. Teacher forcing of weight a then
moves the visible outputs that share of the way to the target, and scales their rows of S by 1 − a.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oscdesign.systems.architecture import Architecture
from oscdesign.values import Array


class Trace(NamedTuple):
    x: Any  # (size,)
    S: Any  # (size, weights)


class Learner(NamedTuple):
    """All that a training run carries from one cycle to the next."""

    w: Any
    trace: Trace
    memory: Any  # the trainer's own


@dataclass(frozen=True)
class Rtrl:
    """The last layer's first `visible` units follow the target. `forcing` runs from 0 to 1."""

    architecture: Architecture
    visible: int
    forcing: float
    held: int | None = None  # a layer whose last two units do not learn

    def begin(self, x: Any) -> Trace:
        """A start that does not depend on the weights."""
        return Trace(x, np.zeros((len(x), self.architecture.weights)))

    def step(self, w: Any, trace: Trace, teacher: Any) -> tuple[Trace, Any, Any]:
        """The next trace, and the visible outputs y and H = ∂y/∂w as they were before forcing."""
        wiring = self.architecture
        matrices, seen = wiring.matrices(w), []

        def value(k: int, inputs: Any) -> Any:
            seen.append((inputs, wiring.activate(k, matrices[k], inputs)))
            return seen[k][1]

        def derivative(k: int, by_weights: Any) -> Any:
            inputs, y = seen[k]
            drive = matrices[k][:, :-1] @ by_weights + self._direct(k, inputs)
            is_linear = wiring.layers[k].activation == "linear"
            return drive if is_linear else (1 - y**2)[:, None] * drive

        x, y = wiring.route(trace.x, value)
        S, H = wiring.route(trace.S, derivative)
        forced = Trace(self.force(x, teacher), (1 - self._share)[:, None] * S)
        return forced, y[: self.visible], H[: self.visible]

    def force(self, x: Any, teacher: Any) -> Any:
        spread = sum(
            x.__array_namespace__().pad(teacher, (first, len(x) - first - self.visible))
            for first in self.architecture.newest
        )
        return (1 - self._share) * x + self._share * spread

    @property
    def _share(self) -> Array:
        """How strongly each component of the state is forced."""
        share = np.zeros(self.architecture.size)
        for first in self.architecture.newest:
            share[first : first + self.visible] = self.forcing
        return share

    def _direct(self, k: int, inputs: Any) -> Any:
        """∂(drive of layer k)/∂w with its inputs held: each unit's inputs, in its own columns."""
        wiring = self.architecture
        columns = wiring.matrices(np.arange(wiring.weights))[k]
        # Constant masks, as XLA is slow to compute the indices of a tiled or scattered array.
        unit, source = (np.zeros((count, wiring.weights)) for count in columns.shape)
        np.put_along_axis(unit, columns, 1, axis=1)
        np.put_along_axis(source, columns.T, 1, axis=1)
        if k == self.held:
            unit[-2:] = 0
        return unit * (inputs @ source[:-1] + source[-1])
