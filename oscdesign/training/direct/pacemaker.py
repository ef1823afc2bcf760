"""The two-neuron oscillator that drives every direct design."""

from functools import cache

import numpy as np

from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import own_cycle
from oscdesign.systems.continuous import ContinuousNet

# Its only fixed point repels, so every other start reaches its cycle. The multiplier is 0.006.
WEIGHTS = -np.array([[2.0, -2.0], [2.0, 2.0]])


@cache
def cycle() -> Attractor:
    """The pacemaker's cycle at τ = 1."""
    return own_cycle(Rollout(ContinuousNet(WEIGHTS, x0=[-0.086474, -2.525889], period=6.8376)))
