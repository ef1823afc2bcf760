"""The results in Jouffroy's paper, measured again. Importing this imports JAX."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from oscdesign.analysis.robustness import reach
from oscdesign.numerics import fourier
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import NoCycle, find_cycle, own_cycle
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.squash import Squash
from oscdesign.training.fit import fit
from oscdesign.training.forcing_rule import last, learn
from oscdesign.training.lesson import plan_lesson
from oscdesign.training.online import first_state, rule_for
from oscdesign.training.result import FitResult
from oscdesign.values import Array, Progress

PRINTED = np.array([[1.31, 1.27], [-1.19, 1.13]])
_STEP = 0.1  # the paper counts steps of an unstated length
_SETTLED = 0.02  # how close every weight stays to its last value


@dataclass(frozen=True)
class Claim:
    topic: str
    published: str
    ours: str
    agrees: bool


def claims(quick: bool, seed: int, progress: Progress) -> list[Claim]:
    found = []
    for source in (_learning(quick, seed), _published_net()):
        for claim in source:
            progress(f"Jouffroy: {claim.topic}", None)
            found.append(replace(claim, agrees=bool(claim.agrees)))
    return found


def _learning(quick: bool, seed: int) -> Iterator[Claim]:
    """The online rule alone, on two neurons."""
    seeds = range(seed, seed + (3 if quick else 20))
    hybrid = [fit(forced=[1], shape=np.eye(2), polish=False, seed=s) for s in seeds]
    steps = [_steps_to_settle(result) for result in hybrid]
    passed = sum(result.passed for result in hybrid)
    yield Claim(
        "Hybrid forcing converges",
        "in at most 2,500 steps",
        f"{passed} of {len(hybrid)} seeds, in {min(steps):,.0f} to {max(steps):,.0f} steps",
        passed == len(hybrid) and max(steps) <= 2500,
    )
    off = max(np.abs(_weights(result) + PRINTED).max() for result in hybrid)
    yield Claim(
        "Its weights, up to sign",
        "[1.31 1.27; −1.19 1.13]",
        f"the negative, within {off:.3f}",
        off < 0.1,
    )
    free, forced = _peaks(hybrid[0].cycle)
    yield Claim(
        "Its free neuron's amplitude",
        "the same as the forced one's",
        f"{free:.2f}, against {forced:.2f}",
        abs(free / forced - 1) < 0.1,
    )

    lesson = plan_lesson(forced=[1], shape=np.eye(2))
    rule = rule_for(lesson)
    before = last(learn(rule, first_state(lesson, np.random.default_rng(seed)), cycles=60))
    after = learn(rule, before._replace(W=before.W + [[0, 0.8], [0, 0]]), cycles=60)
    off = np.abs(after.W[-1] - before.W).max()
    yield Claim(
        "A disturbed weight", "recovers", f"0.8 falls to {off:.4f} in 60 cycles", off < _SETTLED
    )

    slower = max(steps) / _steps_to_settle(fit(polish=False, seed=seed))
    yield Claim(
        "Hybrid against full forcing", "at most 8 times slower", f"{slower:.1f} times", slower <= 8
    )

    times = (1e3, 1e4) if quick else (1e3, 1e4, 1e5)
    ends = [fit(forced=[1], polish=False, seed=seed, cycles=round(t / (2 * np.pi))) for t in times]
    sizes = [_peaks(result.cycle)[0] for result in ends]
    yield Claim(
        "Partial forcing's free amplitude",
        "keeps changing",
        ", ".join(f"{size:.2f} at t = {t:,.0f}" for size, t in zip(sizes, times, strict=True)),
        np.ptp(sizes) > 0.02,
    )
    free, forced = _peaks(fit(shape=np.diag([1, 4]), polish=False, seed=seed).cycle)
    yield Claim(
        "An eigenvalue of A above 1",
        "stretches the cycle",
        f"with diag(1, 4), x2 is {forced / free:.2f} of x1",
        forced > free,
    )


def _published_net() -> Iterator[Claim]:
    ending = find_cycle(Rollout(ContinuousNet(PRINTED, x0=[1, 0])))
    outcome = ending.value if isinstance(ending, NoCycle) else "oscillates"
    net = ContinuousNet(-PRINTED, x0=[1, 0])
    cycle, peaks = _cycle(net), _peaks(_cycle(net))
    yield Claim(
        "The printed W",
        "has a limit cycle",
        f"it {outcome}; its negative has period {cycle.period:.3f}",
        not isinstance(ending, NoCycle),
    )
    share = reach(Rollout(net), cycle, dt=0.1, width=10)
    yield Claim(
        "The basin",
        "starts up to twice the amplitude",
        f"{share:.0%} of starts spread 10 times as wide as the cycle",
        share == 1,
    )

    low, high = (_cycle(replace(net, squash=Squash("alpha", alpha))) for alpha in (2, 10))
    yield Claim(
        "Raising α from 2 to 10",
        "raises the amplitude",
        f"from {_peaks(low)[0]:.2f} to {_peaks(high)[0]:.2f}, and the period from "
        f"{low.period:.2f} to {high.period:.2f}",
        _peaks(high)[0] > _peaks(low)[0],
    )
    lives = [
        isinstance(find_cycle(Rollout(replace(net, squash=Squash("alpha", alpha)))), Attractor)
        for alpha in (1.6, 1.7)
    ]
    yield Claim(
        "α under 2",
        "no cycle is guaranteed",
        f"{'a' if lives[1] else 'no'} cycle at 1.7, {'a' if lives[0] else 'no'} cycle at 1.6",
        not all(lives),
    )

    both, one = (_cycle(replace(net, tau=np.array(tau))) for tau in ([2, 2], [2, 1]))
    change = np.abs(_peaks(both) / peaks - 1).max()
    yield Claim(
        "Doubling both τ",
        "changes only the speed",
        f"period × {(both.period or 0) / (cycle.period or 1):.3f}, amplitudes within {change:.1%}",
        change < 0.01,
    )
    own, other = _peaks(one) / peaks
    yield Claim(
        "Doubling τ1",
        "shrinks x1 most, and x2 too",
        f"x1 × {own:.2f}, x2 × {other:.2f}",
        own < other < 1,
    )


def _steps_to_settle(result: FitResult) -> float:
    history = result.history
    moving = np.abs(history.weights - _weights(result)).max(axis=(1, 2)) > _SETTLED
    return float(2 * np.pi * history.time[moving][-1] / _STEP)


def _weights(result: FitResult) -> Array:
    assert isinstance(result.model, ContinuousNet)
    return result.model.W


def _cycle(net: ContinuousNet) -> Attractor:
    return own_cycle(Rollout(net))


def _peaks(cycle: Attractor | None) -> Array:
    """Each neuron's amplitude, which is 0 where there is no cycle."""
    return np.abs(fourier.resample(cycle.states, 1024)).max(axis=0) if cycle else np.zeros(2)
