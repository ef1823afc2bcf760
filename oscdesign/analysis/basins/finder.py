"""Find the attractors that some starts reach, with no hints, and label those starts with care."""

from typing import NamedTuple

import numpy as np

from oscdesign.analysis.basins import step_size
from oscdesign.analysis.basins.capture import Capture
from oscdesign.analysis.basins.capture_regions import CaptureRegions
from oscdesign.analysis.basins.compiled import FAR, Compiled
from oscdesign.analysis.basins.follow import cycle_of, other_of
from oscdesign.analysis.region import Box
from oscdesign.errors import InputError
from oscdesign.orbits.attractor import FIXED_POINT, STABLE, UNCERTAIN, UNDECIDED, Attractor
from oscdesign.orbits.equilibria import equilibria, seeds
from oscdesign.orbits.limit_cycle import extent
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet
from oscdesign.values import Array

HORIZON = 20_000  # how long a run is followed, in the net's slowest time constants
_LOOKS = HORIZON / 2 ** np.arange(9, 0, -1)
MAX_SIZE = 256
_MAX_VALUES = 2**24  # in one look; a very stiff net gets a shorter horizon
_FAILURES = 3  # runs followed to no end, before the rest are left undecided
_TRAIL = 40_000  # states kept of the runs, to size the balls by


class Labelled(NamedTuple):
    labels: Array
    trail: Array  # states that the runs passed through
    trail_labels: Array
    duration: float  # until the last that was captured


class AttractorFinder:
    def __init__(self, net: ContinuousNet | DiscreteNet, starts: Array) -> None:
        """`starts`, shaped (size, starts), are typical of those to come. They set the step."""
        if net.size > MAX_SIZE:
            raise InputError(f"the net has {net.size:,} states, over the limit of {MAX_SIZE}")
        self.net, self.box = net, Box.of(net)
        self.engine = Compiled(net, self.box)
        if isinstance(net, DiscreteNet):
            self.dt, steps = net.dt, net.period / net.dt if net.period else 100
            self.slowest = net.dt * float(np.clip(steps / (2 * np.pi), 1, 1000))
        else:
            self.slowest = float(net.tau.max())
            self.dt = step_size.accurate_step(net, self.engine.trace, starts.T)
        self.regions = CaptureRegions(self.box, self.slowest)
        self._add_equilibria(seeds(self.box, np.random.default_rng(0)))
        if net.x0 is not None:
            self.box.check_near("x0", net.x0)
            self._follow(net.x0)

    def label(self, starts: Array) -> Labelled:
        """Run the starts into small balls. Between stretches, follow one that is still out."""
        labels = np.full(starts.shape[1], UNDECIDED, np.int16)
        x, which = np.array(starts, np.float32), np.arange(starts.shape[1])
        trail, kept, failures = [(which, x.copy())], 0, 0
        span, elapsed, duration = 10 * self.slowest, 0.0, 0.0
        while len(which) and elapsed < HORIZON * self.slowest and failures < _FAILURES:
            known = len(self.regions.attractors)
            failures += not self._follow(x[:, len(which) // 2].astype(float))
            if any(found.kind == FIXED_POINT for found in self.regions.attractors[known:]):
                self._add_equilibria(x.T[:64])  # where the first seeds missed one, they missed many
            before, time = x.copy(), 0.0
            # A large net's cycle is long, and a few balls would catch a start only by luck.
            balls = self.regions.tubes() if self.net.size > 8 else self.regions.small_balls()
            capture = Capture(self.engine, balls, self.dt, span, self.gap)
            for look in capture.looks(before):
                labels[which[look.which]], x[:, look.which] = look.labels, look.x
                time = look.steps * self.dt
                if (look.labels != UNDECIDED).any():
                    duration = elapsed + time
                if kept < _TRAIL:
                    trail.append((which[look.which], look.x))
                    kept += len(look.which)
            # A start that rests outside every ball is on an unstable point, or on a new one.
            running = labels[which] == UNDECIDED
            resting = running & ~(np.abs(x - before).max(axis=0) > 1e-30)
            if resting.any():
                points = len(self.regions.attractors)
                self._add_equilibria(x.T[resting][:64])
                running &= ~resting | (len(self.regions.attractors) > points)
            which, x, elapsed = which[running], x[:, running], elapsed + time
            span *= 1 if len(self.regions.attractors) > known else 2
        owners, states = (np.concatenate(parts, axis=-1) for parts in zip(*trail, strict=True))
        near = np.abs(self.box.scaled(states.T)).max(axis=1) < FAR
        return Labelled(labels, states.T[near], labels[owners[near]], duration)

    @property
    def gap(self) -> int:
        """Steps between looks. A stiff net takes many steps to get anywhere."""
        return max(4, int(self.slowest / self.dt / 2))

    def _add_equilibria(self, near: Array) -> list[Attractor]:
        points = equilibria(self.net, self.box, near)
        self.regions.add_equilibria(points)
        if isinstance(self.net, ContinuousNet):
            steps = [step_size.keeping_growth(self.dt, point) for point in points]
            self.dt = min(steps, default=self.dt)
        return points

    def _follow(self, x: Array) -> bool:
        """Follow a run in double precision. Returns False if its end could not be named."""
        net, regions, tracer = self.net, self.regions, self.engine.trace
        flows = isinstance(net, ContinuousNet)
        for look, span in enumerate(self.slowest * _LOOKS):
            # A run that takes long to settle is delicate: a long step can lock chaos into a cycle.
            dt = self.dt / 2 ** (flows * min(2, look // 3))
            steps = min(int(span / dt), _MAX_VALUES // net.size)
            states = tracer(x[None], dt, steps)[0]
            x, late = states[-1], states[steps // 2 :]
            if not np.abs(self.box.scaled(x)).max() < FAR or regions.holds(
                late[:: 1 + steps // 256]
            ):
                return True
            if extent(late / self.box.half) < 1e-12:
                return any(point.verdict != UNCERTAIN for point in self._add_equilibria(x[None]))
            if cycle := cycle_of(net, tracer, states, dt):
                # A map may lock to a few points of its curve, so its balls go on real states.
                regions.add(cycle, late[-len(cycle.states) :] if cycle.steps else cycle.states)
                if isinstance(net, ContinuousNet):
                    self.dt = step_size.keeping_cycle(
                        self.dt, tracer, self.box, cycle, regions.radii[-1] / 3
                    )
                return cycle.verdict == STABLE
            if extent(late[steps // 4 :]) < 0.8 * extent(late[: steps // 4]):
                known = len(regions.attractors)
                self._add_equilibria(x[None])
                if len(regions.attractors) > known:
                    return True
        # A flow in the plane has no torus or chaos, and a short run cannot tell them from a cycle.
        if (net.size <= 2 and flows) or steps * dt < span / 10:
            return False
        other = other_of(tracer, states, dt, self.slowest)
        if other is None:
            return False
        self.dt = min(self.dt, 2 * dt)
        return regions.add(other, other.states)
