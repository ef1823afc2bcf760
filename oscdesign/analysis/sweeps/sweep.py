"""Every attractor at each value of one or two parameters."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.analysis.basins.scan import one_blas_thread
from oscdesign.analysis.region import Box
from oscdesign.analysis.sweeps.parameters import AnyNet, Variation
from oscdesign.analysis.sweeps.rows import KINDS
from oscdesign.chunks import running
from oscdesign.disk import PathLike
from oscdesign.errors import InputError
from oscdesign.orbits.attractor import CYCLE
from oscdesign.values import Array, Progress, numbers, silent, whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from oscdesign.analysis.sweeps.branches import Event

MAX_CELLS, MAX_ALONG_LINE = 1_000_000, 10_000
_STARTS = {1: 256, 2: 32}  # at each value, by the number of parameters
_QUICK_RUNS, _SURVEYS = 2**15, 8  # in a chunk


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """`rows` has one for each value and attractor. Its fields are in docs/sweeps.md."""

    model: AnyNet
    names: tuple[str, ...]
    values: tuple[Array, ...]
    rows: Array
    events: "tuple[Event, ...]"
    starts: int

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.values))

    def values_at(self, cells: Array) -> Array:
        """A row of the parameters' values for each cell."""
        places = np.unravel_index(cells, self.shape)
        return np.column_stack([axis[k] for axis, k in zip(self.values, places, strict=True)])

    def net_at(self, cell: int) -> AnyNet:
        return Variation.of(self.model, self.names).net_at(self.values_at(np.array([cell]))[0])

    @cached_property
    def period(self) -> Array:
        """Of the cycle with the largest share at each value. NaN where there is none."""
        cycles = np.sort(self.rows[self.rows["kind"] == CYCLE], order=["cell", "share"])
        cycles = cycles[np.diff(cycles["cell"], append=-1) != 0]
        period = np.full(self.shape, np.nan)
        period.flat[cycles["cell"]] = cycles["period"]
        return period

    @cached_property
    def regimes(self) -> tuple[list[str], Array]:
        """Each mixture of attractors in words, commonest first, and its index at each value."""
        size = int(np.prod(self.shape))
        counts = [np.bincount(self.rows["cell"], self.rows["kind"] == k, size) for k in KINDS]
        mixtures, index, cells = np.unique(
            np.transpose(counts).astype(int), axis=0, return_inverse=True, return_counts=True
        )
        order = np.argsort(-cells, kind="stable")
        return [*map(_in_words, mixtures[order])], np.argsort(order)[index].reshape(self.shape)

    def figures(self) -> dict[str, Any]:
        """Ready for JSON."""
        names, index = self.regimes
        return {
            "parameters": dict(zip(self.names, (v.tolist() for v in self.values), strict=True)),
            "rows": len(self.rows),
            "starts": self.starts,
            "regimes": {name: float(np.mean(index == k)) for k, name in enumerate(names)},
            "events": list(map(asdict, self.events)),
        }

    def save(self, path: PathLike) -> None:
        """Write the rows as CSV, atomically."""
        from oscdesign.views.sweep_table import write_sweep

        write_sweep(self, path)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draw the bifurcation diagram, or a map of the regimes, and save it."""
        from oscdesign.views.style import saved
        from oscdesign.views.sweep_plots import sweep_figure

        return saved(sweep_figure(self), path)

    def __repr__(self) -> str:
        from oscdesign.views.sweep_summary import sweep_summary

        return sweep_summary(self)


def sweep(
    model: AnyNet,
    vary: Mapping[str, ArrayLike],
    *,
    starts: int | None = None,
    bounds: ArrayLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Find the attractors at each value of one or two parameters, and follow them.

    Args:
        vary: The values of each parameter, by a name such as "alpha", "tau1" or "w1,2+-w2,1".
            These names count from 1. The values are sorted.
        starts: How many starts the shares are taken from. By default 256, or 32 for two parameters.
        bounds: Their range: (low, high), or a pair for each state. By default each net's own.
        workers: The threads to use. By default one a core.
        executor: Runs the chunks instead, as a Dask client's `get_executor()` does.
        checkpoint: A folder that keeps finished chunks until the end, so that a job can resume.
    """
    if len(vary) not in (1, 2):
        raise InputError(f"`vary` takes one parameter or two, not {len(vary)}")
    variation = Variation.of(model, list(vary))
    axes = tuple(np.unique(numbers(f"the values of {k}", v, (None,))) for k, v in vary.items())
    most = MAX_ALONG_LINE if len(axes) == 1 else MAX_CELLS
    whole("the number of values", int(np.prod([*map(len, axes)])), 1, most)
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    if np.abs(grid).max() > 1e6:
        raise InputError("`vary` takes values up to a million in size")
    variation.arrays(np.array([grid.min(axis=0), grid.max(axis=0)]))  # refuses a τ of 0 at once
    starts = _STARTS[len(axes)] if starts is None else whole("`starts`", starts, 1, 4096)
    box = None if bounds is None else Box.of(model).part(range(model.size), bounds)

    from oscdesign.analysis.sweeps import branches
    from oscdesign.analysis.sweeps.cells import Cells

    cells = Cells(variation, starts, box)
    size = max(1, 2 * _QUICK_RUNS // (starts * model.size)) if cells.quick else _SURVEYS
    parts = [(first, grid[first : first + size]) for first in range(0, len(grid), size)]
    with (
        running((cells, axes), workers, executor, checkpoint, progress) as runner,
        one_blas_thread(),
    ):
        rows, events = runner.joined(cells, parts, "sweeping"), list[branches.Event]()
        if len(axes) == 1:
            rows, events = branches.along_line(variation, axes[0], rows, progress)
        else:
            rows = branches.over_plane(rows, tuple(map(len, axes)), Box.of(model).half)
    return Sweep(model, tuple(vary), axes, rows, tuple(events), starts)


def _in_words(counts: Array) -> str:
    names = (("fixed point", "fixed points"), ("cycle", "cycles"), ("torus or chaos",) * 2)
    parts = [f"{n} {name[n > 1]}" for n, name in zip(counts.tolist(), names, strict=True) if n]
    return " and ".join(parts) or "no attractor found"
