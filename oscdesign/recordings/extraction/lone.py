"""A single cycle that nothing declares. It must really close, and better than luck would have it."""

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction import evidence
from oscdesign.recordings.extraction.closing import Loop, overlap
from oscdesign.recordings.extraction.period import Rhythm, two_readings
from oscdesign.recordings.extraction.repeats import FEWEST_CYCLES, Repeat
from oscdesign.recordings.extraction.series import TINY
from oscdesign.recordings.findings import Findings
from oscdesign.recordings.recording import Recording
from oscdesign.values import Array

_GAP = 0.25  # RMS, in standard deviations; real strides differ from each other by about this much
_SHORT = 0.015  # of a cycle; a gap along the motion that is longer means a wrong period
_SEARCH = 5  # how many more chances a search for the overlap gives noise
_LUCK = 0.015  # the chance that noise closes as well
_TYPED = 24  # rows; so few are key frames, whose corners say nothing
_MOST_SWINGS = 7  # of a channel within one cycle
_REPEATING = 0.85  # a likeness that hints at several cycles
_REST = 0.5  # of its time; one that stands still at its ends for longer has no period of its own


def closed_loop(recording: Recording, candidates: list[Repeat], found: Findings) -> Loop:
    """The one cycle in a recording where nothing repeats, or an error that says why it has none."""
    loop = Loop.whole(recording)
    if not loop.shaped.any():
        cause = "drifts, or is only noise" if loop.drifting.any() else "looks like noise"
        raise found.no_rhythm(f"every channel {cause}")
    fault = _fault(loop)
    moving = recording.span * (1 - _rest(_standard(loop)))
    if not fault and any(
        c.likeness.max() > _REPEATING and 2 * c.period < moving < 0.8 * recording.span
        for c in candidates[:1]
    ):
        fault = "it seems to hold several between two rests"
    if not fault:
        return loop
    noisy = loop.each("noise") > loop.deviation / 2
    if period := overlap(recording, (loop.deviation > 0) & ~noisy, 1 - 1 / FEWEST_CYCLES):
        first = Loop.first(recording, period)
        # The search has made the values meet, so only a much closer match is beyond luck.
        if not _fault(first, searched=True):
            return first
    hint = "its length"
    if candidates and candidates[0].likeness.max() > 1 / 2:
        hint = f"its period (perhaps {candidates[0].period:.3g})"
    raise InputError(
        f"nothing in it repeats better than noise would, and it is not one cycle, as {fault}. "
        f"Give {hint} with --data-period, or a steady span with --between"
    )


def outdoes(recording: Recording, rhythm: Rhythm) -> Loop | None:
    """The recording as one cycle, if it closes far better than the rhythm's cycles match.

    One stride can look like two cycles, as a pelvis rises on each step.
    """
    laps = rhythm.laps
    if recording.span > (_MOST_SWINGS + 1) * laps.period:
        return None
    loop = Loop.whole(recording)
    # With a rest at each end, any number of cycles closes.
    if not loop.shaped.any() or not laps.used[[0, -1]].any() or _fault(loop):
        return None
    apart = np.sqrt(2 * np.mean(evidence.mismatches(laps)[loop.shaped]))
    gap = _rms(loop.each("jump")[loop.shaped])
    if apart < max(3 * gap, _GAP / 5):
        return None
    if apart < 2 * _GAP and gap > apart / 30:
        if laps.count > 2.5:
            return None
        why = "its halves nearly match each other, but not as well as its ends do"
        raise two_readings(laps.period, loop.period, why)
    return loop


def _fault(loop: Loop, searched: bool = False) -> str | None:
    """Why it is not one cycle, if it is not."""
    shaped = loop.shaped
    gaps = loop.each("gap") / (loop.deviation + TINY)
    if not shaped.any():
        return "it drifts"
    if loop.drifting.sum() > shaped.sum() or np.abs(gaps[shaped]).mean() > _GAP:
        gap = _rms(gaps[shaped | loop.drifting])
        return f"it ends {gap:.2g} standard deviations from where it starts"
    gaps, speeds = gaps[shaped], loop.each("speed")[shaped]
    along = gaps @ speeds / (speeds @ speeds + TINY)
    if abs(along) > _SHORT and (along * speeds) @ gaps > gaps @ gaps / 2 > (_GAP / 4) ** 2:
        return f"it {'runs' if along > 0 else 'stops'} {abs(along):.0%} {'over' if along > 0 else 'short'}"
    y = _standard(loop)
    if _is_restless(y):
        return "it swings too often, like noise"
    if _rest(y) > _REST:
        return "it mostly stands still"
    if len(loop.recording.time) >= _TYPED and _luck(loop, y, searched) > _LUCK:
        return "its ends meet no better than those of noise might"
    return None


def _luck(loop: Loop, y: Array, searched: bool) -> float:
    """The chance that noise's ends meet as well in value and in slope, by Fisher's method."""
    from scipy.special import gammainc

    correlation = y @ y.T / y.shape[1]
    channels = len(y) ** 2 / np.sum(correlation**2)
    jump, kink = (loop.each(miss)[loop.shaped].mean() for miss in ("jump", "kink"))
    # Two values of noise differ by √2 standard deviations. A search can make one pair meet.
    counts = np.maximum([channels - searched, channels], TINY)
    both = np.prod(gammainc(counts / 2, channels * np.square([jump, kink]) * 0.4 + TINY)) + TINY
    return float(both * (1 - np.log(both))) * (_SEARCH if searched else 1)


def _rest(y: Array) -> float:
    """The share of its time for which it stands still at its two ends."""
    if np.mean((y[:, 0] - y[:, -1]) ** 2) > 1:
        return 0.0  # two poses, as a square wave has
    still = 0
    for run in (y, y[:, ::-1]):
        still += np.argmax(np.mean((run - run[:, :1]) ** 2, axis=0) > _GAP**2)
    return float(still / y.shape[1])


def _is_restless(y: Array) -> bool:
    """Whether every channel swings too often for one cycle, or jumps about from row to row."""
    swings = [np.count_nonzero(np.diff(np.sign(row[np.abs(row) > 0.7]))) / 2 for row in y]
    jumpy = (np.median(np.abs(np.diff(y)), axis=1) > 0.7) & (y.shape[1] >= 10)
    return bool(np.all((np.array(swings) > _MOST_SWINGS) | jumpy))


def _standard(loop: Loop) -> Array:
    recording = loop.recording.only(loop.shaped)
    y = recording.view(max(recording.step, recording.span / 512)).values
    return (y - y.mean(axis=1, keepdims=True)) / (y.std(axis=1, keepdims=True) + TINY)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else np.inf
