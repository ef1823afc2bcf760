"""Fourier series through values at any phases."""

from functools import cached_property, lru_cache

import numpy as np

from oscdesign.recordings.extraction.series import TINY
from oscdesign.targets.target import MIN_SAMPLES
from oscdesign.values import Array

_BINS = 8192  # rounding phases to these costs 0.02% of the first harmonic
_MOST_HARMONICS, _SAMPLES = 160, 128
_SLACK = 8  # the price on curvature bites only this many times above the last harmonic
# Noise alone gives a harmonic a power of 1. Each must earn this much, and the first more.
_EARNED, _ENTRY = 3, 4


class Phases:
    """Rows sorted into fine bins of phase, so that a fit costs one pass over each channel."""

    def __init__(self, phase: Array, size: int = _BINS) -> None:
        self.size = size  # a power of two
        self.bins = np.rint(phase * size).astype(np.intp) & (size - 1)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.bins, minlength=self.size)

    def sums(self, y: Array) -> tuple[Array, Array]:
        """Each bin's sum of the values that are not missing, and their number."""
        missing = np.isnan(y)
        if not missing.any():
            return np.bincount(self.bins, y, self.size), self.counts
        counts = self.counts - np.bincount(self.bins[missing], minlength=self.size)
        return np.bincount(self.bins, np.where(missing, 0, y), self.size), counts

    def at_rows(self, series: Array) -> Array:
        return np.take(sampled(series, self.size), self.bins, axis=-1)


def _holes(counts: Array) -> Array:
    """The distances, in cycles, between successive phases that have a row."""
    filled = np.flatnonzero(counts)
    return np.diff(filled, append=filled[0] + len(counts)) / len(counts)


def widest_hole(counts: Array) -> float:
    """The longest share of the cycle that lacks rows, beyond their usual spacing."""
    widths = _holes(counts)
    return float(widths.max() - min(np.median(widths), 1 / MIN_SAMPLES))


def resolved(counts: Array) -> int:
    """The harmonics that rows at these phases can tell apart."""
    widths = _holes(counts)
    widths.sort()
    usual = widths[np.searchsorted(np.cumsum(widths), 2 / 3)]
    return int(np.clip(0.5 / usual - 0.25, 1, _MOST_HARMONICS))


def series_through(sums: Array, counts: Array, harmonics: int) -> Array:
    """The least-squares c[k] in Re Σ c[k] exp(2πi k phase), from the sums over bins of phase."""
    widths = _holes(counts)
    if (wide := widths * harmonics > 1).any():
        # The series would be free to swing anywhere in such a hole, so a spline bridges it first.
        spline = sampled(_solved(sums, counts, harmonics, 1 / widths.max()), len(counts))
        hole = np.cumsum(counts > 0) - 1
        added = np.where(wide[hole] & (counts == 0), counts.mean(), 0)
        sums, counts = sums + added * spline, counts + added
    return _solved(sums, counts, harmonics, _SLACK * max(harmonics, _SLACK))


def _solved(sums: Array, counts: Array, harmonics: int, cutoff: float) -> Array:
    from scipy.linalg import cho_solve  # a clean single cycle needs no SciPy

    factor = _factored(counts.astype(float).tobytes(), harmonics, cutoff)
    wanted = np.fft.fft(sums)[..., np.arange(-harmonics, harmonics + 1)]
    series = cho_solve(factor, wanted.T, check_finite=False).T[..., harmonics:]
    series[..., 1:] *= 2
    return series


@lru_cache(maxsize=4)  # most channels have their rows at the same phases
def _factored(counts: bytes, harmonics: int, cutoff: float) -> tuple[Array, bool]:
    """The normal equations. Curvature has a price, which halves the harmonic `cutoff`."""
    from scipy.linalg import cho_factor

    spectrum, k = np.fft.fft(np.frombuffer(counts)), np.arange(-harmonics, harmonics + 1)
    prices = spectrum[0].real * ((k / cutoff) ** 4 + 1e-12)
    return cho_factor(spectrum[k[:, None] - k] + np.diag(prices), check_finite=False)


def sampled(series: Array, count: int | None = None) -> Array:
    """The series at `count` even phases, which must be over twice its harmonics."""
    count = max(count or _SAMPLES, 2 * len(series.T) - 1)
    if series.shape == (1,):
        return np.full(count, series[0].real)  # exactly constant
    spectrum = series * count / 2
    spectrum[..., 0] *= 2
    return np.fft.irfft(spectrum, count)


def above_noise(
    sums: Array, counts: Array, series: Array, noise: Array, moves: bool = False
) -> tuple[Array, float]:
    """The series cut where it sinks into the noise, and the standard error that is left.

    `noise` is the variance of the estimate of each harmonic, from the first. A channel that is
    known to be one that `moves` keeps at least the first.
    """
    power = np.abs(series[1:]) ** 2
    worth = np.cumsum(np.minimum(power, _BINS * noise) / (noise + TINY) - _EARNED) - _ENTRY
    kept = int(np.argmax(np.r_[-np.inf if moves else 0, worth]))
    lost = max(0.0, np.sum(power[kept:] - noise[kept:]))
    # A jump has harmonics past the last that can be kept. Fading the top half stops its ringing.
    top = np.clip(2 * np.arange(kept + 1) / _MOST_HARMONICS - 1, 0, 1)
    series = series_through(sums, counts, kept) * np.cos(np.pi / 2 * top) ** 2
    return series, float(np.sqrt((noise[:kept].sum() + lost) / 2))
