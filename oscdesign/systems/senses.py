"""A continuous net's named inputs, which its notes hold."""

import keyword
import re
from dataclasses import dataclass
from typing import Any

from oscdesign.errors import InputError
from oscdesign.systems.system import System
from oscdesign.values import Array, numbers

_TAKEN = ("self", "state", "speed", "amplitude", "input", "alpha", "dt", "command")  # by `step`


@dataclass(frozen=True, eq=False)
class Sense:
    """Its values, held within `range`, add `weights · values` to the net's bias."""

    weights: Array  # (neurons, values)
    range: Array  # the least and the most

    def to_notes(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist(), "range": self.range.tolist()}


def check_name(name: object) -> None:
    plain = isinstance(name, str) and re.fullmatch("[a-z][a-z0-9]*(_[a-z0-9]+)*", name)
    if not plain or keyword.iskeyword(str(name)) or name in _TAKEN:
        raise InputError(
            f"{name!r} cannot name a sense, as it becomes an argument of step(): use small "
            "letters, digits and underscores, as in foot_load, and no name that is taken"
        )


def senses_of(model: System) -> dict[str, Sense]:
    notes, found = model.notes.get("senses"), {}
    for name, sense in notes.items() if isinstance(notes, dict) and not model.discrete else ():
        if isinstance(sense, dict) and set(sense) == {"weights", "range"}:
            check_name(name)
            weights = numbers(f'the "weights" of {name!r}', sense["weights"], (model.size, None))
            found[name] = Sense(weights, numbers(f'the "range" of {name!r}', sense["range"], (2,)))
    return found
