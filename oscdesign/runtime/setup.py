"""What a control loop is set up with, checked once for the Python stepper and the C export."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.runtime.controls import SMOOTHING
from oscdesign.runtime.prepared_gait import PreparedGait
from oscdesign.systems.model_file import ModelLike, as_net
from oscdesign.values import Array, between, numbered, one_or_each, positive

Gaits = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]
# (low, high), each one value or one for each channel; or a pair for each named channel.
Limits = tuple[ArrayLike, ArrayLike] | Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Setup:
    names: tuple[str, ...]
    prepared: tuple[PreparedGait, ...]
    dt: float
    keep: float  # the share of a control's change left in a filter stage after a tick
    limits: tuple[Array, Array] | None

    @classmethod
    def of(cls, gaits: Gaits, dt: float, limits: Limits | None, smoothing: float | None) -> Self:
        if not isinstance(gaits, Mapping):
            several = isinstance(gaits, Sequence) and not isinstance(gaits, str)
            listed: Any = gaits if several else [gaits]
            gaits = dict(zip(numbered("gait", len(listed)), listed, strict=True))
        if not gaits:
            raise InputError("give a model, or a list or dictionary of models")
        nets = [as_net(model, "a control loop") for model in gaits.values()]
        dt, first = positive("`dt`", dt), nets[0]
        prepared = tuple(PreparedGait.of(net) for net in nets)
        for name, gait in zip(gaits, prepared, strict=True):
            if gait.net.channels != first.channels:
                raise InputError(
                    f"every gait needs the same channels in the same order, but {name!r} has "
                    f"{gait.net.channels} and the first has {first.channels}"
                )
            if not 1e-6 <= dt / gait.period <= 0.5:
                raise InputError(
                    f"`dt` must be from a millionth to a half of the period, which is "
                    f"{gait.period:g}, not {dt:g}: check its unit"
                )
        if smoothing is None:
            smoothing = SMOOTHING * prepared[0].period
        keep = math.exp(-dt / smoothing) if between("`smoothing`", smoothing, 0, 1e300) else 0.0
        bounds = None if limits is None else _bounds(limits, first.channels)
        return cls(tuple(gaits), prepared, dt, keep, bounds)

    @property
    def channels(self) -> tuple[str, ...]:
        return self.prepared[0].net.channels

    @property
    def states(self) -> int:
        """Of the largest net. Inputs and kicks are this long, and a smaller net uses the start."""
        return max(gait.net.size for gait in self.prepared)


def _bounds(limits: Limits, channels: tuple[str, ...]) -> tuple[Array, Array]:
    if isinstance(limits, Mapping):
        if unknown := [name for name in limits if name not in channels]:
            raise InputError(
                f"`limits` names {unknown[0]!r}, but the channels are: {', '.join(channels)}"
            )
        pairs = [limits.get(name, (-np.inf, np.inf)) for name in channels]
        limits = [low for low, _ in pairs], [high for _, high in pairs]
    if len(limits) != 2:
        raise InputError("`limits` must be (low, high), or a pair for each named channel")
    low, high = (
        one_or_each("`limits`", np.clip(side, -1e300, 1e300).tolist(), len(channels))
        for side in limits
    )
    if (low > high).any():
        raise InputError(f"`limits` for {channels[np.argmax(low > high)]!r} has low above high")
    return low, high
