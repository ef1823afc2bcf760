"""The two-neuron oscillator that drives every direct design."""

from functools import cache

import numpy as np

from oscdesign.orbits.limit_cycle import LimitCycle, find_cycle
from oscdesign.systems.continuous import ContinuousNet

# Its only fixed point repels, so every other start reaches its cycle. The multiplier is 0.006.
WEIGHTS = -np.array([[2.0, -2.0], [2.0, 2.0]])


@cache
def cycle() -> LimitCycle:
    """The pacemaker's cycle at τ = 1."""
    found = find_cycle(ContinuousNet(WEIGHTS, x0=[3.0, 0.0]), period_guess=2 * np.pi)
    assert isinstance(found, LimitCycle)
    return found
