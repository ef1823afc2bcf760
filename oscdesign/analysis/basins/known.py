"""The attractors found so far, and which of them a run has settled on.

To pass close to an attractor proves nothing, as its basin may end there. A run must stay.
"""

from typing import NamedTuple

import numpy as np

from oscdesign.errors import SolveError
from oscdesign.numerics.curves import (
    evenly_along,
    extent,
    nearest,
    nearest_on_curve,
    nearest_rows,
    thinned,
)
from oscdesign.orbits.attractor import (
    CYCLE,
    FIXED_POINT,
    NEUTRAL,
    OTHER,
    STABLE,
    UNDECIDED,
    Attractor,
    safe_radius,
)
from oscdesign.orbits.equilibria import SAME
from oscdesign.systems.box import Box
from oscdesign.values import Array

MAX_ATTRACTORS = 4096
_SMALLEST = 1.5e-3  # a radius that the errors of single precision stay within
_CLOUD = 1024  # states that stand for a torus or chaos
_STAY = 32  # on one of those, in the slowest time constants


class Outline(NamedTuple):
    """A run is on the attractor if it keeps within `radius` of the points for the time `stay`."""

    points: Array
    radius: float
    stay: float
    is_curve: bool = False

    def distance(self, z: Array) -> Array:
        if self.is_curve:
            return nearest_on_curve(z, self.points.astype(z.dtype))[0] * np.sqrt(z.shape[1])
        return nearest(z, self.points.astype(z.dtype))


