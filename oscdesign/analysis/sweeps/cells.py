"""One chunk of a sweep: every attractor at each of some values. Workers run this."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.basins.finder import AttractorFinder
from oscdesign.analysis.region import Box
from oscdesign.analysis.sweeps.family import Family
from oscdesign.analysis.sweeps.parameters import AnyNet, Variation
from oscdesign.analysis.sweeps.quick import QuickSurvey, suits
from oscdesign.analysis.sweeps.rows import empty_rows, row_of
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.values import Array


@dataclass(frozen=True, eq=False)
class Cells:
    """The starts fill `box`, or else each net's own range."""

    variation: Variation
    starts: int
    box: Box | None

    @property
    def quick(self) -> bool:
        net = self.variation.net
        return isinstance(net, ContinuousNet) and suits(net)

    def __call__(self, part: tuple[int, Array]) -> Array:
        """`part` is the first cell's number, and a row of values for each."""
        first, values = part
        net, left = self.variation.net, np.ones(len(values), bool)
        rows = empty_rows(net, 0)
        if self.quick:
            assert isinstance(net, ContinuousNet)
            arrays = self.variation.arrays(values)
            alpha = arrays.get("alpha", np.ones(len(values)))
            family = Family(arrays["w"], arrays["tau"], arrays["bias"], alpha, net.squash.name)
            starts = np.broadcast_to(self._starts(family.box), (len(values), self.starts, net.size))
            survey = QuickSurvey(net, family, starts)
            rows, left = survey.run()
            if net.size == 2:  # the plane holds nothing else, so what is still out is just slow
                left &= ~survey.mild
            rows = rows[~left[rows["cell"]]]
        surveyed = [
            self._surveyed(self.variation.net_at(values[k]), k)
            for k in np.flatnonzero(left).tolist()
        ]
        rows = np.concatenate([rows, *surveyed])
        rows["cell"] += first
        return rows[np.lexsort([-rows["share"], rows["cell"]])]

    def _surveyed(self, net: AnyNet, cell: int) -> Array:
        starts = self._starts(Box.of(net)).T
        survey = AttractorFinder(net, starts)
        labels = survey.label(starts).labels
        rows = np.concatenate(
            [empty_rows(net, 0), *(row_of(net, found) for found in survey.regions.attractors)]
        )
        rows["share"] = np.bincount(labels[labels >= 0], minlength=len(rows)) / len(labels)
        rows["cell"] = cell
        return rows

    def _starts(self, own: Box) -> Array:
        """Multiples of irrational numbers fill a box more evenly than random ones do."""
        size, root, box = self.variation.net.size, 2.0, self.box or own
        for _ in range(40):
            root = (1 + root) ** (1 / (size + 1))
        unit = (
            0.5 + np.outer(np.arange(1, self.starts + 1), root ** -np.arange(1.0, size + 1))
        ) % 1
        if size > 4:  # there it takes thousands of them to stop lining up
            unit = np.random.default_rng(0).random(unit.shape)
        return box.centre[..., None, :] + box.half[..., None, :] * (2 * unit - 1)
