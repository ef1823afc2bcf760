"""Decide whether a recording holds one cycle, several or none, and get that cycle."""

from dataclasses import replace

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.diagnostics import Diagnostics
from oscdesign.recordings.extraction.cleaning import clean
from oscdesign.recordings.extraction.closing import TABLE, LoneLap
from oscdesign.recordings.extraction.cycle import Cycle, checked
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.lone import closed_lap, outdoing
from oscdesign.recordings.extraction.lost import without_long_freezes
from oscdesign.recordings.extraction.mean_cycle import mean_cycle
from oscdesign.recordings.extraction.multiples import WANDER
from oscdesign.recordings.extraction.one_cycle import one_cycle
from oscdesign.recordings.extraction.period import (
    Rhythm,
    find_rhythm,
    given_rhythm,
    two_readings,
)
from oscdesign.recordings.extraction.prominence import check_prominence
from oscdesign.recordings.extraction.repeats import ALIKE, FEWEST_CYCLES, SAME, Repeat, repeats
from oscdesign.recordings.extraction.series import lengths
from oscdesign.recordings.recording import Recording
from oscdesign.targets.target import MIN_SAMPLES

_SHORTEST = 0.9  # of a period, that still counts as a whole one
_LISTED = 3  # spans in a remark


def extract(recording: Recording, period: float | None, found: Diagnostics) -> Cycle:
    """`period` is the recording's own, if it is declared."""
    cleaned = clean(recording, found)
    recording = cleaned.recording
    if not recording.span or not any(np.nanmax(y) > np.nanmin(y) for y in recording.values):
        raise found.no_rhythm("every channel is constant")
    cycle = _unaided(recording, found) if period is None else _declared(recording, period, found)
    share = lengths(cycle.spans).sum() / recording.span
    cycle = replace(cycle, spans=np.interp(cycle.spans, recording.time, cleaned.logged_time))
    if not cycle.single and (1 - share) * recording.span > (1 - _SHORTEST) * cycle.period:
        found.remarks.append(_spans_remark(cycle, share))
    return checked(cycle, cleaned.quaternions, found)


def _declared(recording: Recording, period: float, found: Diagnostics) -> Cycle:
    cycles = (recording.span + recording.step) / period
    if cycles < _SHORTEST:
        raise InputError(
            f"`data_period` is {period:g}, but it lasts only {recording.span:g}: check the unit"
        )
    if period < (MIN_SAMPLES - 1) * recording.step:
        raise InputError(
            f"`data_period` is {period:g}, under three of its steps of {recording.step:g}: "
            "check the unit"
        )
    if cycles < FEWEST_CYCLES:
        for inner in repeats(recording)[:1] if len(recording.time) > TABLE else []:
            if inner.likeness.max() > ALIKE and period > WANDER * inner.period:
                found.remarks.append(
                    f"It is declared to be one cycle, but repeats about every {inner.period:.3g}. "
                    "Give that with `data_period` to fit one of those."
                )
        return _one(recording, LoneLap.first(recording, period), found)
    return _several(recording, given_rhythm(recording, period), repeats(recording), SAME)


def _unaided(recording: Recording, found: Diagnostics) -> Cycle:
    candidates = repeats(recording)
    rhythm = find_rhythm(recording, candidates)
    if rhythm is None:
        return _one(recording, closed_lap(recording, candidates, found), found)
    if lone := outdoing(recording, rhythm):
        found.remarks.append(
            f"It roughly repeats every {rhythm.laps.period:.4g}, but was taken as one cycle. "
            "If it holds several, give that with `data_period`."
        )
        return _one(recording, lone, found)
    if rhythm.doubt:
        why = "the shorter cycles nearly match each other, but not in every channel or not quite"
        raise two_readings(rhythm.laps.period, rhythm.doubt, why)
    cycle = _several(recording, rhythm, candidates)
    check_prominence(cycle, rhythm, recording.span)
    return cycle


def _one(recording: Recording, lone: LoneLap, found: Diagnostics) -> Cycle:
    if extra := len(recording.time) - len(lone.recording.time):
        found.remarks.append(f"Rows past the end of the one cycle were left out: {extra:,}.")
    return one_cycle(lone, found)


def _several(
    recording: Recording, rhythm: Rhythm, candidates: list[Repeat], within: float = np.inf
) -> Cycle:
    excerpt = rhythm.laps
    recording = without_long_freezes(recording, excerpt.period)
    laps = Laps.of(recording, excerpt.period, excerpt.weights, within) or excerpt
    return mean_cycle(recording, laps, candidates)


def _spans_remark(cycle: Cycle, share: float) -> str:
    longest = np.sort(cycle.spans[np.argsort(lengths(cycle.spans))[-_LISTED:]], axis=0)
    digits = max(0, 1 - int(np.floor(np.log10(cycle.period))))
    times = ", ".join(f"{first:.{digits}f} to {last:.{digits}f}" for first, last in longest)
    if more := len(cycle.spans) - len(longest):
        times += f" and {more:,} more"
    return (
        f"Used the steady span from {times}, which is {share:.0%} of its time. The rest is a gap, "
        "stands still, or differs in shape or speed. `between` picks another span."
    )
