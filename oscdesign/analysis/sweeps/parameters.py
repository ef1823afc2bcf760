"""The parameters that can be varied, by name, and the systems at their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.systems.system import System
from oscdesign.values import Array

# A name, then perhaps one or two indices from 1, then perhaps a layer.
_TERM = re.compile(r"(.*?)([0-9]{1,6})?(?:,([0-9]{1,6}))?(@[0-9]{1,6})?")


class Place(NamedTuple):
    variable: str
    at: tuple[int, ...]  # empty for the whole of it
    sign: int


@dataclass(frozen=True)
class Parameter:
    """One value, which sets each of its places."""

    name: str
    places: tuple[Place, ...]

    @classmethod
    def of(cls, system: System, name: str) -> Self:
        variables = system.variables
        terms = [name] if name in variables else "".join(name.split()).split("+")
        return cls(name, tuple(_place(variables, term) for term in terms))

    def value_in(self, system: System) -> float:
        """At its first place."""
        variable, at, sign = self.places[0]
        return sign * float(np.ravel(system.variables[variable][at])[0])


@dataclass(frozen=True, eq=False)
class Variation:
    """A system, and the parameters that a row of values sets in it."""

    system: System
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, system: System, names: Sequence[str]) -> Self:
        parameters = tuple(Parameter.of(system, name) for name in names)
        uses = {key: np.zeros(array.shape) for key, array in system.variables.items()}
        for parameter in parameters:
            for variable, at, _ in parameter.places:
                uses[variable][at] += 1
                if uses[variable].max() > 1:
                    raise InputError(f"{parameter.name} sets a value that is already varied")
        return cls(system, parameters)

    def stack(self, values: Array) -> System:
        """Its parameters have a last axis, for the rows of `values`."""
        variables = self.system.variables.items()
        found = {name: np.repeat(array[..., None], len(values), -1) for name, array in variables}
        for parameter, column in zip(self.parameters, values.T, strict=True):
            for variable, at, sign in parameter.places:
                found[variable][at] = sign * column
                if variable in self.system.positive and found[variable].min() <= 0:
                    raise InputError(
                        f"{parameter.name} must stay above 0, as {variable} is positive"
                    )
        return self.system.with_variables(found)

    def at(self, values: Array) -> System:
        """It keeps the model's x0 and period, as a place to start and a guess."""
        params = self.stack(values[None]).params
        return self.system.with_params({name: value[..., 0] for name, value in params.items()})


def _place(variables: dict[str, Array], term: str) -> Place:
    sign, text = (-1, term[1:]) if term.startswith("-") else (1, term)
    if text in variables:
        return Place(text, (), sign)
    name, *numbers, layer = _TERM.fullmatch(text).groups("")  # type: ignore[union-attr]
    # Layer 1 is the default, and `w` means R in a layer that has no W, as in 4R.
    layered = name.lower() + (layer or "@1")
    spellings = [name + layer, (name + layer).lower(), layered, re.sub("^w@", "r@", layered)]
    known = {key.lower(): key for key in variables} | {key: key for key in variables}
    if not (found := [known[spelling] for spelling in spellings if spelling in known]):
        if name == "alpha" and "gain" in variables:
            raise InputError("cannot vary alpha: only the alpha squash has it, so vary gain")
        raise InputError(
            f"{term!r} is no parameter of this model, which has {', '.join(variables) or 'none'}: "
            "name one, an element from 1 as in w1,2, or several tied as in w1,2+-w2,1"
        )
    at, shape = tuple(int(number) - 1 for number in numbers if number), variables[found[0]].shape
    fits = len(at) == len(shape) and all(0 <= k < n for k, n in zip(at, shape, strict=True))
    if not fits and (at or len(shape) == 2):
        limits = " and ".join(f"from 1 to {n}" for n in shape) or "none"
        raise InputError(f"cannot vary {term}: the numbers that it takes are {limits}")
    return Place(found[0], at, sign)
