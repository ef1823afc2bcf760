"""The phase at each moment of a rhythm whose pace varies."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oscdesign.recordings.extraction.regression import Phases, series_through
from oscdesign.recordings.recording import centred_mean
from oscdesign.values import Array

_DIRECTIONS = 4  # principal components that stand in for the channels
_SAMPLE = 20_000  # enough to measure noise on
_KNOTS = 4  # in a period
_SHIFTS, _MOVES = 32, 6  # in a period, and the most that half a period can add or lose
_LANE, _OVERLAP = 256, 16  # hops
# How far the pace may wander in one cycle. The data choose among these.
_WANDERS = (1e-5, 0.001, 0.004, 0.015, 0.05, 0.12)
_SECOND_DIFFERENCE = ([1, 4, 1], [-2, -2, 0], [1, 0, 0])  # the bands of its square


def principal(values: Array, weights: Array, lap: int) -> Array:
    """A few standardised mixtures that hold most of the rhythm, without any steady drift."""
    y, ramp = values[weights > 0], np.arange(values.shape[1]) / max(1, values.shape[1] - lap)
    for row, weight in zip(y, weights[weights > 0] / weights.sum(), strict=True):
        if len(row) >= 3 * lap:  # or else the ends are too much a matter of the period
            row -= (row[-lap:] - row[:lap]).mean() * ramp
        row -= row.mean()
        row *= np.sqrt(weight * len(row) / (row @ row + 1e-300))
    return y if len(y) <= _DIRECTIONS else np.linalg.eigh(y @ y.T)[1][:, -_DIRECTIONS:].T @ y


def track(y: Array, used: Array, lap: int) -> Array:
    """The phase of each sample, in cycles from the first. About `lap` samples make a period.

    The phase is a broken line, moved by Gauss-Newton steps to match the rows to their own mean
    cycle. It bends only as far as the data call for, so a steady rhythm gets a straight one.
    """
    clock = np.arange(y.shape[1]) / lap
    segments = max(2, int(np.ceil(clock[-1] * min(_KNOTS, lap / 4))))
    knots = np.linspace(0, clock[-1], segments + 1)
    lead = np.interp(knots, *_rough_lead(y * used, lap)) if clock[-1] > 3 else 0 * knots
    place = clock / knots[1]
    left = np.minimum(place.astype(int), segments - 1)
    part = place - left
    # A rhythm may take up any phase after a pause, so bending is free there.
    moving = np.bincount(left, used) > np.bincount(left) / 2
    joined = moving[:-1] & moving[1:]
    baseline: Array | float = 0.0
    for step in range(int(np.clip(3e5 / len(clock), 2, 14))):
        ahead = np.interp(clock, knots, lead)
        # Low harmonics come first, as they pull from further away.
        residual, slope = _against_mean(y - baseline, used, clock + ahead, lap, 4 * 2**step)
        wander = centred_mean(residual, lap)
        baseline, residual = baseline + wander, residual - wander
        weighted = slope * _precision(residual, slope, used, lap)[:, None] * used
        stiffness = np.einsum("ck,ck->k", weighted, slope)
        pull = np.einsum("ck,ck->k", weighted, residual) + stiffness * ahead
        lead, before = _smoothed(stiffness, pull, left, part, joined, knots[1]), lead
        if step > 2 and np.std(lead - before) < 1e-4 * min(4, clock[-1] / 2):
            break
    return np.maximum.accumulate(clock + np.interp(clock, knots, lead - lead[0]))


def _rough_lead(y: Array, lap: int) -> tuple[Array, Array]:
    """Times, and the lead over a steady clock at each: the likeliest path of half-period hops."""
    starts = np.arange(0, y.shape[1] - lap + 1, lap // 2)
    k = np.arange(1, max(2, min(9, lap // 2)))
    waves = np.exp(-2j * np.pi * np.outer(np.arange(lap), k) / lap)
    windows = np.ascontiguousarray(sliding_window_view(y, lap, axis=1)[:, :: lap // 2])
    series = (windows @ waves.view(float)).view(complex) * waves[starts % lap]
    # The pattern is the period that agrees best with the next.
    alike = np.einsum("cwk,cwk->w", series[:, :-2], series[:, 2:].conj()).real
    power = np.einsum("cwk,cwk->w", series, series.conj()).real
    usual = np.median(power[power > 0.1 * power.mean()])
    pattern = series[:, np.argmax(alike / (power[:-2] + power[2:] + usual))]
    turns = np.exp(-2j * np.pi * np.outer(k, np.arange(_SHIFTS)) / _SHIFTS)
    match = np.einsum("cwk,ck->wk", series, pattern.conj()) / np.maximum(power, usual)[:, None]
    shifts = _likeliest((match @ turns).real.astype(np.float32)) / _SHIFTS
    return starts / lap + 0.5, np.unwrap(shifts, period=1)


def _likeliest(scores: Array) -> Array:
    """Viterbi's path through scores shaped (hops, shifts). Overlapping lanes run side by side."""
    hops = len(scores)
    length = min(hops, _LANE)
    padded = np.pad(scores, [(_OVERLAP, _OVERLAP + -hops % length), (0, 0)])
    lanes = sliding_window_view(padded, length + 2 * _OVERLAP, axis=0)[::length].T.copy()
    moves = np.arange(-_MOVES, _MOVES + 1)[:, None]
    costs = (0.15 * (moves / _MOVES) ** 2).astype(np.float32)
    sources = (np.arange(_SHIFTS) - moves) % _SHIFTS
    for before, score in pairwise(lanes):
        score += (before[sources] - costs[..., None]).max(axis=0)
    path, each = [lanes[-1].argmax(axis=0)], np.arange(lanes.shape[2])
    for score in lanes[-2::-1]:
        options = sources[:, path[-1]]
        path.append(options[(score[options, each] - costs).argmax(axis=0), each])
    return np.array(path[::-1])[_OVERLAP:-_OVERLAP].T.ravel()[:hops]


