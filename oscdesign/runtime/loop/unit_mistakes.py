"""Refuse a loop whose numbers can only be explained by a mix of units."""

from collections.abc import Sequence

import numpy as np

from oscdesign.errors import InputError
from oscdesign.runtime.loop.governor import Governor
from oscdesign.runtime.loop.prepared_gait import PreparedGait
from oscdesign.systems.system import units_of
from oscdesign.values import Array

_MOST_TICKS = 1e6  # in a period
# No robot's stride lasts 100 s, but many last 100 ms, and a loop of 50 Hz then has 15,000 ticks.
LONG_PERIOD, _MANY_TICKS = 99, 15_000
# Radians for degrees leave a channel a tenth of its range at most, and less of its rate.
_LEAST_RANGE, _LEAST_RATE = 0.2, 0.1


def check(gaits: Sequence[PreparedGait], dt: float, governor: Governor) -> None:
    _check_labels(gaits)
    for gait in gaits:
        _check_time(gait, dt)
        if governor.limits is not None:
            _check_limits(gait, *governor.limits)
        if governor.max_rate is not None:
            _check_rates(gait, governor.max_rate)


def _check_labels(gaits: Sequence[PreparedGait]) -> None:
    for channel in gaits[0].net.channels:
        units = {_unit(gait, channel).lower()[:3] for gait in gaits}
        if units >= {" de", " ra"}:
            raise InputError(f"{channel!r} is in degrees in one gait and in radians in another")


def _check_time(gait: PreparedGait, dt: float) -> None:
    ticks, unit = gait.period / dt, gait.net.notes.get("time_unit")
    period = f"{gait.period:g} {unit or ''}".strip()
    if gait.period >= LONG_PERIOD and ticks >= _MANY_TICKS and unit != "s":
        raise InputError(
            f"the period is {period}, so `dt={dt:g}` would take {ticks:,.0f} steps for one cycle: "
            f"check its unit. If the model is in milliseconds, give `dt={1000 * dt:g}`, or fit it "
            f"again with `period={gait.period / 1000:.4g}` to have it in seconds"
        )
    if not 2 <= ticks <= _MOST_TICKS:
        raise InputError(
            f"`dt` must be from a millionth to a half of the period, which is {period}, not "
            f"{dt:g}: check its unit"
        )


def _check_limits(gait: PreparedGait, low: Array, high: Array) -> None:
    least, most = gait.cycle.min(axis=0), gait.cycle.max(axis=0)
    kept = gait.range_within(low, high)
    # Equal limits hold a channel still, on purpose.
    crushed = (low < high) & (kept < _LEAST_RANGE)
    if crushed.any():
        c = int(crushed.argmax())
        name = gait.net.channels[c]
        raise InputError(
            f"`limits` of {low[c]:.4g} to {high[c]:.4g} leave {kept[c]:.0%} "
            f"of the range of {name!r}, which runs from {least[c]:.4g} to {most[c]:.4g}"
            f"{_unit(gait, name)}: give them in the model's own unit, such as degrees in place of "
            "radians. To hold a channel still, make its two limits equal"
        )


def _check_rates(gait: PreparedGait, max_rate: Array) -> None:
    peak = abs(np.diff(gait.cycle, axis=0)).max(axis=0) * len(gait.cycle) / gait.period
    if (crushed := max_rate < _LEAST_RATE * peak).any():
        c = int(crushed.argmax())
        name = gait.net.channels[c]
        raise InputError(
            f"`max_rate` is {max_rate[c]:.4g}, but {name!r} moves at up to {peak[c]:.4g}"
            f"{_unit(gait, name)} per unit of time: give it in the model's own units"
        )


def _unit(gait: PreparedGait, channel: str) -> str:
    """With a space before it, if the model has one."""
    units = units_of(gait.net)
    return f" {units[channel]}" if channel in units else ""
