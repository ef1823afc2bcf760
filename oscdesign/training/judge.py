"""The free run that ends every fit, whatever its method."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from oscdesign.analysis.performance import (
    Performance,
    matching_outputs,
    performance_of,
    shape_error,
)
from oscdesign.analysis.robustness import kick_response, reach
from oscdesign.numerics import fourier
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import NoCycle, find_cycle
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.net import Net
from oscdesign.targets.target import Target
from oscdesign.training.accuracy import DEFAULT_TOL, Accuracy, allowances, is_noisy
from oscdesign.training.result import FitResult, History
from oscdesign.values import Array

PERIOD_TOLERANCE = 1e-3
EXCELLENT = 95.0  # P_ss, in the words of Hagner et al.
# A fit that passes with less than this is kept only if no other attempt does better.
GOOD_REACH = 0.97
MOST_OVERSHOOT = 0.1  # of a channel's recorded range
_FIRM = 0.7  # a multiplier under this counts for more than a lower error


def judge(net: Net, target: Target, method: str, history: History) -> FitResult:
    """Run the net free and measure it. The only miss found here is the lack of a stable cycle."""
    net = replace(net, target=target)
    rollout = Rollout(net)
    cycle = find_cycle(rollout, target.period)
    if not isinstance(cycle, NoCycle) and not cycle.is_gradual:
        cycle = NoCycle.UNSETTLED
    if isinstance(cycle, NoCycle):
        scores = Performance(0, 0) if cycle is NoCycle.STIFF else performance_of(rollout, target)
        return FitResult(net, target, method, history, scores, misses=(f"it {cycle.value}",))
    points = max(512, len(cycle.states))
    outputs = matching_outputs(net, target, fourier.resample(cycle.states, points))
    error, shift = shape_error(target, np.arange(points) / points, outputs)
    cycle = cycle.shifted(-float(shift))
    net = replace(net, x0=cycle.states[0], period=cycle.period)
    rollout = Rollout(net)
    dt = rollout.time_step(target.period)
    result = FitResult(net, target, method, history, performance_of(rollout, target), cycle)
    basin, kick = reach(rollout, cycle, dt), kick_response(rollout, cycle, dt, target)
    accuracy = Accuracy.of(target, outputs)
    return replace(result, error=float(error), reach=basin, kick=kick, accuracy=accuracy)


def retimed(net: ContinuousNet, period: float) -> ContinuousNet:
    """Scale every τ alike, which keeps the cycle's shape, to make its period exact."""
    cycle = find_cycle(Rollout(net), period)
    if isinstance(cycle, NoCycle) or not cycle.period or abs(cycle.period / period - 1) > 0.1:
        return net
    return replace(net, tau=net.tau * period / cycle.period, x0=cycle.states[0])


def require(result: FitResult, met: bool, miss: str) -> FitResult:
    return result if met else replace(result, misses=(*result.misses, miss))


def require_error(result: FitResult, tol: float | None) -> FitResult:
    if tol is None or result.error is None:
        return result
    miss = f"its error is {100 * result.error:.3g}%, over the tolerance of {100 * tol:g}%"
    return require(result, result.error <= tol, miss + _culprits(result, tol))


def require_accuracy(
    result: FitResult, tol: float | None, default: float = DEFAULT_TOL
) -> FitResult:
    """Within `tol`. By default, as close as the data fix, and within the range that they have."""
    if tol is not None or result.accuracy is None:
        return require_error(result, tol)
    accuracy, allowed = result.accuracy, allowances(result.target)
    if not is_noisy(result.target):
        result = require_error(result, default)
    elif (result.error or 0) > default:
        miss = f"its errors are {accuracy.excess:.2f} times what the data allow"
        result = require(result, accuracy.excess <= 1, miss + _culprits(result, allowed))
    if result.target.recorded is None:
        return result
    shares = accuracy.overshoot_shares
    miss = f"{accuracy.channels[shares.argmax()]!r} leaves its recorded range by {shares.max():.0%}"
    return require(result, shares.max() <= MOST_OVERSHOOT, miss)


def require_p_ss(result: FitResult, tol: float | None) -> FitResult:
    """The paper's "excellent", or as close as the data fix, or in their place a tolerance."""
    if tol is not None or result.accuracy is None:
        return require_error(result, tol)
    miss = f"its P_ss is {result.p_ss:.1f}, under {EXCELLENT:g}" + _culprits(result, DEFAULT_TOL)
    halves = result.performance
    reached = halves.from_origin >= halves.on_trajectory - (100 - EXCELLENT)
    noisy = result.accuracy.excess <= 1 and is_noisy(result.target)
    return require(result, result.p_ss >= EXCELLENT or noisy and reached, miss)


def _culprits(result: FitResult, allowed: Array | float) -> str:
    """The channels that are furthest over their allowance, to end a miss with."""
    assert result.accuracy is not None
    errors, names = result.accuracy.errors, result.accuracy.channels
    over = errors / allowed
    worst = [c for c in np.argsort(-over)[:3] if over[c] > max(1, over.max() / 3)]
    listed = ", ".join(f"{names[c]!r} at {errors[c]:.1%}" for c in worst)
    return f" (worst: {listed})" if worst else ""


def require_period(result: FitResult, tolerance: float = PERIOD_TOLERANCE) -> FitResult:
    if result.period is None:
        return result
    off = result.period / result.target.period - 1
    return require(result, abs(off) <= tolerance, f"its period is off by {off:+.2%}")


def best_of(attempts: Iterable[FitResult], at_least: int = 1) -> FitResult:
    """Draw attempts until one passes with a large basin. Passing counts first, then the basin."""

    def rank(result: FitResult) -> tuple[bool, float, bool, float]:
        basin = min(result.reach or 0, GOOD_REACH) if result.passed else 0
        firm = result.passed and (result.floquet or 0) < _FIRM
        return result.passed, basin, firm, -np.inf if result.error is None else -result.error

    tried = []
    for result in attempts:
        tried.append(result)
        if len(tried) >= at_least and max(map(rank, tried))[1] == GOOD_REACH:
            break
    return max(tried, key=rank)
