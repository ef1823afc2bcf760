"""Direct design: a pacemaker, as many followers as the target needs, and a linear readout."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.readout import Readout
from oscdesign.targets.target import Target
from oscdesign.training import free_fit
from oscdesign.training.accuracy import DEFAULT_TOL, LOST, allowances, is_noisy
from oscdesign.training.collocation import Collocation
from oscdesign.training.direct.cascade import Cascade
from oscdesign.training.direct.growth import Grower, fewest_neurons, to_net
from oscdesign.training.direct.pacemaker import Pacemaker, firm
from oscdesign.training.judge import (
    MOST_OVERSHOOT,
    best_of,
    judge,
    require_accuracy,
    require_period,
    retimed,
)
from oscdesign.training.result import FitResult, History
from oscdesign.values import Array, Progress

MAX_NEURONS = 64
# Training aims a little under the tolerance, so that any way of measuring finds it met.
_MARGIN = 0.95
_GOOD_KICK = 0.26
# Followers that may be added without a tenth off the error. Ringing needs a long chain of them.
_PATIENCE, _LAST_PATIENCE = 8, 24
_RETRIES = 3  # with more weight on the channels that overshoot


def design(
    target: Target,
    tol: float | None,
    neurons: int | None,
    seed: int,
    progress: Progress,
    care: Array | float = 1.0,
    pacemaker: Pacemaker | None = None,
    most: int = MAX_NEURONS,
) -> FitResult:
    """`care` is how much closer than the tolerance each moving channel is to be fitted."""
    most = min(most, MAX_NEURONS)

    def attempt(aims: Array, patience: int) -> tuple["_Design", FitResult]:
        weights, rng = care * (tol or DEFAULT_TOL) / aims, np.random.default_rng(seed)
        job = _Design(target, tol, weights, patience, rng, progress, pacemaker or firm(), most)
        return job, job.smallest() if neurons is None else best_of(job.attempts(neurons))

    # By default it aims as closely as is of any use, and then settles for what the data fix.
    close = np.full(target.moving.sum(), tol) if tol else allowances(target, smoothed=True)
    job, result = attempt(close, _PATIENCE)
    lost = result.accuracy is not None and np.any(result.accuracy.lost & (close < LOST / 2))
    if tol is None and is_noisy(target) and (lost or not result.passed):
        second = attempt(np.clip(LOST / 2, close, allowances(target)), _LAST_PATIENCE)
        job, result = min(second, (job, result), key=lambda tried: _rank(tried[1]))
    fewest = fewest_neurons(job.wanted, job.tol)
    if fewest > (neurons or most):
        advice = f"These channels need at least {fewest} neurons at this tolerance. "
        advice += "Raise `neurons` or `tol`" if neurons else "Raise `tol` or pick fewer `columns`"
    elif neurons:
        advice = "Raise `neurons` or `tol`, or leave `neurons` out"
    else:
        advice = "Jumps and sharp corners cost many neurons: raise `tol`, or pick fewer `columns`"
    return replace(result, advice=advice + ".", history=job.history())


def _rank(result: FitResult) -> tuple[bool, float]:
    return not result.passed, result.accuracy.excess if result.accuracy else np.inf


@dataclass
class _Design:
    target: Target
    given: float | None  # the tolerance, if the user chose one
    weights: Array  # how much each moving channel's error counts
    patience: int
    rng: np.random.Generator
    progress: Progress
    pacemaker: Pacemaker
    most: int  # neurons
    steps: list[tuple[int, float]] = field(default_factory=list)

    @property
    def tol(self) -> float:
        return self.given or DEFAULT_TOL

    @property
    def wanted(self) -> Array:
        return self.pacemaker.lesson(self.target).standard * self.weights

    def smallest(self) -> FitResult:
        """Grow until the tolerance is met. If a kick throws that net far, price noise higher."""
        cascade = self.grown(caution=1)
        best = self.judged(to_net(cascade, self.target))
        for _ in range(_RETRIES):
            over = self.overshooting(best)
            if cascade.error > self.tol or not over.any():
                break
            self.weights = np.where(over, 3 * self.weights, self.weights)
            cascade = self.grown(caution=1)
            best = min(self.judged(to_net(cascade, self.target)), best, key=lambda r: not r.passed)
        for caution in (4, 16):
            if not best.passed or (best.kick or 0) <= _GOOD_KICK:
                break
            cascade = self.grown(caution, cascade)
            if cascade.error > self.tol:
                break
            other = self.judged(to_net(cascade, self.target))
            best = min(best, other, key=lambda result: (not result.passed, result.kick or 0))
        return best

    def overshooting(self, result: FitResult) -> Array:
        """The channels that come near to a miss by leaving their recorded range."""
        if self.given or self.target.recorded is None or result.accuracy is None:
            return np.zeros(len(self.weights), bool)
        return result.accuracy.overshoot_shares > MOST_OVERSHOOT / 2

    def grown(self, caution: float, start: Cascade | None = None) -> Cascade:
        """The first cascade that meets the aim, or the last before more neurons stopped helping."""
        grower = self.grower(caution)
        fewest, best = fewest_neurons(self.wanted, grower.aim), None
        for cascade in grower.grow(self.most, start):
            if cascade.error < grower.aim:
                return cascade
            if best is None or cascade.error < 0.9 * best.error:
                best = cascade
            elif cascade.size >= max(best.size, fewest) + self.patience:
                return best if cascade.error > 1.5 * grower.aim else cascade
        return cascade

    def attempts(self, neurons: int) -> Iterator[FitResult]:
        """Nets of one size, from new random starts. Those that miss have all weights freed."""
        phases = free_fit.phases_for(self.wanted, self.tol, neurons)
        possible = neurons >= fewest_neurons(self.wanted, self.tol)
        # A limb's pacemaker must stay as it is, for the coupling.
        can_free = (
            possible and neurons * phases <= free_fit.MAX_UNKNOWNS and self.pacemaker is firm()
        )
        closest = np.inf
        for _ in range(free_fit.attempts_for(neurons, phases) if possible else 1):
            *_, cascade = self.grower(caution=1).grow(neurons)
            net = to_net(cascade, self.target)
            candidates = [(net, cascade.error)]
            if cascade.error > self.tol and can_free:
                candidates.insert(0, self.freed(net, cascade, phases))
            for net, error in candidates:
                # A free run costs as much as an attempt, so skip those that cannot win.
                if error < max(self.tol, closest):
                    result = self.judged(retimed(net, self.target.period))
                    closest = min(closest, error) if result.cycle else closest
                    yield result

    def freed(
        self, net: ContinuousNet, cascade: Cascade, phases: int
    ) -> tuple[ContinuousNet, float]:
        period = self.target.period
        states = fourier.resample(cascade.swing.T + cascade.mean, phases)
        wanted = fourier.resample(self.wanted, phases, cascade.shift / (2 * np.pi))
        start, record = Collocation.of(net, states, period), partial(self.record, net.size)
        found = free_fit.fit_freely(start, wanted, aim=0.9 * self.tol, record=record)
        matrix, offset = found.readout.matrix, found.readout.offset
        readout = Readout(matrix / self.weights[:, None], offset / self.weights)
        readout = readout.in_units_of(self.target)
        net = replace(found.orbit.to_net(period), readout=readout, channels=self.target.channels)
        return net, found.error

    def grower(self, caution: float) -> Grower:
        # The penalties compete with the squared error, so a tight tolerance must lighten them.
        strictness = caution * min(1.0, self.tol / DEFAULT_TOL) ** 2
        return Grower(
            self.wanted, _MARGIN * self.tol, strictness, self.rng, self.record, self.pacemaker
        )

    def record(self, neurons: int, error: float) -> None:
        done = np.log(max(error, self.tol)) / np.log(self.tol)
        error *= float(np.sqrt(np.mean(self.weights**-2.0)))  # back on the scale of the plain error
        self.steps.append((neurons, error))
        self.progress(f"{neurons} neurons, error {error:.2%}", max(0.0, float(done)))

    def history(self) -> History:
        neurons, error = np.array(self.steps).T
        return History(np.arange(len(error)), error, neurons=neurons.astype(int))

    def judged(self, net: ContinuousNet) -> FitResult:
        self.progress("checking the free run", None)
        result = judge(net, self.target, "direct design", self.history())
        return require_period(require_accuracy(result, self.given))
