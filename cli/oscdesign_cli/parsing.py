"""Option text to library values. The command line counts from 1, and the library from 0."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from oscdesign import InputError
from oscdesign.runtime.loop.bounds import Limits, PerChannel
from oscdesign.values import Array, numbers

_ANGLE = re.compile(r"([-+]?[\d.]*)\*?(pi|π|rad|deg|°)?(?:/([\d.]+))?")
_LONGEST_RANGE = 10_000


def for_library(given: dict[str, Any]) -> dict[str, Any]:
    """The options of `fit` or `inspect` that were set, as Python takes them."""
    parsers: dict[str, Callable[[str, str], Any]] = {
        **dict.fromkeys(("time", "demo"), one),
        **dict.fromkeys(("duty", "tol"), share),
        **dict.fromkeys(("amplitude", "tau", "forgetting", "command"), number_list),
        "columns": selection,
        "between": span,
        "forced": neuron_list,
        "gait": lambda _, text: gait(text),
        "phases": lambda _, text: degrees(text),
    }
    return {
        name: parsers[name](f"--{name}", value) if name in parsers else value
        for name, value in given.items()
        if value is not None and name not in ("file", "output", "plot", "as_json")
    }


def number_list(option: str, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(item) for item in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers separated by commas, not {text!r}") from None


def constant_input(text: str) -> list[float]:
    try:
        return number_list("--input", text) or []
    except InputError:
        raise InputError(f"--input {text!r} is no file, and no list of numbers either") from None


def whole_list(option: str, text: str | None) -> list[int]:
    if text is not None and not re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", text):
        raise InputError(f"{option} takes whole numbers separated by commas, not {text!r}")
    return [int(item) for item in text.split(",")] if text else []


def variations(texts: list[str]) -> dict[str, Array]:
    """Each is a name and its values: `alpha=1:10:50`, or a list such as `alpha=2,10`."""
    found = {}
    for text in texts:
        name, _, values = text.rpartition("=")
        span = re.fullmatch(r"([^:,]+):([^:,]+):([0-9]{1,6})", values)
        if not name or name in found or ":" in values and not span:
            raise InputError(
                f"--vary takes each name once, with FROM:TO:COUNT as in alpha=1:10:50, not {text!r}"
            )
        given = numbers(
            "--vary", number_list("--vary", f"{span[1]},{span[2]}" if span else values), (None,)
        )
        found[name] = np.linspace(given[0], given[1], int(span[3])) if span else given
    return found


def sliders(texts: list[str] | None) -> dict[str, tuple[float, float] | None] | None:
    """Names, each perhaps with a range: `w1,2` or `alpha=1:10`."""
    found: dict[str, tuple[float, float] | None] = {}
    for name, _, span in (text.partition("=") for text in texts or []):
        [(low, high), *_] = ranges(span or None, "--vary") or [[0, 0]]
        found[name] = (low, high) if span else None
    return found or None


def share(option: str, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"{option} takes a value such as 0.01 or 1%, not {text!r}") from None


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


def one(option: str, text: str | None) -> int | str | None:
    """A number from 1, or a name."""
    numbers = selection(option, text) if text and text.isdecimal() else None
    return numbers[0] if numbers else text


def neuron_list(option: str, text: str | None) -> list[int] | None:
    items = selection(option, text)
    if items is None:
        return None
    if any(isinstance(item, str) for item in items):
        raise InputError(f"{option} takes neuron numbers from 1, such as 1,3, not {text!r}")
    return [int(item) for item in items]


def ranges(text: str | None, option: str = "--range") -> list[list[float]] | None:
    """`-3:3`, or several with commas between."""
    if text is None:
        return None
    try:
        return [[float(low), float(high)] for low, high in (p.split(":") for p in text.split(","))]
    except ValueError:
        raise InputError(f"{option} takes low:high, as in 0:3 or -3:3,0:1, not {text!r}") from None


def span(option: str, text: str | None) -> list[float] | None:
    """One range, such as `10:25`."""
    spans = ranges(text, option)
    if spans and len(spans) > 1:
        raise InputError(f"{option} takes one span, such as 10:25, not {text!r}")
    return spans[0] if spans else None


def limits(text: str | None) -> Limits | None:
    """`-1:1`, one such range for each channel, or named ones such as `hip=-20:30,knee=0:60`."""
    if text is None:
        return None
    names, spans = _without_names(text)
    pairs = [(low, high) for low, high in ranges(spans, "--limits") or []]
    if names:
        return dict(zip(names, pairs, strict=True))
    return [low for low, _ in pairs], [high for _, high in pairs]


def per_channel(option: str, text: str | None) -> PerChannel | None:
    """One number, one for each channel, or named ones such as `hip=300,knee=500`."""
    if text is None:
        return None
    names, items = _without_names(text)
    values = number_list(option, items) or []
    return dict(zip(names, values, strict=True)) if names else values


def _without_names(text: str) -> tuple[list[str], str]:
    """The names in `hip=1,knee=2`, if there are any, and the list that is left."""
    names, _, items = zip(*(item.rpartition("=") for item in text.split(",")), strict=True)
    return [name.strip() for name in names] if any(names) else [], ",".join(items)


def kicks(texts: list[str] | None, size: int) -> list[tuple[float, list[float]]]:
    """Each is a time, a colon and a change of state: `2:0.5`, `2:0.5,0,0` or `2:x1=0.5`."""
    found = []
    for text in texts or []:
        time, _, change = text.partition(":")
        if not change or "," in time:
            raise InputError(f"--kick takes TIME:CHANGE, as in 2:0.5 or 2:x1=0.5, not {text!r}")
        [when] = number_list("--kick", time) or []
        found.append((when, state(change, size, "--kick") or []))
    return found


def gait(text: str) -> str | list[float]:
    """A name, or offsets such as `0,0.5` or `0,1/3,2/3`."""
    if text.isalpha():
        return text
    try:
        return [float(Fraction(item)) for item in text.split(",")]
    except (ValueError, ZeroDivisionError):
        raise InputError(f"--gait takes a name, or offsets such as 0,0.5, not {text!r}") from None


def state(text: str | None, size: int, option: str = "--at") -> list[float] | None:
    """Plain values, or named ones such as `3=0.5,x4=-1` with the rest 0."""
    if text is None or "=" not in text:
        return number_list(option, text)
    values = [0.0] * size
    for item in text.split(","):
        named = re.fullmatch(r"\s*x?([0-9]{1,9})\s*=(.+)", item)
        if not named or not 1 <= int(named[1]) <= size:
            raise InputError(f"{option} names states from 1 to {size}, as in 3=0.5, not {item!r}")
        [values[int(named[1]) - 1]] = number_list(option, named[2]) or []
    return values


def degrees(text: str) -> list[float]:
    """Angles such as `0,90`, `0,pi/2` or `0,1.57rad`."""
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
