"""Attractors as rows of one array, which is what a sweep's chunks send back and save."""

from typing import Any

import numpy as np

from oscdesign.numerics import fourier
from oscdesign.orbits.attractor import CYCLE, Attractor
from oscdesign.systems.system import System
from oscdesign.values import Array

_FINE = 256  # phases, to catch a smooth cycle's peaks


def empty_rows(system: System, count: int) -> Array:
    """`cell` counts the sweep's values. `low` and `high` are the outputs' range, and `centre` and
    `half` give the states'. `state` is on the attractor.
    """
    channels, states = (len(system.channels),), (system.size,)
    layout: list[Any] = [("cell", int), ("branch", int), ("kind", "U11"), ("type", "U7")]
    layout += [(name, float) for name in ("period", "floquet", "share")]
    layout += [(name, float, channels) for name in ("low", "high")]
    layout += [(name, float, states) for name in ("state", "centre", "half")]
    rows = np.zeros(count, layout)
    rows["period"] = rows["floquet"] = np.nan
    return rows


def rows_of(system: System, alike: list[Attractor]) -> Array:
    """For attractors of one kind, with as many states each."""
    rows, first = empty_rows(system, len(alike)), alike[0]
    states = np.stack([found.states for found in alike], axis=1)
    rows["kind"], rows["type"], rows["state"] = first.kind, first.type or "", states[0]
    if first.kind == CYCLE:
        rows["period"] = [found.period for found in alike]
        rows["floquet"] = [found.floquet for found in alike]
    if first.is_smooth and len(states) < _FINE:
        states = fourier.resample(states, _FINE)
    outputs = np.asarray(system.outputs(states))
    rows["low"], rows["high"] = outputs.min(axis=0), outputs.max(axis=0)
    low, high = states.min(axis=0), states.max(axis=0)
    rows["centre"], rows["half"] = (low + high) / 2, (high - low) / 2
    return rows


def distance(first: Any, second: Any, half: Array) -> Array:
    """RMS between rows, in units of `half`. Different kinds are infinitely far apart."""
    apart = np.abs(first["centre"] - second["centre"]) + np.abs(first["half"] - second["half"])
    slower = np.nan_to_num(np.abs(np.log(first["period"] / second["period"])))
    gap = np.sqrt(np.mean((apart / half) ** 2, axis=-1)) + slower / 4
    return np.where(first["kind"] == second["kind"], gap, np.inf)
