"""Label any number of starts, quickly where that is safe and with care where it is not."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from oscdesign.analysis.basins.capture import Capture
from oscdesign.analysis.basins.capture_regions import CAREFUL, CaptureRegions
from oscdesign.analysis.basins.finder import AttractorFinder, Fates
from oscdesign.analysis.basins.labeller import Balls
from oscdesign.chunks import Runner
from oscdesign.numerics.curves import thinned
from oscdesign.orbits.attractor import DIVERGED, OTHER, UNDECIDED
from oscdesign.systems.system import System
from oscdesign.values import Array

PILOT = 2048  # starts that are followed first, to learn the net from; fewer for a large one
# A ball's radius as a share of its clearance: those tried for the quick rule.
_WIDTHS = (0.8, 1.0, 1.2, 1.45, 1.75)
_LONGER_STEPS = (1.6, 2.3, 3.1, 3.8, 4.6, 5.6, 7, 9)
_MOST_WRONG = 0.02  # of the pilot, under the quick rule
_REPAIR_COST = 12  # of a wrong label, in starts
_PROBES, _PROBE_DISTANCES = 128, (0.003, 0.6)  # for each attractor; in the box's units
_PROBED = 1024  # the longest that probes are followed, in the slowest time constants
_CHUNK = 2**19  # values that a thread takes at once


class Scanner:
    """`careful` and `quick()` are rules for labelling, sized on the pilot and on probes."""

    def __init__(self, system: System, pilot: Array, runner: Runner, patience: float) -> None:
        runner.progress("finding the attractors", None)
        self.finder = AttractorFinder(system, pilot, patience, runner.workers, runner.progress)
        self.pilot, self.runner = pilot, runner
        self.chunk = max(self.finder.labeller.batch, _CHUNK // system.size)
        self._seen, self._width, self._probed = [self.finder.fates(pilot)], CAREFUL, 0
        self.pilot_labels = self._seen[0].labels
        self.sure_until: float | None = None  # a time after which starts were left undecided
        self.size_balls()

    def quick(self) -> Capture:
        """The rule that labels the pilot well enough with the least work.

        The step grows while that helps, and then the balls do.
        """
        regions = self.regions
        can_lengthen = self.finder.rollout.rate_is_bounded and not self.finder.system.discrete
        gap = max(2, self.finder.gap // 4)
        balls = regions.wide_balls(_WIDTHS[0])
        rule = replace(self.careful, balls=balls, gap=gap, rough=True)
        longer = (replace(rule, dt=k * rule.dt) for k in (_LONGER_STEPS if can_lengthen else (1,)))
        best = self._least_work(longer, (np.inf, self.careful))
        if best[1] is self.careful:
            best = self._least_work([rule], best)
        wider = (replace(best[1], balls=regions.wide_balls(k)) for k in _WIDTHS[1:])
        return self._least_work(wider, best)[1]

    def _least_work(
        self, rules: Iterable[Capture], best: tuple[float, Capture]
    ) -> tuple[float, Capture]:
        for rule in rules:
            labels, steps = (
                np.full_like(self.pilot_labels, UNDECIDED),
                np.zeros(len(self.pilot_labels)),
            )
            for look in replace(rule, first=0).looks(self.pilot):
                labels[look.which], steps[look.which] = look.labels, look.steps
                if np.sum(labels == UNDECIDED) <= len(labels) / 1000:  # those would cost many looks
                    break
            wrong = np.mean(labels != self.pilot_labels)
            work = steps.mean() * (1 + _REPAIR_COST * wrong)
            if wrong > _MOST_WRONG or work >= best[0]:
                break
            # Looks cost as much as a step or two, so there are none before they catch many.
            best = work, replace(rule, first=int(np.quantile(steps, 0.4)))
        return best

    def examine(self, starts_of: Callable[[Array], Array], labels: Array) -> bool:
        """Follow the undecided starts, and label them in place. Returns whether to scan again.

        That is if they lead to a new attractor, or if some starts diverged only for a long step.
        """
        finder, most = self.finder, self.pilot.shape[1]
        if not finder.rollout.rate_is_bounded and (labels == DIVERGED).any():
            self._seen.append(
                finder.fates(starts_of(thinned(np.flatnonzero(labels == DIVERGED), most)))
            )
        left = np.flatnonzero(labels == UNDECIDED)
        count = -(-len(left) // most)
        # Those of the pilot were followed already, so they show whether that is of any use.
        is_futile = np.mean(self.pilot_labels == UNDECIDED) > 0.8 * len(left) / len(labels) > 0.01
        for first in range(0 if is_futile else count):
            if self.is_stale:
                break
            self.runner.progress("following the undecided starts", first / count)
            found = finder.fates(starts_of(left[first::count]), until=1.5 * self.careful.duration)
            labels[left[first::count]] = found.labels
            if self.is_stale:
                self._seen.append(found)
            if np.mean(found.labels == UNDECIDED) > 0.8:
                break
        return self.is_stale

    @property
    def is_stale(self) -> bool:
        """Whether the balls were sized without some attractor, or the step has been shortened."""
        return len(self.finder.known.attractors) > self._probed or self.finder.dt < self.careful.dt

    def narrow(self, fates: Fates, halved: bool) -> None:
        """After balls have captured starts that had these other fates."""
        self._seen.append(fates)
        self._width /= 2 if halved else 1

    def times(self, starts: Array, labels: Array) -> Array:
        """When each start first comes near its attractor. NaN if it has none."""
        finder, times = self.finder, np.full(len(labels), np.nan, np.float32)
        decided, gap = np.flatnonzero(labels >= 0), finder.gap // 4
        if finder.system.size > 16:  # so many balls cost more than that many steps
            gap += 2 * self._tubes.groups // finder.system.size
        duration = 2 * self.careful.duration
        rule = Capture(finder.labeller, self._tubes, finder.dt, duration, gap, share=0.03)
        for look in rule.looks(starts[:, decided]):
            arrived = decided[look.which[look.labels >= 0]]
            times[arrived] = look.steps * finder.dt
        return times

    @cached_property
    def _tubes(self) -> Balls:
        return self.regions.tubes()

    def size_balls(self) -> None:
        """A ball stays well clear of every run that ends elsewhere, and of probes that do."""
        finder, known, rng = self.finder, self.finder.known, np.random.default_rng(0)
        while new := known.attractors[self._probed :]:
            self._probed, each = len(known.attractors), min(_PROBES, max(8, PILOT // len(new)))
            centres = np.concatenate([rng.choice(found.states, each) for found in new])
            away = rng.normal(size=centres.shape)
            away /= np.sqrt(np.mean(away**2, axis=1, keepdims=True))
            away *= np.tile(np.geomspace(*_PROBE_DISTANCES, each), len(new))[:, None]
            probes = finder.fates((centres + finder.box.half * away).T, longest=_PROBED)
            ended = probes.trail_labels != UNDECIDED
            self._seen.append(
                probes._replace(trail=probes.trail[ended], trail_labels=probes.trail_labels[ended])
            )
        _, trails, labels, durations = zip(*self._seen, strict=True)
        self.regions = CaptureRegions(known, np.concatenate(trails), np.concatenate(labels))
        balls, duration = self.regions.wide_balls(self._width), max(*durations, 40 * finder.slowest)
        self.careful = Capture(finder.labeller, balls, finder.dt, duration, finder.gap)
        if any(found.kind == OTHER for found in known.attractors):  # a ball is hit only by luck
            self.careful = replace(self.careful, duration=2 * duration, share=0.05)
