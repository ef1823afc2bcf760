"""Take what a user or a sensor gives. A value that is not finite leaves the last one in force."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.runtime.loop.bounds import UNBOUNDED
from oscdesign.runtime.loop.ops import Number, Ops, clipped
from oscdesign.runtime.loop.setup import MOST_AMPLITUDE, MOST_SPEED, Setup
from oscdesign.runtime.loop.state import Controls
from oscdesign.values import Array, traced


def one(ops: Ops, name: str, value: Any, otherwise: Number) -> Number:
    """A number, or `otherwise` if it is absent or not finite."""
    if value is None:
        return otherwise
    if type(value) is not float and np.ndim(value) > np.ndim(otherwise):
        raise InputError(f"{name} must be one value, not {np.size(value)}")
    value = ops.number(value)
    return ops.pick(abs(value) < UNBOUNDED, value, otherwise)


def each(ops: Ops, name: str, value: Any, otherwise: Array) -> Array:
    """One value or one each, with `otherwise` in place of those that are not finite."""
    given = ops.xp.asarray(value, float)
    if given.ndim > otherwise.ndim or given.shape[:1] not in ((), (1,), otherwise.shape[:1]):
        raise InputError(f"{name} must be one value or {len(otherwise)}, not {given.size}")
    return ops.xp.where(abs(given) < UNBOUNDED, given, otherwise)


def with_speed(ops: Ops, controls: Controls, speed: Number) -> Controls:
    speed = ops.clip(one(ops, "speed", speed, controls.speed.wanted), 0.0, MOST_SPEED)
    if ops.perhaps(speed != controls.speed.wanted):
        return controls._replace(speed=controls.speed.aimed(speed), busy=1.0)
    return controls


def with_amplitude(ops: Ops, setup: Setup, controls: Controls, amplitude: Any) -> Controls:
    plain = isinstance(amplitude, float | int) and abs(amplitude) < UNBOUNDED
    if plain and not ops.perhaps(amplitude != controls.uniform):
        return controls
    size = each(ops, "amplitude", amplitude, controls.amplitude.wanted)
    # Walking backwards still lifts a foot.
    size = ops.xp.where(ops.column(setup.lifts), abs(size), size)
    aimed = controls.amplitude.aimed(clipped(ops, size, -MOST_AMPLITUDE, MOST_AMPLITUDE))
    uniform = float(amplitude) if plain else UNBOUNDED
    return controls._replace(amplitude=aimed, uniform=uniform, busy=1.0)


def with_command(ops: Ops, setup: Setup, controls: Controls, command: Number) -> Controls:
    if setup.commands is None:
        raise InputError("this model takes no `command`: fit one to several recordings")
    command = one(ops, "command", command, UNBOUNDED + 0 * controls.frequency)
    shares = ops.pick(
        command < UNBOUNDED, setup.commands.shares(command, ops.xp), controls.shares.wanted
    )
    return controls._replace(shares=controls.shares.aimed(shares), busy=1.0)


def with_drive(
    ops: Ops, setup: Setup, controls: Controls, input: Any, alpha: Number, senses: Mapping[str, Any]
) -> Controls:
    drive = controls.drive
    if input is not None and all(gait.net.discrete for gait in setup.prepared):
        raise InputError("a discrete net has no external input: drop input")
    alpha = one(ops, "alpha", alpha, drive.alpha)
    if not setup.least_alpha and not traced(alpha) and alpha:
        raise InputError("only a net with the alpha squash has an alpha: fit with `alpha`")
    input = drive.input if input is None else each(ops, "input", input, drive.input)
    sensed = drive.sensed
    for name, value in senses.items():
        if name not in setup.senses:
            known = f"only {', '.join(setup.senses)}" if setup.senses else "and no other"
            advice = ": fit a gait with feet, with `limbs`" if name == "load" else ""
            raise InputError(f"the model has no sense {name!r}, {known}{advice}")
        if value is not None:
            place, (least, most) = setup.senses[name]
            values = clipped(ops, each(ops, name, value, sensed[place]), least, most)
            sensed = ops.xp.concat([sensed[: place.start], values, sensed[place.stop :]])
    return controls._replace(drive=drive._replace(input=input, alpha=alpha, sensed=sensed))
