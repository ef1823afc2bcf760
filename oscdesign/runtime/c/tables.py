"""The nets' numbers, laid out as the tables that cpg.c reads."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oscdesign.runtime.loop.prepared_gait import PreparedGait
from oscdesign.runtime.loop.runners import MOST_STATE, FlowRunner, most_alpha
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.values import Array

_KINDS = ("tanh", "linear", "alpha", "logistic", "relu", "map")  # as the enum in cpg.c
_SQUASH_OPERATIONS = 21


@dataclass
class Tables:
    """Rows are sparse: zero weights take no room and no time."""

    weight: list[float] = field(default_factory=list)
    column: list[int] = field(default_factory=list)
    row_start: list[int] = field(default_factory=lambda: [0])
    bias: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)
    gaits: list[dict[str, float]] = field(default_factory=list)  # `net` in cpg.c, in its order
    operations: list[int] = field(default_factory=list)  # in a step of each net

    def add(self, gait: PreparedGait) -> None:
        net, unit_rows, sources = gait.net, len(self.bias), len(self.sources)
        playback, runner = gait.playback, gait.playback.runner
        weights_before, rates = len(self.weight), len(self.values)
        if isinstance(net, ContinuousNet):
            assert isinstance(runner, FlowRunner)
            self._rows(np.c_[runner.W, -runner.senses], net.bias)
            self._values(runner.step / net.tau)
            kind, alpha, most_input = net.squash.name, net.squash.alpha, MOST_STATE / net.tau.max()
            # Four stages and the slope each squash every neuron, and do six more things to it.
            squashes = {"linear": 0, "relu": 0, "alpha": 2}.get(kind, 1)
            passes, each = 5, squashes * _SQUASH_OPERATIONS + 9 + 3 * bool(runner.limbs)
        else:
            self._map(net)
            kind, alpha, most_input, passes, each = "map", None, 0, 1, _SQUASH_OPERATIONS + 1
        inner = passes * (2 * (len(self.weight) - weights_before) + each * net.neurons)
        signal_rows, weights_before = len(self.bias), len(self.weight)
        self._rows(runner.matrix, runner.offset)
        self.operations.append(inner + 4 * (len(self.weight) - weights_before))
        fields = dict(
            frequency=1 / gait.period,
            lap=float(playback.lap),
            step=float(runner.step),
            alpha=float(alpha or 0),
            most_alpha=float(most_alpha(net)),
            most_input=float(most_input),
            origin=gait.origin,
            duty=gait.duty or 0.0,
            kind=_KINDS.index(kind),
            states=net.size,
            width=playback.checkpoints.shape[1],
            units=net.neurons,
            stride=playback.stride,
            checkpoints=len(playback.checkpoints),
            unit_rows=unit_rows,
            signal_rows=signal_rows,
            rates=rates,
            starts=self._values(playback.checkpoints),
            rest=self._values(gait.rests),
            dial=self._values(playback.dial),
            touchdowns=self._values(runner.limbs.delays if runner.limbs else gait.touchdowns),
            sources=sources,
        )
        self.gaits.append(fields)

    def _rows(self, matrix: Array, bias: Array, columns: Array | None = None) -> None:
        columns = np.arange(matrix.shape[1]) if columns is None else columns
        for row in matrix:
            self.weight += row[row != 0].tolist()
            self.column += columns[row != 0].tolist()
            self.row_start.append(len(self.weight))
        self.bias += bias.tolist()

    def _values(self, values: Array) -> int:
        self.values += values.ravel().tolist()
        return len(self.values) - values.size

    def _map(self, net: DiscreteNet) -> None:
        """Send indices along the net's own routes, to learn what each unit listens to."""
        kinds: list[int] = []

        def respond(k: int, inputs: Any) -> Array:
            matrix = net.matrices[k]
            self._rows(matrix[:, :-1], matrix[:, -1], inputs)
            kinds.extend([_KINDS.index(net.layers[k].activation)] * len(matrix))
            return net.size + np.arange(len(kinds) - len(matrix), len(kinds))

        routed = net.architecture.route(np.arange(net.size), respond)
        self.sources += np.concatenate(routed).tolist() + kinds
