"""Choose between NumPy's rollout and JAX's."""

from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.system import System


def rollout_of(system: System) -> Rollout:
    """For a few runs: NumPy's where that will do, as JAX takes seconds to start."""
    if system.vectorized:
        return Rollout(system)
    from oscdesign.orbits.compiled import CompiledRollout

    return CompiledRollout(system)
