"""Option text to library values. The command line counts from 1, and the library from 0."""

import math
import re

from oscdesign import InputError

_ANGLE = re.compile(r"([-+]?[\d.]*)\*?(pi|π|rad|deg|°)?(?:/([\d.]+))?")
_LONGEST_RANGE = 10_000


def number_list(option: str, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(item) for item in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers separated by commas, not {text!r}") from None


def tolerance(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"--tol takes a value such as 0.01 or 1%, not {text!r}") from None


def selection(option: str, text: str | None) -> list[int | str] | None:
    """Names, numbers and ranges, such as `hip,3,8-19`."""
    if text is None:
        return None
    items: list[int | str] = []
    for item in map(str.strip, text.split(",")):
        if span := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", item):
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last < first + _LONGEST_RANGE:
                raise InputError(f"{option} {item} is out of range: count from 1, upwards")
            items += range(first - 1, last)
        else:
            items.append(item)
    return items


def neuron_list(text: str | None) -> list[int] | None:
    items = selection("--forced", text)
    if items is None:
        return None
    if any(isinstance(item, str) for item in items):
        raise InputError(f"--forced takes neuron numbers from 1, such as 2 or 1,3, not {text!r}")
    return [int(item) for item in items]


def degrees(text: str | None) -> list[float] | None:
    """Angles such as `0,90`, `0,pi/2` or `0,1.57rad`."""
    if text is None:
        return None
    angles = [_angle(item) for item in text.replace(" ", "").split(",")]
    bare = [abs(value) for value, unit in angles if unit is None]
    if 0 < max(bare, default=0) < 6.3:
        raise InputError(
            f"--phases {text} could be degrees or radians: add a unit, as in 1.57rad, pi/2 or 5deg"
        )
    return [
        value * {"pi": 180, "π": 180, "rad": 180 / math.pi}.get(unit or "", 1)
        for value, unit in angles
    ]


def _angle(text: str) -> tuple[float, str | None]:
    if match := _ANGLE.fullmatch(text):
        factor, unit, divisor = match.groups()
        try:
            implied = "1" if unit in ("pi", "π") and factor in ("", "+", "-") else ""
            return float(factor + implied) / float(divisor or 1), unit
        except (ValueError, ZeroDivisionError):
            pass
    raise InputError(f"--phases takes angles such as 0,90 or 0,pi/2, not {text!r}")
