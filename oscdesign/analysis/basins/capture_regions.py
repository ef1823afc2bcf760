"""The attractors found so far, and the balls about them that capture a start."""

import numpy as np

from oscdesign.analysis.basins.labeller import Balls
from oscdesign.errors import SolveError
from oscdesign.numerics.curves import nearest_on_curve
from oscdesign.orbits.attractor import CYCLE, FIXED_POINT, OTHER, STABLE, Attractor, safe_radius
from oscdesign.orbits.equilibria import SAME
from oscdesign.systems.box import Box
from oscdesign.values import Array

MAX_ATTRACTORS = 4096
_SMALLEST = 1.5e-3  # single precision cannot test a smaller ball
_CENTRES, _MOST_WIDE = 64, 16  # on one attractor


class CaptureRegions:
    """All distances here are in the box's units."""

    def __init__(self, box: Box, slowest: float) -> None:
        self.box, self.slowest = box, slowest
        self.attractors: list[Attractor] = []
        self.equilibria: list[Attractor] = []  # stable or not
        empty = np.empty((0, len(box.half)))
        # The balls' centres, and points that mark where every attractor and equilibrium lies.
        self.centres, self.owners, self._safe = empty, np.empty(0, int), np.empty(0)
        self._marks, self._mark_owners, self._points = empty, np.empty(0, int), empty
        self._room = np.empty(0)  # from each centre to the nearest mark of another

    def add_equilibria(self, points: list[Attractor]) -> None:
        for point in points:
            z = self.box.scaled(point.states)
            if not (np.abs(self._points - z).max(axis=1) < SAME).any():
                self.equilibria.append(point)
                self._points = np.vstack([self._points, z])
                if point.verdict == STABLE:
                    self.add(point, point.states)
                else:
                    self._mark(z, -1)

    def add(self, found: Attractor, visited: Array) -> bool:
        """Put balls on states that a run on it has visited. Returns whether it is new."""
        owner = self._same_as(found)
        if new := owner is None:
            if len(self.attractors) == MAX_ATTRACTORS:
                raise SolveError(
                    f"the model has over {MAX_ATTRACTORS:,} attractors: scan a smaller `bounds`"
                )
            owner = len(self.attractors)
            self.attractors.append(found)
            self._mark(self.box.scaled(_spread(found.states, 512)), owner)
        centres = self.box.scaled(_spread(visited, _CENTRES))
        self.centres = np.vstack([self.centres, centres])
        self.owners = np.r_[self.owners, [owner] * len(centres)]
        self._safe = np.r_[self._safe, [self._safe_radius(found, centres)] * len(centres)]
        self._room = np.r_[self._room, nearest(centres, self._marks[self._mark_owners != owner])]
        return new

    @property
    def radii(self) -> Array:
        """Of balls small enough to trust before anything is known of the basins."""
        least = np.minimum(_SMALLEST, 0.5 * self._room)
        return np.maximum(np.minimum(self._safe, 0.3 * self._room), least)

    def small_balls(self) -> Balls:
        return Balls.of(self.centres, self.radii, self.owners)

    def holds(self, states: Array) -> bool:
        """Whether a run through these states passes through a small ball."""
        squared = _squared_distances(self.centres, self.box.scaled(_spread(states, 128)))
        return bool((squared < self.radii[:, None] ** 2).any())

    def clearance(self, trail: Array, labels: Array) -> Array:
        """How near each centre came to a run that ended elsewhere, or to another attractor."""
        room, z = np.minimum(self._room, 0.6 * np.sqrt(len(self.box.half))), self.box.scaled(trail)
        for owner in np.unique(self.owners):
            own = self.owners == owner
            room[own] = np.minimum(room[own], nearest(self.centres[own], z[labels != owner]))
        return room

    def wide_balls(self, radii: Array) -> Balls:
        """A few balls, chosen greedily to cover each attractor. None holds another's mark."""
        radii, chosen = np.maximum(np.minimum(radii, 0.9 * self._room), self.radii), []
        for owner in np.unique(self.owners):
            own = np.flatnonzero(self.owners == owner)
            squared = _squared_distances(self.centres[own], self.centres[own])
            inside = squared < (0.7 * radii[own, None]) ** 2
            inside |= np.eye(len(own), dtype=bool)
            for _ in range(_MOST_WIDE if self.attractors[owner].kind == CYCLE else len(own)):
                best = np.argmax(inside.sum(axis=1) + 0.1 * radii[own] / radii[own].max())
                chosen.append(own[best])
                inside = inside[:, ~inside[best]]
                if not inside.size:
                    break
        return Balls.of(self.centres[chosen], radii[chosen], self.owners[chosen])

    def tubes(self) -> Balls:
        """Small balls with no gaps along the cycles, which catch a start as soon as it arrives."""
        parts = [(self.centres, self.radii, self.owners)]
        for owner, found in enumerate(self.attractors):
            if found.has_phase:
                radius = self.radii[self.owners == owner].min()
                lap = self.box.scaled(np.vstack([found.states, found.states[:1]]))
                length = np.r_[0, np.cumsum(np.linalg.norm(np.diff(lap, axis=0), axis=1))]
                places = np.linspace(0, length[-1], int(min(1024, 1.5 * length[-1] / radius)) + 1)
                centres = np.transpose([np.interp(places, length, column) for column in lap.T])
                parts.append((centres, np.full(len(places), radius), np.full(len(places), owner)))
        return Balls.of(*map(np.concatenate, zip(*parts, strict=True)))

    def _mark(self, marks: Array, owner: int) -> None:
        self._marks = np.vstack([self._marks, marks])
        self._mark_owners = np.r_[self._mark_owners, [owner] * len(marks)]
        self._room = np.minimum(self._room, nearest(self.centres, marks))

    def _safe_radius(self, found: Attractor, centres: Array) -> float:
        z = self.box.scaled(found.states)
        if found.kind == OTHER:  # a run on it must be in some ball a fair part of the time
            return float(np.quantile(nearest(z, centres), 0.3))
        return float(safe_radius(found.kind, found.states, found.decay(self.slowest), self.box))

    def _same_as(self, found: Attractor) -> int | None:
        if found.kind == FIXED_POINT:
            return None
        z = self.box.scaled(_spread(found.states, 512))
        for owner, known in enumerate(self.attractors):
            if known.kind != found.kind:
                continue
            other = self.box.scaled(known.states)
            if found.kind == OTHER:
                # Two samples of one set are as close to each other as the halves of one are.
                first, second = np.array_split(other, 2)
                if np.median(nearest(z, first)) < 2 * np.median(nearest(second, first)):
                    return owner
            elif abs((found.period or 1) / (known.period or 1) - 1) < 0.01:
                tolerance = 0.01 if found.steps else 0.002  # a map's curve has fewer points
                if nearest_on_curve(z, other)[0].max() < tolerance * np.ptp(other, axis=0).max():
                    return owner
        return None


def nearest(points: Array, others: Array) -> Array:
    """Each point's distance to the nearest of the others."""
    squared = _squared_distances(points, others).min(axis=1, initial=np.inf)
    return np.sqrt(np.maximum(squared, 0))


def _squared_distances(points: Array, others: Array) -> Array:
    squared = -2 * points @ others.T
    squared += np.einsum("ij,ij->i", others, others)
    squared += np.einsum("ij,ij->i", points, points)[:, None]
    return squared


def _spread(states: Array, most: int) -> Array:
    return states[np.linspace(0, len(states), min(most, len(states)), endpoint=False).astype(int)]