def _against_mean(
    y: Array, used: Array, phase: Array, lap: int, harmonics: int
) -> tuple[Array, Array]:
    """Each sample's distance from the mean cycle, and that cycle's slope there."""
    phases = Phases(phase, lap, 2048)
    sums = np.array([np.bincount(phases.bins, row * used, phases.size) for row in y])
    series = series_through(sums, np.bincount(phases.bins, used, phases.size), phases.most)
    # The top of the spectrum is noise, whose slope would pin the phase where it is.
    power = np.sum(np.abs(series[:, 1:]) ** 2, axis=0)
    clear = np.flatnonzero(power > min(6 * np.median(power[len(power) // 2 :]), power.max() / 20))
    strongest = int(power.argmax()) + 1
    series = series[:, : 1 + min(int(clear.max(initial=0)) + 1, max(harmonics, strongest))]
    slope = phases.at_rows(2j * np.pi * np.arange(series.shape[1]) * series)
    return (y - phases.at_rows(series)) * used, slope


def _precision(residual: Array, slope: Array, used: Array, lap: int) -> Array:
    """The information in one sample of each row. Errors that change slowly tell less."""
    # What a shift of phase would explain is not noise.
    residual, slope = residual[:, :_SAMPLE], slope[:, :_SAMPLE] * used[:_SAMPLE]
    along, steep = (
        centred_mean(np.sum(slope * a, axis=0), max(4, lap // 3)) for a in (residual, slope)
    )
    residual = residual - slope * along / (steep + 1e-9)
    power = np.einsum("ck,ck->c", residual, residual) + 1e-300
    memory = np.einsum("ck,ck->c", residual[:, 1:], residual[:, :-1]) / power
    independent = np.clip((1 - memory) / (1 + np.abs(memory)), min(1, 10 / lap), 1)
    return independent / (power / (used[:_SAMPLE].sum() + 1) + 1e-5)


def _smoothed(
    stiffness: Array, pull: Array, left: Array, part: Array, joined: Array, spacing: float
) -> Array:
    """The knots' values that fit best, with the price on bending that the evidence favours."""
    from scipy.linalg import cho_solve_banded, cholesky_banded  # a single cycle needs no SciPy

    count = left[-1] + 2
    data = np.zeros((3, count))
    late = stiffness * part
    both = np.bincount(left, late * (1 - part), count)
    ahead = np.bincount(left, late, count)
    data[0] = np.bincount(left, stiffness, count) - ahead - both + np.roll(ahead - both, 1) + 1e-6
    data[1] = both
    later = np.bincount(left, pull * part, count)
    wanted = np.bincount(left, pull, count) - later + np.roll(later, 1)

    def solved(wander: float, knots: int) -> tuple[float, Array]:
        """The log evidence for this wander, and the values, from the first so many knots."""
        price = 1 / (wander**2 * spacing**3)
        prices = np.where(joined[: knots - 2], price, 1.0)
        bending = [np.convolve(prices, band) for band in _SECOND_DIFFERENCE]
        factor = cholesky_banded(data[:, :knots] + bending, lower=True)
        lead = cho_solve_banded((factor, True), wanted[:knots])
        return wanted[:knots] @ lead + np.log(prices).sum() - 2 * np.log(factor[0]).sum(), lead

    # Under two cycles, most of the rows have none to be compared with.
    wanders = _WANDERS if (count - 1) * spacing > 1.8 else _WANDERS[:1]
    return solved(max(wanders, key=lambda wander: solved(wander, min(count, 2000))[0]), count)[1]
