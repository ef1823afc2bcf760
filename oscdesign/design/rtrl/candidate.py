"""A net in training, and the quick free run that scores it."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.performance import LOOPS, scores
from oscdesign.design.rtrl.free_runs import free_runs
from oscdesign.design.rtrl.options import RtrlOptions
from oscdesign.systems.discrete import DiscreteNet, near_origin
from oscdesign.systems.readout import Readout
from oscdesign.values import Array


@dataclass(frozen=True, eq=False)
class Candidate:
    """gain · visible units + offset gives the standardised channels. x is on the trajectory."""

    w: Array
    x: Array
    gain: Array
    offset: Array

    def to_net(self, plan: RtrlOptions) -> DiscreteNet:
        target, width = plan.target, plan.architecture.layers[-1].units
        readout = Readout(self.gain[:, None] * np.eye(plan.visible, width), self.offset)
        return DiscreteNet.of(
            plan.architecture,
            self.w,
            dt=target.period / plan.steps,
            readout=readout.in_units_of(target),
            channels=target.channels,
            x0=self.x,
        )


def halves(plan: RtrlOptions, candidates: list[Candidate]) -> Array:
    """The two halves of P_ss, a row for each candidate."""
    origin = near_origin(plan.architecture.size, plan.target)
    w, x, gain, offset = map(np.array, zip(*(vars(c).values() for c in candidates), strict=True))
    starts = np.stack([x, np.broadcast_to(origin, x.shape)], axis=1)
    _, y = free_loops(plan, w, starts, LOOPS - 1, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        standard = y * gain[:, None, None] + offset[:, None, None]
    return scores(plan.target.standardised, plan.phase, standard)


def free_loops(
    plan: RtrlOptions, w: Array, starts: Array, skipped: int, kept: int
) -> tuple[Array, Array]:
    """`free_runs`, counted in loops and with the visible units alone."""
    states, y = free_runs(plan.architecture, w, starts, skipped * plan.steps, kept * plan.steps)
    return states, y[..., : plan.visible]
