"""Every attractor at each value of one or two parameters."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.analysis.basins.scan import one_blas_thread
from oscdesign.analysis.sweeps.parameters import Variation
from oscdesign.chunks import running
from oscdesign.disk import PathLike
from oscdesign.errors import InputError
from oscdesign.orbits.attractor import CHAOS, CYCLE, FIXED_POINT, NEUTRAL, TORUS
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.systems.system import System
from oscdesign.values import Array, Progress, numbers, silent, whole

if TYPE_CHECKING:
    from oscdesign.analysis.sweeps.branches import Event

MAX_CELLS, MAX_ALONG_LINE = 1_000_000, 10_000
_STARTS = {1: 256, 2: 32}  # at each value, by the number of parameters
_STACKED_RUNS = 2**15  # in a chunk
_WORDS = {
    FIXED_POINT: ("fixed point", "fixed points"),
    CYCLE: ("cycle", "cycles"),
    TORUS: ("torus", "tori"),
    CHAOS: ("chaotic attractor", "chaotic attractors"),
    NEUTRAL: ("continuum of cycles", "continua of cycles"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """`rows` has one for each value and attractor. Its fields are in docs/sweeps.md."""

    model: System
    names: tuple[str, ...]
    values: tuple[Array, ...]
    rows: Array
    events: "tuple[Event, ...]"
    starts: int

    # `oscdesign.methods` attaches these.
    plot: ClassVar[Callable[..., Any]]
    save: ClassVar[Callable[..., None]]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.values))

    def values_at(self, cells: Array) -> Array:
        """A row of the parameters' values for each cell."""
        places = np.unravel_index(cells, self.shape)
        return np.column_stack([axis[k] for axis, k in zip(self.values, places, strict=True)])

    def net_at(self, cell: int) -> System:
        return Variation.of(self.model, self.names).at(self.values_at(np.array([cell]))[0])

    @cached_property
    def period(self) -> Array:
        """Of the cycle with the largest share at each value. NaN where there is none."""
        cycles = np.sort(self.rows[self.rows["kind"] == CYCLE], order=["cell", "share"])
        cycles = cycles[np.diff(cycles["cell"], append=-1) != 0]
        period = np.full(self.shape, np.nan)
        period.flat[cycles["cell"]] = cycles["period"]
        return period

    @cached_property
    def undecided(self) -> Array:
        """The share of the starts at each value that reached no attractor in time, or diverged."""
        reached = np.bincount(self.rows["cell"], self.rows["share"], int(np.prod(self.shape)))
        return (1 - reached).round(9).clip(min=0).reshape(self.shape)

    @cached_property
    def regimes(self) -> tuple[list[str], Array]:
        """Each mixture of attractors in words, commonest first, and its index at each value."""
        size = int(np.prod(self.shape))
        sorts = np.where(self.rows["type"] == "", self.rows["kind"], self.rows["type"])
        counts = [np.bincount(self.rows["cell"], sorts == sort, size) for sort in _WORDS]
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
            "undecided": float(self.undecided.mean()),
            "regimes": {name: float(np.mean(index == k)) for k, name in enumerate(names)},
            "events": list(map(asdict, self.events)),
        }


def sweep(
    model: ModelLike,
    vary: Mapping[str, ArrayLike],
    *,
    starts: int | None = None,
    bounds: ArrayLike | None = None,
    patience: float = 1,
    workers: int | None = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Find the attractors at each value of one or two parameters, and follow them.

    Args:
        vary: The values of each parameter, by a name such as "mu", "tau1" or "w1,2+-w2,1".
            These names count from 1. The values are sorted.
        starts: How many starts the shares are taken from. By default 256, or 32 for two parameters.
        bounds: Their range: (low, high), or a pair for each state. By default each model's own.
        patience: A factor on how long slow starts are followed, before they are left out.
        workers: The threads to use. By default one a core.
        executor: Runs the chunks instead, as a Dask client's `get_executor()` does.
        checkpoint: A folder that keeps finished chunks until the end, so that a job can resume.
    """
    if len(vary) not in (1, 2):
        raise InputError(f"`vary` takes one parameter or two, not {len(vary)}")
    model = as_system(model)
    variation = Variation.of(model, list(vary))
    axes = tuple(np.unique(numbers(f"the values of {k}", v, (None,))) for k, v in vary.items())
    most = MAX_ALONG_LINE if len(axes) == 1 else MAX_CELLS
    whole("the number of values", int(np.prod([*map(len, axes)])), 1, most)
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    if np.abs(grid).max() > 1e15:
        raise InputError("`vary` takes values up to 1e15 in size")
    variation.stack(np.array([grid.min(axis=0), grid.max(axis=0)]))  # refuses a τ of 0 at once
    starts = _STARTS[len(axes)] if starts is None else whole("`starts`", starts, 1, 4096)
    box = None if bounds is None else model.box.part(range(model.size), bounds)

    from oscdesign.analysis.basins.finder import checked_patience
    from oscdesign.analysis.sweeps import branches
    from oscdesign.analysis.sweeps.cells import Cells
    from oscdesign.orbits.compiled import fingerprint

    cells = Cells(variation, starts, box, checked_patience(patience))
    size = max(1, 2 * _STACKED_RUNS // (starts * model.size)) if cells.stacked else 1
    parts = [(first, grid[first : first + size]) for first in range(0, len(grid), size)]
    job = fingerprint(model), variation.parameters, starts, box, axes, patience
    with running(job, workers, executor, checkpoint, progress) as runner, one_blas_thread():
        rows, events = runner.joined(cells, parts, "sweeping"), list[branches.Event]()
        if len(axes) == 1:
            rows, events = branches.along_line(variation, axes[0], rows, progress)
        else:
            rows = branches.over_plane(rows, tuple(map(len, axes)), model.box.half)
    return Sweep(model, tuple(vary), axes, rows, tuple(events), starts)


def _in_words(counts: Array) -> str:
    words = zip(counts.tolist(), _WORDS.values(), strict=True)
    parts = [f"{n} {one if n == 1 else many}" for n, (one, many) in words if n]
    return " and ".join(parts) or "no attractor found"
