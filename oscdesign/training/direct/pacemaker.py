"""The two-neuron oscillators that drive direct designs."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import own_cycle
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.targets.target import Target
from oscdesign.values import Array


@dataclass(frozen=True, eq=False)
class Pacemaker:
    """A pacemaker at τ = 1, and the periodic orbit of it that followers are fitted along.

    That is its cycle, or else a run of several laps in which it is pushed about. Then each state
    has a `phase`, and a `size` by which the target is scaled about `rest`.
    """

    net: ContinuousNet
    cycle: Attractor
    states: Array
    laps: float = 1.0  # the orbit's duration, in periods
    phase: Array | None = None
    size: Array | float = 1.0
    rest: Array | float = 0.0

    @property
    def is_free(self) -> bool:
        """Whether the target may be shifted against it."""
        return self.phase is None

    def lesson(self, target: Target) -> Target:
        """The target, along the orbit."""
        if self.phase is None:
            return target
        samples = self.rest + np.reshape(self.size, (-1, 1)) * (target.at(self.phase) - self.rest)
        return replace(target, samples=np.where(target.moving, samples, target.mean))


@cache
def firm() -> Pacemaker:
    """Its only fixed point repels, so all other starts reach its cycle, of multiplier 0.006."""
    return _turning(2.0, [-0.086474, -2.525889], 6.8376)


@cache
def rounded() -> Pacemaker:
    """For limbs. Its cycle is nearly a circle, so coupling at any delay hardly bends it."""
    return _turning(1.3, [1.180435, -0.080612], 6.3584)


def _turning(gain: float, x0: list[float], period: float) -> Pacemaker:
    net = ContinuousNet(-gain * np.array([[1, -1], [1, 1]]), x0=x0, period=period)
    cycle = own_cycle(Rollout(net))
    return Pacemaker(net, cycle, cycle.states)
