"""The fixed points and simple cycles of many small flows at once.

It does for a `Family` what the survey does for one net, and leaves to the survey whatever it
cannot settle: tori, chaos, cycles of several laps, and stiff nets.
"""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.basins.capture_regions import NEAR
from oscdesign.analysis.robustness import nearest_on_curve
from oscdesign.analysis.sweeps.family import Family
from oscdesign.analysis.sweeps.rows import empty_rows, rows_of
from oscdesign.orbits.attractor import CYCLE, FIXED_POINT, UNDECIDED
from oscdesign.orbits.equilibria import SAME, newton_step
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.system import jacobians
from oscdesign.values import Array

_MOST_NEURONS = 4  # beyond this, a survey of each net is faster
_STIFFEST = 100
_SAMPLES, _NEWTON_STEPS = 64, 9
# In the slowest time constants: how long every start runs in each round, and how long one that
# is still out is then watched. Short looks recur, as a long one cannot see a fast cycle.
_SPANS = (12, 6, 8, 12, 16, 24, 32, 48, 64, 100, 150, 250, 400, 700, 1200)
_LOOKS = (16, 8, 32, 16, 64, 4, 128, 16, 256, 8, 32, 600, 16, 8, 16)


def suits(net: ContinuousNet) -> bool:
    return net.squash.name != "linear" and 1 < net.size <= _MOST_NEURONS


@dataclass(eq=False)
class _Found:
    """At most one attractor of each net. `states` is in the box's units."""

    nets: Array
    states: Array  # (nets, points, size)
    radius: Array
    rows: Array


