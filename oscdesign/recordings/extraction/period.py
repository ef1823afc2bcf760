"""The fundamental period of a recording: not its half, its double, a ripple or its wander."""

from dataclasses import dataclass

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction import evidence
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.multiples import MULTIPLES, WANDER, Verdict, is_multiple
from oscdesign.recordings.extraction.repeats import (
    ALIKE,
    FEWEST_CYCLES,
    RIPPLE,
    SAME,
    Repeat,
    repeats_near,
    weights_for,
)
from oscdesign.recordings.extraction.series import TINY
from oscdesign.recordings.recording import Recording

_CYCLES = 40  # that a candidate is tried on
_TRIED, _WORTH = 4, 0.2  # candidates, and the least merit beside the first of one that is not alike
_REWEIGHED = 0.2  # a change of weight that is worth tracking the phase again for
_UNLIKE = 0.3  # a likeness under which nothing repeats
FAINTEST = 0.06  # of the motion of every channel; a smaller rhythm is not what was recorded
_SHAPED = 0.08  # of a cycle's variance, in its overtones
_HUM = 0.1  # of a slower rhythm's swing; a smaller repeat on top of it is only a ripple


@dataclass(frozen=True, eq=False)
class Rhythm:
    """A candidate, and its laps on an excerpt of the recording."""

    repeat: Repeat
    laps: Laps
    doubt: float | None = None  # a multiple of it that may be the true period


def find_rhythm(recording: Recording, candidates: list[Repeat]) -> Rhythm | None:
    """None if nothing repeats better than noise does."""
    best = None
    for repeat in candidates[:_TRIED]:
        worthy = repeat.merit > _WORTH * candidates[0].merit
        if repeat.likeness.max() < (_UNLIKE if worthy else ALIKE):
            continue
        faint = np.all(repeat.weights * repeat.swing <= FAINTEST * repeat.size)
        if faint and repeat is not candidates[0] and candidates[0].likeness.max() > ALIKE:
            continue  # a ripple on what plainly repeats, though that may not be steady enough
        if best is None:
            best = _confirmed(recording, repeat)
        elif _are_rivals(best, repeat):
            rival = _confirmed(recording, repeat)
            if rival and _are_rivals(best, rival.repeat):
                best = _winner(*sorted([best, rival], key=lambda rhythm: rhythm.laps.period))
    return best


def given_rhythm(recording: Recording, period: float) -> Rhythm:
    for repeat in repeats_near(recording, period):
        laps = _laps(recording, repeat, SAME)
        if laps is None or laps.count < FEWEST_CYCLES - 2 * SAME:
            continue
        likeness = np.average(evidence.likeness(laps), weights=laps.weights)
        if (
            min(likeness, repeat.likeness.max()) > _UNLIKE / 2
            and abs(laps.period / period - 1) < 2 * SAME
        ):
            return Rhythm(repeat, laps)
    raise InputError(
        f"nothing in it repeats every {period:g}: correct `data_period`, or leave it out"
    )


def two_readings(shorter: float, longer: float, why: str) -> InputError:
    return InputError(
        f"its period could be {shorter:.4g} or {longer:.4g}, as {why}: choose with `data_period`"
    )


def _laps(recording: Recording, repeat: Repeat, within: float = np.inf) -> Laps | None:
    """On the excerpt where it shows best."""
    length = _CYCLES * repeat.period
    if recording.span > length:
        first, last = recording.time[[0, -1]]
        start = np.clip(repeat.clearest - length / 2, first, last - length)
        recording = recording.between(start, start + length)
    if len(recording.time) < 2 or recording.span < repeat.period:
        return None
    laps = Laps.of(recording, repeat.period, repeat.weights, within)
    if laps is None:
        return None
    # With the cycles lined up, it is clearer which channels repeat.
    weights = weights_for(np.minimum(evidence.likeness(laps), np.sqrt(repeat.likeness)))
    if np.abs(weights - repeat.weights).max() < _REWEIGHED:
        return laps
    return Laps.of(recording, laps.period, weights, within) or laps


def _confirmed(recording: Recording, repeat: Repeat) -> Rhythm | None:
    """The candidate, or the multiple of it that is the true period, if it is a rhythm at all."""
    laps = _laps(recording, repeat)
    if laps is None:
        return None
    doubts = []
    for times in MULTIPLES:
        verdict = is_multiple(laps, times, recording.step)
        if verdict is Verdict.YES:
            return _confirmed(recording, repeats_near(recording, times * laps.period)[0])
        if verdict is Verdict.PERHAPS:
            doubts.append(times * laps.period)
    if not evidence.is_rhythm(laps):
        return None
    return Rhythm(repeat, laps, min(doubts, default=None))


def _are_rivals(best: Rhythm, other: Repeat) -> bool:
    """Whether another repeat is in the same channels, and much slower or much faster."""
    short, long = sorted([best.laps.period, other.period])
    ours, theirs = best.repeat.weights, other.weights
    shared = np.minimum(ours, theirs).sum() > np.maximum(ours, theirs).sum() / 2
    apart = long / short > max(MULTIPLES) + 1 / 2
    return bool(shared and apart and other.likeness.max() > 1 / 2)


def _winner(fast: Rhythm, slow: Rhythm) -> Rhythm:
    shared = np.minimum(fast.repeat.weights, slow.repeat.weights)
    shared /= shared.sum() + TINY
    # Bursts, such as the ringing after each impact, do not repeat as the whole cycle does.
    lasting = fast.laps.matched.mean() * shared @ fast.repeat.likeness
    if lasting < shared @ slow.repeat.likeness / 2:
        return slow
    size = shared @ np.minimum(fast.repeat.swing / (slow.repeat.swing + TINY), 1)
    if evidence.overtones(slow.laps) > _SHAPED:  # wander that repeats at all is a plain swing
        least, most = RIPPLE, 2 * RIPPLE
    elif slow.laps.count > WANDER:
        least, most = _HUM, RIPPLE
    else:
        least = most = FAINTEST
    if size > most:
        return fast
    if size < least:
        return slow
    why = "a small fast rhythm rides on a large slow one"
    raise two_readings(fast.laps.period, slow.laps.period, why)
