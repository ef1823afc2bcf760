"""Label many starts: step them, drop those that a ball has captured, and go on with the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oscdesign.analysis.basins.labeller import Balls, Labeller
from oscdesign.orbits.attractor import UNDECIDED
from oscdesign.values import Array

_LOOK_COST = 5e4  # in `Labeller.cost`


class Look(NamedTuple):
    """The starts that were still running, after `steps` steps."""

    steps: int
    which: Array
    x: Array
    labels: Array


@dataclass(frozen=True, eq=False)
class Capture:
    """Looks come `gap` steps apart at first, and later after a `share` of the steps so far."""

    labeller: Labeller = field(compare=False)
    balls: Balls
    dt: float
    duration: float
    gap: int = 4
    share: float = 0.2
    first: int = 0  # steps before the first look, if more than `gap`
    rough: bool = False  # by the system's cheaper rule

    def looks(self, starts: Array, timed: bool = True) -> Iterator[Look]:
        """Unless they are `timed`, a few starts take as many steps as a look itself costs."""
        x, steps, batch = np.asarray(starts, self.labeller.dtype), 0, self.labeller.batch
        which = np.arange(x.shape[1], dtype=np.int32)
        while len(which) and steps * self.dt < self.duration:
            gap = max(self.gap, int(self.share * steps), self.first - steps)
            if not timed:
                gap = max(gap, int(_LOOK_COST / self.labeller.cost(max(len(which), 1024))))
            steps += gap
            running = []
            for first in range(0, len(which), batch):
                part = slice(first, first + batch)
                moved = self.labeller.capture(x[:, part], self.balls, self.dt, gap, self.rough)
                look = Look(steps, which[part], *moved)
                yield look
                kept = np.flatnonzero(look.labels == UNDECIDED)
                running.append((look.which.take(kept), look.x.take(kept, axis=1)))
            which, x = (np.concatenate(parts, axis=-1) for parts in zip(*running, strict=True))

    def labels(self, starts: Array) -> Array:
        labels = np.full(starts.shape[1], UNDECIDED, np.int16)
        for look in self.looks(starts, timed=False):
            first, last = look.which[[0, -1]]
            if last - first + 1 == len(look.which):  # a first look has no gaps, and copies faster
                labels[first : last + 1] = look.labels
            else:
                labels.put(look.which, look.labels)
        return labels
