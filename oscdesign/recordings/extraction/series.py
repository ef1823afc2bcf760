"""Small tools for evenly spaced series. Time runs along the last axis, and NaN is unknown."""

import numpy as np

from oscdesign.values import Array

TINY = 1e-300  # keeps a constant channel from dividing by zero


def running_mean(y: Array, width: int) -> Array:
    """The mean of each `width` successive values."""
    sums = np.cumsum(y, axis=-1)
    means = np.array(sums[..., width - 1 :], float)
    means[..., 1:] -= sums[..., :-width]
    means /= width
    return means


def centred_mean(y: Array, width: int) -> Array:
    """`running_mean`, held level at both ends to keep the length."""
    width = min(width, y.shape[-1])
    ends = [(0, 0)] * (y.ndim - 1) + [(width // 2, (width - 1) // 2)]
    return np.pad(running_mean(y, width), ends, mode="edge")


def wander(y: Array, lap: int, moving: Array | None = None) -> Array:
    """The mean over a period about each sample, which holds nothing of the rhythm itself.

    `lap`, the samples in a period, is even. Within half a period of an end it goes on straight.
    So it does near the ends of each span that is `moving`, where a rest would bend it.
    """
    baseline = _wander(y, lap)
    if moving is None or moving.all():
        return baseline
    baseline = baseline.copy()
    spans, half = runs(moving), lap // 2
    for first, end in spans[lengths(spans) > lap + half / 2]:
        # The margins let a span that was cut short grow back, but spare the next span.
        places = np.arange(first - half, end + half)
        free = (places >= 0) & (places < len(moving))
        free[free] = ~moving[places[free]]
        free[half:-half] = True
        baseline[..., places[free]] = _wander(y[..., first:end], lap, half)[..., free]
    return baseline


def _wander(y: Array, lap: int, beyond: int = 0) -> Array:
    if y.shape[-1] < lap + 2:
        return np.broadcast_to(y.mean(axis=-1, keepdims=True), y.shape)
    means = running_mean(y, lap)
    means = (means[..., 1:] + means[..., :-1]) / 2
    reach, out = min(lap, means.shape[-1] - 1), np.arange(1, lap // 2 + beyond + 1)
    first, last = means[..., :1], means[..., -1:]
    early = (first - means[..., [reach]]) / reach
    late = (last - means[..., [-1 - reach]]) / reach
    return np.concatenate([first + early * out[::-1], means, last + late * out], axis=-1)


def known_mean(values: Array, axis: int = -1) -> Array:
    """The mean of those that are not NaN, or 0."""
    if not np.isnan(sums := values.sum(axis=axis)).any():
        return sums / max(values.shape[axis], 1)
    missing = np.isnan(values)
    counts = values.shape[axis] - np.count_nonzero(missing, axis=axis)
    return np.where(missing, 0, values).sum(axis=axis) / np.maximum(counts, 1)


def known_variance(values: Array) -> Array:
    return known_mean((values - known_mean(values)[..., None]) ** 2)


def standardised(y: Array) -> Array:
    return (y - y.mean(axis=-1, keepdims=True)) / (y.std(axis=-1, keepdims=True) + TINY)


def stacked(values: Array, lap: int) -> Array:
    """Shaped (channels, cycles, phases). NaN fills the last cycle."""
    filled = np.pad(values, [(0, 0), (0, -values.shape[1] % lap)], constant_values=np.nan)
    return filled.reshape(len(values), -1, lap)


def runs(flags: Array) -> Array:
    """A row for each stretch of true flags: where it starts, and where it has ended."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def flagged(spans: Array, count: int) -> Array:
    """The flags whose `runs` are these."""
    stretches = np.diff(np.r_[0, spans.ravel(), count])
    return np.repeat(np.arange(len(stretches)) % 2 == 1, stretches)


def lengths(spans: Array) -> Array:
    return spans[:, 1] - spans[:, 0]


def unexplained(y: Array, lap: int) -> Array:
    """Each channel's variance about its mean cycle of this length."""
    cycles = stacked(y, lap)
    freedom = np.maximum(np.count_nonzero(~np.isnan(cycles), axis=1) - 1, 0).sum(axis=1)
    squares = np.fmax((cycles - known_mean(cycles, axis=1)[:, None]) ** 2, 0).sum(axis=(1, 2))
    return np.where(freedom > lap / 4, squares / np.maximum(freedom, 1), known_variance(y))
