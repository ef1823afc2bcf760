"""A recording taken as a single cycle."""

from dataclasses import replace
from itertools import compress

import numpy as np

from oscdesign import fourier
from oscdesign.recordings.extraction.closing import Join, Loop
from oscdesign.recordings.extraction.cycle import OVERSHOOT, Channel, Cycle
from oscdesign.recordings.extraction.regression import (
    Phases,
    above_noise,
    holes,
    resolved,
    sampled,
    series_through,
)
from oscdesign.recordings.extraction.roughness import unpredictability
from oscdesign.recordings.findings import Findings, listed
from oscdesign.recordings.recording import LONG, present
from oscdesign.values import Array

_SHOWN = 4000  # rows kept for pictures
_RAMP = 0.1  # of its gap; a channel that swings less about a straight line only drifts
_FINER = 8  # samples for each row, where a Fourier series would ring


def one_cycle(loop: Loop, found: Findings) -> Cycle:
    """Clean, even rows that close are kept as they are."""
    recording = loop.recording
    phase = (recording.time - recording.time[0]) / loop.period
    rows = len(phase) - int(loop.repeated)
    even = rows <= LONG and _is_even(phase, rows)
    shown = slice(0, None, 1 + len(phase) // _SHOWN)
    parts = [
        _channel(name, phase, y, join, rows if even else None, shown)
        for name, y, join in zip(recording.channels, recording.values, loop.joins, strict=True)
    ]
    size = max(len(part.samples) for part in parts)
    channels = tuple(_resampled(part, size) for part in parts)

    if loop.repeated:
        found.remarks.append("The last row is phase 0 again, so it is not counted twice.")
    elif all(y[0] == y[-1] for y in recording.values):
        found.remarks.append(
            "The last row equals the first, but was kept: delete it if it is a repeat."
        )
    if noisy := list(compress(recording.channels, loop.each("noise"))):
        found.remarks.append(f"Smoothed out the noise in {listed(noisy)}.")
    span = float(recording.time[0]), float(recording.time[-1])
    return Cycle(channels, loop.period, phase[shown], span, single=True)


def _channel(
    name: str, phase: Array, y: Array, join: Join, even: int | None, shown: slice
) -> Channel:
    """`even` is the number of rows in the cycle, if they are evenly spaced."""
    known = y[~np.isnan(y)]
    if not len(known):
        return Channel(name, np.zeros(1), (0, 1), 0, y[shown], hole=1)
    recorded, level = (float(known.min()), float(known.max())), float(np.median(known))
    closed = y - join.gap * (phase - 0.5)
    # Between its rows, one take is known only as well as each row follows from its neighbours.
    error = unpredictability(*present(phase, closed))
    sums, counts = Phases(phase).sums(closed)
    if recorded[0] == recorded[1]:
        samples = np.full(1, level)
    elif even and not join.noise and len(known) == len(y):
        samples = closed[:even]
    else:
        series = series_through(sums, counts, resolved(counts))
        if join.noise:
            noise = np.full(len(series) - 1, 4 * join.noise**2 / counts.sum())
            series, _ = above_noise(sums, counts, series, noise)
        samples = sampled(series, max(even or 128, 2 * len(series) - 1))
    if not join.noise and _rings(samples, closed):
        samples = _without_ringing(*present(phase, closed))
    otherwise = ""
    if np.ptp(samples) < _RAMP * abs(join.gap):
        samples = np.full(1, level)
        otherwise = f"it drifts, and ends {join.gap:.3g} from where it starts"
    hole = holes(counts).max() - 1 / len(phase)
    return Channel(
        name,
        samples,
        recorded,
        level,
        y[shown].copy(),
        error,
        gap=join.gap,
        hole=hole,
        otherwise=otherwise,
    )


def _is_even(phase: Array, rows: int) -> bool:
    """Even times that were rounded have steps of just two or three sizes."""
    offset = np.abs(phase * rows - np.arange(len(phase))).max()  # in rows
    rounded = len(np.unique(np.round(np.diff(phase) * rows, 6))) <= 3
    return bool(offset < (0.25 if rounded else 0.02))


def _rings(samples: Array, rows: Array) -> bool:
    """Whether the Fourier series through these swings past the rows, as it does at a jump."""
    smooth = fourier.resample(samples, _FINER * len(samples))
    low, high = np.nanmin(rows), np.nanmax(rows)
    return bool(max(smooth.max() - high, low - smooth.min()) > OVERSHOOT * (high - low) > 0)


def _without_ringing(phase: Array, y: Array) -> Array:
    """Cubics through the rows that never swing past them."""
    from scipy.interpolate import PchipInterpolator

    phase, rows = np.unique(np.round(phase, 9) % 1, return_index=True)
    curve = PchipInterpolator(np.r_[phase - 1, phase, phase + 1], np.tile(y[rows], 3))
    return curve(np.linspace(0, 1, _FINER * len(phase), endpoint=False))


def _resampled(channel: Channel, size: int) -> Channel:
    if len(channel.samples) == size:
        return channel
    if len(channel.samples) == 1:
        return replace(channel, samples=channel.samples.repeat(size))
    return replace(channel, samples=fourier.resample(channel.samples, size))
