"""Label any number of starts, quickly where that is safe and with care where it is not."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from oscdesign.analysis.basins.capture import Capture
from oscdesign.analysis.basins.finder import AttractorFinder, Labelled
from oscdesign.analysis.basins.labeller import Balls
from oscdesign.chunks import Runner
from oscdesign.orbits.attractor import DIVERGED, UNDECIDED
from oscdesign.systems.system import System
from oscdesign.values import Array

PILOT = 2048  # starts that are labelled first, to learn the net from
# A ball's radius as a share of its clearance: in the careful rule, and those tried for the quick.
_CAREFUL, _WIDTHS = 0.45, (0.8, 1.0, 1.2, 1.45, 1.75)
_LONGER_STEPS = (1.6, 2, 2.5, 3.1, 3.8, 4.6, 5.6, 7, 9)
_MOST_WRONG = 0.02  # of the pilot, under the quick rule
_REPAIR_COST = 12  # of a wrong label, in starts
_PROBES, _PROBE_DISTANCES = 128, (0.03, 0.6)  # for each attractor; in the box's units
_CHUNK = 2**19  # values that a thread takes at once


class Scanner:
    """`careful` and `quick()` are rules for labelling, sized on the pilot and on probes."""

    def __init__(self, system: System, pilot: Array, runner: Runner) -> None:
        runner.progress("finding the attractors", None)
        self.finder, self.pilot, self.runner = AttractorFinder(system, pilot), pilot, runner
        self.chunk = max(self.finder.labeller.batch, _CHUNK // system.size)
        self._seen: list[Labelled] = [self.finder.label(pilot)]
        self.pilot_labels = self._seen[0].labels
        self._size_balls()

    def quick(self) -> Capture:
        """The rule that labels the pilot well enough with the least work.

        The step grows while that helps, and then the balls do.
        """
        regions = self.finder.regions
        can_lengthen = self.finder.rollout.rate_is_bounded and not self.finder.system.discrete
        gap = max(2, self.finder.gap // 4)
        balls = regions.wide_balls(_WIDTHS[0] * self._clearance)
        rule = replace(self.careful, balls=balls, gap=gap, rough=True)
        longer = (replace(rule, dt=k * rule.dt) for k in (_LONGER_STEPS if can_lengthen else (1,)))
        best = self._least_work(longer, (np.inf, self.careful))
        if best[1] is self.careful:
            best = self._least_work([rule], best)
        wider = (
            replace(best[1], balls=regions.wide_balls(k * self._clearance)) for k in _WIDTHS[1:]
        )
        return self._least_work(wider, best)[1]

    def _least_work(
        self, rules: Iterable[Capture], best: tuple[float, Capture]
    ) -> tuple[float, Capture]:
        for rule in rules:
            labels, steps = np.empty_like(self.pilot_labels), np.zeros(len(self.pilot_labels))
            for look in replace(rule, first=0).looks(self.pilot):
                labels[look.which], steps[look.which] = look.labels, look.steps
            wrong = np.mean(labels != self.pilot_labels)
            work = steps.mean() * (1 + _REPAIR_COST * wrong)
            if wrong > _MOST_WRONG or work >= best[0]:
                break
            # Looks cost as much as a step or two, so there are none before they catch many.
            best = work, replace(rule, first=int(np.quantile(steps, 0.4)))
        return best

    def examine(self, starts_of: Callable[[Array], Array], labels: Array) -> bool:
        """Label the undecided starts, in place. Returns whether the scan must begin again.

        It must if they lead to a new attractor, or if some starts diverged only for a long step.
        """
        known, dt = len(self.finder.regions.attractors), self.finder.dt
        if not self.finder.rollout.rate_is_bounded and (labels == DIVERGED).any():
            lost = np.flatnonzero(labels == DIVERGED)
            self._seen.append(self.finder.label(starts_of(lost[:: 1 + len(lost) // PILOT])))
            if self.finder.dt < dt or len(self.finder.regions.attractors) > known:
                self._size_balls()
                return True
        left = np.flatnonzero(labels == UNDECIDED)
        count = -(-len(left) // PILOT)
        for first in range(count):
            self.runner.progress("following the undecided starts", first / count)
            found = self.finder.label(starts_of(left[first::count]))
            labels[left[first::count]] = found.labels
            if len(self.finder.regions.attractors) > known:
                self._seen.append(found)
                self._size_balls()
                return True
            if np.mean(found.labels == UNDECIDED) > 0.95:
                break
        return False

    def times(self, starts: Array, labels: Array) -> Array:
        """When each start first comes near its attractor. NaN if it has none."""
        finder, times = self.finder, np.full(len(labels), np.nan, np.float32)
        decided, gap = np.flatnonzero(labels >= 0), finder.gap // 4
        rule = Capture(
            finder.labeller, self._tubes, finder.dt, 10 * self.careful.duration, gap, 0.03
        )
        for look in rule.looks(starts[:, decided]):
            arrived = decided[look.which[look.labels >= 0]]
            times[arrived] = look.steps * finder.dt
        return times

    @cached_property
    def _tubes(self) -> Balls:
        return self.finder.regions.tubes()

    def _size_balls(self) -> None:
        """A ball stays well clear of every run that ends elsewhere, and of probes that do."""
        finder, regions, rng = self.finder, self.finder.regions, np.random.default_rng(0)
        if len(regions.centres):
            chances = 1 / np.bincount(regions.owners)[regions.owners] / len(regions.attractors)
            count = min(PILOT, _PROBES * len(regions.attractors))
            centres = rng.choice(regions.centres, count, p=chances)
            away = rng.normal(size=centres.shape)
            away /= np.sqrt(np.mean(away**2, axis=1, keepdims=True))
            probes = centres + away * np.geomspace(*_PROBE_DISTANCES, count)[:, None]
            self._seen.append(finder.label((finder.box.centre + finder.box.half * probes).T))
        _, trails, labels, durations = zip(*self._seen, strict=True)
        self._clearance = regions.clearance(np.concatenate(trails), np.concatenate(labels))
        balls = regions.wide_balls(_CAREFUL * self._clearance)
        duration = max(2 * max(durations), 40 * finder.slowest)
        self.careful = Capture(finder.labeller, balls, finder.dt, duration, finder.gap)
