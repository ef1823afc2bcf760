"""One chunk of a sweep: every attractor at each of some values. Workers run this."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.basins.finder import AttractorFinder
from oscdesign.analysis.sweeps.census import Census, suits
from oscdesign.analysis.sweeps.parameters import Variation
from oscdesign.analysis.sweeps.rows import empty_rows, rows_of
from oscdesign.orbits.compiled import CompiledRollout
from oscdesign.systems.box import Box
from oscdesign.systems.system import System
from oscdesign.values import Array


@dataclass(frozen=True, eq=False)
class Cells:
    """The starts fill `box`, or else each system's own range."""

    variation: Variation
    starts: int
    box: Box | None
    patience: float

    @property
    def stacked(self) -> bool:
        """Whether many values are solved at once. A stack has one readout, which must be fixed."""
        system = self.variation.system
        return suits(system) and (system.vectorized or type(system).outputs is System.outputs)

    def __call__(self, part: tuple[int, Array]) -> Array:
        """`part` is the first cell's number, and a row of values for each."""
        (first, values), system = part, self.variation.system
        rows, left = empty_rows(system, 0), np.ones(len(values), bool)
        if self.stacked:
            rollout = CompiledRollout(system, self.variation.stack(values))
            starts = (self.box or rollout.box).filled(self.starts)
            census = Census(rollout, np.broadcast_to(starts, (len(values), *starts.shape[-2:])))
            census.run()
            rows, left = census.rows, census.out
            # The plane holds nothing else, so what is still out there is just slow.
            if system.size == 2 and self.patience <= 1:
                left &= ~census.mild
            rows = rows[~left[rows["cell"]]]
        alone = [self.alone(self.variation.at(values[k]), k) for k in np.flatnonzero(left).tolist()]
        rows = np.concatenate([rows, *alone])
        rows["cell"] += first
        return rows[np.lexsort([-rows["share"], rows["cell"]])]

    def alone(self, system: System, cell: int) -> Array:
        starts = (self.box or system.box).filled(self.starts).T
        finder = AttractorFinder(system, starts, self.patience)
        labels = finder.fates(starts).labels
        each = (rows_of(system, [found]) for found in finder.known.attractors)
        rows = np.concatenate([empty_rows(system, 0), *each])
        rows["share"] = np.bincount(labels[labels >= 0], minlength=len(rows)) / len(labels)
        rows["cell"] = cell
        return rows