class QuickSurvey:
    """`starts` is shaped (nets, starts, size). `net` gives the readout, which all share."""

    def __init__(self, net: ContinuousNet, family: Family, starts: Array) -> None:
        self.net, self.family, self.x = net, family, starts.copy()
        self.out = np.ones(starts.shape[:2], bool)  # the starts that no attractor has captured
        self.labels = np.full(starts.shape[:2], UNDECIDED)  # these index `found`
        self.slowest, self.found = family.tau.max(axis=1), list[_Found]()
        self.mild = family.fastest_rate * self.slowest < _STIFFEST

    def run(self, rounds: int | None = None) -> tuple[Array, Array]:
        """The rows, whose `cell` counts the nets, and which nets still have starts out."""
        family, rate, mild = self.family, self.family.fastest_rate, self.mild
        for span, look in zip(_SPANS[:rounds], _LOOKS, strict=False):
            if not len(nets := np.flatnonzero(self.out.any(axis=1) & mild)):
                break
            duration = span * self.slowest[nets]
            self.x[nets] = family[nets].trace(
                self.x[nets], duration, 1 / rate[nets], 1, np.float32
            )[1]
            for found in self.found:
                self._capture(found)
            if len(nets := np.flatnonzero(self.out.any(axis=1) & mild)):
                self._watch(nets, look)
        rows = [empty_rows(self.net, 0), *(found.rows for found in self.found)]
        return np.concatenate(rows), self.out.sum(axis=1) > 0

    def _watch(self, nets: Array, look: float) -> None:
        """Follow one start of each net, and name what it is near."""
        family, duration = self.family[nets], look * self.slowest[nets]
        x = self.x[nets, self.out[nets].argmax(axis=1)]
        step = 1 / self.family.fastest_rate[nets]
        trail, _ = family.trace(x[:, None], duration, step, _SAMPLES, np.float32)
        points, stable = _fixed_points(family, trail[:, -_SAMPLES // 2 :].mean(axis=1))
        self._add(FIXED_POINT, nets[stable], points[stable, None])
        period = _last_lap(family, trail) * duration / _SAMPLES
        if (tried := (period > 0) & self.out[nets].any(axis=1)).any():
            stable, *figures = _cycles(family[tried], trail[tried, -1], period[tried], step[tried])
            self._add(CYCLE, nets[tried][stable], *(figure[stable] for figure in figures))

    def _add(self, kind: str, nets: Array, states: Array, *figures: Array) -> None:
        box = self.family.box
        scaled = (states - box.centre[nets, None]) / box.half[nets, None]
        radius, new = np.full(len(nets), NEAR), np.ones(len(nets), bool)
        if kind == CYCLE:
            radius = np.minimum(NEAR, 0.1 * np.linalg.norm(np.ptp(scaled, axis=1), axis=1))
        for known in self.found:
            _, ours, theirs = np.intersect1d(nets, known.nets, True, return_indices=True)
            apart = np.median(_distance(scaled[ours, ::8], known.states[theirs]), axis=1)
            alike = known.states.shape[1] == states.shape[1]
            same = alike & (apart < (0.2 * radius[ours] if kind == CYCLE else SAME))
            new[ours[same]] = False
            # Neither may capture what belongs to the other.
            room = np.where(same, np.inf, 0.3 * apart)
            radius[ours] = np.minimum(radius[ours], room)
            known.radius[theirs] = np.minimum(known.radius[theirs], room)
        if new.any():
            rows = rows_of(self.net, kind, states[new].swapaxes(0, 1))
            if kind == CYCLE:
                self._resolve(rows, nets[new], states[new], figures[0][new])
            rows["cell"] = nets[new]
            for name, figure in zip(("period", "floquet"), figures, strict=False):
                rows[name] = figure[new]
            self.found.append(_Found(nets[new], scaled[new], radius[new], rows))
            self._capture(self.found[-1])

    def _resolve(self, rows: Array, nets: Array, states: Array, period: Array) -> None:
        """Measure again, on more samples, the cycles that have sudden jumps."""
        sizes = np.linalg.norm(np.fft.rfft(states, axis=1)[:, 1:], axis=2)
        if (sharp := sizes[:, -4:].max(axis=1) > 5e-4 * sizes.max(axis=1)).any():
            step = 1 / self.family.fastest_rate[nets[sharp]] / 3
            fine, _ = self.family[nets[sharp]].trace(states[sharp, :1], period[sharp], step, 1024)
            rows[sharp] = rows_of(self.net, CYCLE, fine.swapaxes(0, 1))

    def _capture(self, found: _Found) -> None:
        which = np.flatnonzero(self.out[found.nets].any(axis=1))
        nets, box = found.nets[which], self.family.box
        scaled = (self.x[nets] - box.centre[nets, None]) / box.half[nets, None]
        caught = _distance(scaled, found.states[which]) < found.radius[which, None]
        caught &= self.out[nets]
        found.rows["share"][which] += caught.mean(axis=1)
        self.labels[nets] = np.where(caught, self.found.index(found), self.labels[nets])
        self.out[nets] &= ~caught


def _distance(points: Array, states: Array) -> Array:
    """From each net's points to its attractor."""
    if states.shape[1] == 1 or not len(points):
        return np.linalg.norm(points - states[:, :1], axis=-1)
    return nearest_on_curve(points, states)[0] * np.sqrt(points.shape[-1])


def _fixed_points(family: Family, x: Array) -> tuple[Array, Array]:
    """Where Newton's method leads from x, and whether that is a stable fixed point."""
    x, left = x.copy(), np.arange(len(x))
    for _ in range(2 * _NEWTON_STEPS):
        some = family[left]
        x[left], done = newton_step(some.velocity, x[left], some.tau, some.box.half)
        if not len(left := left[~done]):
            break
    growth = np.linalg.eigvals(jacobians(family.velocity, x)).real.max(axis=1)
    growth[left] = 0
    return x, growth * family.tau.max(axis=1) < -1e-8


def _last_lap(family: Family, trail: Array) -> Array:
    """How many samples ago each trail passed close to its end, heading the same way. 0 if never."""
    offset = trail[:, :-1] - trail[:, -1:]
    side = np.einsum("vki,vi->vk", offset, family.velocity(trail[:, -1]))
    part = side[:, :-1] / np.minimum(side[:, :-1] - side[:, 1:], -1e-300)
    crosses = (side[:, :-1] < 0) & (side[:, 1:] >= 0)
    crossing = offset[:, :-1] + (crosses * part.clip(0, 1))[..., None] * np.diff(offset, axis=1)
    width = np.linalg.norm(np.ptp(trail[:, _SAMPLES // 4 :], axis=1), axis=1, keepdims=True)
    moving = width > 1e-4 * family.box.half.min(axis=1, keepdims=True)
    near = crosses & moving & (np.linalg.norm(crossing, axis=2) < 0.2 * width)
    ago = np.where(near, _SAMPLES - 1 - np.arange(_SAMPLES - 2) - part, np.inf).min(axis=1)
    return np.where((ago > 4) & (ago < np.inf), ago, 0)


def _cycles(family: Family, x: Array, period: Array, step: Array) -> tuple[Array, ...]:
    """Solve flow(x, period) = x. Gives whether each is stable, then states, period, multiplier."""
    count, size = x.shape
    stable, floquet = np.zeros(count, bool), np.zeros(count)
    states, left = np.zeros((count, _SAMPLES, size)), np.arange(count)
    for _ in range(_NEWTON_STEPS):
        some, nudge = family[left], 1e-7 * family.box.half[left]
        starts = x[left, None] + np.eye(size + 1, size, -1) * nudge[:, None]
        states[left], ends = some.trace(starts, period[left], step[left] / 3, _SAMPLES)
        monodromy = (ends[:, 1:] - ends[:, :1]).mT / nudge[:, None]
        gap, width = ends[:, 0] - x[left], np.linalg.norm(np.ptp(states[left], axis=1), axis=1)
        # The last row pins the phase: the state may not slide along the cycle.
        system = np.zeros((len(left), size + 1, size + 1))
        system[:, :size, :size] = monodromy - np.eye(size)
        system[:, :size, size], system[:, size, :size] = map(some.velocity, (ends[:, 0], x[left]))
        wanted = np.pad(-gap, [(0, 0), (0, 1)])[..., None]
        change = np.linalg.solve(system + 1e-13 * np.eye(size + 1), wanted)[..., 0]
        move = np.linalg.norm(change[:, :size], axis=1) / (width + 1e-100)
        slower = np.abs(change[:, size]) / period[left]
        sound = (width > 1e3 * nudge.min(axis=1)) & (move < 0.5) & (slower < 0.5)
        done = sound & (np.maximum(move, slower) < 2e-4)
        multipliers = np.linalg.eigvals(monodromy[done])
        ranked = np.take_along_axis(multipliers, np.abs(multipliers - 1).argsort(axis=1), axis=1)
        error, floquet[left[done]] = np.abs(ranked[:, 0] - 1), np.abs(ranked[:, 1:]).max(axis=1)
        stable[left[done]] = (floquet[left[done]] < 1 - 1e-5 - 2 * error) & (error < 0.01)
        x[left], period[left] = x[left] + change[:, :size], period[left] + change[:, size]
        if not len(left := left[sound & ~done]):
            break
    # A trail that is too coarse can show several laps as one.
    harmonics = np.linalg.norm(np.fft.rfft(states, axis=1)[:, 1:], axis=2)
    return stable & (harmonics[:, 0] > 1e-3 * harmonics.max(axis=1)), states, period, floquet
