"""One net that spans several recordings: each has a readout and a speed of its own.

The dynamics do not depend on the command, so neither does the net's stability.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics.curves import hermite
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.model_file import ModelLike, as_net
from oscdesign.systems.readout import Readout
from oscdesign.systems.system import System
from oscdesign.values import Array, numbers

_KEYS = ("values", "speeds", "matrices", "offsets")


def own_recording(count: int) -> int:
    """The index of the one that gives the net its readout and speed: the middle one."""
    return count // 2


@dataclass(frozen=True, eq=False)
class Commands:
    """Each field has a row for each recording."""

    values: Array  # rising
    speeds: Array  # factors on the net's own frequency
    matrices: Array
    offsets: Array

    @classmethod
    def of(cls, model: System) -> Self | None:
        """From the model's notes, if it was fitted with commands."""
        notes = model.notes.get("commands")
        if not isinstance(notes, dict) or not set(_KEYS) <= set(notes):
            return None
        count = len(numbers('the "values" of "commands"', notes["values"], (None,)))
        shapes = (), (), (len(model.channels), model.size), (len(model.channels),)
        found = cls(*(
            numbers(f'the "{key}" of "commands"', notes[key], (count, *shape))
            for key, shape in zip(_KEYS, shapes, strict=True)
        ))  # fmt: skip
        if count < 2 or np.diff(found.values).min() <= 0 or found.speeds.min() <= 0:
            raise InputError(
                'its "commands" need two rising "values" or more, and "speeds" above 0'
            )
        own = np.c_[found.matrices[found.own], found.offsets[found.own]]
        if not isinstance(model, ContinuousNet) or not np.allclose(
            own, np.c_[model.readout.matrix, model.readout.offset], rtol=1e-9, atol=0
        ):
            raise InputError('its readout has been changed, but not its "commands": fit it again')
        return found

    def to_notes(self) -> dict[str, Any]:
        return {key: getattr(self, key).tolist() for key in _KEYS}

    @property
    def own(self) -> int:
        return own_recording(len(self.values))

    @property
    def readouts(self) -> list[Readout]:
        return list(map(Readout, self.matrices, self.offsets))

    @cached_property
    def knots(self) -> Array:
        """For each gap between commands, the shares and their slopes at both its ends."""
        count = len(self.values)
        shares, index = np.eye(count), np.arange(count)
        before, after = np.maximum(index - 1, 0), np.minimum(index + 1, count - 1)
        # A chord's slope cannot throw the curve far out, however uneven the gaps.
        slopes = (shares[after] - shares[before]) / (self.values[after] - self.values[before])[
            :, None
        ]
        gaps = np.diff(self.values)[:, None]
        return np.stack([shares[:-1], gaps * slopes[:-1], shares[1:], gaps * slopes[1:]], axis=1)

    def shares(self, command: Any, xp: Any = np) -> Any:
        """How much of each recording goes into this command, which is held to their range."""
        place = xp.interp(command, self.values, np.arange(len(self.values), dtype=float))
        gap = xp.minimum(xp.floor(place), len(self.values) - 2)
        knots = xp.asarray(self.knots.transpose(1, 2, 0))[..., gap.astype(int)]
        return sum(w * knot for w, knot in zip(hermite(place - gap), knots, strict=True))


def at_command(model: ModelLike, command: float) -> ContinuousNet:
    """The ordinary net that a model with commands is at one of them, or at its nearest edge."""
    net = as_net(model, "a command")
    if (commands := Commands.of(net)) is None:
        raise InputError("this model takes no `command`: fit one to several recordings")
    assert isinstance(net, ContinuousNet)
    shares = commands.shares(numbers("`command`", command, ()))
    speed = float(shares @ commands.speeds)
    readout = Readout(np.tensordot(shares, commands.matrices, 1), shares @ commands.offsets)
    notes = {key: v for key, v in net.notes.items() if key not in ("commands", "made", "history")}
    period = net.period and net.period / speed
    return replace(
        net, tau=net.tau / speed, readout=readout, period=period, target=None, notes=notes
    )
