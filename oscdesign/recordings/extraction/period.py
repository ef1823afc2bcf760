"""The fundamental period of a recording: not its half, and not its double."""

from dataclasses import dataclass, replace

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.extraction.laps import Laps, known_mean, known_variance
from oscdesign.recordings.extraction.repeats import Repeat, repeat_near, repeats
from oscdesign.recordings.extraction.stillness import rough_motion
from oscdesign.recordings.recording import Recording, View, running_mean
from oscdesign.values import Array

_VIEW = 8192  # samples
_CYCLES = 40  # that readings are compared on
_MULTIPLES = (2, 3, 4, 5)
# What a longer period adds, as an RMS share of the motion: under FAINT it is not worth having,
# and from CLEAR on it is part of the rhythm.
FAINT, CLEAR = 0.025, 0.06


@dataclass(frozen=True, eq=False)
class Reading:
    """A period, and each channel's mismatch between cycles once their lengths are evened out."""

    repeat: Repeat
    aligned: Array
    cycles: float

    @property
    def mismatch(self) -> float:
        return float(self.repeat.weights @ self.aligned / self.repeat.weights.sum())


def find_period(recording: Recording) -> Reading | None:
    """The shortest period that no longer one betters, or None if nothing repeats."""
    view, found = _clearest(recording)
    if not found:
        return None
    # A shallow dip ahead of a deep one is a ripple within the cycle.
    found = [r for r in found if 1 - r.mismatch > 0.3 * (1 - found[-1].mismatch)]
    span = len(view) * view.step
    found[1:] = [r for r in found[1:] if r.period < min(span / 1.4, 12 * found[0].period)][:4]
    middle = view.start + span / 2
    reach = min(span, _CYCLES * found[0].period) / 2
    excerpt = recording.between(middle - reach - view.step, middle + reach)
    readings = [reading for repeat in found for reading in _multiples(excerpt, repeat)]
    best, *others = _merged(readings)
    doubt = None
    for other in others:
        verdict = _is_better(best, other, excerpt.step)
        if verdict:
            best, doubt = other, None
        elif verdict is None:
            doubt = doubt or other
    # Where lengths vary much, a few cycles match well only once they are evened out.
    if not any(r.sure for r in found) and best.mismatch > min(0.2, 0.04 * (best.cycles - 1.8)):
        return None
    if doubt:
        raise two_readings(best.repeat.period, doubt.repeat.period)
    return best


def given_period(recording: Recording, period: float) -> Repeat:
    view = recording.view(max(period / 256, recording.step / 4, recording.span / 2**21))
    first, last = rough_motion(view)
    view = view.part(first, last) if (last - first) * view.step > 2 * period else view
    return repeat_near(view.part(0, int(_CYCLES * period / view.step)), period)


def two_readings(shorter: float, longer: float) -> InputError:
    return InputError(
        f"its period could be {shorter:.4g} or {longer:.4g}, as the shorter cycles nearly match "
        "each other but not quite: choose with --data-period"
    )


