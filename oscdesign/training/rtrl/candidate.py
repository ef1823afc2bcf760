"""A net in training, and the quick free run that scores it."""

from dataclasses import dataclass

import numpy as np

from oscdesign.analysis.performance import LAPS, scores
from oscdesign.systems.discrete import DiscreteNet, near_origin
from oscdesign.systems.readout import Readout
from oscdesign.training.rtrl.free_runs import free_runs
from oscdesign.training.rtrl.options import RtrlOptions
from oscdesign.values import Array


@dataclass(frozen=True, eq=False)
class Candidate:
    """gain · visible units + offset gives the standardised channels. x is on the trajectory."""

    w: Array
    x: Array
    gain: Array
    offset: Array

    def to_net(self, options: RtrlOptions) -> DiscreteNet:
        target, width = options.target, options.architecture.layers[-1].units
        readout = Readout(self.gain[:, None] * np.eye(options.visible, width), self.offset)
        return DiscreteNet.of(
            options.architecture,
            self.w,
            dt=target.period / options.steps,
            readout=readout.in_units_of(target),
            channels=target.channels,
            x0=self.x,
        )


def halves(options: RtrlOptions, candidates: list[Candidate]) -> Array:
    """The two halves of P_ss, a row for each candidate."""
    origin = near_origin(options.architecture.size, options.target)
    w, x = np.array([c.w for c in candidates]), np.array([c.x for c in candidates])
    gain, offset = np.array([c.gain for c in candidates]), np.array([c.offset for c in candidates])
    starts = np.stack([x, np.broadcast_to(origin, x.shape)], axis=1)
    _, y = free_laps(options, w, starts, LAPS - 1, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        standard = y * gain[:, None, None] + offset[:, None, None]
    return scores(options.target.standardised, options.phase, standard)


def free_laps(
    options: RtrlOptions, w: Array, starts: Array, skipped: int, kept: int
) -> tuple[Array, Array]:
    """`free_runs`, counted in laps and with the visible units alone."""
    states, y = free_runs(
        options.architecture, w, starts, skipped * options.steps, kept * options.steps
    )
    return states, y[..., : options.visible]
