"""What a control loop is set up with, checked once for the Python stepper and the C export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.runtime.loop import unit_mistakes
from oscdesign.runtime.loop.governor import Governor
from oscdesign.runtime.loop.prepared_gait import PreparedGait
from oscdesign.runtime.loop.runners import ALPHA_RANGE, most_alpha
from oscdesign.runtime.rest import lifts_of
from oscdesign.systems.commands import Commands
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.model_file import ModelLike, as_net
from oscdesign.systems.senses import senses_of
from oscdesign.systems.system import System
from oscdesign.values import Array, between, numbered, one_or_each, positive

Gaits = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]
PerChannel = ArrayLike | Mapping[str, float]  # one value, one for each channel, or some by name
# (low, high), each one value or one for each channel; or a pair for each named channel.
Limits = tuple[ArrayLike, ArrayLike] | Mapping[str, tuple[float, float]]

MOST_SPEED, MOST_AMPLITUDE = 10.0, 10.0
SMOOTHING = 0.08  # periods; the default time constant of speed and amplitude
HEADROOM = 1.8  # the default bound on acceleration, in steady peaks
UNBOUNDED = 1e30  # as infinity, but safe to subtract and within a float32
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
    senses: dict[
        str, tuple[slice, Array]
    ]  # each one's place among the sensed values, and its range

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
        rests = _per_channel("`rest`", {} if rest is None else rest, channels, np.nan)
        if len(nets) > 1 and any(map(Commands.of, nets)):
            raise InputError(
                "a model with commands needs a loop of its own: to switch between it and other "
                "gaits, give `oscdesign.at_command(model, value)` in its place"
            )
        # Beside other gaits a limb network keeps its delays, and is blended as they are.
        limbs = Limbs.of(nets[0]) if len(nets) == 1 else None
        senses, weights = _senses(nets)
        first, *others = map(
            PreparedGait.of, nets, repeat(dt), repeat(rests), weights, repeat(limbs)
        )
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
        bounds = _limits(limits, channels), _max_rate(max_rate, channels)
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


def _senses(nets: Sequence[System]) -> tuple[dict[str, tuple[slice, Array]], list[Array]]:
    """All the nets' senses, and each net's weights for all their values."""
    places: dict[str, tuple[slice, Array]] = {}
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


def _per_channel(name: str, given: Any, channels: tuple[str, ...], otherwise: float) -> Array:
    if not isinstance(given, Mapping):
        values = np.asarray(given, object).tolist()
        if np.isscalar(values) or not isinstance(values, list):
            values = [values]
        bounded = [np.sign(v) * UNBOUNDED if v in (np.inf, -np.inf) else v for v in values]
        return np.clip(one_or_each(name, bounded, len(channels)), -UNBOUNDED, UNBOUNDED)
    if unknown := [key for key in given if key not in channels]:
        raise InputError(
            f"{name} names {unknown[0]!r}, but the channels are: {', '.join(channels)}"
        )
    values = _per_channel(name, [given.get(key, 0) for key in channels], channels, otherwise)
    return np.where([key in given for key in channels], values, otherwise)


def _limits(limits: Any, channels: tuple[str, ...]) -> tuple[Array, Array] | None:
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
    low = _per_channel("`limits`", lows, channels, -UNBOUNDED)
    high = _per_channel("`limits`", highs, channels, UNBOUNDED)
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


def _max_rate(max_rate: PerChannel | None, channels: tuple[str, ...]) -> Array | None:
    if max_rate is None:
        return None
    rates = _per_channel("`max_rate`", max_rate, channels, UNBOUNDED)
    positive("`max_rate`", rates.min())
    return rates
