"""Find the rate at which samples wind round a closed curve, however fast, and draw that curve."""

import numpy as np

from oscdesign.numerics.curves import extent, thinned
from oscdesign.values import Array

ON_CURVE = 0.003  # RMS distance from the curve, as a share of its extent
_FEWEST = 17  # different phases that outline a curve
_STENCIL, _HARMONICS, _FINEST = 8, 4, 2048


def winding(samples: Array) -> tuple[float, Array] | None:
    """The turns in a row, up to a half, and the curve at even phases. None if there is no curve.

    The last third of the samples draws the curve, and the first third must lie on it.
    """
    samples, third = samples[-(2**16) :], min(len(samples), 2**16) // 3
    late, rows = samples[-third:], np.arange(-third, 0)
    strongest = _strongest_frequency(samples)
    # That may be a higher harmonic. At the true rate, the path through the phases is shortest.
    rates = [(strongest + j) / k for k in range(1, _HARMONICS + 1) for j in range(k)]
    rates = [min(rate, 1 - rate) for rate in rates]
    some = slice(-1000, None)
    rate = min(rates, key=lambda rate: _length(late[some][np.argsort(rate * rows[some] % 1)]))
    if rate * third < 1:
        return None
    early = thinned(np.arange(third), 1000) - len(samples)
    for _ in range(3):
        phases, points = _nodes(rate * rows % 1, late)
        if len(phases) < _FEWEST:
            return None
        drawn, ahead = (_at(phases, points, rate * early + shift) for shift in (0, 1e-5))
        miss, slope = samples[early] - drawn, (ahead - drawn) / 1e-5
        rate -= np.sum(miss * slope) / np.sum(slope**2) / (len(samples) - third)
    if np.sqrt(np.mean(miss**2) * samples.shape[1]) > ON_CURVE * extent(samples):
        return None
    count = max(round(1 / rate), min(len(phases), 512))
    return float(rate), _at(phases, points, np.arange(count) / count)


def _strongest_frequency(samples: Array) -> float:
    """From the spectrum's peak, and then from how that wave's phase drifts between the halves."""
    swing, half = samples - samples.mean(axis=0), len(samples) // 2
    window = np.hanning(len(swing))[:, None]
    padded = 2 ** int(np.log2(4 * len(swing)))
    power = np.sum(np.abs(np.fft.rfft(window * swing, padded, axis=0)) ** 2, axis=1)
    frequency, window = power.argmax() / padded, np.hanning(half) ** 2
    for _ in range(2):
        wave = window * np.exp(-2j * np.pi * frequency * np.arange(half))
        drift = np.vdot(wave @ swing[:half], wave @ swing[half : 2 * half])
        frequency += np.angle(drift * np.exp(-2j * np.pi * frequency * half)) / (2 * np.pi * half)
    return float(frequency % 1)


def _length(points: Array) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


def _nodes(phases: Array, points: Array) -> tuple[Array, Array]:
    """In order of phase, and none much nearer to the next than the widest gap is."""
    order = np.argsort(phases)
    line = phases[order]
    spacing = max(np.diff(line, append=line[0] + 1).max() / 2, 1 / _FINEST)
    kept = np.unique(np.searchsorted(line, np.arange(0, 1, spacing)) % len(line))
    kept = kept[np.diff(line[kept], append=line[kept[0]] + 1) > spacing / 2]
    return line[kept], points[order[kept]]


def _at(phases: Array, points: Array, wanted: Array) -> Array:
    """By Lagrange's formula through the nearest nodes. SciPy's splines take longer to import."""
    places = np.searchsorted(phases, wanted % 1)[:, None] + np.arange(_STENCIL) - _STENCIL // 2
    laps, places = np.divmod(places, len(phases))
    nodes = phases[places] + laps - (wanted % 1)[:, None]
    weights = np.ones(nodes.shape)
    for k in range(_STENCIL):
        others = np.arange(_STENCIL) != k
        weights[:, others] *= nodes[:, k, None] / (nodes[:, k, None] - nodes[:, others])
    return (weights[:, None] @ points[places])[:, 0]
