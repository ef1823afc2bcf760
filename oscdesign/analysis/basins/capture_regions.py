"""Balls on the attractors, which capture a start before it has settled."""

import numpy as np

from oscdesign.analysis.basins.known import KnownAttractors
from oscdesign.analysis.basins.labeller import Balls
from oscdesign.numerics.curves import along, nearest, squared_distances, thinned
from oscdesign.orbits.attractor import OTHER
from oscdesign.values import Array

_SMALLEST = 5e-4  # single precision cannot test a smaller ball
_CENTRES, _MOST_WIDE = 64, 16  # on a cycle; and of those, or of four times as many on a cloud
_WIDEST = 0.6  # a clearance, in each state
CAREFUL = 0.45  # a ball's radius as a share of its clearance, in the careful rule


class CaptureRegions:
    """A centre's clearance is how near it came to any run that ended elsewhere.

    Those runs were followed with no balls. All distances here are in the box's units.
    """

    def __init__(self, known: KnownAttractors, trail: Array, fates: Array) -> None:
        self.known, size, z = known, len(known.box.half), trail
        each = [
            known.box.scaled(thinned(found.states, _CENTRES * (4 if found.kind == OTHER else 1)))
            for found in known.attractors
        ]
        self.centres = np.vstack([np.empty((0, size)), *each])
        self.owners = np.repeat(np.arange(len(each)), [*map(len, each)])
        marks = np.vstack([known.points, *(outline.points for outline in known.outlines)])
        sizes = [len(known.points), *(len(outline.points) for outline in known.outlines)]
        marked = np.repeat(np.arange(-1, len(each)), sizes)
        marked[: len(known.points)] = known.point_labels
        self._room, self.clearance = np.empty((2, len(self.owners)))
        for owner, centres in enumerate(each):
            own, widest = self.owners == owner, _WIDEST * np.sqrt(size)
            if known.attractors[owner].kind == OTHER:  # its balls must be wide enough to be hit
                widest = max(widest, self._often_hit(owner) / CAREFUL)
            self._room[own] = nearest(centres, marks[marked != owner])
            rivals = nearest(centres.astype(z.dtype), z[fates != owner])
            self.clearance[own] = np.minimum(self._room[own], rivals).clip(max=widest)

    def wide_balls(self, width: float) -> Balls:
        """A few, chosen greedily to cover each attractor. `width` is a share of the clearance."""
        radii, chosen = np.minimum(width * self.clearance, 0.9 * self._room), []
        for owner, (points, *_) in enumerate(self.known.outlines):
            own = np.flatnonzero((self.owners == owner) & (radii > _SMALLEST))
            inside = (
                squared_distances(self.centres[own], thinned(points, 512))
                < (0.7 * radii[own, None]) ** 2
            )
            for _ in range(_MOST_WIDE if len(points) >= _CENTRES else len(own)):
                if not inside.size:
                    break
                best = np.argmax(inside.sum(axis=1) + radii[own] / radii[own].max())
                chosen.append(own[best])
                inside, own = (
                    np.delete(inside[:, ~inside[best]], best, axis=0),
                    np.delete(own, best),
                )
        return Balls.of(self.centres[chosen], radii[chosen], self.owners[chosen])

    def tubes(self) -> Balls:
        """Small balls with no gaps along the cycles, which time a start's arrival."""
        parts = [(self.centres[:0], np.empty(0), self.owners[:0])]
        for owner, (points, radius, _, is_curve) in enumerate(self.known.outlines):
            if is_curve:
                points = along(points, spacing=radius / 1.5, most=1024)
            elif self.known.attractors[owner].kind == OTHER:
                points, radius = self.centres[self.owners == owner], self._often_hit(owner)
            parts.append((points, np.full(len(points), radius), np.full(len(points), owner)))
        return Balls.of(*map(np.concatenate, zip(*parts, strict=True)))

    def _often_hit(self, owner: int) -> float:
        """The radius at which a run on a cloud is in one of its balls a third of the time."""
        points = self.known.outlines[owner].points
        return float(np.quantile(nearest(points, self.centres[self.owners == owner]), 0.35))
