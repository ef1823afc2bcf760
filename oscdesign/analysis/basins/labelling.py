"""Label every start. A large grid goes by the quick rule, and its edges are then repaired."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from oscdesign.analysis.basins.audit import Audit
from oscdesign.analysis.basins.capture import Capture
from oscdesign.analysis.basins.scanner import PILOT, Scanner
from oscdesign.analysis.region import Grid, Scatter
from oscdesign.chunks import Runner
from oscdesign.orbits.attractor import UNDECIDED
from oscdesign.systems.system import System
from oscdesign.values import Array

_TILE = 4  # cells along the side of a square that is repaired as a whole
_WORTH_TWO_RULES = 10 * PILOT
_MOST_WRONG, _RESCANS = 3e-4, 3  # by the audit, for a scan to end; and how often to try for that
_SENSITIVE = 0.005  # where more labels than this depend on the step, halving it may not do


def label_all(
    system: System, starts: Grid | Scatter, runner: Runner, patience: float, for_shares: bool
) -> tuple[Scanner, Array, Audit]:
    """Scan, audit, and where the audit disagrees, tighten what is at fault and scan again.

    After a chaotic transient no step gives the right label. Such starts are left undecided, unless
    the scan is only `for_shares`, which they do not bias.
    """
    count = int(max(8 * PILOT / system.size * patience, starts.count / 256, PILOT / 8))
    count = min(count, PILOT, starts.count)
    pilot = np.random.default_rng(0).choice(starts.count, count, replace=False)
    scanner = Scanner(system, starts.states(pilot), runner, patience)
    quick, rescans = isinstance(starts, Grid) and starts.count >= _WORTH_TWO_RULES, 0
    while True:
        labels = _scanned(scanner, starts, scanner.quick() if quick else scanner.careful)
        if quick and isinstance(starts, Grid):
            _repair(scanner, starts, labels, pilot[labels.ravel()[pilot] != scanner.pilot_labels])
        if not scanner.examine(starts.states, labels.ravel()):
            audit = Audit.of(scanner, starts, labels, seed=rescans)
            if not scanner.is_stale:
                if audit.agreement >= 1 - _MOST_WRONG:
                    return scanner, labels, audit
                if rescans == _RESCANS or not _tightened(scanner, starts, labels, audit, quick):
                    break
                rescans, quick = (
                    rescans + 1,
                    quick and scanner.finder.dt < scanner.careful.dt and not rescans,
                )
        scanner.size_balls()
    if not for_shares:
        duration = _predictable(scanner.careful, starts, audit)
        labels = _scanned(scanner, starts, replace(scanner.careful, duration=duration))
        audit, scanner.sure_until = Audit.of(scanner, starts, labels, seed=_RESCANS + 1), duration
    return scanner, labels, audit


def _tightened(
    scanner: Scanner, starts: Grid | Scatter, labels: Array, audit: Audit, was_quick: bool
) -> bool:
    """A wrong label that holds with no capture, under the scan's own step, is that step's fault."""
    finder, cells, weights = scanner.finder, audit.cells[audit.wrong], audit.weights[audit.wrong]
    by_step = finder.fates(starts.states(cells)).labels == labels.ravel()[cells]
    if (stepped := weights @ by_step) > _SENSITIVE * finder.patience:
        finest = finder.fates(starts.states(audit.cells), finer=4).labels
        changed = (finest != audit.fates.labels) & (np.minimum(finest, audit.fates.labels) >= 0)
        if audit.weights @ changed > stepped / 4:
            return False
    narrower = weights @ ~by_step > _MOST_WRONG / 2
    finer = stepped > _MOST_WRONG / 2 and not finder.system.discrete
    if narrower:
        scanner.narrow(audit.fates, halved=not was_quick)
    if finer:
        finder.dt /= 2
    return bool(narrower or finer)


def _predictable(rule: Capture, starts: Grid | Scatter, audit: Audit) -> float:
    """The time within which the rule captured no audited start wrongly, with a margin."""
    for look in rule.looks(starts.states(audit.cells)):
        if ((look.labels != UNDECIDED) & (look.labels != audit.fates.labels[look.which])).any():
            return 0.6 * look.steps * rule.dt
    return rule.duration


def _scanned(scanner: Scanner, starts: Grid | Scatter, rule: Capture) -> Array:
    shape = (len(starts.x),) * 2 if isinstance(starts, Grid) else (starts.count,)
    labels = np.empty(shape, np.int16)
    chunks = min(len(labels), max(2, -(-starts.count // scanner.chunk)))
    bands = np.array_split(np.arange(len(labels)), chunks)
    work: Callable[[Array], Array]
    if isinstance(starts, Grid):
        work, parts = partial(_label_rows, rule, starts), bands
    else:
        work, parts = rule.labels, [starts.points[b[0] : b[-1] + 1].T for b in bands]
    for k, found in scanner.runner.each(work, parts, "labelling", rule):
        labels[bands[k][0] : bands[k][-1] + 1] = found.reshape(-1, *shape[1:])
    return labels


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
        around = np.arange(-2, 3)
        due = np.zeros_like(done)
        rows, columns = (np.clip(k[:, None] + around, 0, tiles - 1) for k in (i, j))
        due[rows[:, :, None], columns[:, None, :]] = True
        due &= ~done