class KnownAttractors:
    """All distances here are in the box's units."""

    def __init__(self, box: Box, slowest: float) -> None:
        self.box, self.slowest = box, slowest
        self.attractors: list[Attractor] = []
        self.outlines: list[Outline] = []
        self.equilibria: list[Attractor] = []  # stable or not
        self.points, self.point_labels = np.empty((0, len(box.half))), np.empty(0, int)
        self._radii = np.empty(0)  # about each equilibrium

    @property
    def longest_stay(self) -> float:
        return max((outline.stay for outline in self.outlines), default=0)

    def add_equilibria(self, points: list[Attractor]) -> None:
        for point in points:
            z = self.box.scaled(point.states)
            if (np.abs(self.points - z).max(axis=1) < SAME).any():
                continue
            label, outline = UNDECIDED, self._outline(point)
            if point.verdict == STABLE:
                label = self._append(point, outline)
            room = 0.3 * np.linalg.norm(self.points - z, axis=1)
            self._radii = np.r_[np.minimum(self._radii, room), room.min(initial=outline.radius)]
            self.points, self.point_labels = (
                np.vstack([self.points, z]),
                np.r_[self.point_labels, label],
            )
            self.equilibria.append(point)

    def add(self, found: Attractor) -> bool:
        """A cycle, or an `other`. Returns whether it is new."""
        outline = self._outline(found)
        for label, (known, its) in enumerate(zip(self.attractors, self.outlines, strict=True)):
            if known.kind == found.kind == CYCLE and _one_cycle(outline, its):
                return False
            if known.kind == found.kind == OTHER and _one_set(found, outline, its):
                # It was not recognised, so its cloud must have had a gap.
                points = np.vstack([its.points, outline.points])
                self.outlines[label] = its._replace(points=thinned(points, 4 * _CLOUD))
                return False
        self._append(found, outline)
        return True

    def fates(self, trail: Array, duration: float) -> Array:
        """The labels of runs, from eight even looks at them: shaped (looks, runs, size)."""
        z = (trail - self.box.centre.astype(trail.dtype)) / self.box.half.astype(trail.dtype)
        labels, clouds = self._at_points(z), []
        for label, (found, outline) in enumerate(zip(self.attractors, self.outlines, strict=True)):
            if found.kind == FIXED_POINT or duration < outline.stay:
                continue
            if found.kind == OTHER:
                clouds.append(label)
                continue
            out = np.flatnonzero(labels == UNDECIDED)
            last = outline.distance(z[-1, out])
            out, last = out[last < outline.radius], last[last < outline.radius]
            earlier = outline.distance(z[[0, 3, 5]][:, out].reshape(-1, z.shape[2])).reshape(3, -1)
            closing = last < np.maximum(outline.radius / 2, 0.7 * earlier[0])
            labels[out[closing & (earlier.max(axis=0) < outline.radius)]] = label
        if clouds and len(out := np.flatnonzero(labels == UNDECIDED)):
            labels[out] = self._in_clouds(z[:, out], clouds)
        return labels

    def _at_points(self, z: Array) -> Array:
        if not (self.point_labels >= 0).any():
            return np.full(z.shape[1], UNDECIDED)
        which = nearest_rows(z[-1].astype(float), self.points)
        offsets = (z - self.points[which].astype(z.dtype)).reshape(2, -1, *z.shape[1:])
        early, late = np.sqrt(np.einsum("hlrs,hlrs->hlr", offsets, offsets).max(axis=1))
        radii = self._radii[which]
        settled = (early < radii) & (late < np.maximum(0.7 * early, radii / 20))
        return np.where(settled, self.point_labels[which], UNDECIDED)

    def _in_clouds(self, z: Array, clouds: list[int]) -> Array:
        """A run must move as the cloud does, and be nearer to it than to any other attractor."""
        flat, labels = z.reshape(-1, z.shape[2]), np.full(z.shape[1], UNDECIDED)
        nearest_label, least = np.zeros(len(flat), int), np.full(len(flat), np.inf)
        for label, outline in enumerate(self.outlines):
            distance = outline.distance(flat)
            nearest_label[distance < least], least = label, np.fmin(least, distance)
        for label in clouds:
            points, radius, *_ = self.outlines[label]
            inside = ((nearest_label == label) & (least < radius)).reshape(len(z), -1)
            moving = z.var(axis=0).sum(axis=1) > 0.01 * points.var(axis=0).sum()
            labels[moving & (inside.sum(axis=0) >= len(z) - 1)] = label
        return labels

    def _append(self, found: Attractor, outline: Outline) -> int:
        if len(self.attractors) == MAX_ATTRACTORS:
            raise SolveError(
                f"the model has over {MAX_ATTRACTORS:,} attractors: scan a smaller `bounds`"
            )
        self.attractors.append(found)
        self.outlines.append(outline)
        return len(self.attractors) - 1

    def _outline(self, found: Attractor) -> Outline:
        if found.kind == OTHER:
            return cloud_outline(self.box.scaled(found.states), _STAY * self.slowest)
        radius = float(safe_radius(found.kind, found.states, found.decay(self.slowest), self.box))
        radius, z = max(radius, _SMALLEST), self.box.scaled(found.states)
        stay = min(found.period or 0, 4 * _STAY * self.slowest)
        if found.kind == FIXED_POINT or found.is_locked:
            return Outline(z, radius, stay)
        if found.steps is not None:  # a map's curve is known only so well
            radius = max(radius, 0.01 * float(extent(z)))
        curve = evenly_along(self.box.scaled(found.at_phases(512)), radius / 6)
        return Outline(curve, radius, stay, is_curve=True)


def cloud_outline(z: Array, stay: float = 0) -> Outline:
    """Its first and last states must come from different runs."""
    points = thinned(z, _CLOUD)
    first, second = np.array_split(points, 2)
    return Outline(points, 1.25 * float(np.quantile(nearest(first, second), 0.99)), stay)


def _one_cycle(first: Outline, second: Outline) -> bool:
    """Whether one lies on the other, however many laps each was taken for."""
    for own, other in ((first, second), (second, first)):
        within = other.radius / 2 if other.is_curve else 10 * SAME
        if other.distance(thinned(own.points, 64)).max() < within:
            return True
    return False


def _one_set(found: Attractor, outline: Outline, known: Outline) -> bool:
    """Half of a set's states are nearer to another sample of it than to the rest of their own."""
    own, tried = np.array_split(outline.points, 2)
    nearer = nearest(tried, thinned(known.points, len(own))) < nearest(tried, own)
    return bool(nearer.mean() > (0.05 if found.type == NEUTRAL else 0.2))