def _clearest(recording: Recording) -> tuple[View, list[Repeat]]:
    """The moving part and its repeats. A long recording is also tried at finer and finer scales."""
    view = recording.view(max(recording.step / 8, recording.span / _VIEW))
    scale = view.values.var(axis=1) + known_variance(
        np.array([y[:: 1 + len(y) // _VIEW] for y in recording.values])
    )
    best: tuple[float, View, list[Repeat]] = (0, view, [])
    while True:
        found = repeats(moving := view.part(*rough_motion(view)), recording.step)
        if len(moving) < len(view):
            # What looked like a rest may be a slow part of the cycle, and needed for the overlap.
            whole = repeats(view, recording.step)
            if _merit(whole) > _merit(found) - 0.005:
                found = whole
            else:
                view = moving
        resolved = bool(found) and found[0].period > 24 * view.step
        finest = view.step <= 1.01 * recording.step
        if found and (resolved or finest):
            shares = view.values.var(axis=1) / (scale + 1e-300)
            strength = found[-1].weights @ shares * (1 if any(r.sure for r in found) else 0.1)
            best = max(best, (strength, view, found), key=lambda b: b[0])
        if finest or resolved and best[0] > 0.25 * len(scale):
            return best[1:]
        step = max(view.step / 32, recording.step / 2)
        start = _liveliest(recording.between(view.start, view.time[-1]), _VIEW * step)
        view = recording.between(start, start + _VIEW * step).view(step)


def _merit(found: list[Repeat]) -> float:
    return max((repeat.sure + 1 - repeat.mismatch for repeat in found), default=0)


def _liveliest(recording: Recording, duration: float) -> float:
    """The start of a stretch that is as lively as the usual one in motion."""
    rows = int(duration / recording.step)
    starts = np.linspace(0, max(0, len(recording.time) - rows), 33).astype(int)
    picks = np.random.default_rng(0).integers(min(rows, len(recording.time)), size=256)
    y = np.array([channel[starts[:, None] + picks] for channel in recording.values])
    variance = known_variance(y)
    activity = np.sum(variance / (variance.mean(axis=1, keepdims=True) + 1e-300), axis=0)
    lively = np.flatnonzero(activity >= activity.max() / 2)
    return float(recording.time[starts[lively[np.argsort(activity[lively])[len(lively) // 2]]]])


def _multiples(recording: Recording, repeat: Repeat) -> list[Reading]:
    """This period and its multiples, all measured along the phase that it gives."""
    laps = Laps.of(recording, repeat)
    level = laps.values - laps.drift[:, None] * (laps.count > 3) * (
        np.arange(laps.values.shape[1]) / laps.lap
    )
    # Smoothing takes out most of the noise, which would hide a small difference in shape.
    width = max(1, laps.lap // 16)
    gaps = running_mean(np.isnan(level), width) > 0
    level = np.where(gaps, np.nan, running_mean(np.nan_to_num(level), width))
    variance = known_variance(level) + 1e-300
    laps, readings = replace(laps, values=level), []
    for times in (1, *_MULTIPLES):
        if times == 1 or laps.count > 1.4 * times:
            aligned = known_mean(laps.changes(times) ** 2) / (2 * variance)
            mismatch = repeat.mismatch if times == 1 else np.nan
            multiple = Repeat(times * laps.period, mismatch, repeat.weights)
            readings.append(Reading(multiple, aligned, laps.count / times))
    return readings


def _merged(readings: list[Reading]) -> list[Reading]:
    """One reading for each period, shortest first, with the best figures found for it."""
    kept: list[Reading] = []
    for reading in sorted(readings, key=lambda reading: reading.repeat.period):
        if kept and reading.repeat.period < 1.1 * kept[-1].repeat.period:
            mismatch = float(np.fmin(kept[-1].repeat.mismatch, reading.repeat.mismatch))
            reading = min(kept.pop(), reading, key=lambda reading: reading.mismatch)
            reading = replace(reading, repeat=replace(reading.repeat, mismatch=mismatch))
        kept.append(reading)
    return kept


def _is_better(short: Reading, long: Reading, row_step: float) -> bool | None:
    """Whether the longer period is the true one. None if that is too close to call."""
    times = long.repeat.period / short.repeat.period
    overlap, channels = (long.cycles - 1) * times, short.repeat.weights > 0  # in short cycles
    # Cycles may differ in shape, which has several ways to vary; in timing, which has one; or in
    # just one channel of many. The last number is how much likelier chance is to be the cause.
    tests = [
        (short.mismatch, long.mismatch, overlap + 3 * np.sqrt(overlap), 1.0),
        (short.repeat.mismatch, long.repeat.mismatch, overlap, 30.0),
    ]
    if channels.sum() > 1:
        pairs = zip(short.aligned[channels], long.aligned[channels], strict=True)
        tests += [(a, b, 2 * overlap, 100.0 * channels.sum()) for a, b in pairs if a > 0.08]
    # Straight lines between rows are wrong by about this much, in a way that can alternate.
    coarse = 10 * (row_step / short.repeat.period) ** 2
    verdict: bool | None = False
    for before, after, freedom, odds in tests:
        ratio = max(after, 1e-12) / max(before, 1e-12)
        if not ratio < 0.5:
            continue
        share = np.sqrt((before - after) / 2) - coarse
        # Chernoff's bound on a chi-squared variable being this small by chance.
        chance = odds * max(1, times - 1) ** 3 * (ratio * np.exp(1 - ratio)) ** (freedom / 2)
        large = share > 2.5 * CLEAR  # more than cycles usually differ
        if share > CLEAR and chance < (0.05 if large else 0.002) and ratio < 0.4:
            return True
        if share > FAINT and chance < (0.1 if large else 0.002):
            verdict = None
    return verdict
