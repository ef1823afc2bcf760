"""Teacher forcing from start to verdict: learn, polish, judge, and try again if that missed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oscdesign.errors import SolveError
from oscdesign.numerics import fourier
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.readout import Readout
from oscdesign.targets.shapes import sinusoids
from oscdesign.training import ellipse, free_fit
from oscdesign.training.collocation import Collocation
from oscdesign.training.judge import (
    best_of,
    judge,
    require_error,
    require_p_ss,
    require_period,
    retimed,
)
from oscdesign.training.lesson import ForcingOptions
from oscdesign.training.online import Learned, first_state, train
from oscdesign.training.result import FitResult
from oscdesign.values import Array, Progress, numbered

_ATTEMPTS = 6
_FILE_AIM = 0.03  # the error that a polish on a file works towards: P_ss 99
# The most cycles, and the stillness that ends learning. A polish needs only a fair start.
_ALONE, _BEFORE_POLISH = (4000, 1e-4), (300, 1e-3)


def teach(
    options: ForcingOptions, polish: bool, tol: float | None, seed: int, progress: Progress
) -> FitResult:
    rng = np.random.default_rng(seed)
    if not polish:
        result = _rule_alone(options, tol, rng, progress)
        advice = "Try another `seed` or a lower `rate`, or leave `polish=False` out."
    elif options.phasors is None:
        result = best_of(_polished_on_file(options, tol, rng, progress), options.directions)
        advice = "Add free neurons with `neurons`, or leave `forced` out for direct design."
    else:
        result = best_of(_polished_on_sinusoids(options, tol, rng, progress), options.directions)
        advice = "Try another `seed`, or more `neurons`. A lower `amplitude` gives purer sinusoids."
    remarks = list(result.remarks)
    if result.cycle and (idle := ellipse.idle(options, result.cycle.states)):
        remarks.append(f"Nearly idle: {', '.join(f'x{i + 1}' for i in idle)}.")
    if result.cycle and options.shape is not None and options.phasors is None:
        level = np.sum(result.cycle.states @ options.shape * result.cycle.states, axis=1)
        remarks.append(f"xᵀAx varies by {level.std() / level.mean():.0%} RMS along the cycle.")
    result = replace(result, forced=options.forced, on_sinusoids=options.phasors is not None)
    return replace(result, advice=advice, remarks=tuple(remarks))


def _runs_of_the_rule(
    options: ForcingOptions,
    count: int,
    stop: tuple[int, float],
    rng: np.random.Generator,
    progress: Progress,
) -> Iterator[Learned]:
    """Runs of the rule from starts that turn each way in turn, less those that diverge."""
    failures = []
    for attempt in range(count):
        try:
            yield train(options, first_state(options, rng, (-1) ** attempt), *stop, progress)
        except SolveError as failure:
            failures.append(failure)
    if len(failures) == count:
        raise failures[0]


def _rule_alone(
    options: ForcingOptions, tol: float | None, rng: np.random.Generator, progress: Progress
) -> FitResult:
    """One run, as in the paper. A tilted ellipse converges only one way round, so it gets two."""
    results = []
    for learned in _runs_of_the_rule(options, options.directions, _ALONE, rng, progress):
        net = ContinuousNet(learned.W, options.tau, squash=options.squash, x0=learned.states[0])
        result = require_error(_judged(options, net, learned, progress), tol)
        if not learned.settled:
            remark = "The weights were still moving when learning ended."
            result = replace(result, remarks=(remark,))
        results.append(result)
    return best_of(results, len(results))


def _polished_on_sinusoids(
    options: ForcingOptions, tol: float | None, rng: np.random.Generator, progress: Progress
) -> Iterator[FitResult]:
    for learned in _runs_of_the_rule(options, _ATTEMPTS, _BEFORE_POLISH, rng, progress):
        progress("polishing", None)
        orbit = ellipse.polish(options, learned.W, _asked(options, learned))
        result = _judged(options, orbit.to_net(options.target.period), learned, progress)
        if result.cycle:
            result = replace(result, misses=tuple(ellipse.misses(options, result.cycle.states)))
        yield require_period(require_error(result, tol))


def _polished_on_file(
    options: ForcingOptions, tol: float | None, rng: np.random.Generator, progress: Progress
) -> Iterator[FitResult]:
    """Weights alone give only waves whose halves mirror each other, so biases and τ move too."""
    target, aim = options.target, 0.9 * (tol or _FILE_AIM)
    phases = free_fit.phases_for(target.standard, aim, options.size)
    angle = np.linspace(0, 2 * np.pi, phases, endpoint=False)[:, None]
    count = free_fit.attempts_for(options.size, phases) if options.free else 2
    wanted, bias = fourier.resample(target.standard, phases), np.zeros(options.size)
    closest = np.inf

    def record(error: float) -> None:
        progress(f"polishing, error {error:.2%}", None)

    for learned in _runs_of_the_rule(options, count, _BEFORE_POLISH, rng, progress):
        states = fourier.resample(learned.states, phases)
        states[:, options.forced] = fourier.resample(options.taught, phases)
        if options.shape is None or closest < np.inf:
            # The rule often leaves free neurons idle, and the polish cannot wake one that is still.
            # A shape has already placed them, so its first attempt goes without.
            turn, level = rng.uniform(-1, 1, (2, len(options.free)))
            states[:, options.free] += 2 * np.cos(angle + np.pi * turn) + level
        start = Collocation(states, learned.W, bias, options.omega_tau, options.squash)
        found = free_fit.fit_freely(start, wanted, aim, record, _selector(options), options.shape)
        if found.error > max(closest, 2.5 * aim):
            continue
        net = retimed(found.orbit.to_net(target.period), target.period)
        result = require_period(require_p_ss(_judged(options, net, learned, progress), tol))
        closest = min(closest, result.error or 1)
        yield result


def _asked(options: ForcingOptions, learned: Learned) -> Array:
    return ellipse.asked(options, fourier.harmonics(learned.states)[1])


def _selector(options: ForcingOptions) -> Array:
    """The readout from the forced neurons to a file's standardised channels."""
    return np.sqrt(2) * np.eye(options.size)[list(options.forced)]


def _judged(
    options: ForcingOptions, net: ContinuousNet, learned: Learned, progress: Progress
) -> FitResult:
    progress("checking the free run", None)
    target = options.target
    if options.phasors is None:
        readout = Readout(_selector(options), np.zeros(len(options.forced))).in_units_of(target)
        net = replace(net, readout=readout, channels=target.channels)
    elif options.shape is not None and len(options.free) == 1:
        # The shape fixes a lone free neuron, so the whole ellipse is the target.
        target = sinusoids(_asked(options, learned), target.period, numbered("x", options.size))
    return judge(net, target, options.method, learned.history)
