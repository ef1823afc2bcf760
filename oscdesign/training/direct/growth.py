"""Grow a cascade one follower at a time, until it meets a tolerance or reaches a size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.numerics.least_squares import descend
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.readout import Readout
from oscdesign.targets.target import Target
from oscdesign.training.direct.cascade import Cascade, Goal, omega_tau_of
from oscdesign.training.direct.pacemaker import Pacemaker
from oscdesign.values import Array

_MIN_PHASES, _MAX_PHASES = 64, 512
_CANDIDATES = 256


@dataclass(frozen=True, eq=False)
class Grower:
    """`aim` is the error to get under. `record` is told the size and error after every step."""

    wanted: Array  # the target's standardised channels, each scaled by how much its error counts
    aim: float
    strictness: float
    rng: np.random.Generator
    record: Callable[[int, float], None]
    pacemaker: Pacemaker

    def grow(self, limit: int, start: Cascade | None = None) -> Iterator[Cascade]:
        """Yield tuned cascades of rising size, the last with `limit` neurons."""
        if start is None:
            cascade = self._pacemaker_alone()
            self.record(cascade.size, cascade.error)
        else:
            cascade = Cascade(self._goal(start.phases), start.shift, start.followers)
            cascade = self._tune(cascade, last=True)
        yield cascade
        fewest = fewest_neurons(self.wanted, self.aim)
        while cascade.size < limit:
            cascade = self._add_follower(cascade)
            # Sizes that cannot be enough need only an occasional tuning.
            if cascade.size >= min(fewest, limit) or cascade.size % 3 == 0:
                cascade = self._tune(cascade, last=cascade.size == limit)
                # A faint neuron under a large readout weight would magnify rounding errors.
                yield _rescale_last(cascade, 1 / (cascade.swing[-1].std() + 1e-12), 0.0)

    def _pacemaker_alone(self) -> Cascade:
        harmonics = fourier.bandwidth(self.wanted, self.aim / 3)
        goal = self._goal(int(np.clip(16 * np.ceil(3 * harmonics / 16), _MIN_PHASES, _MAX_PHASES)))
        # The pacemaker looks the same after a quarter turn, so these shifts cover every case.
        shifts = (np.arange(8) + self.rng.random()) * np.pi / 16
        shifts = shifts if self.pacemaker.is_free else np.zeros(1)
        return min((Cascade(goal, shift) for shift in shifts), key=lambda found: found.cost)

    def _goal(self, phases: int) -> Goal:
        """The target's principal directions, less those too faint to matter."""
        samples = fourier.resample(self.wanted, phases)
        left, lengths, _ = np.linalg.svd(samples / np.sqrt(samples.shape[1]), full_matrices=False)
        kept = max(1, _directions_needed(lengths**2 / phases, self.aim / 5))
        lost = max(0.0, np.mean(self.wanted**2) - np.sum(lengths[:kept] ** 2) / phases)
        return Goal(left[:, :kept] * lengths[:kept], lost, self.strictness, self.pacemaker)

    def _tune(self, cascade: Cascade, last: bool) -> Cascade:
        while True:
            close = last or cascade.error < 1.6 * self.aim
            steps, gain = (40 if close or cascade.size < 9 else 12), (0.015 if close else 0.04)
            for cascade in descend(cascade, steps, gain, 1e-4):  # noqa: B020
                self.record(cascade.size, cascade.error)
                if cascade.error < self.aim and not last:
                    break
            if cascade.phases >= _MAX_PHASES:
                return cascade
            # Sharp followers alias on a coarse grid, and the fit can come to lean on that.
            goal = self._goal(min(2 * cascade.phases, _MAX_PHASES))
            finer = Cascade(goal, cascade.shift, cascade.followers)
            if finer.error < 1.02 * cascade.error:
                return cascade
            cascade = finer

    def _add_follower(self, cascade: Cascade) -> Cascade:
        """Append the random candidate that would help the readout most."""
        if cascade.followers:
            cascade = self._bend_last(cascade)
        shape, rng = (_CANDIDATES, cascade.size), self.rng
        inputs = max(2, 0.3 * cascade.size)
        weights = 4 / np.sqrt(inputs) * rng.normal(size=shape)
        weights *= rng.random(shape) < inputs / cascade.size
        weights[:, :2] += 0.5 * rng.normal(size=(_CANDIDATES, 2))
        means, dials = rng.normal(size=(2, _CANDIDATES))
        best = cascade.worth(
            cascade.goal.leak(-weights @ cascade.firing, omega_tau_of(dials))
        ).argmax()
        follower = np.r_[weights[best], means[best], dials[best]]
        return Cascade(cascade.goal, cascade.shift, (*cascade.followers, follower))

    def _bend_last(self, cascade: Cascade) -> Cascade:
        """Give the last follower the swing and mean at which its tanh offers the next one most.

        Nobody listens to it yet, so the readout undoes both at no cost. Left alone, weight decay
        keeps it in tanh's linear range, where it offers nothing new.
        """
        swings = np.exp(self.rng.uniform(0, np.log(6), _CANDIDATES // 2))
        means = swings * self.rng.uniform(-1.5, 1.5, len(swings))
        gains = swings / (cascade.swing[-1].std() + 1e-12)
        offers = np.tanh(np.outer(gains, cascade.swing[-1]) + means[:, None])
        best = cascade.worth(cascade.goal.leak(offers, 0.2)).argmax()
        return _rescale_last(cascade, gains[best], means[best])


def fewest_neurons(wanted: Array, error: float) -> int:
    """No smaller net can reach `error`: a linear readout of n neurons spans only n directions."""
    lengths = np.linalg.svd(wanted, compute_uv=False)
    return _directions_needed(lengths**2 / wanted.size, error)


def to_net(cascade: Cascade, target: Target) -> ContinuousNet:
    """The cascade in the user's time and units."""
    W, target = cascade.W.copy(), cascade.goal.pacemaker.lesson(target)
    W[:2, :2] = cascade.goal.pacemaker.net.W
    standard = fourier.resample(target.standard, cascade.phases, cascade.shift / (2 * np.pi))
    matrix = (cascade.readout @ np.linalg.lstsq(cascade.wanted.T, standard)[0]).T
    return ContinuousNet(
        W,
        tau=cascade.omega_tau * target.period / (2 * np.pi),
        bias=np.r_[0, 0, (cascade.mean + cascade.W @ cascade.firing.mean(axis=1))[2:]],
        readout=Readout(matrix, -matrix @ cascade.mean).in_units_of(target),
        channels=target.channels,
        x0=cascade.swing[:, 0] + cascade.mean,
    )


def _rescale_last(cascade: Cascade, gain: float, mean: float) -> Cascade:
    *earlier, last = cascade.followers
    return Cascade(cascade.goal, cascade.shift, (*earlier, np.r_[gain * last[:-2], mean, last[-1]]))


def _directions_needed(variances: Array, error: float) -> int:
    return int(np.sum(np.cumsum(variances[::-1]) > error**2))
