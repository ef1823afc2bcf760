"""What the step needs beyond arithmetic: choices and loops, which JAX cannot take from Python.

Here they are plain, on floats and NumPy arrays. `jax_ops` has the same for JAX.
"""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from oscdesign.values import Array

# A float or a truth value, or under JAX an array of no dimensions. Flags in a state are 0.0 or 1.0.
Number = Any


@dataclass(frozen=True, slots=True)
class Ops:
    xp: Any  # for arrays; the rest are for single numbers
    # `if perhaps(c):` guards work that changes nothing unless c holds. JAX always does that work.
    perhaps: Callable[[Number], bool]
    pick: Callable[[Number, Any, Any], Any]  # (condition, one value or tuple, another)
    # Calls the first function if the condition holds anywhere in a batch, and else the second.
    either: Callable[[Number, Callable[[], Any], Callable[[], Any]], Any]
    clip: Callable[[Number, Number, Number], Number]
    column: Callable[[Array], Array]  # a constant vector, shaped to broadcast against the state
    number: Callable[[Any], Number]
    index: Callable[[Number], Any]
    atan2: Callable[[Number, Number], Number]
    weighted: Callable[[Any, Any], Any]  # the sum of rows, each times its weight
    repeat: Callable[..., Array]  # (step, x, drive, count, the most that count can be)
    precise: Callable[[], Any]  # a context in which matrix products lose no digits


def _repeat(step: Callable[..., Array], x: Array, drive: Any, count: float, most: int) -> Array:
    for _ in range(int(count)):
        x = step(x, drive)
    return x


PLAIN = Ops(
    xp=np,
    perhaps=bool,
    pick=lambda condition, one, other: one if condition else other,
    either=lambda condition, one, other: one() if condition else other(),
    clip=lambda x, low, high: low if x < low else high if x > high else x,
    column=lambda constant: constant,
    number=float,
    index=int,
    atan2=math.atan2,
    weighted=lambda weights, rows: np.array(weights).dot(rows),
    repeat=_repeat,
    precise=nullcontext,
)


def clipped(ops: Ops, x: Array, low: Any, high: Any) -> Array:
    """`ops.clip` for arrays."""
    return ops.xp.minimum(ops.xp.maximum(x, low), high)  # np.clip takes four times as long
