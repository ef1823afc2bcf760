"""Which attractor each start reaches."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from oscdesign.analysis.basins import statistics
from oscdesign.analysis.region import Grid, Scatter
from oscdesign.chunks import Runner, running
from oscdesign.errors import InputError
from oscdesign.numerics.curves import thinned
from oscdesign.orbits.attractor import DIVERGED, UNDECIDED, Attractor
from oscdesign.orbits.floquet import with_all_multipliers
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.systems.system import System
from oscdesign.values import Array, Progress, silent

if TYPE_CHECKING:
    from oscdesign.analysis.basins.audit import Audit
    from oscdesign.analysis.basins.scanner import Scanner

DEFAULT_GRID = 256
_TIMED = 4096  # starts behind the times to converge
# For the entropy of random starts. The width is a share of the range.
_BOXES, _BOX_WIDTH = 400, 0.02
_PIECE = 2**18  # labels handled at once, as NumPy widens them to index with them


@dataclass(frozen=True, eq=False, repr=False)
class Basins:
    """A label indexes `attractors`, which run from the largest share down.

    The label is −1 for a start that is undecided, and −2 for one that diverged. On a grid,
    `labels[i, j]` belongs to the start with `starts.x[i]` and `starts.y[j]` in the plane.
    """

    model: System
    starts: Grid | Scatter
    labels: Array
    order: tuple[int, ...]  # the finder's number for each attractor
    counts: Array  # for each attractor, then diverged and undecided, so that a label indexes it
    scanner: "Scanner"
    audit: "Audit"

    # `oscdesign.methods` attaches these.
    plot: ClassVar[Callable[..., Any]]
    save: ClassVar[Callable[..., None]]

    @cached_property
    def attractors(self) -> tuple[Attractor, ...]:
        finder = self.scanner.finder
        with one_blas_thread():
            found = (finder.known.attractors[k] for k in self.order)
            return tuple(with_all_multipliers(finder.rollout, each) for each in found)

    @property
    def agreement(self) -> float:
        """The share of the labels that are right, as the audit estimates it."""
        return self.audit.agreement

    @property
    def shares(self) -> Array:
        return self.counts[:-2] / self.labels.size

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """Each share's 95% confidence interval, widened by wrong and undecided labels."""
        found = (statistics.interval(n, self.labels.size) for n in self.counts[:-2].tolist())
        doubt = float(self.audit.doubt)
        return [
            (max(0.0, low - doubt), min(1.0, high + doubt + self.undecided)) for low, high in found
        ]

    @property
    def undecided(self) -> float:
        return float(self.counts[UNDECIDED] / self.labels.size)

    @property
    def diverged(self) -> float:
        return float(self.counts[DIVERGED] / self.labels.size)

    @cached_property
    def on_boundary(self) -> float:
        """The share of the undecided starts that a slight nudge sends to an attractor."""
        cells = thinned(np.flatnonzero(self.labels.ravel() == UNDECIDED), 64)
        if not len(cells):
            return 0.0
        finder, rng = self.scanner.finder, np.random.default_rng(0)
        nudges = finder.box.nudges(rng, len(cells), 1e-3)
        found = finder.fates(self.starts.states(cells) + nudges.T, longest=128)
        return float(np.mean(found.labels != UNDECIDED))

    @cached_property
    def times(self) -> Array:
        """Every start's time to converge, shaped like `labels`. This is a second, slower scan."""
        size, chunk = self.labels.size, self.scanner.chunk
        parts = [range(first, min(first + chunk, size)) for first in range(0, size, chunk)]
        local = replace(self.scanner.runner, executor=None, folder=None)
        found = local.joined(lambda part: self._times(np.array(part)), parts, "timing")
        return found.reshape(self.labels.shape)

    @cached_property
    def convergence(self) -> Array:
        """For each attractor, the median time to converge and the time by which 90% have."""
        flat, rng = self.labels.ravel(), np.random.default_rng(0)
        timed = int(np.clip(8 * _TIMED // self.model.size, 256, _TIMED))
        sample = rng.choice(flat.size, min(flat.size, timed), replace=False)
        for label in np.flatnonzero(self.counts[:-2] < 32 * flat.size / len(sample)):
            own = np.flatnonzero(flat == label)
            sample = np.union1d(sample, rng.choice(own, min(len(own), 32), replace=False))
        times, labels = self._times(sample), flat[sample]
        parts = (times[(labels == k) & ~np.isnan(times)] for k in range(len(self.order)))
        found = [np.quantile(part, [0.5, 0.9]) if len(part) else [np.nan] * 2 for part in parts]
        return np.array(found).reshape(-1, 2)

    @cached_property
    def entropy(self) -> tuple[float, float]:
        """The basin entropy, and the same over the boxes that hold more than one label."""
        if isinstance(self.starts, Grid):
            found = statistics.grid_entropies(self.labels)
        else:
            box, rng, cells = self.starts.box, np.random.default_rng(0), statistics.BOX**2
            offsets = box.nudges(rng, _BOXES * cells, _BOX_WIDTH)
            starts = np.repeat(box.random(rng, _BOXES), cells, axis=0) + offsets
            found = statistics.entropies(self.scanner.careful.labels(starts.T).reshape(-1, cells))
        return float(found.mean()), float(found[found > 0].mean() if found.any() else 0)

    def figures(self) -> dict[str, Any]:
        """The measured figures, ready for JSON."""
        attractors = [found.figures() for found in self.attractors]
        for k, (entry, interval) in enumerate(zip(attractors, self.intervals, strict=True)):
            median, most = (None if np.isnan(t) else t for t in self.convergence[k].tolist())
            entry |= {"share": float(self.shares[k]), "share_interval": list(interval)}
            entry |= {"time_to_converge": median, "time_to_converge_90": most}
        rest = {"starts": self.labels.size, "undecided": self.undecided, "diverged": self.diverged}
        rest |= {"on_boundary": self.undecided * self.on_boundary}
        return {
            "attractors": attractors,
            **rest,
            "audited": len(self.audit.cells),
            "agreement": self.agreement,
        }

    def _times(self, cells: Array) -> Array:
        return self.scanner.times(self.starts.states(cells), self.labels.ravel()[cells])


def scan_basins(
    model: ModelLike,
    grid: int | None = None,
    bounds: ArrayLike | None = None,
    *,
    plane: Sequence[int] | None = None,
    at: ArrayLike | None = None,
    random: int | None = None,
    seed: int = 0,
    patience: float = 1,
    workers: int | None = None,
    executor: Executor | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Basins:
    """Find the attractors that some starts reach, with no hints, and label every start.

    Args:
        grid: The starts along each side of a square grid. By default 256.
        bounds: (low, high), or one such pair for each axis. By default the model's own range.
        plane: The two states that the grid spans, from 0. By default the first two.
        at: The other states: one value, or one for each state. By default 0.
        random: So many random starts in the whole space, in place of a grid.
        seed: Places the random starts.
        patience: A factor on how long slow starts are followed, before they are left undecided.
        workers: The threads to use. By default one a core. The labels do not depend on it.
        executor: Runs the chunks instead, as a Dask client's `get_executor()` does.
        checkpoint: A folder that keeps finished chunks until the end, so that a job can resume.
    """
    from oscdesign.orbits.compiled import fingerprint

    model = as_system(model)
    starts: Grid | Scatter
    if random is None:
        starts = Grid.of(model, DEFAULT_GRID if grid is None else grid, bounds, plane, at)
    elif grid is None and plane is None and at is None:
        starts = Scatter.of(model.box.part(range(model.size), bounds), random, seed)
    else:
        raise InputError("`random` fills the whole space: drop it, or `grid`, `plane` and `at`")
    job = fingerprint(model), starts, patience
    with running(job, workers, executor, checkpoint, progress) as runner:
        return scan(model, starts, runner, patience)


def scan(
    model: System,
    starts: Grid | Scatter,
    runner: Runner,
    patience: float = 1,
    for_shares: bool = False,
) -> Basins:
    """`for_shares` keeps unpredictable labels, and lists attractors that no start reached too."""
    from oscdesign.analysis.basins.labelling import label_all

    with one_blas_thread():
        scanner, labels, audit = label_all(model, starts, runner, patience, for_shares)
    found = scanner.finder.known.attractors
    pieces = np.array_split(labels.ravel(), -(-labels.size // _PIECE))
    # Labels come in long runs, and counting the runs is several times as quick.
    counts = np.zeros(len(found) + 2, int)
    for piece in pieces:
        ends = np.r_[np.flatnonzero(piece[1:] != piece[:-1]), len(piece) - 1]
        np.add.at(counts, piece[ends], np.diff(ends, prepend=-1))
    order = [k for k in np.argsort(-counts[:-2], kind="stable") if counts[k] or for_shares]
    if order != list(range(len(order))):
        renamed = np.r_[np.zeros(len(found)), DIVERGED, UNDECIDED].astype(np.int16)
        renamed[order] = range(len(order))
        for piece in pieces:
            piece[:] = renamed.take(piece)
    counts = counts[[*order, DIVERGED, UNDECIDED]]
    return Basins(model, starts, labels, tuple(map(int, order)), counts, scanner, audit)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Threads slow small matrices down."""
    return _blas().limit(limits=1, user_api="blas")


@cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes a tenth of a quick scan."""
    return ThreadpoolController()
