"""Name what a run that never settles is on: chaos, a torus, or a continuum of cycles."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.basins.known import KnownAttractors, cloud_outline
from oscdesign.analysis.basins.labeller import LOOKS, Labeller
from oscdesign.numerics.curves import extent, nearest_on_curve
from oscdesign.orbits import lyapunov
from oscdesign.orbits.attractor import (
    CHAOS,
    NEUTRAL,
    OTHER,
    STABLE,
    TORUS,
    Attractor,
)
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.box import FAR
from oscdesign.values import Array

_CLOUD, _RUNS = 4096, 256  # states that are kept, and runs that they come from
_MEASURED = 240  # slowest time constants, for the exponents
_FAR_LONGER = 4096  # slowest time constants, over which a run must repeat
_STRIDES, _STRIDE = 24, 0.1  # of a walk along a continuum; as a share of its extent


@dataclass(frozen=True, eq=False)
class InvariantSets:
    """`endurance` is how long chaos must last, to be taken for an attractor."""

    rollout: Rollout
    labeller: Labeller
    known: KnownAttractors
    dt: float
    endurance: float

    def named(self, run: Array) -> tuple[Attractor | None, Array]:
        """The attractor that this long run is on, if any, and the state on it that is most like
        one on a cycle. If that state does settle on a cycle, the rest is a long transient.
        """
        z, is_flow = self.rollout.box.scaled(run), not self.rollout.system.discrete
        early, late = np.array_split(z, 2)
        spread, drift = np.linalg.norm(early.std(0)), np.linalg.norm(late.mean(0) - early.mean(0))
        if not 0.7 * spread < np.linalg.norm(late.std(0)) < 1.4 * spread or drift > spread:
            return None, run[-1]
        in_plane = is_flow and run.shape[1] <= 2  # there only points and cycles attract
        if in_plane or not self._contracts(_some(run, 512 if run.shape[1] <= 8 else 32)):
            return None, run[-1]
        repeats, cloud = self._repeats(run), _some(run, _CLOUD)
        if repeats:  # chaos in a line or a plane comes back close as well
            found, signs = self._spectrum(cloud, longer=False)
            repeats = signs[0] <= 0
        if not repeats:
            if (lasting := self._lasting(run)) is None:
                return None, run[-1]
            cloud, (found, signs) = lasting, self._spectrum(lasting, longer=True)
        figures = STABLE, None, found.values, found.errors
        calmest = found.ends[found.by_run[:, 0].argmin()]
        if signs[0] > 0:
            return Attractor(OTHER, cloud, *figures, CHAOS), calmest
        if (neutral := np.sum(signs == 0) - is_flow) < 1:
            return None, run[-1]  # a cycle, which a longer look will close
        decay = -found.values[signs < 0].max(initial=-1 / self.known.slowest)
        walked, outline = self._walked(cloud, decay), cloud_outline(self.rollout.box.scaled(cloud))
        off = outline.distance(self.rollout.box.scaled(_some(walked, 512)))
        if np.mean(off > max(outline.radius, 0.02 * extent(z))) < 0.1:
            # One run covers it all. A map's run that visits few places is only slow to lock.
            places = np.unique((z / extent(z)).round(3), axis=0)
            covers = len(places) > _RUNS and not (is_flow and repeats)
            return Attractor(OTHER, cloud, *figures, TORUS) if covers else None, calmest
        # A run that drifts over a single torus too slowly to cover it may yet lock.
        others = (self.rollout.run(x, self.dt, 2 * len(run))[len(run) :] for x in _some(walked, 2))
        repeats = repeats and all(map(self._repeats, others))
        drifts = not repeats and neutral == 1
        if drifts or self._leaks(self._trail(_some(walked, _RUNS), self.endurance)):
            return None, run[-1]
        return Attractor(OTHER, walked, *figures, NEUTRAL if repeats else TORUS), calmest

    def _repeats(self, run: Array) -> bool:
        """Whether it keeps to the path that it has taken, over a far longer time."""
        early = self.rollout.box.scaled(run[-(2**14) :])
        for steps in (len(run) // 4, min(round(_FAR_LONGER * self.known.slowest / self.dt), 2**17)):
            later = self.rollout.box.scaled(self.rollout.run(run[-1], self.dt, steps))
            apart, _ = nearest_on_curve(_some(later[-len(run) // 4 :], 128), early)
            if not np.quantile(apart, 0.9) * np.sqrt(run.shape[1]) < 1e-3 * extent(early):
                return False
        return True

    def _contracts(self, states: Array) -> bool:
        """Whether volumes shrink. Nothing attracts in a conservative system."""
        system, jacobians = self.rollout.system, self.rollout.jacobians(states)[1]
        if system.discrete:
            growth = np.abs(np.linalg.det(np.eye(system.size) + system.dt * jacobians))
            return bool(np.abs(growth - 1).max() > 1e-9)
        rates = np.trace(jacobians, axis1=1, axis2=2)
        return bool(
            -rates.mean() > 3 * rates.std() / np.sqrt(len(rates)) + 1e-9 * np.abs(jacobians).max()
        )

    def _trail(self, x: Array, duration: float) -> Array:
        """Shaped (looks, runs, size)."""
        gap = round(duration / LOOKS / self.dt) | 1
        return self.labeller.trail(x.T, self.dt, gap).astype(float)

    def _leaks(self, trail: Array) -> bool:
        """Whether some of these runs, which took `endurance`, have ended elsewhere."""
        fates = self.known.fates(trail[LOOKS // 2 :], self.endurance / 2)
        regular = [k for k, found in enumerate(self.known.attractors) if found.kind != OTHER]
        return (
            bool(np.isin(fates, regular).any())
            or not np.abs(self.rollout.box.scaled(trail)).max() < FAR
        )

    def _lasting(self, run: Array) -> Array | None:
        """A sample of the set, from many runs on it. None if some leave it for good."""
        box, duration = self.rollout.box, self.endurance
        x = _some(run, _RUNS)
        # Every state is nudged, as a set in a plane of symmetry may repel across it.
        x = x + 1e-4 * extent(x / box.half) * box.half * np.random.default_rng(0).normal(
            size=x.shape
        )
        before = self._trail(x, min(duration, 64 * self.known.slowest))
        trail = self._trail(before[-1], duration)
        if self._leaks(trail):
            return None
        outline = cloud_outline(box.scaled(np.concatenate(before.swapaxes(0, 1))))
        if np.mean(outline.distance(box.scaled(_some(run, 256))) > outline.radius) > 0.25:
            return None
        outside = outline.distance(box.scaled(np.concatenate(trail))) > outline.radius
        outside = outside.reshape(LOOKS, -1)
        left = (outside[2:] & outside[1:-1] & outside[:-2]).any(axis=0)
        if left.any() and outside[-2:, left].any(axis=0).all():
            return None
        return np.concatenate(trail.swapaxes(0, 1))

    def _spectrum(self, cloud: Array, longer: bool) -> tuple[lyapunov.Spectrum, Array]:
        """With the exponents' signs. An exponent within its error, or a slow shear, has none."""
        rollout, size, dt = self.rollout, cloud.shape[1], self.dt
        x = _some(cloud, 64 if size <= lyapunov.ALL_UP_TO else 16 if size <= 64 else 4)
        if not rollout.system.discrete and size <= lyapunov.ALL_UP_TO:
            dt = min(dt, lyapunov.FINE_STEP / rollout.rates(x).max())
        for duration in _MEASURED * self.known.slowest * np.array([1, 4]):
            steps = round(duration / dt)
            found = lyapunov.spectrum(rollout, x, dt, steps, aligning=steps // 4)
            margin, x = 3 * found.errors + 2 / duration, found.ends
            if found.values[0] > 2 * margin[0] or not longer:  # weak chaos takes long to tell
                break
        return found, np.sign(found.values) * (np.abs(found.values) > margin)

    def _walked(self, cloud: Array, decay: float) -> Array:
        """All that is joined to the cloud along directions in which offsets stay as they are.

        Pairs of runs relax, and each then strides on in the direction that is left between them.
        """
        half, rng, visited = self.rollout.box.half, np.random.default_rng(0), []
        stride, behind = _STRIDE * extent(cloud / half), _some(cloud, _RUNS // 2)
        heading = rng.normal(size=behind.shape)
        duration = np.clip(8 / decay, self.known.slowest, 100 * self.known.slowest)
        for _ in range(_STRIDES):
            heading /= np.linalg.norm(heading, axis=1, keepdims=True) + 1e-300
            trail = self._trail(np.r_[behind, behind + stride * heading * half], duration)
            stayed, moved = np.split(trail, 2, axis=1)
            heading = (moved[-1] - stayed[-1]) / half
            # A run that has gone further has found another attractor.
            joined = (np.linalg.norm(heading, axis=1) < 3 * stride)[:, None]
            visited.append(np.where(joined, moved, stayed)[[-5, -1]])
            behind = visited[-1][-1]
            heading = np.where(joined, heading, rng.normal(size=heading.shape))
        return _some(np.concatenate(np.concatenate(visited).swapaxes(0, 1)), _CLOUD)


def _some(states: Array, most: int) -> Array:
    """In order. Even strides could all fall on one piece of a set that a map hops round."""
    rng = np.random.default_rng(0)
    return states[np.sort(rng.choice(len(states), min(most, len(states)), replace=False))]
