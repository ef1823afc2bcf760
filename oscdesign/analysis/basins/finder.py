"""Find the attractors that some starts reach, with no hints, by following each until it settles."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oscdesign.analysis.basins import step_size
from oscdesign.analysis.basins.invariant_sets import InvariantSets
from oscdesign.analysis.basins.known import KnownAttractors
from oscdesign.analysis.basins.labeller import LOOKS, Labeller
from oscdesign.errors import InputError, SolveError
from oscdesign.numerics.curves import thinned
from oscdesign.orbits.attractor import CYCLE, DIVERGED, FIXED_POINT, STABLE, UNDECIDED, Attractor
from oscdesign.orbits.compiled import CompiledRollout
from oscdesign.orbits.equilibria import SAME, equilibria, seeds
from oscdesign.orbits.settle import NoCycle, settle
from oscdesign.systems.box import FAR
from oscdesign.systems.system import System
from oscdesign.values import Array, Progress, between, silent

# How long runs are followed, in the slowest time constants: at first, at least and at most.
_FIRST, _LEAST, HORIZON = 16, 256, 32_768
_BUDGET = 5e8  # between those two, in `Labeller.cost`
_GOOD_PACE = 0.15  # runs that settle this fast are worth following past the budget
_FOLLOWED = 40, 320  # the first look at a single run, and the one that can name a torus or chaos
MAX_SIZE = 256
_MAX_VALUES = 2**22  # in one look; a very stiff system gets a shorter one
_HALVINGS = 8  # of the step, where it makes runs diverge
_PRECISION = 1e-6  # of a cycle's refinement
_TRAIL = 32_768  # states kept of the runs, to size the balls by


class Fates(NamedTuple):
    labels: Array
    trail: Array  # states that the runs passed through, in the box's units
    trail_labels: Array
    duration: float  # until all but a fiftieth had settled, of those that did


def checked_patience(patience: float) -> float:
    return between("`patience`", patience, 0.01, 1e4)


class AttractorFinder:
    """`patience` multiplies how long it looks. `workers` threads step a large system's runs."""

    def __init__(
        self,
        system: System,
        starts: Array,
        patience: float = 1,
        workers: int | None = 1,
        progress: Progress = silent,
    ) -> None:
        """`starts`, shaped (size, starts), are typical of those to come. They set the step."""
        if system.size > MAX_SIZE:
            raise InputError(f"the model has {system.size:,} states, over the limit of {MAX_SIZE}")
        self.patience, self.progress = checked_patience(patience), progress
        self.system, self.rollout = system, CompiledRollout(system)
        self.labeller, self._rng = Labeller(system, workers), np.random.default_rng(0)
        self.box, self.slowest = self.rollout.box, float(self.rollout.scales.slowest)
        self.dt = system.dt if system.discrete else step_size.accurate_step(self.rollout, starts.T)
        self._least_dt, self._next_try = self.dt / 2**_HALVINGS, 0.0
        self.known = KnownAttractors(self.box, self.slowest)
        near = seeds(self.box, self._rng)
        velocities = np.split(self.rollout.velocity(np.r_[near, -near]), 2)
        self._is_odd = np.abs(np.add(*velocities)).max() <= 1e-13 * np.abs(velocities).max()
        self._add_points(equilibria(self.rollout, near))
        if system.x0 is not None:
            self.box.check_near("x0", system.start)
            self._follow(system.start)

    def fates(
        self, starts: Array, finer: int = 1, longest: float = HORIZON, until: float = 0
    ) -> Fates:
        """Run the starts in ever longer stretches. After each, follow one that has not settled.

        `finer` divides a flow's step. `longest` is in the slowest time constants. They run
        `until` that time, whatever it costs.
        """
        labels = np.full(starts.shape[1], UNDECIDED, np.int16)
        x, which = np.array(starts, self.labeller.dtype), np.arange(starts.shape[1])
        kept, elapsed, work, times = [(which, x.T[None])], 0.0, 0.0, np.zeros(len(which))
        pace = 0.0  # the share of the runs that settled in the last stretch
        while len(which) and (elapsed < until or self._goes_on(elapsed, work, pace, longest)):
            self.progress(f"following {len(which):,} runs, at t = {elapsed:.4g}", None)
            # A run that takes long is delicate: a long step can hold it on a false attractor.
            halved = 2 if elapsed > _LEAST * self.slowest else 1
            dt = self.dt if self.system.discrete else self.dt / finer / halved
            span = max(_FIRST * self.slowest, elapsed / 2)
            if elapsed:  # the first stretch is seen closely, as the runs pass the most places then
                span = max(span, 2.1 * self.known.longest_stay)
            gap = int(np.ceil(span / LOOKS / dt))
            if self.system.discrete:  # so as not to see only one of a set's two, four, … pieces
                gap |= 1
            trail, span = self.labeller.trail(x, dt, gap), LOOKS * gap * dt
            with np.errstate(over="ignore", invalid="ignore"):
                lost = ~(np.abs(self.box.scaled(trail[-1])).max(axis=1) < FAR)
            if not step_size.truly_diverge(self.rollout, x.T[lost], dt, LOOKS * gap):
                # The step was unstable where these runs went, so take the stretch again.
                if self.dt < self._least_dt:
                    raise SolveError("the model is too stiff at some starts: narrow their range")
                self.dt /= 2
                continue
            elapsed, work = elapsed + span, work + LOOKS * gap * self.labeller.cost(len(which))
            times[which] = elapsed
            if lost.any():
                labels[which[lost]], which, trail = DIVERGED, which[~lost], trail[:, ~lost]
            if sum(states.size for _, states in kept) < _TRAIL * len(x):
                kept.append((which, trail))
            labels[which], resting = self._settled(trail[LOOKS // 2 :], span / 2, elapsed)
            running = labels[which] == UNDECIDED
            pace = 1 - running.sum() / max(1, len(running))
            which, x = which[running & ~resting], trail[-1, running & ~resting].T
        states = np.concatenate([self.box.scaled(np.concatenate(s)) for _, s in kept], dtype="f4")
        owners = np.concatenate([np.tile(labels[runs], len(s)) for runs, s in kept])
        duration = np.quantile(np.r_[0, times[labels != UNDECIDED]], 0.98)
        return Fates(labels, states, owners, duration)

    @property
    def gap(self) -> int:
        """Steps between looks. A stiff system takes many steps to get anywhere."""
        return max(4, int(self.slowest / self.dt / 2))

    def _goes_on(self, elapsed: float, work: float, pace: float, longest: float) -> bool:
        time = elapsed / self.slowest / self.patience
        affordable = work < _BUDGET * self.patience or pace > _GOOD_PACE
        return time < longest and (time < _LEAST or affordable)

    def _settled(self, trail: Array, span: float, elapsed: float) -> tuple[Array, Array]:
        """The runs' labels, once what they have reached is known, and which rest on a saddle."""
        known, labels = self.known, self.known.fates(trail, span)
        resting = (labels == UNDECIDED) & ~(np.abs(trail[-1] - trail[0]).max(axis=1) > 1e-30)
        if self.system.discrete and resting.any():  # the looks may be whole periods apart
            steps = self.rollout.velocity(trail[-1, resting].astype(float)) * self.dt
            resting[resting] = np.abs(steps / self.box.half).max(axis=1) < SAME
        # Where many have just settled, the rest are likely to be only slow.
        most = len(labels) * (0.5 if elapsed < 4 * _FIRST * self.slowest else 0.9)
        while len(out := np.flatnonzero(labels == UNDECIDED)):
            is_due = span >= known.longest_stay and elapsed >= self._next_try
            count, moving = len(known.attractors), out[~resting[out]]
            if resting[out].any():  # on an unstable point, or on a new one
                self._add_points(equilibria(self.rollout, trail[-1, out[resting[out]][:64]]))
            if len(moving) and len(out) > most and is_due:
                self._follow(trail[-1, self._rng.choice(moving)].astype(float), elapsed)
            if any(found.kind == FIXED_POINT for found in known.attractors[count:]):
                # Where the first seeds missed one, they missed many.
                self._add_points(equilibria(self.rollout, trail[-1, out[:64]]))
            if len(known.attractors) == count:
                break
            labels[out] = known.fates(trail[:, out], span)
        return labels, resting

    def _follow(self, x: Array, elapsed: float = 0) -> None:
        """Follow one run in double precision, for longer as the others have run longer."""
        longest = max(_FOLLOWED[1] * self.slowest, elapsed) * self.patience
        found, run, dt = self._settle(x, self.dt, longest)
        if not isinstance(found, Attractor) and found is not NoCycle.UNSETTLED:
            return
        if isinstance(found, Attractor) and (found.kind == FIXED_POINT or found.verdict == STABLE):
            return self._add(found)
        if isinstance(found, Attractor):  # its stability is uncertain, so see what the run does
            run = self.rollout.run(run[-1], dt, self._steps(longest / 2, dt))
        if other := self._other(run):
            self._add(other)
        elif isinstance(found, Attractor) and all(found.passes(x, 0.01) for x in thinned(run, 8)):
            self._add(found)
        elif self.known.attractors:  # that was costly, and would soon fail again
            self._next_try = 3 * elapsed + _FIRST * self.slowest

    def _settle(
        self, x: Array, dt: float, longest: float
    ) -> tuple[Attractor | NoCycle, Array, float]:
        """In ever longer looks. Gives what it found, and the end of the run with its step."""
        span, looks = _FOLLOWED[0] * self.slowest, list[tuple[float, int]]()
        if self.system.discrete:  # a curve that nearly locks takes long to close
            span = max(span, dt * 2**15 / self.system.size**2)
            longest = max(longest, 16 * span)
        while span <= longest or not looks:
            step = dt if self.system.discrete or len(looks) < 2 else dt / 2
            looks.append((step, self._steps(span, step)))
            span *= 2

        def is_known(states: Array, duration: float) -> bool:
            return bool(self.known.fates(thinned(states, LOOKS // 2)[:, None], duration)[0] >= 0)

        return *settle(self.rollout, x, looks, is_known, _PRECISION), step

    def _steps(self, span: float, dt: float) -> int:
        return min(int(span / dt), _MAX_VALUES // self.system.size)

    def _other(self, run: Array) -> Attractor | None:
        """A torus, chaos or a continuum; or else the cycle that this long transient leads to."""
        self.progress("testing a run that does not settle", None)
        dt = self.dt
        if not self.system.discrete:
            dt = step_size.accurate_step(self.rollout, thinned(run, 64), step_size.DELICATE)
        affordable = 0.1 * _BUDGET / self.labeller.cost(1) * dt
        endurance = np.clip(affordable, _LEAST * self.slowest, 4096 * self.slowest) * self.patience
        sets = InvariantSets(self.rollout, self.labeller, self.known, dt, endurance)
        found, calmest = sets.named(run)
        if found is None:
            return None
        end, *_ = self._settle(calmest, dt, 2 * _FOLLOWED[0] * self.slowest)
        if isinstance(end, Attractor) and end.verdict == STABLE:
            return end
        return found

    def _add(self, found: Attractor) -> None:
        """In an odd system, with its mirror image."""
        if found.kind == FIXED_POINT:
            return self._add_points([found])
        twins = [found, replace(found, states=-found.states)] if self._is_odd else [found]
        for twin in twins:
            is_new = self.known.add(twin.from_phase_0(self.system) if twin.kind == CYCLE else twin)
            if is_new and twin is found and found.kind == CYCLE and not self.system.discrete:
                outline = self.known.outlines[-1]
                self.dt = step_size.keeping_cycle(self.dt, self.rollout, found, outline)

    def _add_points(self, points: list[Attractor]) -> None:
        self.known.add_equilibria(points)
        if not self.system.discrete:
            steps = [step_size.keeping_growth(self.dt, point) for point in points]
            self.dt = min(steps, default=self.dt)
