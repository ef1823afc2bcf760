"""Gaits: one leg's cycle, repeated over the legs with a delay for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.targets.target import FROM_RECORDING, Target
from oscdesign.values import Array, between, numbered, numbers, whole

_ROWS, _MOST_LEGS = 256, 100
_RECORDED_DUTY = 0.6  # that of human walking
_FOUR, _SIX = ("LF", "RF", "LH", "RH"), ("L1", "L2", "L3", "R1", "R2", "R3")


@dataclass(frozen=True)
class Gait:
    """Leg k touches down at phase `offsets[k]`, and stays down for `duty` of the cycle."""

    legs: tuple[str, ...]
    offsets: tuple[float, ...]
    duty: float | None  # None for a swimmer, whose joints follow sines

    @classmethod
    def of(cls, gait: str | ArrayLike, segments: int | None = None) -> "Gait":
        """A gait by name, or from its offsets in cycles."""
        if isinstance(gait, str) and gait == "swim":
            return cls.swimmer(8 if segments is None else segments)
        if segments is not None:
            raise InputError("`segments` is for the gait swim: drop it")
        if isinstance(gait, str):
            if gait not in GAITS:
                raise InputError(f"`gait` takes {', '.join(GAITS)} or offsets, not {gait!r}")
            return GAITS[gait]
        offsets = numbers("`gait`", gait, (None,))
        whole("the number of offsets in `gait`", len(offsets), 1, _MOST_LEGS)
        if np.abs(offsets).max() > 1:
            raise InputError("`gait` takes offsets in cycles, from 0 to 1: write 180° as 0.5")
        return cls(numbered("leg", len(offsets)), tuple((offsets % 1).tolist()), 0.5)

    @classmethod
    def swimmer(cls, segments: int) -> Self:
        """One wave along the body, from head to tail."""
        count = whole("`segments`", segments, 2, _MOST_LEGS)
        return cls(numbered("joint", count), tuple(k / count for k in range(count)), None)

    def target(self, leg: Target | None = None, duty: float | None = None) -> Target:
        """Without a `leg`, each has a swing and a lift, or for a swimmer a sine."""
        leg = leg or self.built_in_leg(duty)
        moved = [leg.resampled(len(leg.samples) | 1, -offset).samples for offset in self.offsets]
        samples = np.hstack(moved)
        names = tuple(self.for_each_leg(dict.fromkeys(leg.channels, "")))
        known = {
            name: np.tile(values, len(self.legs))
            for name in FROM_RECORDING
            if (values := getattr(leg, name)) is not None
        }
        return Target(samples, leg.period, names, **known)

    def built_in_leg(self, duty: float | None) -> Target:
        if self.duty is None:
            return Target(np.sin(2 * np.pi * np.arange(_ROWS) / _ROWS)[:, None], 1, ("",))
        return _leg(duty or self.duty)

    def for_each_leg(self, by_channel: Mapping[str, str]) -> dict[str, str]:
        """The same values, under each leg's name for the channel."""
        pairs = product(self.legs, by_channel.items())
        return {f"{leg}_{name}" if name else leg: value for leg, (name, value) in pairs}


GAITS = {
    "walk": Gait(_FOUR, (0, 0.5, 0.75, 0.25), 0.75),
    "trot": Gait(_FOUR, (0, 0.5, 0.5, 0), 0.5),
    "pace": Gait(_FOUR, (0, 0.5, 0, 0.5), 0.5),
    "bound": Gait(_FOUR, (0, 0, 0.5, 0.5), 0.4),
    "tripod": Gait(_SIX, (0, 0.5, 0, 0.5, 0, 0.5), 0.5),
    "wave": Gait(_SIX, (0, 5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6), 5 / 6),
    "swim": Gait.swimmer(8),
}


def name_of(delays: Array, legs: tuple[str, ...]) -> str | tuple[float, ...]:
    """That of the gait with these delays, or else the delays."""
    for name, gait in gaits_for(legs).items():
        if np.allclose(gait.offsets, delays, atol=1e-6):
            return name
    return tuple(delays.tolist())


def gaits_for(legs: tuple[str, ...]) -> dict[str, Gait]:
    """The named gaits that suit these limbs."""
    if legs[0] == "joint1":
        return {"swim": Gait.swimmer(len(legs))}
    return {name: gait for name, gait in GAITS.items() if gait.duty and len(gait.legs) == len(legs)}


def delays_for(gait: str | ArrayLike, limbs: int) -> Array:
    """A named gait's, or a checked list of them."""
    swims = isinstance(gait, str) and gait == "swim"
    delays = np.array(Gait.of(gait, limbs if swims else None).offsets)
    if len(delays) != limbs:
        raise InputError(f"the gait {gait!r} has {len(delays)} limbs, but this net has {limbs}")
    return delays


@dataclass(frozen=True, eq=False)
class Legs:
    """One leg's cycle, and the gait that spreads it."""

    gait: Gait
    leg: Target
    duty: float | None  # None for a swimmer
    rest: float | None  # of a built-in leg's channels
    as_limbs: bool

    @cached_property
    def target(self) -> Target:
        return self.gait.target(self.leg)

    def spread_notes(self, notes: dict[str, Any]) -> dict[str, Any]:
        """One leg's notes, for the model of all of them."""
        units = {"units": self.gait.for_each_leg(notes["units"])} if "units" in notes else {}
        return notes | units | {"touchdowns": list(self.gait.offsets)}


def over_legs(
    leg: Target | None,
    period: float | None,
    *,
    gait: str | ArrayLike,
    duty: float | None = None,
    segments: int | None = None,
    limbs: bool = False,
) -> Legs:
    """A gait's options, for `fit`.

    Args:
        gait: A gait's name, or each leg's delay in cycles. The target is then one leg's cycle.
        duty: The share of the cycle for which a built-in leg is on the ground. With `limbs`, also
            that of a recorded leg, by default 0.6.
        segments: The joints of the gait "swim". By default 8.
        limbs: Design an oscillator for each limb, and couple them.
    """
    chosen = Gait.of(gait, segments)
    if duty is not None and (chosen.duty is None or leg is not None and not limbs):
        raise InputError("`duty` shapes the built-in leg, which this target lacks: drop it")
    if duty is not None:
        duty = between("`duty`", duty, 0.2, 0.9)
    elif chosen.duty is not None:
        duty = chosen.duty if leg is None else _RECORDED_DUTY
    if leg is not None:
        return Legs(chosen, leg, duty, None, limbs)
    return Legs(chosen, replace(chosen.built_in_leg(duty), period=period or 1), duty, 0.0, limbs)


def _leg(duty: float) -> Target:
    """A foot that moves back at a steady speed while it is down, and returns through the air."""
    phase = np.arange(_ROWS) / _ROWS
    air: Array = np.clip((phase - duty) / (1 - duty), 0, 1)
    # Its forward speed in the air follows its height, so neither has a corner.
    swing = air - np.sin(2 * np.pi * air) / (2 * np.pi) - phase
    swing = 2 * (swing - swing.min()) / np.ptp(swing) - 1
    return Target(np.c_[swing, np.sin(np.pi * air) ** 2], 1, ("swing", "lift"))
