"""Check the options that have a value for each channel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.values import Array, one_or_each, positive

PerChannel = ArrayLike | Mapping[str, float]  # one value, one for each channel, or some by name
# (low, high), each one value or one for each channel; or a pair for each named channel.
Limits = tuple[ArrayLike, ArrayLike] | Mapping[str, tuple[float, float]]
UNBOUNDED = 1e30  # as infinity, but safe to subtract and within a float32


def per_channel(name: str, given: Any, channels: tuple[str, ...], otherwise: float) -> Array:
    if not isinstance(given, Mapping):
        values = np.asarray(given, object).tolist()
        if not isinstance(values, list):
            values = [values]
        bounded = [np.sign(v) * UNBOUNDED if v in (np.inf, -np.inf) else v for v in values]
        return np.clip(one_or_each(name, bounded, len(channels)), -UNBOUNDED, UNBOUNDED)
    if unknown := [key for key in given if key not in channels]:
        raise InputError(
            f"{name} names {unknown[0]!r}, but the channels are: {', '.join(channels)}"
        )
    values = per_channel(name, [given.get(key, 0) for key in channels], channels, otherwise)
    return np.where([key in given for key in channels], values, otherwise)


def checked_limits(limits: Any, channels: tuple[str, ...]) -> tuple[Array, Array] | None:
    if limits is None:
        return None
    try:
        if isinstance(limits, Mapping):
            lows = {name: low for name, (low, _) in limits.items()}
            limits = lows, {name: high for name, (_, high) in limits.items()}
        elif not isinstance(limits, tuple) or len(limits) != 2:
            limits = _as_sides(limits, len(channels))
        lows, highs = limits
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError("`limits` must be (low, high), or a pair for each named channel") from None
    low = per_channel("`limits`", lows, channels, -UNBOUNDED)
    high = per_channel("`limits`", highs, channels, UNBOUNDED)
    if (low > high).any():
        raise InputError(f"`limits` for {channels[np.argmax(low > high)]!r} has low above high")
    return low, high


def _as_sides(limits: Any, channels: int) -> Any:
    """A list or an array may hold the two sides, or a pair for each channel."""
    table = np.array(limits, object)
    if table.shape != (channels, 2):
        return limits
    as_sides = channels == 2 and (table[0] <= table[1]).all()
    if as_sides and (table[:, 0] <= table[:, 1]).all() and table[0, 1] != table[1, 0]:
        raise InputError(
            "these `limits` could be (low, high) or a pair for each channel: name the channels, or "
            "give the tuple (low, high)"
        )
    return limits if as_sides else table.T


def checked_rates(max_rate: PerChannel | None, channels: tuple[str, ...]) -> Array | None:
    if max_rate is None:
        return None
    rates = per_channel("`max_rate`", max_rate, channels, UNBOUNDED)
    positive("`max_rate`", rates.min())
    return rates
