"""A net in training, and the quick free run that scores it. Importing this imports JAX."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax import lax

from oscdesign.analysis.performance import LAPS, scores
from oscdesign.numerics.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.systems.architecture import Architecture
from oscdesign.systems.discrete import DiscreteNet, near_origin
from oscdesign.systems.readout import Readout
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
    """The states and the visible units over `kept` laps that follow `skipped` others.

    `w` is shaped (nets, weights), `starts` (nets, starts, size) and each result
    (nets, starts, steps, values).
    """
    lap = options.steps
    with double_on_cpu():
        states, y = _compiled(options.architecture, w, starts, skipped * lap, kept * lap)
        return np.asarray(states), np.asarray(y)[..., : options.visible]


def _free_runs(wiring: Architecture, weights: Any, starts: Any, skipped: Any, kept: int) -> Any:
    def one_net(w: Any, starts: Any) -> Any:
        matrices = wiring.matrices(w)

        def step(x: Any, _: None) -> Any:
            x, y = wiring.step(matrices, x)
            return x, (x, y)

        x = lax.fori_loop(0, skipped, lambda _, x: step(x, None)[0], starts.T)
        return [part.transpose(2, 0, 1) for part in lax.scan(step, x, length=kept)[1]]

    return jax.vmap(one_net)(weights, starts)


_compiled = jit_on_one_core(_free_runs, "wiring", "kept")
