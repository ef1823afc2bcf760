"""Which parameters get a slider, and over what range."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oscdesign.analysis.sweeps.parameters import Parameter
from oscdesign.errors import InputError
from oscdesign.systems.system import System
from oscdesign.values import numbers

Vary = Sequence[str] | Mapping[str, tuple[float, float] | None]
_MOST = 16


class Slider(NamedTuple):
    name: str
    low: float
    high: float
    value: float


def sliders_for(system: System, plane: tuple[int, int], vary: Vary | None) -> list[Slider]:
    usual = system.sliders(plane)[:_MOST]
    ranges = vary if isinstance(vary, Mapping) else dict.fromkeys(vary or usual)
    if len(ranges) > _MOST:
        raise InputError(f"`vary` takes up to {_MOST} parameters, not {len(ranges)}")
    sliders = []
    for name, ends in ranges.items():
        parameter = Parameter.of(system, name)
        key, value = parameter.places[0].variable, parameter.value_in(system)
        if ends is not None:
            low, high = numbers(f"the range of {name}", ends, (2,)).tolist()
            if not low < high:
                raise InputError(f"the range of {name} must run from low to high")
        elif key in (*system.positive, "gain") and value:
            low, high = sorted((value / 5, value * (5 if key == "alpha" else 2.5)))
        else:
            low, high = value - system.leeway(key, value), value + system.leeway(key, value)
        sliders.append(Slider(name, low, high, min(max(value, low), high)))
    return sliders
