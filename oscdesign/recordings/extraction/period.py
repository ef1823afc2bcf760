"""The fundamental period of a recording: not its half, its double, a ripple or its wander."""

from dataclasses import dataclass, replace

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction import evidence
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.repeats import RIPPLE, SAME, Repeat, repeat_near, weights_for
from oscdesign.recordings.extraction.series import TINY
from oscdesign.recordings.recording import Recording

_CYCLES = 40  # that a candidate is tried on
_TRIED, _WORTH = 4, 0.2  # candidates, and their least merit beside the first
_MULTIPLES = (2, 3, 4, 5)
_HUM = 0.1  # of a slower rhythm's swing; a smaller repeat on top of it is only a ripple
_WANDER = 3.5  # cycles; a slower repeat with fewer is only wander


@dataclass(frozen=True, eq=False)
class Rhythm:
    """A candidate, and its laps on an excerpt of the recording."""

    repeat: Repeat
    laps: Laps


def find_rhythm(recording: Recording, candidates: list[Repeat]) -> Rhythm | None:
    """None if nothing repeats better than noise does."""
    best = None
    for repeat in candidates[:_TRIED]:
        if repeat.merit < _WORTH * candidates[0].merit and repeat.likeness.max() < 0.95:
            continue
        if best is None:
            best = _confirmed(recording, repeat, candidates)
        elif _are_rivals(recording, best, repeat):
            rival = _confirmed(recording, repeat, candidates)
            if rival and _are_rivals(recording, best, rival.repeat):
                best = _winner(*sorted([best, rival], key=lambda rhythm: rhythm.laps.period))
    return best


def given_rhythm(recording: Recording, period: float) -> Rhythm:
    repeat = repeat_near(recording, period)
    laps = _tried(recording, repeat.period, repeat)
    if laps is None or repeat.likeness.max() < RIPPLE or abs(laps.period / period - 1) > 2 * SAME:
        raise InputError(
            f"nothing in it repeats every {period:g}: correct --data-period, or leave it out"
        )
    return Rhythm(repeat, laps)


def two_readings(shorter: float, longer: float, why: str) -> InputError:
    return InputError(
        f"its period could be {shorter:.4g} or {longer:.4g}, as {why}: choose with --data-period"
    )


def _tried(recording: Recording, period: float, repeat: Repeat) -> Laps | None:
    length = _CYCLES * period
    if recording.span > length:
        start = np.clip(repeat.clearest - length / 2, *(recording.time[[0, -1]] - [0, length]))
        recording = recording.between(start, start + length)
    if len(recording.time) < 2 or recording.span < period:
        return None
    laps = Laps.of(recording, period, repeat.weights)
    if laps is None:
        return None
    # With the cycles lined up, it is clearer which channels repeat.
    weights = weights_for(np.minimum(evidence.likeness(laps), repeat.likeness ** (1 / 4)))
    if np.abs(weights - repeat.weights).max() < 1 / 4:
        return laps
    return Laps.of(recording, laps.period, weights) or laps


def _confirmed(recording: Recording, repeat: Repeat, candidates: list[Repeat]) -> Rhythm | None:
    """The candidate, or the multiple of it that is the true period, if it is a rhythm at all."""
    laps = _tried(recording, repeat.period, repeat)
    if laps is None:
        return None
    ratios = [other.period / laps.period for other in candidates[: 2 * _TRIED]]
    doubt = None
    for times in sorted({*_MULTIPLES, *(round(r) for r in ratios if 2 < r < _CYCLES / 2)}):
        verdict = evidence.is_multiple(laps, times, recording.step)
        near = [ratio for ratio in ratios if abs(ratio / times - 1) < SAME]
        if near and not verdict and times in _MULTIPLES and laps.count < _WANDER * times:
            # Following the pace can hide what tells the laps apart, so a steady one is tried too.
            phase = (laps.view.time - laps.view.start) / laps.period * times / near[0]
            steady = replace(laps, phase=phase)
            verdict = evidence.is_multiple(steady, times, recording.step, singly=False) or verdict
        if verdict:
            return _confirmed(recording, repeat_near(recording, times * laps.period), candidates)
        if verdict is None:
            doubt = doubt or times
    if not evidence.is_rhythm(laps):
        return None
    if doubt:
        why = "the shorter cycles nearly match each other, but not in every channel or not quite"
        raise two_readings(laps.period, doubt * laps.period, why)
    return Rhythm(repeat, laps)


def _are_rivals(recording: Recording, best: Rhythm, other: Repeat) -> bool:
    """Whether another repeat is in the same channels at the same time, and no harmonic."""
    short, long = sorted([best.laps.period, other.period])
    ours, theirs = best.repeat.weights, other.weights
    shared = np.minimum(ours, theirs).sum() > np.maximum(ours, theirs).sum() / 3
    first, last = best.laps.spans[0, 0], best.laps.spans[-1, 1]
    excerpt = best.laps.view.time[-1] - best.laps.view.start < recording.span / 2
    meanwhile = first < other.clearest < last or excerpt
    slow_enough = long / short > max(_MULTIPLES) + 1 / 2
    counts = other.period < recording.span / _WANDER or other.period < best.laps.period
    return bool(shared and meanwhile and slow_enough and counts and other.likeness.max() > 1 / 2)


def _winner(fast: Rhythm, slow: Rhythm) -> Rhythm:
    shared = np.minimum(fast.repeat.weights, slow.repeat.weights)
    sizes = np.minimum(fast.repeat.swing / (slow.repeat.swing + TINY), 1)
    size = shared @ sizes / (shared.sum() + TINY)
    if fast.laps.matched.mean() < 1 / 2:  # only bursts, such as the ringing after an impact
        return slow
    if size > RIPPLE or slow.laps.count < _WANDER and size > _HUM / 3:
        return fast
    if size < _HUM:
        return slow
    why = "a small fast rhythm rides on a large slow one"
    raise two_readings(fast.laps.period, slow.laps.period, why)
