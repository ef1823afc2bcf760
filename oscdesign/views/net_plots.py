"""Pictures of a net's weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.values import Array, numbered
from oscdesign.views.labels import short

_MOST_TICKS = 48


class Matrix(NamedTuple):
    title: str
    values: Array
    rows: Sequence[str]
    columns: Sequence[str]


def matrices_of(net: ContinuousNet | DiscreteNet) -> list[Matrix]:
    """The weights, then the readout unless it is the identity."""
    if isinstance(net, ContinuousNet):
        last = numbered("x", net.size)
        found = [Matrix("W", net.W, last, last)]
    else:
        found, last = [], numbered("tap ", net.architecture.taps)
        for k, (layer, values) in enumerate(zip(net.layers, net.matrices, strict=True), 1):
            units = numbered(f"{k}." if len(net.layers) > 1 else "x", len(values))
            inputs = (*last, *(() if layer.R is None else units), "bias")
            found.append(Matrix(f"Layer {k}", values, last := units, inputs))
    readout = net.readout.matrix
    if not np.array_equal(readout, np.eye(len(last))):
        # The channels have units of their own.
        shares = readout / (np.abs(readout).max(axis=1, keepdims=True) + 1e-300)
        found.append(Matrix("Readout, each row over its largest", shares, net.channels, last))
    return found


def plot_matrix(axes: Axes, matrix: Matrix) -> Axes:
    values, most = matrix.values, np.abs(matrix.values).max() or 1
    image = axes.imshow(values, cmap="RdBu_r", vmin=-most, vmax=most, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="weight")
    for axis, names in ((axes.yaxis, matrix.rows), (axes.xaxis, matrix.columns)):
        every = -(-len(names) // _MOST_TICKS)
        labels = [short(name) for name in names[::every]]
        axis.set_ticks(range(0, len(names), every), labels, size=8, parse_math=False)
    axes.tick_params("x", rotation=90 if len(matrix.columns) > 10 else 0)
    if values.shape[0] <= 16 and values.shape[1] <= 8:
        for (i, j), value in np.ndenumerate(values):
            ink = "white" if abs(value) > 0.6 * most else "black"
            if value:
                axes.text(j, i, f"{value:.2f}", color=ink, size=8, ha="center", va="center")
    axes.set(title=matrix.title, xlabel="from", ylabel="to")
    return axes
