"""The parameters that can be varied, by name, and the nets at their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.discrete import DiscreteNet, Layer
from oscdesign.systems.squash import Squash
from oscdesign.values import Array

AnyNet = ContinuousNet | DiscreteNet
_TERM = re.compile(
    r"(-?)(alpha|gain|tau|bias|input|w|r)([0-9]{1,6})?(?:,([0-9]{1,6}))?(?:@([0-9]{1,6}))?"
)
_FORMS = "w1,2, tau1, bias1, input1, alpha or gain, or several tied as in w1,2+-w2,1"


@dataclass(frozen=True)
class Parameter:
    """Each place is the name of one of the net's arrays, an index into it, and a sign."""

    name: str
    places: tuple[tuple[str, tuple[int, ...], int], ...]

    @classmethod
    def of(cls, net: AnyNet, name: str) -> Self:
        terms = [_TERM.fullmatch(term) for term in "".join(name.lower().split()).split("+")]
        if not all(terms):
            raise InputError(f"{name!r} is no parameter: name {_FORMS}")
        return cls(name, tuple(_place(net, term) for term in terms if term))

    def value_in(self, net: AnyNet) -> float:
        """At its first place."""
        key, index, sign = self.places[0]
        return sign * float(np.ravel(_arrays(net)[key][index])[0])


@dataclass(frozen=True, eq=False)
class Variation:
    """A net, and the parameters that a row of values sets in it."""

    net: AnyNet
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, net: AnyNet, names: Sequence[str]) -> Self:
        parameters = tuple(Parameter.of(net, name) for name in names)
        uses = {key: np.zeros(np.shape(array)) for key, array in _arrays(net).items()}
        for parameter in parameters:
            for key, index, _ in parameter.places:
                uses[key][index] += 1
                if uses[key].max() > 1:
                    raise InputError(f"{parameter.name} sets a value that is already varied")
        return cls(net, parameters)

    def arrays(self, values: Array) -> dict[str, Array]:
        """The net's arrays, each with a first axis for the rows of `values`."""
        found = {k: np.repeat(a[None], len(values), 0) for k, a in _arrays(self.net).items()}
        for parameter, column in zip(self.parameters, values.T, strict=True):
            for key, index, sign in parameter.places:
                place = np.moveaxis(found[key], 0, -1)[index]
                place[...] = sign * column
                if key in ("tau", "alpha") and place.min() <= 0:
                    raise InputError(f"{parameter.name} must stay above 0, as {key} is positive")
        gain = found.pop("gain")[:, None, None]
        found = {key: gain * a if a.ndim == 3 else a for key, a in found.items()}
        if "input" in found:  # a constant input is a bias
            found["bias"] += found["tau"] * found.pop("input")
        return found

    def net_at(self, values: Array) -> AnyNet:
        """It keeps the model's x0 and period, as a place to start and a guess."""
        net, found = self.net, {key: a[0] for key, a in self.arrays(values[None]).items()}
        if isinstance(net, ContinuousNet):
            alpha = found.pop("alpha", None)
            squash = net.squash if alpha is None else Squash("alpha", float(alpha))
            return replace(net, squash=squash, W=found["w"], tau=found["tau"], bias=found["bias"])
        layers = [
            Layer(found.get(f"w{k}"), found.get(f"r{k}"), found[f"bias{k}"], layer.activation)
            for k, layer in enumerate(net.layers, 1)
        ]
        return replace(net, layers=tuple(layers))


def _arrays(net: AnyNet) -> dict[str, Array]:
    found: dict[str, Any] = {"gain": 1.0}
    if isinstance(net, ContinuousNet):
        found |= {"w": net.W, "tau": net.tau, "bias": net.bias, "input": np.zeros(net.size)}
        found["alpha"] = net.squash.alpha
    else:
        for k, layer in enumerate(net.layers, 1):
            found |= {f"w{k}": layer.W, f"r{k}": layer.R, f"bias{k}": layer.bias}
    return {key: np.asarray(array) for key, array in found.items() if array is not None}


def _place(net: AnyNet, term: re.Match[str]) -> tuple[str, tuple[int, ...], int]:
    sign, key, *numbers, layer = term.groups()
    arrays, index = _arrays(net), tuple(int(number) - 1 for number in numbers if number)
    if isinstance(net, DiscreteNet) and key in ("w", "r", "bias"):
        key += str(int(layer or 1))
        key = key if key in arrays else key.replace("w", "r")  # the only weights of a net like 4R
    elif layer:
        key = ""
    if key not in arrays:
        reason = "it is not one of this net's parameters"
        if key == "alpha" and isinstance(net, ContinuousNet):
            reason = "only the alpha squash has it, so fit with `alpha`, or vary gain"
        raise InputError(f"cannot vary {term[0]}: {reason}")
    shape = arrays[key].shape
    fits = len(index) == len(shape) and all(0 <= k < n for k, n in zip(index, shape, strict=True))
    if not fits and (index or len(shape) == 2):
        limits = " and ".join(f"from 1 to {n}" for n in shape) or "none"
        raise InputError(f"cannot vary {term[0]}: the numbers that it takes are {limits}")
    return key, index, -1 if sign else 1
