"""Periodic signals held as evenly spaced samples of one cycle, one row a phase."""

import numpy as np

from oscdesign.values import Array


def harmonics(samples: Array) -> Array:
    """Complex amplitudes c[k], such that the signal is Re Σ c[k] exp(2πi k phase)."""
    spectrum = np.fft.rfft(samples, axis=0) / len(samples)
    spectrum[1 : (len(samples) + 1) // 2] *= 2
    return spectrum


def resample(samples: Array, count: int, shift: float = 0.0) -> Array:
    """The signal at phases `shift + k / count`, less the harmonics that `count` cannot hold."""
    spectrum = harmonics(samples)[: (count + 1) // 2]
    spectrum = (spectrum.T * np.exp(2j * np.pi * shift * np.arange(len(spectrum)))).T
    spectrum[1:] /= 2
    return np.fft.irfft(spectrum * count, count, axis=0)


def derivative(samples: Array) -> Array:
    """The rate of change per radian of phase."""
    spectrum = np.fft.rfft(samples, axis=0)
    return np.fft.irfft((1j * np.arange(len(spectrum)) * spectrum.T).T, len(samples), axis=0)


def peak(samples: Array) -> float:
    """The phase of one signal's highest point, by a parabola through the samples about it."""
    top = int(samples.argmax())
    left, middle, right = samples[np.arange(top - 1, top + 2) % len(samples)]
    return float(top + (left - right) / (2 * (left + right - 2 * middle) - 1e-300)) / len(samples)


def correlations(one: Array, other: Array, count: int = 1024) -> Array:
    """Of `one` at phase + k / count with `other` at phase. Each channel counts about equally."""
    scale = np.hypot(one.std(axis=0), other.std(axis=0))
    first, second = (harmonics(resample(each / scale, count))[1:] for each in (one, other))
    overlap = np.fft.irfft(np.r_[0, np.sum(first * second.conj(), axis=1)]) * count / 2
    return overlap / (np.linalg.norm(first) * np.linalg.norm(second))


def bandwidth(samples: Array, loss: float) -> int:
    """The fewest harmonics that leave an RMS error of at most `loss`."""
    power = np.mean(np.abs(harmonics(samples)[1:]) ** 2, axis=1) / 2
    return max(1, int(np.sum(np.cumsum(power[::-1]) > loss**2)))
