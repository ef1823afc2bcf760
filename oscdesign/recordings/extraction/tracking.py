"""The phase at each moment of a rhythm whose pace varies."""

import numpy as np

from oscdesign.recordings.extraction.regression import Phases, series_through
from oscdesign.recordings.extraction.series import TINY, centred_mean, wander
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_DIRECTIONS = 4  # principal components that stand in for the channels
_SAMPLE, _TRIAL = 20_000, 2_000  # samples that noise is measured on, and knots that a spread is
_KNOTS = 4  # in a period
_WORK, _STEPS = 200_000, (2, 14)  # samples times steps, and the limits on the steps
_ANCHOR = 0.01  # holds knots with no data where they are
_CLOSEST = 1e-5  # the least variance that noise is taken to have
_SETTLED = 1e-4  # of a cycle
# How far the pace may change in one cycle. The data choose among these.
_SPREADS = np.geomspace(1e-4, 0.12, 7)
_SECOND_DIFFERENCE = ([1, 4, 1], [-2, -2, 0], [1, 0, 0])  # the bands of its square


def mixtures(y: Array) -> Array:
    """A row for each of the few mixtures of the channels that hold most of their motion."""
    if len(y) <= _DIRECTIONS:
        return np.eye(len(y))
    return np.linalg.eigh(y @ y.T)[1][:, -_DIRECTIONS:].T


def track(y: Array, used: Array, lap: int, rough: Array, rate: float) -> Array:
    """The phase of each sample, from a `rough` one. About `lap` samples make a period.

    The phase is a broken line, moved by Gauss-Newton steps to match the samples to their own mean
    cycle. It bends only as far as the data call for, so a steady rhythm gets a straight one.
    `rate` is the recording's own rows in a period.
    """
    clock = np.arange(y.shape[1]) / lap
    segments = max(2, int(np.ceil(clock[-1] * min(_KNOTS, min(lap, rate) / MIN_SAMPLES))))
    knots = np.linspace(0, clock[-1], segments + 1)
    lead = np.interp(knots, clock, rough - clock)
    place = clock / knots[1]
    left = np.minimum(place.astype(int), segments - 1)
    part = place - left
    # A rhythm may take up any phase after a pause, so bending is free there.
    moving = np.bincount(left, used) > np.bincount(left) / 2
    joined = moving[:-1] & moving[1:]
    held = np.r_[moving, False] | np.r_[False, moving]
    baseline = np.zeros_like(y)
    for step in range(int(np.clip(_WORK / len(clock), *_STEPS))):
        ahead = np.interp(clock, knots, lead)
        # Low harmonics come first, as they pull from further away.
        residual, slope = _against_mean(y - baseline, used, clock + ahead, lap, 2 ** (step + 2))
        residual += baseline * used
        baseline = wander(residual, lap)
        residual -= baseline
        weighted = slope * _precision(residual, slope, used, lap)[:, None] * used
        stiffness = np.einsum("ck,ck->k", weighted, slope)
        pull = np.einsum("ck,ck->k", weighted, residual) + stiffness * ahead
        lead, before = _smoothed(stiffness, pull, left, part, joined, knots[1], lead), lead
        if held.any():  # no data hold the other knots, so they only join these
            lead = np.interp(knots, knots[held], np.unwrap(lead[held], period=1))
        lead -= _periodic(knots + lead, lead, held[:-1] & held[1:])
        if step > 2 and np.std(lead - before) < _SETTLED:
            break
    phase = clock + np.interp(clock, knots, lead)
    return np.maximum.accumulate(phase - clock / 2) + clock / 2  # it never stalls


def _periodic(phase: Array, lead: Array, used: Array) -> Array:
    """The part of a lead that is the same in every cycle, which would only bend the mean cycle."""
    waves = np.c_[np.cos(2 * np.pi * phase), np.sin(2 * np.pi * phase)]
    slopes = np.c_[np.diff(waves, axis=0), np.ones(len(used))]
    return waves @ np.linalg.lstsq(slopes[used], np.diff(lead)[used], rcond=0.01)[0][:2]


def _against_mean(
    y: Array, used: Array, phase: Array, lap: int, harmonics: int
) -> tuple[Array, Array]:
    """Each sample's distance from the mean cycle, and that cycle's slope there."""
    phases = Phases(phase, 2048)
    sums = np.array([np.bincount(phases.bins, row * used, phases.size) for row in y])
    series = series_through(sums, np.bincount(phases.bins, used, phases.size), lap // 2 - 1)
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
        centred_mean(np.sum(slope * a, axis=0), 2 + lap // _KNOTS) for a in (residual, slope)
    )
    residual = residual - slope * along / (steep + _CLOSEST)
    power = np.einsum("ck,ck->c", residual, residual) + TINY
    memory = np.einsum("ck,ck->c", residual[:, 1:], residual[:, :-1]) / power
    independent = np.clip((1 - memory) / (1 + np.abs(memory)), min(1, 10 / lap), 1)
    return independent / (power / (used[:_SAMPLE].sum() + 1) + _CLOSEST)


def _smoothed(
    stiffness: Array,
    pull: Array,
    left: Array,
    part: Array,
    joined: Array,
    spacing: float,
    lead: Array,
) -> Array:
    """The knots' values that fit best, with the price on bending that the evidence favours."""
    from scipy.linalg import cho_solve_banded, cholesky_banded  # a single cycle needs no SciPy

    count = left[-1] + 2
    data = np.zeros((3, count))
    late = stiffness * part
    both = np.bincount(left, late * (1 - part), count)
    ahead = np.bincount(left, late, count)
    data[0] = (
        np.bincount(left, stiffness, count) - ahead - both + np.roll(ahead - both, 1) + _ANCHOR
    )
    data[1] = both
    later = np.bincount(left, pull * part, count)
    wanted = np.bincount(left, pull, count) - later + np.roll(later, 1) + _ANCHOR * lead

    def solved(spread: float, knots: int) -> tuple[float, Array]:
        """The log evidence for this spread, and the values, from the first so many knots."""
        price = 1 / (spread**2 * spacing**3)
        prices = np.where(joined[: knots - 2], price, 1.0)
        bending = [np.convolve(prices, band) for band in _SECOND_DIFFERENCE]
        factor = cholesky_banded(data[:, :knots] + bending, lower=True)
        best = cho_solve_banded((factor, True), wanted[:knots])
        return wanted[:knots] @ best + np.log(prices).sum() - 2 * np.log(factor[0]).sum(), best

    # Under two cycles, most of the rows have none to be compared with.
    spreads = _SPREADS if (count - 1) * spacing > 2 else _SPREADS[:1]
    likeliest = max(spreads, key=lambda spread: solved(spread, min(count, _TRIAL))[0])
    return solved(likeliest, count)[1]
