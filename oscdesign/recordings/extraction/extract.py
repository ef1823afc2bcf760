"""Decide whether a recording holds one cycle, several or none, and get that cycle."""

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction.cleaning import clean, without_freezes
from oscdesign.recordings.extraction.closing import Loop
from oscdesign.recordings.extraction.cycle import Cycle, checked
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.lone import closed_loop, outdoes
from oscdesign.recordings.extraction.many_cycles import mean_cycle
from oscdesign.recordings.extraction.one_cycle import one_cycle
from oscdesign.recordings.extraction.period import Rhythm, find_rhythm, given_rhythm
from oscdesign.recordings.extraction.repeats import FEWEST_CYCLES, Repeat, repeats
from oscdesign.recordings.findings import Findings
from oscdesign.recordings.recording import Recording


def extract(recording: Recording, period: float | None, named: bool, found: Findings) -> Cycle:
    """`period` is the recording's own, if it is declared. `named` channels are never dropped."""
    cleaned = clean(recording, found)
    recording = cleaned.recording
    if not any(np.nanmax(y) > np.nanmin(y) for y in recording.values):
        raise found.no_rhythm("every channel is constant")
    if period is None:
        cycle = _unaided(recording, found)
    else:
        cycle = _with_period(recording, period, found)
    return checked(cycle, cleaned, named, found)


def _with_period(recording: Recording, period: float, found: Findings) -> Cycle:
    cycles = (recording.span + recording.step) / period
    if cycles < 0.9:
        raise InputError(
            f"--data-period is {period:g}, but it lasts only {recording.span:g}: check the unit"
        )
    if period < 3 * recording.step:
        raise InputError(
            f"--data-period is {period:g}, under three of its steps of {recording.step:g}: "
            "check the unit"
        )
    if cycles < FEWEST_CYCLES:
        return _one(recording, Loop.first(recording, period), found)
    return _several(recording, given_rhythm(recording, period), repeats(recording), found)


def _unaided(recording: Recording, found: Findings) -> Cycle:
    candidates = repeats(recording)
    rhythm = find_rhythm(recording, candidates)
    if rhythm is None:
        return _one(recording, closed_loop(recording, candidates, found), found)
    if loop := outdoes(recording, rhythm):
        found.remarks.append(
            f"It roughly repeats every {rhythm.laps.period:.4g}, but was taken as one cycle. "
            "If it holds several, give that with --data-period."
        )
        return _one(recording, loop, found)
    return _several(recording, rhythm, candidates, found)


def _one(recording: Recording, loop: Loop, found: Findings) -> Cycle:
    if extra := len(recording.time) - len(loop.recording.time):
        found.remarks.append(f"Rows past the end of the one cycle were left out: {extra:,}.")
    return one_cycle(loop, found)


def _several(recording: Recording, rhythm: Rhythm, others: list[Repeat], found: Findings) -> Cycle:
    period = rhythm.laps.period
    recording = without_freezes(recording, period)
    laps = Laps.of(recording, period, rhythm.laps.weights) or rhythm.laps
    return mean_cycle(recording, laps, others, found)
