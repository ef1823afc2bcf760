"""Tell a model file's notes from keys that were meant for its dynamics, and would do nothing."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import numpy as np

from oscdesign.systems.squash import UNITS

_FOR_BIAS = 'a constant drive or threshold goes in "bias"'
_FOR_SQUASH = 'write, say, "squash": {"name": "logistic"} or {"name": "alpha", "alpha": 2}'
_FOR_LAYER = 'a discrete net has it in each of its "layers"'
_NO_SYMBOL = "the equations have no such symbol"
_OTHER_NAMES = {
    "b biases theta thetas θ threshold thresholds offset i input inputs drive tonic": _FOR_BIAS,
    "alpha α activation activation_function nonlinearity sigmoid sigma transfer": _FOR_SQUASH,
    "w weights weight gain gains g": 'the weights, times any gain, go in "W"',
    "taus τ time_constant time_constants": 'the time constants go in "tau"',
    "x_0 y0 start init initial initial_state": 'the first state goes in "x0"',
    "dt delays layers r tau bias squash": "only the other family has it",
}
_REMEDIES = {name: remedy for names, remedy in _OTHER_NAMES.items() for name in names.split()}


def misspelt(key: str, absent: Collection[str]) -> str | None:
    """The absent key that this one looks like."""
    by_lower = {name.lower(): name for name in absent}
    meant = get_close_matches(key.lower(), by_lower, cutoff=0.8)
    return by_lower[meant[0]] if meant else None


def remedy_for(key: str, value: Any, discrete: bool) -> str | None:
    """What to write in its place, if the key looks like a part of the equations."""
    remedy = _REMEDIES.get(key.lower())
    if remedy is None and isinstance(value, str) and value.lower() in (*UNITS, "sigmoid"):
        remedy = _FOR_SQUASH
    parts = re.split(r"[\W_0-9]+", key.lower())
    if remedy is None and set(parts) & set(_REMEDIES) and _is_numeric(value):  # I_ext, tau_v
        return _NO_SYMBOL
    if discrete and (remedy in (_FOR_BIAS, _FOR_SQUASH) or key.lower() in ("w", "r", "bias")):
        return _FOR_LAYER
    if remedy is None and len(key) <= 4 and key != "year" and _is_numeric(value):
        return _NO_SYMBOL
    return remedy


def _is_numeric(value: Any) -> bool:
    return all(type(item) in (int, float) for item in np.array(value, object).ravel())
