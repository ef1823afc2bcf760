"""A single cycle that nothing declares. It must really close, and better than by luck."""

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import Diagnostics
from oscdesign.recordings.extraction.closing import TABLE, LoneLap, Overlap, overlap
from oscdesign.recordings.extraction.evidence import independent_channels
from oscdesign.recordings.extraction.period import Rhythm, two_readings
from oscdesign.recordings.extraction.repeats import ALIKE, Repeat
from oscdesign.recordings.extraction.roughness import SMOOTH, unpredictability
from oscdesign.recordings.extraction.series import TINY, known_variance, unexplained
from oscdesign.recordings.recording import Recording, present
from oscdesign.values import Array

_GAP = 0.25  # in standard deviations; real strides differ from each other by about this much
_SHORT = 0.015  # of a cycle; a longer gap along the motion means a wrong period
_LUCK = 0.015  # the chance that noise closes as well
_SEARCH = 5  # how many more chances a search for the overlap gives it
_REST, _DRAWN_REST = 0.2, 0.75  # of its time, for which it may stand still at its two ends
_DISTINCT = 0.06  # standard deviations by which laps must differ, for several to be one cycle
_SEAMLESS = 0.02  # standard deviations; a join this close, or a curve this smooth, was made so
_TYPED = 24  # rows; fewer are key frames, whose corners say nothing
_WHOLE = 0.25  # of a lap; this near a whole number of them, they may make one cycle
_MOST_SWINGS = 7  # of a channel within one cycle


def closed_lap(recording: Recording, candidates: list[Repeat], found: Diagnostics) -> LoneLap:
    """The one cycle in a recording where nothing repeats, or an error that says why it has none."""
    lone = LoneLap.whole(recording)
    if not lone.shaped.any():
        cause = "drifts, or is only noise" if lone.drifting.any() else "looks like noise"
        raise found.no_rhythm(f"every channel {cause}")
    fault = _fault(lone)
    likeliest = candidates[0] if candidates and candidates[0].likeness.max() > ALIKE else None
    # Ends can meet by luck, even where the rows between them are several cycles.
    if not fault and likeliest and 2 * likeliest.period < lone.period and not _is_seamless(lone):
        fault = "it seems to hold several"
    jump = _rms(lone.each("jump")[lone.shaped])
    retraced = overlap(lone) if fault or jump > _DISTINCT else None
    if retraced and (fault or retraced.jump < jump / 2):
        first = LoneLap.first(recording, retraced.period)
        if not _fault(first, retraced):
            return first
    if not fault:
        return lone
    hint = f"its period (perhaps {likeliest.period:.3g})" if likeliest else "its period"
    raise InputError(
        f"nothing in it repeats better than noise would, and it is not one cycle, as {fault}: "
        f"give {hint} with `data_period`, or a steady span with `between`"
    )


def outdoing(recording: Recording, rhythm: Rhythm) -> LoneLap | None:
    """The recording as one cycle, if it closes far better than the rhythm's cycles match.

    One stride can look like two cycles, as a pelvis rises on each step.
    """
    laps = rhythm.laps
    count = recording.span / laps.period
    if not 1 < round(count) <= _MOST_SWINGS or abs(count - round(count)) > _WHOLE:
        return None
    lone = LoneLap.whole(recording)
    if _fault(lone):
        return None
    y = laps.by_phase(laps.view.values[lone.shaped])
    noise = lone.each("noise")[lone.shaped] ** 2
    apart = _rms(np.sqrt(2 * np.maximum(unexplained(y, laps.lap) - noise, 0) / known_variance(y)))
    gap = _rms(lone.each("jump")[lone.shaped])
    if apart < _DISTINCT + 2 * gap:
        return None
    if _is_seamless(lone):
        return lone
    if round(count) > 2:
        return None
    if apart > 2 * _GAP:
        return lone
    why = "its halves nearly match each other, but not as well as its ends do"
    raise two_readings(laps.period, lone.period, why)


