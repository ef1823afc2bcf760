"""The pose about which `amplitude` scales a rhythm, and the feet of a named gait."""

import numpy as np

from oscdesign.orbits.attractor import Attractor
from oscdesign.systems.system import System
from oscdesign.values import Array

_FIT_ERROR = 0.02  # as a share of a foot's lift: a ground this near to 0 is 0


def lifts_of(model: System) -> Array:
    """Which channels are the height of a built-in leg's foot."""
    lifts = np.array([name.endswith("_lift") for name in model.channels])
    swings = [name.endswith("_swing") for name in model.channels]
    named = "touchdowns" in model.notes and 2 * np.size(model.notes["touchdowns"]) == len(lifts)
    return lifts & (named and all(swings[::2]) and lifts[1::2].all())


def rest_of(model: System, cycle: Attractor) -> Array:
    """Each output's mean over the cycle, but for a foot's lift the ground."""
    outputs = np.asarray(model.outputs(cycle.states))
    ground = np.quantile(outputs, 0.1, axis=0)  # a foot is down for a fifth of the cycle or more
    ground[abs(ground) < _FIT_ERROR * np.ptp(outputs, axis=0)] = 0
    mean = np.where(model.moving, outputs.mean(axis=0), outputs[0])
    return np.where(lifts_of(model), ground, mean)
