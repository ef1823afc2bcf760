"""A recording taken as a single cycle."""

from itertools import compress

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.recordings.diagnostics import Diagnostics, listed
from oscdesign.recordings.extraction.closing import Join, LoneLap
from oscdesign.recordings.extraction.cycle import OVERSHOOT, Channel, Cycle
from oscdesign.recordings.extraction.regression import (
    Phases,
    above_noise,
    resolved,
    sampled,
    series_through,
    widest_hole,
)
from oscdesign.recordings.extraction.roughness import unpredictability
from oscdesign.recordings.recording import LONG, SAMPLED, present
from oscdesign.values import Array

_RAMP = 0.1  # of its gap; a channel that swings less about a straight line only drifts
_FINER = 8  # samples for each row, where a Fourier series would ring
_EVEN, _ROUNDED = 0.02, 0.25  # rows that even times may be off by: exact ones, and rounded ones


def one_cycle(lone: LoneLap, found: Diagnostics) -> Cycle:
    """Clean, even rows that close are kept as they are."""
    recording = lone.recording
    phase = (recording.time - recording.time[0]) / lone.period
    rows = len(phase) - int(lone.repeated)
    even = rows if rows <= LONG and _is_even(phase, rows) else None
    shown = slice(0, None, 1 + len(phase) // SAMPLED)
    channels = tuple(
        _channel(name, phase, y, join, even, shown)
        for name, y, join in zip(recording.channels, recording.values, lone.joins, strict=True)
    )
    if lone.repeated:
        found.remarks.append("The last row is phase 0 again, so it is not counted twice.")
    elif all(y[0] == y[-1] for y in recording.values):
        found.remarks.append(
            "The last row equals the first, but was kept: delete it if it is a repeat."
        )
    if noisy := list(compress(recording.channels, lone.each("noise"))):
        found.remarks.append(f"Smoothed out the noise in {listed(noisy)}.")
    return Cycle(channels, lone.period, phase[shown], recording.time[None, [0, -1]], single=True)


def _channel(
    name: str, phase: Array, y: Array, join: Join, even: int | None, shown: slice
) -> Channel:
    """`even` is the number of rows in the cycle, if they are evenly spaced."""
    known, rows = y[~np.isnan(y)], y[shown].copy()
    if not len(known):
        return Channel(name, np.zeros(1), (0, 0), 0, rows, hole=1)
    recorded, level = (float(known.min()), float(known.max())), float(np.median(known))
    if recorded[0] == recorded[1]:
        return Channel(name, np.full(1, level), recorded, level, rows)

    closed = y - join.gap * (phase - 0.5)
    sums, counts = Phases(phase).sums(closed)
    if even and not join.noise and len(known) == len(y):
        samples = closed[:even]
    else:
        series = series_through(sums, counts, resolved(counts))
        if join.noise:
            noise = np.full(len(series) - 1, 4 * join.noise**2 / counts.sum())
            series, _ = above_noise(sums, counts, series, noise)
        samples = sampled(series, even)
    if not join.noise and _rings(samples, closed):
        samples = _without_ringing(*present(phase, closed))
    if np.ptp(samples) < _RAMP * abs(join.gap):
        reason = f"it drifts, and ends {join.gap:.3g} from where it starts"
        return Channel(name, np.full(1, level), recorded, level, rows, otherwise=reason)
    # Between its rows, one take is known only as well as each row follows from its neighbours.
    error = unpredictability(*present(phase, closed))
    drift = abs(join.gap) if abs(join.gap) > np.ptp(samples) else 0.0
    return Channel(
        name,
        samples,
        recorded,
        level,
        rows,
        standard_error=error,
        allowed_error=error,
        gap=join.gap,
        wander=drift,
        hole=widest_hole(counts),
    )


def _is_even(phase: Array, rows: int) -> bool:
    """Even times that were rounded have steps of just two or three sizes."""
    offset = np.abs(phase * rows - np.arange(len(phase))).max()
    rounded = len(np.unique(np.round(np.diff(phase) * rows, 6))) <= 3
    return bool(offset < (_ROUNDED if rounded else _EVEN))


def _rings(samples: Array, rows: Array) -> bool:
    """Whether the Fourier series through these swings past the rows, as it does at a jump."""
    smooth = fourier.resample(samples, _FINER * len(samples))
    low, high = np.nanmin(rows), np.nanmax(rows)
    return bool(max(smooth.max() - high, low - smooth.min()) > OVERSHOOT * (high - low) > 0)


def _without_ringing(phase: Array, y: Array) -> Array:
    """Cubics through the rows that never swing past them."""
    from scipy.interpolate import PchipInterpolator

    phase, rows = np.unique(phase.astype(np.float32) % 1, return_index=True)
    turns = [phase.astype(float) + turn for turn in (-1, 0, 1)]
    curve = PchipInterpolator(np.concatenate(turns), np.tile(y[rows], len(turns)))
    return curve(np.linspace(0, 1, min(_FINER * len(phase), LONG), endpoint=False))
