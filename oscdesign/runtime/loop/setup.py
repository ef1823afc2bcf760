"""What a control loop is set up with, checked once for the Python stepper and the C export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.runtime.loop import unit_mistakes
from oscdesign.runtime.loop.bounds import (
    UNBOUNDED,
    Limits,
    PerChannel,
    checked_limits,
    checked_rates,
    per_channel,
)
from oscdesign.runtime.loop.governor import Governor
from oscdesign.runtime.loop.prepared_gait import PreparedGait
from oscdesign.runtime.loop.runners import ALPHA_RANGE, most_alpha
from oscdesign.runtime.rest import lifts_of
from oscdesign.systems.commands import Commands
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.model_file import ModelLike, as_net
from oscdesign.systems.senses import senses_of
from oscdesign.systems.system import System
from oscdesign.values import Array, between, numbered, positive

Gaits = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]
Places = dict[str, tuple[slice, Array]]  # each sense's among the sensed values, and its range

MOST_SPEED, MOST_AMPLITUDE = 10.0, 10.0
SMOOTHING = 0.08  # periods; the default time constant of speed and amplitude
HEADROOM = 1.8  # the default bound on acceleration, in steady peaks
# A smooth move over a distance d in a time T needs an acceleration of 6 d / T². This is a bit more.
TRAVEL = 8.0


@dataclass(frozen=True, eq=False)
class Setup:
    names: tuple[str, ...]
    prepared: tuple[PreparedGait, ...]
    dt: float
    smoothing: float
    governor: Governor
    acceleration: Array  # the bound on each channel's, at speed and amplitude 1
    senses: Places

    @classmethod
    def of(
        cls,
        gaits: Gaits,
        dt: float,
        *,
        limits: Limits | None = None,
        max_rate: PerChannel | None = None,
        rest: PerChannel | None = None,
        smoothing: float | None = None,
        align: bool = True,
        headroom: float | None = None,
    ) -> Self:
        if not isinstance(gaits, Mapping):
            several = isinstance(gaits, Sequence) and not isinstance(gaits, str)
            listed: Any = gaits if several else [gaits]
            gaits = dict(zip(numbered("gait", len(listed)), listed, strict=True))
        if not gaits:
            raise InputError("give a model, or a list or dictionary of models")
        nets = [as_net(model, "a control loop") for model in gaits.values()]
        dt, channels = positive("`dt`", dt), nets[0].channels
        for name, net in zip(gaits, nets, strict=True):
            if net.channels != channels:
                raise InputError(
                    f"every gait needs the same channels in the same order, but {name!r} has "
                    f"{net.channels} and the first has {channels}"
                )
        rests = per_channel("`rest`", {} if rest is None else rest, channels, np.nan)
        if len(nets) > 1 and any(map(Commands.of, nets)):
            raise InputError(
                "a model with commands needs a loop of its own: to switch between it and other "
                "gaits, give `oscdesign.at_command(model, value)` in its place"
            )
        # Beside other gaits a limb network keeps its delays, and is blended as they are.
        limbs = Limbs.of(nets[0]) if len(nets) == 1 else None
        senses, weights = _senses(nets)
        pairs = zip(nets, weights, strict=True)
        first, *others = (PreparedGait.of(net, dt, rests, own, limbs) for net, own in pairs)
        prepared = first, *(gait.aligned_with(first) if align else gait for gait in others)

        if smoothing is None:
            smoothing = SMOOTHING * first.period
        smoothing = max(between("`smoothing`", smoothing, 0, UNBOUNDED), 1e-6 * dt)
        steady = np.max([gait.acceleration for gait in prepared], axis=0)
        apart = np.ptp(np.vstack([gait.rests for gait in prepared]), axis=0)
        headroom = HEADROOM if headroom is None else between("`headroom`", headroom, 1.7, 1e6)
        acceleration = np.maximum(headroom * steady, TRAVEL * apart / first.period**2)
        # A constant channel still needs a bound that it can be divided by.
        acceleration = np.maximum(acceleration, 1e-9 * acceleration.max())
        bounds = checked_limits(limits, channels), checked_rates(max_rate, channels)
        governor = Governor(*bounds, dt, acceleration * dt**2)
        unit_mistakes.check(prepared, dt, governor)
        return cls(tuple(gaits), prepared, dt, smoothing, governor, acceleration, senses)

    @cached_property
    def channels(self) -> tuple[str, ...]:
        return self.prepared[0].net.channels

    @cached_property
    def states(self) -> int:
        """Of the largest net. Inputs and kicks are this long, and a smaller net uses the start."""
        return max(gait.net.size for gait in self.prepared)

    @cached_property
    def feet(self) -> int:
        """How many every gait has the touchdowns of."""
        if self.limbs:
            return len(self.limbs)
        counts = {len(gait.touchdowns) for gait in self.prepared}
        return counts.pop() if len(counts) == 1 else 0

    @cached_property
    def extent(self) -> Array:
        """Two rows: just under each channel's lowest value in any gait, and over its highest."""
        values = np.vstack([cycle for gait in self.prepared for cycle in gait.cycles])
        margin = 0.01 * np.ptp(values, axis=0)
        return np.array([values.min(axis=0) - margin, values.max(axis=0) + margin])

    @cached_property
    def touchdowns(self) -> Array:
        return np.array([gait.touchdowns[: self.feet] for gait in self.prepared])

    @cached_property
    def frequencies(self) -> Array:
        return np.array([1 / gait.period for gait in self.prepared])

    @cached_property
    def least_alpha(self) -> float:
        """Of the nets that have an α, or else 0."""
        alphas = [most_alpha(gait.net) / ALPHA_RANGE for gait in self.prepared]
        return min(filter(None, alphas), default=0.0)

    @cached_property
    def lifts(self) -> Array:
        return np.all([lifts_of(gait.net) for gait in self.prepared], axis=0)

    @cached_property
    def longest_tick(self) -> float:
        return min(gait.period / float(gait.speeds.max()) for gait in self.prepared) / 2

    @cached_property
    def limbs(self) -> Limbs | None:
        return self.prepared[0].playback.runner.limbs

    @cached_property
    def commands(self) -> Commands | None:
        return Commands.of(self.prepared[0].net)

    @cached_property
    def legs(self) -> int:
        """How many feet every gait knows the stance of."""
        return self.feet if all(gait.duty for gait in self.prepared) else 0


def _senses(nets: Sequence[System]) -> tuple[Places, list[Array]]:
    """All the nets' senses, and each net's weights for all their values."""
    places: Places = {}
    each, used = [senses_of(net) for net in nets], 0
    for name, sense in (item for senses in each for item in senses.items()):
        count = sense.weights.shape[1]
        if name not in places:
            places[name], used = (slice(used, used + count), sense.range), used + count
        if places[name][0].stop - places[name][0].start != count:
            raise InputError(f"the gaits' senses named {name!r} take different numbers of values")
    weights = [np.zeros((net.size, used)) for net in nets]
    for matrix, senses in zip(weights, each, strict=True):
        for name, sense in senses.items():
            matrix[:, places[name][0]] = sense.weights
    return places, weights
