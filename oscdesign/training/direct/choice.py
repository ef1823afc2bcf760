"""The direct design that a request calls for: plain, as limbs, with commands, or both."""

import numpy as np

from oscdesign.recordings.several import Recordings
from oscdesign.targets.gaits import Legs
from oscdesign.targets.target import Target
from oscdesign.training.accuracy import DEFAULT_TOL
from oscdesign.training.direct.commands import design_commanded
from oscdesign.training.direct.design import design
from oscdesign.training.direct.limbs import LIMBS_TOL, design_limbs
from oscdesign.training.result import FitResult
from oscdesign.values import Array, Progress


def design_directly(
    cycle: Target,
    legs: Legs | None,
    recordings: Recordings | None,
    tol: float | None,
    neurons: int | None,
    seed: int,
    progress: Progress,
) -> FitResult:
    def designed(care: Array | float) -> FitResult:
        """`care` is for one leg's channels."""
        if legs and legs.as_limbs:
            return design_limbs(legs, tol, neurons, seed, progress, care)
        if legs and np.ndim(care):
            care = np.tile(care, len(legs.gait.legs))
        return design(cycle, tol, neurons, seed, progress, care)

    def spread(leg: Target) -> Target:
        return legs.gait.target(leg) if legs else leg

    if recordings is None:
        return designed(1.0)
    default = LIMBS_TOL if legs and legs.as_limbs else DEFAULT_TOL
    return design_commanded(recordings, spread, designed, tol, default)
