"""Which parameters get a slider, and over what range."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from oscdesign.analysis.sweeps.parameters import AnyNet, Parameter
from oscdesign.errors import InputError
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.values import numbers

Vary = Sequence[str] | Mapping[str, tuple[float, float] | None]
_MOST = 16


class Slider(NamedTuple):
    name: str
    low: float
    high: float
    value: float


def sliders_for(net: AnyNet, plane: tuple[int, int], vary: Vary | None) -> list[Slider]:
    """By default, those of the two neurons in the plane."""
    ranges = vary if isinstance(vary, Mapping) else dict.fromkeys(vary or _usual(net, plane))
    if not 0 < len(ranges) <= _MOST:
        raise InputError(f"`vary` takes from 1 to {_MOST} parameters, not {len(ranges)}")
    sliders = []
    for name, ends in ranges.items():
        parameter = Parameter.of(net, name)
        key, value = parameter.places[0][0], parameter.value_in(net)
        if ends is not None:
            low, high = numbers(f"the range of {name}", ends, (2,)).tolist()
            if not low < high:
                raise InputError(f"the range of {name} must run from low to high")
        elif key in ("tau", "alpha", "gain"):
            low, high = sorted((value / 5, value * (5 if key == "alpha" else 2.5)))
        else:
            reach = max(2, abs(value)) if isinstance(net, ContinuousNet) else 0.5
            if key == "input" and isinstance(net, ContinuousNet):
                reach /= net.tau[list(plane)].mean()
            low, high = value - reach, value + reach
        sliders.append(Slider(name, low, high, min(max(value, low), high)))
    return sliders


def _usual(net: AnyNet, plane: tuple[int, int]) -> list[str]:
    if isinstance(net, ContinuousNet):
        pair = [k + 1 for k in plane]
        names = [f"w{i},{j}" for i, j in product(pair, pair)]
        names += [f"{key}{k}" for key in ("tau", "input") for k in pair]
        return names + ["alpha" if net.squash.alpha else "gain"]
    first = net.layers[0]
    letter, matrix = ("w", first.W) if first.R is None else ("r", first.R)
    assert matrix is not None
    pair = [
        k + 1 for k in (plane if max(plane) < min(matrix.shape) else range(min(*matrix.shape, 2)))
    ]
    return [
        *(f"{letter}{i},{j}" for i, j in product(pair, pair)),
        *(f"bias{k}" for k in pair),
        "gain",
    ]
