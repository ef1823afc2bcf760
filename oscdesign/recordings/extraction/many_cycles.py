"""The mean of several cycles."""

from dataclasses import replace

import numpy as np

from oscdesign.recordings.extraction.laps import Laps, known_mean, known_variance
from oscdesign.recordings.extraction.regression import (
    Phases,
    harmonics_above,
    sampled,
    series_through,
)
from oscdesign.recordings.extraction.repeats import Repeat
from oscdesign.recordings.findings import Cycle, Findings, listed
from oscdesign.recordings.recording import Recording
from oscdesign.values import Array

_DETAIL = 0.08  # of a channel's scatter; finer detail would only cost neurons
_SHOWN = 40_000  # rows kept for pictures
_COMPARED = 256  # laps that usual values are taken from


def mean_cycle(recording: Recording, repeat: Repeat, found: Findings) -> Cycle:
    laps = Laps.of(recording, repeat)
    _remark_on_rests(recording, laps, found)
    steady = _steady(recording, laps, found)
    laps = _without_odd_cycles(laps, repeat.weights * steady, found)
    noise = _harmonic_noise(laps)[steady]

    step = laps.time[1] - laps.time[0]
    recording = recording.between(laps.time[0], laps.time[-1] + step).only(steady)
    beyond = 2 * laps.phase[-1] - laps.phase[-2]
    phase = np.interp(
        recording.time, np.r_[laps.time, laps.time[-1] + step], np.r_[laps.phase, beyond]
    )
    used = slice(None) if laps.used.all() else np.interp(recording.time, laps.time, laps.used) > 0.5
    phases = Phases(phase[used], laps.period / recording.step)
    ramp = np.bincount(phases.bins, phase[used] - phase[used].mean(), phases.size)
    size = max(128, 2 * phases.most + 2)
    drift = laps.drift[steady]
    fits = recording.for_each(
        lambda c: _channel(phases, recording.values[c][used], drift[c] * ramp, noise[c])
    )
    samples = np.array([sampled(series, size) for series, _ in fits])
    scatter = np.array([distance for _, distance in fits])
    held = (np.ptp(samples, axis=1) == 0) & (scatter > 0)
    if held.any():
        names = [name for name, noisy in zip(recording.channels, held, strict=True) if noisy]
        found.remarks.append(f"Held at their mean, as only noise moves them: {listed(names)}.")

    # Every so many rows, so that a picture gets whole cycles of the start.
    shown = slice(0, None, max(1, int(laps.period / recording.step / 200)))
    marked = np.full(len(phase), np.nan)
    marked[used] = phase[used]
    return Cycle(
        samples,
        recording.channels,
        laps.period,
        laps.count,
        marked[shown][:_SHOWN].copy(),
        np.array([y[shown][:_SHOWN] for y in recording.values]),
        scatter=scatter,
        spread=_spread(laps),
    )


