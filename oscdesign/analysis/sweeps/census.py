"""Share out the starts of many small flows at once, among their fixed points and simple cycles.

Whatever this leaves unsettled gets a finder of its own: tori, chaos, cycles of several laps, and
stiff systems.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.sweeps.rows import empty_rows, rows_of
from oscdesign.numerics.curves import nearest_on_curve
from oscdesign.orbits.attractor import CYCLE, STABLE, UNDECIDED, Attractor, safe_radius
from oscdesign.orbits.compiled import CompiledRollout
from oscdesign.orbits.equilibria import SAME, fixed_points
from oscdesign.orbits.shooting import cycles_in
from oscdesign.systems.box import Box
from oscdesign.systems.system import System
from oscdesign.values import Array

_MOST_STATES = 4  # beyond this, a finder for each system is faster
_STIFFEST = 100
_SAMPLES = 64  # of a trail, and of a cycle that captures starts
_CLOSE = 0.3  # any stable cycle is wanted, so a trail need only come roughly round
# In the slowest time constants: how long every start runs in each round, and how long one that
# is still out is then watched. Short looks recur, as a long one cannot see a fast cycle.
_SPANS = (12, 6, 8, 12, 16, 24, 32, 48, 64, 100, 150, 250, 400, 700, 1200)
_LOOKS = (16, 8, 32, 16, 64, 4, 128, 16, 256, 8, 32, 600, 16, 8, 16)


def suits(system: System) -> bool:
    return not system.discrete and 1 < system.size <= _MOST_STATES


@dataclass(eq=False)
class _Found:
    """At most one attractor of each member. `states` is in the box's units."""

    members: Array
    attractors: list[Attractor]
    states: Array  # (members, points, size)
    radius: Array
    sure: Array  # the share of the radius within which one look is enough
    rows: Array


