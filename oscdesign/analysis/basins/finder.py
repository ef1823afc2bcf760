"""Find the attractors that some starts reach, with no hints, and label those starts with care."""

from typing import NamedTuple

import numpy as np

from oscdesign.analysis.basins import step_size
from oscdesign.analysis.basins.capture import Capture
from oscdesign.analysis.basins.capture_regions import CaptureRegions
from oscdesign.analysis.basins.labeller import Labeller
from oscdesign.errors import InputError, SolveError
from oscdesign.orbits.attractor import (
    CYCLE,
    DIVERGED,
    FIXED_POINT,
    STABLE,
    UNCERTAIN,
    UNDECIDED,
    Attractor,
)
from oscdesign.orbits.compiled import CompiledRollout
from oscdesign.orbits.equilibria import equilibria, seeds
from oscdesign.orbits.settle import NoCycle, settle
from oscdesign.systems.box import FAR
from oscdesign.systems.system import System
from oscdesign.values import Array

HORIZON = 20_000  # how long a run is followed, in the slowest time constants
_LOOKS = HORIZON / 2 ** np.arange(9, 0, -1)
MAX_SIZE = 256
_MAX_VALUES = 2**24  # in one look; a very stiff system gets a shorter horizon
_FAILURES = 3  # runs followed to no end, before the rest are left undecided
_HALVINGS = 8  # of the step, where it makes runs diverge
_PRECISION = 1e-6  # of a cycle's refinement
_LOCKING = 50  # laps
_TRAIL = 40_000  # states kept of the runs, to size the balls by


class Labelled(NamedTuple):
    labels: Array
    trail: Array  # states that the runs passed through
    trail_labels: Array
    duration: float  # until the last that was captured


class AttractorFinder:
    def __init__(self, system: System, starts: Array) -> None:
        """`starts`, shaped (size, starts), are typical of those to come. They set the step."""
        if system.size > MAX_SIZE:
            raise InputError(f"the model has {system.size:,} states, over the limit of {MAX_SIZE}")
        self.system, self.rollout, self.labeller = system, CompiledRollout(system), Labeller(system)
        self.box, self.slowest = self.rollout.box, float(self.rollout.scales.slowest)
        self.dt = system.dt if system.discrete else step_size.accurate_step(self.rollout, starts.T)
        self._least_dt = self.dt / 2**_HALVINGS
        self.regions = CaptureRegions(self.box, self.slowest)
        self._add_points(equilibria(self.rollout, seeds(self.box, np.random.default_rng(0))))
        if system.x0 is not None:
            self.box.check_near("x0", system.start)
            self._follow(system.start)

    def label(self, starts: Array) -> Labelled:
        """Run the starts into small balls. Between stretches, follow one that is still out."""
        labels = np.full(starts.shape[1], UNDECIDED, np.int16)
        x, which = np.array(starts, self.labeller.dtype), np.arange(starts.shape[1])
        trail, kept, failures = [(which, x.copy())], 0, 0
        span, elapsed, duration = 10 * self.slowest, 0.0, 0.0
        while len(which) and elapsed < HORIZON * self.slowest and failures < _FAILURES:
            known = len(self.regions.attractors)
            failures += not self._follow(x[:, len(which) // 2].astype(float))
            if any(found.kind == FIXED_POINT for found in self.regions.attractors[known:]):
                # Where the first seeds missed one, they missed many.
                self._add_points(equilibria(self.rollout, x.T[:64]))
            before, time, unsure = x.copy(), 0.0, len(trail)
            # A large net's cycle is long, and a few balls would catch a start only by luck.
            balls = self.regions.tubes() if self.system.size > 8 else self.regions.small_balls()
            capture = Capture(self.labeller, balls, self.dt, span, self.gap)
            for look in capture.looks(before):
                labels[which[look.which]], x[:, look.which] = look.labels, look.x
                time = look.steps * self.dt
                if (look.labels != UNDECIDED).any():
                    duration = elapsed + time
                if kept < _TRAIL:
                    trail.append((which[look.which], look.x))
                    kept += len(look.which)
            lost = labels[which] == DIVERGED
            steps = round(time / self.dt)
            if not step_size.truly_diverge(self.rollout, before.T[lost], self.dt, steps):
                # The step was unstable where these runs went, so no label of this stretch holds.
                if self.dt < self._least_dt:
                    raise SolveError("the model is too stiff at some starts: narrow their range")
                labels[which], x, self.dt = UNDECIDED, before, self.dt / 2
                del trail[unsure:]
                continue
            # A start that rests outside every ball is on an unstable point, or on a new one.
            running = labels[which] == UNDECIDED
            resting = running & ~(np.abs(x - before).max(axis=0) > 1e-30)
            if resting.any():
                points = len(self.regions.attractors)
                self._add_points(equilibria(self.rollout, x.T[resting][:64]))
                running &= ~resting | (len(self.regions.attractors) > points)
            which, x, elapsed = which[running], x[:, running], elapsed + time
            span *= 1 if len(self.regions.attractors) > known else 2
        owners, states = (np.concatenate(parts, axis=-1) for parts in zip(*trail, strict=True))
        near = np.abs(self.box.scaled(states.T)).max(axis=1) < FAR
        return Labelled(labels, states.T[near], labels[owners[near]], duration)

    @property
    def gap(self) -> int:
        """Steps between looks. A stiff system takes many steps to get anywhere."""
        return max(4, int(self.slowest / self.dt / 2))

    def _add_points(self, points: list[Attractor]) -> None:
        self.regions.add_equilibria(points)
        if not self.system.discrete:
            steps = [step_size.keeping_growth(self.dt, point) for point in points]
            self.dt = min(steps, default=self.dt)

    def _follow(self, x: Array) -> bool:
        """Follow a run in double precision. Returns False if its end could not be named."""
        rollout, regions, looks = self.rollout, self.regions, []
        for attempt, span in enumerate(self.slowest * _LOOKS):
            # A run that takes long to settle is delicate: a long step can lock chaos into a cycle.
            halvings = 0 if self.system.discrete else min(2, attempt // 3)
            dt = self.dt / 2**halvings
            looks.append((dt, min(int(span / dt), _MAX_VALUES // self.system.size)))
        found = settle(rollout, x, looks, regions.holds, name_other=True, precision=_PRECISION)
        if isinstance(found, NoCycle):
            return found is not NoCycle.UNSETTLED
        if found.kind == FIXED_POINT:
            self._add_points([found])
            return found.verdict != UNCERTAIN
        if found.kind != CYCLE:
            self.dt = min(self.dt, 2 * dt)
            return regions.add(found, found.states)
        found = found.from_phase_0(self.system)
        if self.system.discrete:  # it may lock to a few points of its curve, so balls go on those
            count = len(found.states)
            regions.add(found, rollout.run(found.states[0], dt, _LOCKING * count)[-count:])
        else:
            regions.add(found, found.states)
            self.dt = step_size.keeping_cycle(self.dt, rollout, found, regions.radii[-1] / 3)
        return found.verdict == STABLE
