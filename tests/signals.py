"""Made-up recordings whose true cycle is known."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import butter, lfilter, sosfiltfilt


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


def with_wander(made, seed, size):
    """Each channel gains a drift, a slow sine or smooth noise, `size` times its own deviation."""
    rng = np.random.default_rng(seed)
    cycles = made.table[:, 0] / made.period
    for y, deviation in zip(made.table[:, 1:].T, made.cycle.std(0), strict=True):
        noise = gaussian_filter1d(rng.normal(size=3 * len(y)), 1.5 * len(y) / cycles[-1])
        kinds = (
            cycles,
            np.sin(2 * np.pi * (cycles / rng.uniform(6, 25) + rng.random())),
            noise[len(y) : 2 * len(y)],
        )
        wander = kinds[rng.integers(len(kinds))]
        y += size * deviation * (wander - wander.mean()) / wander.std()
    return made


def with_gaps(made, seed):
    """Each channel loses a part of each cycle, long stretches, random rows, or most of its rate."""
    rng = np.random.default_rng(seed)
    cycles = made.table[:, 0] / made.period
    for y in made.table[:, 1:].T:
        since = cycles - rng.uniform(0, cycles[-1], (3, 1))
        kinds = (
            (cycles + rng.random()) % 1 < rng.uniform(0.03, 0.2),
            np.any((since > 0) & (since < rng.uniform(0.1, 1.2, (3, 1))), axis=0),
            rng.random(len(y)) < 0.3,
            np.arange(len(y)) % rng.integers(2, 4) != 0,
        )
        y[kinds[rng.integers(len(kinds))]] = np.nan
    return made


def rough_log(seed):
    """Any mixture of gaps, rates, wander, noise and uneven cycles, with a rhythm plain to see."""
    rng = np.random.default_rng(seed)
    made = signal(
        seed,
        channels=rng.integers(1, 6),
        cycles=rng.uniform(5, 30),
        rows_per_cycle=rng.uniform(30, 120),
        noise=rng.uniform(0, 0.2),
        uneven=rng.choice([0, 0.45]),
        jitter=rng.uniform(0, 0.02),
    )
    return with_gaps(with_wander(made, seed, rng.uniform(0, 3)), seed)


def smooth_noise(seed):
    """One to three channels of white noise through one of four filters, with no rhythm."""
    rng = np.random.default_rng(seed)
    rows, channels = int(10 ** rng.uniform(2, 3.5)), rng.choice([1, 1, 2, 3])
    width = max(2, rows / 10 ** rng.uniform(0.7, 2.2))
    white = rng.normal(size=(3 * rows, channels))
    filters = (
        lambda: gaussian_filter1d(white, width / 2, axis=0),
        lambda: uniform_filter1d(white, int(2 * width), axis=0),
        lambda: sosfiltfilt(butter(4, 0.7 / width, output="sos"), white, axis=0),
        lambda: lfilter([1], [1, -np.exp(-1 / width)], white, axis=0),
    )
    return filters[seed % 4]()[rows : 2 * rows]