def _fault(lone: LoneLap, retraced: Overlap | None = None) -> str | None:
    """Why it is not one cycle, if it is not."""
    shaped = lone.shaped
    noisy = np.count_nonzero(lone.deviation) - shaped.sum() - lone.drifting.sum()
    if shaped.sum() < max(noisy, 1):
        return "most of its channels drift, or are only noise"
    gaps = lone.each("gap") / (lone.deviation + TINY)
    if lone.drifting.sum() > shaped.sum() or np.abs(gaps[shaped]).mean() > _GAP:
        gap = _rms(gaps[shaped | lone.drifting])
        return f"it ends {gap:.2g} standard deviations from where it starts"
    if lone.each("jump")[shaped].mean() > _GAP:
        return "its ends do not meet"
    gaps, speeds = gaps[shaped], lone.each("speed")[shaped]
    along = gaps @ speeds / (speeds @ speeds + TINY)  # in cycles
    if abs(along) > _SHORT and _rms(along * speeds) > max(_rms(gaps - along * speeds), _GAP / 2):
        return f"it runs {along:.0%} over" if along > 0 else f"it stops {-along:.0%} short"
    if _is_restless(lone.standard):
        return "it swings too often, like noise"
    # Any recording closes if it starts and ends at rest. Only in a drawn one is that the rhythm.
    if _rest(lone) > (_DRAWN_REST if _is_drawn(lone) else _REST):
        return "it starts and ends at rest"
    if (retraced or len(lone.recording.time) >= _TYPED) and _luck(lone, retraced) > _LUCK:
        return "its ends meet no better than those of noise might"
    return None


def _is_seamless(lone: LoneLap) -> bool:
    """Whether it was made to close, and does so in full motion."""
    misses = (lone.each("jump") + lone.each("kink"))[lone.shaped]
    return bool(misses.mean() < _SEAMLESS and _rest(lone) < _REST)


def _is_drawn(lone: LoneLap) -> bool:
    """Whether it is a short table or a clean curve, and not a log."""
    recording = lone.recording.only(lone.deviation > 0)
    rough = [unpredictability(*present(recording.time, y)) / np.nanstd(y) for y in recording.values]
    return len(recording.time) <= TABLE or max(rough) < _SEAMLESS


def _luck(lone: LoneLap, retraced: Overlap | None) -> float:
    """The chance that the ends of noise meet as well, in value and in slope, by Fisher's method."""
    from scipy.special import chdtr

    channels, tries = independent_channels(lone.standard), 1
    misses = np.array([lone.each(miss)[lone.shaped].mean() for miss in ("jump", "kink")])
    freedoms = [channels, channels]
    if retraced:  # the search could make one pair of values meet
        misses = np.array([retraced.jump, retraced.kink])
        freedoms[0], tries = max(channels - 1, TINY), _SEARCH
    # Two values of noise differ by 2/√π standard deviations on average.
    both = np.prod(chdtr(freedoms, channels * np.pi / 4 * misses**2 + TINY)) + TINY
    return float(tries * both * (1 - np.log(both)))


def _rest(lone: LoneLap) -> float:
    """The share of its time for which it stands still at its two ends."""
    y = lone.standard
    if _rms(y[:, 0] - y[:, -1]) > 1:
        return 0.0  # two poses, as a square wave has
    near = _GAP + 2 * _rms(lone.each("noise")[lone.shaped] / lone.deviation[lone.shaped])
    still = [np.mean((run - run[:, :1]) ** 2, axis=0) < near**2 for run in (y, y[:, ::-1])]
    return float(np.argmin(still, axis=1).sum() / y.shape[1])


def _is_restless(y: Array) -> bool:
    """Whether most channels swing too often for one cycle, or jump about from row to row."""
    swings = [np.count_nonzero(np.diff(np.sign(row[np.abs(row) > SMOOTH]))) / 2 for row in y]
    jumpy = np.median(np.abs(np.diff(y)), axis=1) > SMOOTH
    if y.shape[1] < _TYPED / 2:
        jumpy[:] = False
    return bool(np.mean((np.array(swings) > _MOST_SWINGS) | jumpy) > 1 / 2)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
