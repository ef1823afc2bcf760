"""Fourier series through values at any phases."""

import numpy as np

from oscdesign.values import Array

_BINS = 8192  # rounding phases to these costs 0.02% of the first harmonic
_MOST_HARMONICS = 160


class Phases:
    """Rows sorted into fine bins of phase, so that a fit costs one pass over each channel."""

    def __init__(self, phase: Array, rows_per_cycle: float, bins: int = _BINS) -> None:
        self.size = bins
        self.bins = np.rint(phase * bins).astype(np.intp) & (bins - 1)  # a power of two
        self.counts = np.bincount(self.bins, minlength=bins)
        self.most = int(np.clip(rows_per_cycle / 2 - 0.25, 1, _MOST_HARMONICS))

    def sums(self, y: Array) -> tuple[Array, Array]:
        """Each bin's sum of the values that are not missing, and their number."""
        missing = np.isnan(y)
        if not missing.any():
            return np.bincount(self.bins, y, self.size), self.counts
        counts = self.counts - np.bincount(self.bins[missing], minlength=self.size)
        return np.bincount(self.bins, np.where(missing, 0, y), self.size), counts

    def at_rows(self, series: Array, rows: Array | slice = slice(None)) -> Array:
        return np.take(sampled(series, self.size), self.bins[rows], axis=-1)


def series_through(sums: Array, counts: Array, harmonics: int) -> Array:
    """The least-squares c[k] in Re Σ c[k] exp(2πi k phase), from the sums over bins of phase."""
    k = np.arange(-harmonics, harmonics + 1)
    normal = np.fft.fft(counts)[k[:, None] - k]
    # A slight price on curvature fills the phases that no row covers, as a spline would.
    normal += np.diag(1e-3 * counts.sum() * (k / max(harmonics, 8)) ** 4)
    series = np.linalg.solve(normal, np.fft.fft(sums)[..., k].T).T[..., harmonics:]
    series[..., 1:] *= 2
    return series


def sampled(series: Array, count: int) -> Array:
    """The series at `count` even phases, which must be over twice its harmonics."""
    if series.shape == (1,):
        return np.full(count, series[0].real)  # exactly constant
    spectrum = series * count / 2
    spectrum[..., 0] *= 2
    return np.fft.irfft(spectrum, count)


def harmonics_above(series: Array, noise: Array | float) -> int:
    """How many harmonics stand out, where `noise` is the variance of each one's estimate."""
    # Noise alone averages 1 here. Any harmonic at all must earn a little more.
    worth = np.cumsum(np.minimum(np.abs(series[1:]) ** 2 / (noise + 1e-300), 1e6) - 3) - 4
    return int(np.argmax(np.r_[0, worth]))
