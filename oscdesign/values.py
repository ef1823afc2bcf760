"""The array and callback types, and the checks that turn a caller's values into them."""

import sys
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from oscdesign.errors import InputError

Array = NDArray[Any]
_PLAIN = (float, int, np.ndarray)
_T = TypeVar("_T")
# Told what is being done, and the share of it that is finished where that is known.
Progress = Callable[[str, float | None], None]


def silent(message: str, done: float | None) -> None:
    """The `Progress` that shows nothing."""


def numbers(name: str, value: object, shape: tuple[int | None, ...]) -> Array:
    """A read-only copy of `value` as finite floats. None in `shape` allows any length."""
    is_traced = traced(value)
    try:
        array = sys.modules["jax"].numpy.asarray(value) if is_traced else np.asarray(value)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold real numbers and nothing else")
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        raise InputError(f"{name} must be {_size(shape)}, but it is {_size(array.shape)}")
    if is_traced:
        return array
    if not np.isfinite(array).all():
        raise InputError(f"{name} is not finite: replace its NaN or infinite values")
    array = array.astype(float)
    array.flags.writeable = False
    return array


def one_or_each(name: str, value: object, count: int) -> Array:
    """`count` numbers, where a single one stands for all."""
    single = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
    is_single = np.isscalar(single) or getattr(single, "shape", None) == ()
    return numbers(name, [single] * count if is_single else value, (count,))


def positive(name: str, value: Any) -> float:
    if traced(value):
        return value
    number = float(numbers(name, value, ()))
    if number <= 0:
        raise InputError(f"{name} must be above 0, not {number:g}")
    return number


def between(name: str, value: object, least: float, most: float) -> float:
    number = float(numbers(name, value, ()))
    if not least <= number <= most:
        raise InputError(f"{name} must be from {least:g} to {most:g}, not {number:g}")
    return number


def whole(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value}")
    return int(value)


def names(name: str, value: object, count: int) -> tuple[str, ...]:
    """`count` different strings."""
    if not isinstance(value, list | tuple) or not all(isinstance(text, str) for text in value):
        raise InputError(f"{name} must be a list of names")
    if len(value) != count:
        raise InputError(f"{name} must hold {count} names, not {len(value)}")
    if len(set(value)) != count:
        twice = next(text for text in value if value.count(text) > 1)
        raise InputError(f"{name} has {twice!r} twice: rename one")
    return tuple(value)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def numbered(letter: str, count: int) -> tuple[str, ...]:
    """Default names, from 1: x1, x2, … for neurons and y1, y2, … for other channels."""
    return tuple(f"{letter}{i + 1}" for i in range(count))


def unchecked(original: _T, **fields: Any) -> _T:
    """A copy with these attributes, even of a frozen object, and with none of its checks."""
    changed = copy(original)
    vars(changed).update(fields)
    return changed


def traced(value: object) -> bool:
    """Inside a user's JAX code a value has a shape, but no numbers to check."""
    if value is None or isinstance(value, _PLAIN):
        return False
    jax: Any = sys.modules.get("jax")
    leaves = jax.tree.leaves(value) if hasattr(jax, "tree") else []
    return any(isinstance(leaf, jax.core.Tracer) for leaf in leaves)


def _size(shape: tuple[int | None, ...]) -> str:
    if not shape:
        return "one number"
    if len(shape) == 1:
        return "a list of numbers" if shape[0] is None else f"a list of {shape[0]}"
    if shape == (None, None):
        return "a matrix"
    return "×".join("n" if length is None else str(length) for length in shape)
