"""One cycle of a rhythm."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.values import Array, names, numbers, positive

MIN_SAMPLES = 4
FROM_RECORDING = ("recorded", "allowed_error", "smoothed_error")
# Linear interpolation in a table this fine is exact to 1e-7 on the first harmonic.
_TABLE_ROWS = 8192


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    """`samples[k]` holds the channels at phase k / len(samples). The end is not repeated.

    A cycle from a recording also has, for each channel, the lowest and highest values `recorded`
    (as two rows), the `allowed_error` to which they fix it, and the smaller `smoothed_error` that
    is worth aiming for where it comes cheaply.
    """

    samples: Array
    period: float
    channels: tuple[str, ...]
    recorded: Array | None = None
    allowed_error: Array | None = None
    smoothed_error: Array | None = None

    def __post_init__(self) -> None:
        samples = numbers("the target", self.samples, (None, None))
        object.__setattr__(self, "samples", samples)
        object.__setattr__(self, "period", positive("the period", self.period))
        object.__setattr__(self, "channels", names("the target", self.channels, samples.shape[1]))
        count = samples.shape[1]
        for name in FROM_RECORDING:
            shape = (2, count) if name == "recorded" else (count,)
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, numbers(f"the target's {name}", value, shape))
        if len(samples) < MIN_SAMPLES:
            raise InputError(f"a cycle needs at least {MIN_SAMPLES} samples, not {len(samples)}")
        if not self.moving.any():
            raise InputError("every channel is constant, so there is no rhythm to fit")
        sizes = np.r_[np.abs(samples[:, self.moving]).max(axis=0), self.period]
        if sizes.min() < 1e-100 or sizes.max() > 1e100:
            raise InputError("channels and period must be from 1e-100 to 1e100 in size: rescale")

    def __repr__(self) -> str:
        return f"Target(channels={self.channels}, period={self.period:.6g})"

    @cached_property
    def moving(self) -> Array:
        """Which channels vary by more than rounding. The others count in no error."""
        return np.ptp(self.samples, axis=0) > 1e-12 * np.abs(self.samples).max(axis=0)

    @cached_property
    def mean(self) -> Array:
        return np.where(self.moving, self.samples.mean(axis=0), self.samples[0])

    @cached_property
    def deviation(self) -> Array:
        return np.where(self.moving, self.samples.std(axis=0), 0.0)

    @cached_property
    def extent(self) -> Array:
        """Two rows: the range that was recorded, or else that of the samples."""
        if self.recorded is not None:
            return self.recorded
        return np.array([self.samples.min(axis=0), self.samples.max(axis=0)])

    @cached_property
    def standard(self) -> Array:
        """The samples of the moving channels, standardised."""
        return self.standardise(self.samples)

    @cached_property
    def standardised(self) -> "Target":
        """Those samples as a target of their own."""
        channels = tuple(compress(self.channels, self.moving))
        return Target(self.standard, self.period, channels)

    def standardise(self, values: Array) -> Array:
        """The moving channels of `values`, in standard deviations from their means."""
        return (values - self.mean)[..., self.moving] / self.deviation[self.moving]

    def resampled(self, rows: int, shift: float = 0.0) -> "Target":
        """The same cycle, beginning `shift` cycles later. An odd count shifts without loss."""
        samples = fourier.resample(self.samples, rows, shift)
        return replace(self, samples=np.where(self.moving, samples, self.mean))

    def at(self, phase: Array) -> Array:
        """The channels at any phases, in cycles."""
        table = self._table
        whole, part = np.divmod(phase * len(table), 1)
        row = whole.astype(int)
        before, after = table[row % len(table)], table[(row + 1) % len(table)]
        return before + part[..., None] * (after - before)

    @cached_property
    def _table(self) -> Array:
        return fourier.resample(self.samples, max(_TABLE_ROWS, 2 * len(self.samples)))
