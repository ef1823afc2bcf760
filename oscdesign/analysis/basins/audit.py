"""Check a scan: follow some of its labelled starts with no capture, and by half of its step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oscdesign.analysis.basins import statistics
from oscdesign.analysis.basins.finder import Fates
from oscdesign.analysis.basins.scanner import Scanner
from oscdesign.analysis.region import Grid, Scatter
from oscdesign.orbits.attractor import UNDECIDED
from oscdesign.values import Array

_SIFTED = 2**15  # cells of a grid that are tested for being on an edge
_FEWEST = 256
_NUDGE = 0.02  # of the range: a random start whose label changes within this is near an edge


@dataclass(frozen=True, eq=False)
class Audit:
    """Starts near edges are few, and the likeliest to be wrong, so they get half of the sample.

    `weights` gives the share of all the labelled starts that each of `cells` stands for.
    """

    cells: Array
    weights: Array
    fates: Fates
    wrong: Array

    @classmethod
    def of(cls, scanner: Scanner, starts: Grid | Scatter, labels: Array, seed: int) -> Self:
        scanner.runner.progress("auditing the labels", None)
        rng, most = np.random.default_rng([1, seed]), max(_FEWEST, scanner.pilot.shape[1] // 2)
        sifted = _SIFTED if isinstance(starts, Grid) else 2 * most
        cells = rng.permutation(labels.size) if labels.size <= sifted else None
        cells = rng.integers(labels.size, size=sifted) if cells is None else cells
        cells = cells[labels.ravel()[cells] != UNDECIDED]
        on_edge = _on_edge(scanner, starts, labels, cells)
        near = cells[on_edge][: most // 2]
        far = cells[~on_edge][: most - len(near)]
        shares = on_edge.sum() / max(1, len(near)), (~on_edge).sum() / max(1, len(far))
        weights = np.repeat(shares, [len(near), len(far)]) / max(1, len(cells))
        cells = np.r_[near, far]
        # With one attractor there is no boundary for the step to shift.
        finer = 2 if len(scanner.finder.known.attractors) > 1 or len(near) else 1
        fates = scanner.finder.fates(starts.states(cells), finer)
        return cls(cells, weights, fates, fates.labels != labels.ravel()[cells])

    @property
    def agreement(self) -> float:
        """The estimated share of the labels that are right."""
        return 1 - float(self.weights @ self.wrong)

    @property
    def doubt(self) -> float:
        """The most that may be wrong, at 95% confidence."""
        parts = (self.weights == weight for weight in np.unique(self.weights))
        return sum(
            self.weights[part].sum() * statistics.interval(self.wrong[part].sum(), part.sum())[1]
            for part in parts
        )


def _on_edge(scanner: Scanner, starts: Grid | Scatter, labels: Array, cells: Array) -> Array:
    own = labels.ravel()[cells]
    if isinstance(starts, Grid):
        steps = np.array([[1], [-1], [len(labels)], [-len(labels)]])
        return (labels.ravel().take(cells + steps, mode="clip") != own).any(axis=0)
    if len(np.unique(own)) < 2:
        return np.zeros(len(own), bool)
    nudges = starts.box.nudges(np.random.default_rng(0), len(own), _NUDGE)
    return scanner.careful.labels(starts.states(cells) + nudges.T) != own
