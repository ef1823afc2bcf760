"""Made-up recordings whose true cycle is known."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Signal:
    table: np.ndarray  # time, then the channels
    period: float
    cycle: np.ndarray  # 256 rows, from the phase at which the motion starts

    def error(self, samples):
        """RMS distance from the true cycle at the best phase, in its standard deviations."""
        wanted, found = (
            np.fft.rfft((a - self.cycle.mean(0)) / self.cycle.std(0), axis=0) / len(a)
            for a in (self.cycle, samples)
        )
        wanted, found = (np.fft.irfft(a * 2048, 2048, axis=0) for a in (wanted, found))
        overlap = np.fft.irfft(
            np.fft.rfft(wanted, axis=0) * np.fft.rfft(found, axis=0).conj(), axis=0
        )
        return np.sqrt(np.mean((np.roll(found, overlap.sum(1).argmax(), 0) - wanted) ** 2))


def signal(
    seed,
    channels=3,
    cycles=12.3,
    rows_per_cycle=97.3,
    sizes=(1, 0.5, 0.25, 0.12),
    noise=0.0,
    uneven=0.0,
    missing=0.0,
    still=(0, 0),
    jitter=0.0,
    swell=0.0,
):
    """`sizes` are the harmonics'. `jitter` varies each cycle's length, and `swell` its size."""
    rng = np.random.default_rng(seed)
    period = rng.uniform(0.4, 2.5)
    series = np.c_[list(sizes)] * rng.uniform(0.7, 1.3, (len(sizes), channels))
    series = series * np.exp(2j * np.pi * rng.random(series.shape))
    scale, offset = 10 ** rng.uniform(0.8, 1.3, channels), rng.normal(0, 10, channels)

    def shape(phase):
        return (np.exp(2j * np.pi * np.outer(phase, range(1, len(sizes) + 1))) @ series).real

    whole = int(np.ceil(cycles))
    ends = period * np.r_[0, np.cumsum(1 + jitter * rng.normal(size=whole).clip(-2, 2))]
    swells = 1 + swell * rng.normal(size=whole + 1)
    duration = np.interp(cycles, range(whole + 1), ends)
    steps = np.arange(round((duration / period + sum(still)) * rows_per_cycle))
    time = np.sort(steps + uneven * rng.uniform(-1, 1, len(steps))) * period / rows_per_cycle
    phase = np.interp(np.minimum(time - still[0] * period, duration), ends, range(whole + 1))
    cycle = shape(np.arange(256) / 256)
    y = shape(phase) * np.interp(phase, range(whole + 1), swells)[:, None]
    y += noise * cycle.std(0) * rng.normal(size=y.shape)
    y[rng.random(y.shape) < missing] = np.nan
    return Signal(np.c_[time, y * scale + offset], duration / cycles, cycle * scale + offset)