class Census:
    """`starts` is shaped (members, starts, size), and so is `labels`, which indexes `found`."""

    def __init__(self, rollout: CompiledRollout, starts: Array) -> None:
        self.rollout, self.x, self.found = rollout, starts.copy(), list[_Found]()
        self.labels = np.full(starts.shape[:2], UNDECIDED)
        self._near = self._now_near = self.labels.copy()
        self._active = np.ones(len(starts), bool)
        self.mild = rollout.scales.fastest_rate * rollout.scales.slowest < _STIFFEST

    @property
    def out(self) -> Array:
        """Which members have starts that no attractor has captured."""
        return (self.labels == UNDECIDED).any(axis=1)

    @property
    def rows(self) -> Array:
        """Their `cell` counts the members."""
        return np.concatenate([empty_rows(self.rollout.system, 0), *(f.rows for f in self.found)])

    def run(self, rounds: int | None = None) -> None:
        rng = np.random.default_rng(0)
        for span, look in zip(_SPANS[:rounds], _LOOKS, strict=False):
            if not len(members := np.flatnonzero(self.out & self.mild)):
                break
            # A member's runs all go on until all have settled, and are labelled afresh each time.
            self._active, self.labels[members] = self.out & self.mild, UNDECIDED
            self._near, self._now_near = self._now_near, np.full(self.labels.shape, UNDECIDED)
            self.x[members] = self._trace(members, self.x[members], span, 1)[1]
            # Runs that go far from the box may meet rates that the step does not suit.
            scaled = self._box(members).scaled(self.x[members])
            self.mild[members] = np.abs(scaled).max(axis=(1, 2)) < 100
            for label in range(len(self.found)):
                self._label(label)
            if len(members := np.flatnonzero(self.out & self.mild)):
                # Any one start may lie on a boundary, so each round has its own order of them.
                self._watch(members, look, 1 + rng.random(len(self.x[0])))

    def _box(self, members: Array) -> Box:
        return Box(self.rollout.box.centre[members], self.rollout.box.half[members])

    def _trace(self, members: Array, x: Array, span: float, samples: int) -> tuple[Array, Array]:
        some = self.rollout.take(members).in_single_precision()
        dt = span * some.scales.slowest / samples
        return some.trace(x, dt, samples, np.ceil(dt * some.scales.fastest_rate))

    @np.errstate(all="ignore")
    def _watch(self, members: Array, look: float, priority: Array) -> None:
        """Follow one start of each member, and name what it is near."""
        x = self.x[members, np.where(self.labels[members] == UNDECIDED, priority, 0).argmax(axis=1)]
        trails, _ = self._trace(members, x[:, None], look, _SAMPLES)
        middles = trails[:, -_SAMPLES // 2 :].mean(axis=1)
        self._add(members, fixed_points(self.rollout.take(members), middles))
        if (out := self.out[members]).any():
            some = self.rollout.take(members[out])
            dt = look * some.scales.slowest / _SAMPLES
            every = dt * some.scales.fastest_rate
            self._add(members[out], cycles_in(some, trails[out], dt, every, _CLOSE))

    def _add(self, among: Array, found: dict[int, Attractor]) -> None:
        by_length: dict[int, dict[int, Attractor]] = defaultdict(dict)
        for k, attractor in found.items():
            if attractor.verdict == STABLE:
                by_length[len(attractor.states)][k] = attractor
        for alike in by_length.values():
            self._add_alike(among[list(alike)], list(alike.values()))

    def _add_alike(self, members: Array, attractors: list[Attractor]) -> None:
        kind, box = attractors[0].kind, self._box(members)
        states = np.array([attractor.states for attractor in attractors])
        some = states[:, :: max(1, states.shape[1] // _SAMPLES)]
        scaled, radius = box.scaled(some), safe_radius(kind, some, 1, box) * np.ones(len(some))
        new = np.ones(len(members), bool)
        for known in self.found:
            _, ours, theirs = np.intersect1d(members, known.members, True, return_indices=True)
            if not len(ours):
                continue
            apart = np.median(_distance(scaled[ours, ::8], known.states[theirs]), axis=1)
            within = 0.005 * np.ptp(scaled[ours], axis=1).max(axis=1) if kind == CYCLE else SAME
            same = (known.attractors[0].kind == kind) & (apart < within)
            new[ours[same]] = False
            # Neither may capture what belongs to the other.
            room = np.where(same, np.inf, 0.3 * apart)
            radius[ours] = np.minimum(radius[ours], room)
            known.radius[theirs] = np.minimum(known.radius[theirs], room)
        if new.any():
            attractors = [attractors[k] for k in np.flatnonzero(new).tolist()]
            rows = rows_of(self.rollout.system, attractors)
            rows["cell"] = members[new]
            slowest = self.rollout.scales.slowest[members[new]].tolist()
            decay = np.array([*map(Attractor.decay, attractors, slowest)])
            sure = np.minimum(
                1, safe_radius(kind, some[new], decay, self._box(members[new])) / radius[new]
            )
            if kind != CYCLE or some.shape[2] > 2:  # in the plane, nothing passes close by a cycle
                sure /= 8
            self.found.append(
                _Found(members[new], attractors, scaled[new], radius[new], sure, rows)
            )
            self._label(len(self.found) - 1)

    def _label(self, label: int) -> None:
        """Runs may only be passing, so they count once they are very near, or were near before."""
        found = self.found[label]
        if not len(which := np.flatnonzero(self._active[found.members])):
            return
        members, radius = found.members[which], found.radius[which, None]
        distance = _distance(self._box(members).scaled(self.x[members]), found.states[which])
        near = distance < radius
        stays = (distance < radius * found.sure[which, None]) | (
            near & (self._near[members] == label)
        )
        found.rows["share"][which] = stays.mean(axis=1)
        self.labels[members] = np.where(stays, label, self.labels[members])
        self._now_near[members] = np.where(near, label, self._now_near[members])


def _distance(points: Array, states: Array) -> Array:
    """From each member's points to its attractor."""
    if states.shape[1] == 1:
        return np.linalg.norm(points - states, axis=-1)
    return nearest_on_curve(points, states)[0] * np.sqrt(points.shape[-1])
