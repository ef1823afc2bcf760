"""Label every start. A large grid goes by the quick rule, and its edges are then repaired."""

from functools import partial

import numpy as np

from oscdesign.analysis.attractor import UNDECIDED
from oscdesign.analysis.region import Grid, Scatter
from oscdesign.analysis.scan.capture import Capture
from oscdesign.analysis.scan.scanner import PILOT, Scanner
from oscdesign.models.continuous import ContinuousNet
from oscdesign.models.discrete import DiscreteNet
from oscdesign.values import Array, Progress

_TILE = 4  # cells along the side of a square that is repaired as a whole
_WORTH_TWO_RULES = 10 * PILOT


def label_all(
    net: ContinuousNet | DiscreteNet,
    starts: Grid | Scatter,
    workers: int | None,
    progress: Progress,
) -> tuple[Scanner, Array]:
    pilot = np.random.default_rng(0).choice(starts.count, min(PILOT, starts.count), replace=False)
    scanner = Scanner(net, starts.states(pilot), workers, progress)
    shape = (len(starts.x),) * 2 if isinstance(starts, Grid) else (starts.count,)
    labels = np.empty(shape, np.int16)
    bands = np.array_split(
        np.arange(len(labels)), min(len(labels), -(-starts.count // scanner.chunk))
    )
    while True:
        quick = isinstance(starts, Grid) and starts.count >= _WORTH_TWO_RULES
        work = partial(_label_band, scanner.quick() if quick else scanner.careful, starts)
        for rows, found in zip(bands, scanner.each(work, bands, "labelling"), strict=True):
            labels[rows[0] : rows[-1] + 1] = found.reshape(-1, *shape[1:])
        if quick and isinstance(starts, Grid):
            _repair(scanner, starts, labels, pilot[labels.ravel()[pilot] != scanner.pilot_labels])
        # The balls were sized without a new attractor, and may have taken some of its starts.
        if not scanner.examine(starts.states, labels.ravel()):
            return scanner, labels


def _label_band(rule: Capture, starts: Grid | Scatter, rows: Array) -> Array:
    if isinstance(starts, Grid):
        return rule.labels(starts.crossing(rows[:, None], np.arange(len(starts.y))))
    return rule.labels(starts.states(rows))


def _repair(scanner: Scanner, grid: Grid, labels: Array, wrong: Array) -> None:
    """A long step or a wide ball shifts the basins' edges a little.

    So tiles on an edge, or with a cell known to be `wrong`, are labelled again with care. Wherever
    that changes a label, the tiles around are next.
    """
    side, tiles = len(labels), -(-len(labels) // _TILE)
    doubt = np.zeros((tiles * _TILE,) * 2, bool)
    doubt[:side, :side] = labels == UNDECIDED
    for view, seen in ((doubt[:side, :side], labels), (doubt[:side, :side].T, labels.T)):
        edge = seen[1:] != seen[:-1]
        view[1:] |= edge
        view[:-1] |= edge
    doubt[np.divmod(wrong, side)] = True
    # Four booleans side by side are one integer, which is quicker than a reduction.
    due = doubt.view(np.uint32).reshape(tiles, _TILE, tiles).any(axis=1)
    done, within = np.zeros_like(due), np.arange(_TILE)

    def relabel(some: Array) -> Array:
        rows, columns = (
            np.minimum(_TILE * k[:, None] + within, side - 1) for k in np.divmod(some, tiles)
        )
        i, j = rows[:, :, None], columns[:, None, :]
        found = scanner.careful.labels(grid.crossing(i, j)).reshape(-1, _TILE, _TILE)
        changed = (found != labels[i, j]).any(axis=(1, 2))
        labels[i, j] = found
        return some[changed]

    while len(chosen := np.flatnonzero(due)):
        done |= due
        parts = np.array_split(chosen, -(-len(chosen) * _TILE**2 // scanner.chunk))
        changed = np.concatenate(list(scanner.each(relabel, parts, "checking the basins' edges")))
        i, j = np.divmod(changed, tiles)
        around = np.arange(-1, 2)
        due = np.zeros_like(done)
        due[
            np.clip(i[:, None, None] + around[:, None], 0, tiles - 1),
            np.clip(j[:, None, None] + around, 0, tiles - 1),
        ] = True
        due &= ~done