def _channel(phases: Phases, y: Array, drift: Array, noise: Array) -> tuple[Array, float]:
    """A channel's series, cut where it sinks into the noise, and the rows' RMS distance from it."""
    if not np.fmax.reduce(y) > np.fmin.reduce(y):
        return np.nan_to_num([np.fmax.reduce(y)]), 0.0
    # Stretches spread over a long recording tell its scatter as well as all the rows would.
    stretches = np.linspace(0, len(y) - 512, 128).astype(int)[:, None] + np.arange(512)
    some = stretches.ravel() if len(y) > stretches.size else slice(None)
    for _ in range(2):
        sums, counts = phases.sums(y)
        series = series_through(sums - drift, counts, phases.most)
        residual = y[some] - phases.at_rows(series, some)
        residual = residual[~np.isnan(residual)]
        # A value far off the cycle is a slip of the sensor, even if it is within the range.
        typical = np.median(np.abs(residual[:: 1 + len(residual) // 4096]))
        limit = 8 * typical + np.linalg.norm(series[1:])
        if np.abs(residual).max() < limit:
            break
        y = np.where(np.abs(y - phases.at_rows(series)) < limit, y, np.nan)
    rows, power = counts.sum(), residual @ residual
    freedom = len(residual) * max(1 - (2 * phases.most + 1) / rows, 1 / 4)
    white = (power - residual[1:] @ residual[:-1]) / freedom
    floor = np.full(phases.most, 4 * white / rows)
    floor[: len(noise)] = np.maximum(floor[: len(noise)], noise[: phases.most])
    scatter = np.sqrt(power / freedom)
    tail = np.cumsum(np.abs(series[:0:-1]) ** 2)[::-1] / 2
    needed = max(1, int(np.sum(tail > (_DETAIL * scatter) ** 2)))
    kept = harmonics_above(series[: needed + 1], floor[:needed])
    return series_through(sums - drift, counts, kept), float(scatter)


def _harmonic_noise(laps: Laps) -> Array:
    """The variance of each harmonic's estimate, from how each lap differs from the next."""
    changes = (laps.changes(1) - laps.drift[:, None])[:, : _COMPARED * laps.lap]
    pieces = -(-changes.shape[1] // laps.lap)
    power = np.abs(np.fft.rfft(np.nan_to_num(changes), pieces * laps.lap)) ** 2
    near = power[:, (pieces + 1) // 2 :][:, : pieces * (laps.lap // 2 - 1)]
    bands = near.reshape(len(power), -1, pieces).mean(axis=2)
    known = np.maximum(np.count_nonzero(~np.isnan(changes), axis=1), 1)[:, None]
    return 2 * bands / known / (laps.count * laps.lap)


def _steady(recording: Recording, laps: Laps, found: Findings) -> Array:
    """Which channels do not drift. The others gain more in all than they swing in a cycle."""
    start = laps.values[:, : _COMPARED * laps.lap]
    level = start - laps.drift[:, None] * np.arange(start.shape[1]) / laps.lap
    level -= known_mean(level)[:, None]
    swing = np.ptp(known_mean(laps.stacked(level), axis=1), axis=1)
    jitter = np.sqrt(known_mean(np.diff(level) ** 2))
    gain = np.abs(laps.drift)
    drifts = (gain * laps.count > swing + 2 * jitter) & (gain > 0.01 * swing)
    for c in np.flatnonzero(drifts):
        found.dropped[recording.channels[c]] = f"it drifts, by {laps.drift[c]:.3g} in each cycle"
    if drifts.all():
        raise found.no_rhythm("every channel drifts")
    return ~drifts


def _without_odd_cycles(laps: Laps, weights: Array, found: Findings) -> Laps:
    """Leave out stumbles, starts and stops: laps much further from the rest than is usual."""
    if laps.count < 4 or not weights.any():
        return laps
    if laps.count > _COMPARED:  # the clearest channels tell as much, in less time
        weights = weights * (weights >= np.sort(weights)[-4:][0])
    stack = laps.stacked(laps.values[weights > 0])
    stack -= known_mean(stack[:, :: 1 + stack.shape[1] // _COMPARED], axis=1)[:, None]
    some = laps.values[weights > 0, : _COMPARED * laps.lap]
    variance = known_variance(some) + 1e-300
    stack -= known_mean(stack)[..., None]  # a wandering baseline does no harm
    distance = weights[weights > 0] / variance / weights.sum() @ known_mean(stack**2)
    odd = distance > max(8 * np.median(distance[distance > 0], overwrite_input=True), 0.2**2)
    if not odd.any():
        return laps
    when = np.interp(odd.argmax(), laps.phase, laps.time)
    found.remarks.append(
        f"Cycles unlike the rest were left out: {odd.sum():,}, the first at time {when:.4g}."
    )
    used = laps.used & ~odd[np.minimum(laps.phase.astype(int), len(odd) - 1)]
    values = np.where(odd.repeat(laps.lap)[: laps.values.shape[1]], np.nan, laps.values)
    return replace(laps, used=used, values=values)


def _remark_on_rests(recording: Recording, laps: Laps, found: Findings) -> None:
    step = laps.time[1] - laps.time[0]
    if laps.time[0] > recording.time[0]:
        found.remarks.append(f"Left out standing still until time {laps.time[0]:.4g}.")
    if laps.time[-1] + 2 * step < recording.time[-1]:
        found.remarks.append(f"Left out standing still from time {laps.time[-1]:.4g}.")
    if paused := np.count_nonzero(~laps.used):
        first = laps.time[np.argmin(laps.used)]
        found.remarks.append(
            f"Left out pauses and gaps, {paused * step / laps.period:.3g} periods in all, the "
            f"first at time {first:.4g}."
        )


def _spread(laps: Laps) -> float | None:
    """The standard deviation of the whole cycles' lengths, as a share of the period."""
    ends = np.interp(np.arange(int(laps.phase[-1]) + 1), laps.phase, np.arange(len(laps.phase)))
    whole = np.diff(np.cumsum(~laps.used)[ends.astype(int)]) == 0
    lengths = np.diff(ends)[whole]
    return float(lengths.std(ddof=1) / lengths.mean()) if len(lengths) > 1 else None
