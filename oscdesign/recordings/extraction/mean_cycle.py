"""The mean of several cycles, and how well they fix it."""

from dataclasses import dataclass

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.recordings.extraction.cycle import Channel, Cycle
from oscdesign.recordings.extraction.laps import Laps
from oscdesign.recordings.extraction.lost import short_freezes
from oscdesign.recordings.extraction.regression import (
    above_noise,
    resolved,
    sampled,
    series_through,
    widest_hole,
)
from oscdesign.recordings.extraction.repeats import ALIKE, SAME, Repeat
from oscdesign.recordings.extraction.roughness import flickers, is_smooth, unpredictability
from oscdesign.recordings.extraction.rows import Rows
from oscdesign.recordings.recording import Recording, present, thinned
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_SLIP = 8  # times the usual distance from the cycle; further off than that is no noise
_PASSES = 3  # at most, of finding the wander and the cycle in turn
_FINEST = 1e-4  # of a channel's swing; smaller harmonics are not worth keeping
_WITHIN = 1 / 3  # of the scatter; such an error adds only 5% to the distance from the rows
_PLAIN = 1.5  # times the scatter's variance; a few cycles cannot prove a rhythm, but this will do
_SPARSE = 8  # harmonics that sparse rows can hold between them
_TURNS = 8  # in a cycle; a channel of a few levels that turns more often only flickers


def mean_cycle(recording: Recording, laps: Laps, repeats: list[Repeat]) -> Cycle:
    """`repeats` are all that were found in it, of which a channel may follow another."""
    rows = Rows.of(recording, laps)
    others = [other for other in repeats if _is_unrelated(other.period / laps.period, laps)]

    def channel(c: int) -> Channel:
        own = next((other.period for other in others if other.likeness[c] > ALIKE), None)
        return _channel(recording.channels[c], rows.values[c], rows, own)

    phase = np.where(rows.used, rows.phase, np.nan)
    channels = tuple(recording.for_each(channel))
    return Cycle(channels, laps.period, phase, laps.spans, laps.count, laps.spread)


@dataclass(frozen=True, eq=False)
class _Fit:
    """A channel as wander, a Fourier series and what is left. Rows that are not used are NaN."""

    baseline: Array
    series: Array
    residual: Array
    sums: Array
    counts: Array


def _channel(name: str, y: Array, rows: Rows, own_period: float | None) -> Channel:
    known = y[rows.used & ~np.isnan(y)]
    level = float(np.median(thinned(known))) if len(known) else 0.0
    if len(known) < 2:
        return Channel(name, np.full(1, level), (level, level), level, y, hole=1)
    recorded = float(known.min()), float(known.max())
    if recorded[0] == recorded[1] or flickers(known, _TURNS * rows.cycles):
        return Channel(name, np.full(1, level), recorded, level, y)

    frozen = short_freezes(y, rows.phase)
    fit = _fit(np.where(frozen, np.nan, y) if frozen.any() else y, rows)
    noise, scatter = _noise(fit, rows)
    swing = np.linalg.norm(fit.series[1:]) / np.sqrt(2)
    noise = np.maximum(noise, (_FINEST * swing) ** 2)
    plain = bool(swing**2 > _PLAIN * scatter**2)
    series, error = above_noise(fit.sums, fit.counts, fit.series, noise, plain)

    standard_error = max(error, scatter / np.sqrt(rows.cycles))
    # Detail as fine as the rows are is not fixed by them, however well it repeats.
    each = max(MIN_SAMPLES, round(fit.counts.sum() / rows.cycles))
    between_rows = unpredictability(np.arange(each), fourier.resample(sampled(series), each))
    baseline = fit.baseline[rows.used]
    otherwise = ""
    if own_period and swing < scatter / 2:
        series, otherwise = series[:1], f"it has a rhythm of its own, of period {own_period:.3g}"
    drifts = abs(baseline[-1] - baseline[0]) > max(2 * baseline.std(), _SLIP * scatter)
    if drifts:
        otherwise = "it drifts, with no rhythm of note"
    return Channel(
        name,
        sampled(series) + baseline.mean(),
        recorded,
        level,
        np.where(np.isnan(fit.residual), np.nan, y - fit.baseline + baseline.mean()),
        standard_error=standard_error,
        allowed_error=max(standard_error, _WITHIN * scatter, between_rows),
        smoothed_error=error,
        scatter=scatter,
        wander=float(baseline.std()),
        restless=is_smooth(fit.residual[~np.isnan(fit.residual)]) and not drifts,
        frozen=bool(frozen[rows.used].any()),
        hole=widest_hole(fit.counts),
        otherwise=otherwise,
    )


def _fit(y: Array, rows: Rows) -> _Fit:
    """Across a gap, the wander can only be found once the cycle is known, so they take turns."""
    rest = y
    for _ in range(_PASSES):
        baseline, whole = rows.wander(rest)
        swing = np.where(rows.used, y - baseline, np.nan)
        sums, counts = rows.phases.sums(swing)
        # Sparse rows at ever new phases hold more harmonics than those of one cycle do.
        each = counts.sum() / rows.cycles
        held = max((each - 1 / 2) / 2, min(_SPARSE, np.sqrt(counts.sum()) / 2), 1)
        series = series_through(sums, counts, min(resolved(counts), int(held)))
        cycle = rows.phases.at_rows(series)
        residual = swing - cycle
        usual = np.median(np.abs(thinned(residual[~np.isnan(residual)])))
        # A value far off the cycle is a slip of the sensor, even if it is within the range.
        slips = np.abs(residual) > _SLIP * usual + np.linalg.norm(series[1:])
        if whole and not slips.any():
            break
        y = np.where(slips, np.nan, y)
        rest = y - cycle
    return _Fit(baseline, series, residual, sums, counts)


def _noise(fit: _Fit, rows: Rows) -> tuple[Array, float]:
    """The variance of each harmonic's estimate, and the rows' RMS distance from the cycle."""
    phase, residual = present(rows.phase, fit.residual)
    count, harmonics = len(residual), len(fit.series) - 1
    freedom = max(count - 2 * harmonics - 1, count / 4)
    white = np.sum(np.diff(residual) ** 2) / 2 / freedom
    # Errors that last a while weigh on the low harmonics, so each has a band of its own.
    lap, cycles = 2 * harmonics + 2, int(phase[-1] - phase[0]) + 1
    sums = np.bincount(((phase - phase[0]) * lap).astype(int), residual, cycles * lap)
    power = np.abs(np.fft.rfft(sums)) ** 2
    bands = power[(cycles + 1) // 2 :][: harmonics * cycles].reshape(harmonics, cycles)
    # The mean has taken up one cycle's worth.
    coloured = bands.mean(axis=1) / count / max(1 - 1 / rows.cycles, 1 / 4)
    return 4 * np.maximum(coloured, white) / count, float(np.sqrt(residual @ residual / freedom))


def _is_unrelated(times: float, laps: Laps) -> bool:
    """Whether a repeat of so many periods is neither a multiple nor too slow to be sure of."""
    return abs(times - max(1, round(times))) > SAME and times < laps.count / 2
