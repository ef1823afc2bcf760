"""Label every start. A large grid goes by the quick rule, and its edges are then repaired."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oscdesign.analysis.basins.capture import Capture
from oscdesign.analysis.basins.scanner import PILOT, Scanner
from oscdesign.analysis.region import Grid, Scatter
from oscdesign.chunks import Runner
from oscdesign.orbits.attractor import UNDECIDED
from oscdesign.systems.system import System
from oscdesign.values import Array

_TILE = 4  # cells along the side of a square that is repaired as a whole
_WORTH_TWO_RULES = 10 * PILOT


def label_all(system: System, starts: Grid | Scatter, runner: Runner) -> tuple[Scanner, Array]:
    pilot = np.random.default_rng(0).choice(starts.count, min(PILOT, starts.count), replace=False)
    scanner = Scanner(system, starts.states(pilot), runner)
    shape = (len(starts.x),) * 2 if isinstance(starts, Grid) else (starts.count,)
    labels = np.empty(shape, np.int16)
    chunks = min(len(labels), -(-starts.count // scanner.chunk))
    bands = np.array_split(np.arange(len(labels)), chunks)
    while True:
        quick = isinstance(starts, Grid) and starts.count >= _WORTH_TWO_RULES
        rule = scanner.quick() if quick else scanner.careful
        if isinstance(starts, Grid):
            work: Callable[[Array], Array]
            work, parts = partial(_label_rows, rule, starts), bands
        else:
            work, parts = rule.labels, [starts.points[b[0] : b[-1] + 1].T for b in bands]
        for k, found in runner.each(work, parts, "labelling", rule):
            labels[bands[k][0] : bands[k][-1] + 1] = found.reshape(-1, *shape[1:])
        if quick and isinstance(starts, Grid):
            _repair(scanner, starts, labels, pilot[labels.ravel()[pilot] != scanner.pilot_labels])
        # The balls were sized without a new attractor, and may have taken some of its starts.
        if not scanner.examine(starts.states, labels.ravel()):
            return scanner, labels


def _label_rows(rule: Capture, grid: Grid, rows: Array) -> Array:
    return rule.labels(grid.crossing(rows[:, None], np.arange(len(grid.y))))


def _label_tiles(rule: Capture, grid: Grid, tiles: Array) -> Array:
    return rule.labels(grid.crossing(*_cells(len(grid.x), tiles))).reshape(-1, _TILE, _TILE)


def _cells(side: int, tiles: Array) -> tuple[Array, Array]:
    """The rows and columns of these tiles, to broadcast against each other."""
    places = np.divmod(tiles, -(-side // _TILE))
    rows, columns = (np.minimum(_TILE * k[:, None] + np.arange(_TILE), side - 1) for k in places)
    return rows[:, :, None], columns[:, None, :]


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
    done, work = np.zeros_like(due), partial(_label_tiles, scanner.careful, grid)
    while len(chosen := np.flatnonzero(due)):
        done |= due
        parts = np.array_split(chosen, -(-len(chosen) * _TILE**2 // scanner.chunk))
        changed, stage = [], (scanner.careful, chosen)
        for k, found in scanner.runner.each(work, parts, "checking the basins' edges", stage):
            cells = _cells(side, parts[k])
            changed.append(parts[k][(found != labels[cells]).any(axis=(1, 2))])
            labels[cells] = found
        i, j = np.divmod(np.concatenate(changed), tiles)
        around = np.arange(-1, 2)
        due = np.zeros_like(done)
        rows, columns = (np.clip(k[:, None] + around, 0, tiles - 1) for k in (i, j))
        due[rows[:, :, None], columns[:, None, :]] = True
        due &= ~done
