"""How well a free run matches a target: the shape error and P_ss."""

from dataclasses import dataclass

import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics import fourier
from oscdesign.numerics.arrays import RUNAWAY
from oscdesign.orbits.backends import rollout_of
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.model_file import ModelLike, as_system
from oscdesign.systems.system import System
from oscdesign.targets.target import Target
from oscdesign.values import Array

LAPS = 10
# Hagner et al. give no value. This one puts their "excellent", 95, at 7% error.
ALPHA_P = 10.0
_SHIFTS = 1024
_SEARCHED_HARMONICS = 128


@dataclass(frozen=True)
class Performance:
    """The two halves of P_ss, each from 0 to 100."""

    on_trajectory: float
    from_origin: float

    @property
    def p_ss(self) -> float:
        return (self.on_trajectory + self.from_origin) / 2


def p_ss_figures(halves: Performance | None) -> dict[str, float | None]:
    """Ready for JSON."""
    names = {"p_ss": "p_ss"} | {f"p_ss_{name}": name for name in ("on_trajectory", "from_origin")}
    return {key: getattr(halves, name, None) for key, name in names.items()}


def performance(model: ModelLike, target: Target) -> Performance:
    """P_ss of a flow or a map: 100·exp(−10 e²), with e the error over the last of ten laps.

    Laps are counted on the target's clock, so a wrong period costs points too.
    """
    return performance_of(rollout_of(as_system(model)), target)


def performance_of(rollout: Rollout, target: Target) -> Performance:
    model, dt = rollout.system, rollout.time_step(target.period)
    steps = max(1, round(target.period / dt))
    x = np.array([model.start, model.near_origin(target)])[:, None]
    for _ in range(LAPS):
        trails, x = rollout.trace(x, dt, steps)
    with np.errstate(over="ignore", invalid="ignore"):
        outputs = matching_outputs(model, target, trails)
    return Performance(*scores(target, np.arange(steps) * dt / target.period, outputs).tolist())


def scores(target: Target, phase: Array, outputs: Array) -> Array:
    """A half of P_ss for each lap of `outputs`, shaped (..., phases, channels)."""
    with np.errstate(over="ignore", invalid="ignore"):
        bounded = np.abs(target.standardise(outputs)).max(axis=(-2, -1)) < RUNAWAY
    error, _ = shape_error(target, phase, np.where(bounded[..., None, None], outputs, target.mean))
    return bounded * 100 * np.exp(-ALPHA_P * error**2)


def matching_outputs(model: System, target: Target, states: Array) -> Array:
    """The outputs that the target speaks of: by name, or in order where the counts agree."""
    outputs = np.asarray(model.outputs(states))
    if set(target.channels) <= set(model.channels):
        return outputs[..., [model.channels.index(name) for name in target.channels]]
    if len(target.channels) != len(model.channels):
        raise InputError(
            f"the target's channels ({', '.join(target.channels)}) match the model's "
            f"({', '.join(model.channels)}) neither by name nor in number"
        )
    return outputs


def shape_error(
    target: Target, phase: Array, outputs: Array, weights: Array | float = 1.0
) -> tuple[Array, Array]:
    """The RMS error in standard deviations at the best fractional shift, and that shift.

    `phase` is in cycles and covers about one. `outputs` is shaped (..., phases, channels), and
    is closest to the target at phase + shift. `weights` scale the moving channels' errors.
    """
    found = target.standardise(outputs)

    def squared_error(shift: Array) -> Array:
        miss = target.standardise(target.at(phase + shift[..., None])) - found
        return np.mean((weights * miss) ** 2, axis=(-2, -1))

    wanted = fourier.harmonics(target.standard)[: min(_SEARCHED_HARMONICS, len(phase) // 2 + 1)]
    waves = np.exp(2j * np.pi * np.outer(np.arange(len(wanted)), phase))
    overlap = np.fft.ifft(np.sum(weights**2 * wanted * (waves @ found), axis=-1), _SHIFTS).real
    shift = overlap.argmax(axis=-1) / _SHIFTS
    # Parabolas through the squared error finish the search between the grid's shifts.
    for width in (1 / _SHIFTS, 0.1 / _SHIFTS):
        left, middle, right = (squared_error(shift + side * width) for side in (-1, 0, 1))
        bend = np.where(left + right > 2 * middle, left + right - 2 * middle, np.inf)
        shift = shift + width * np.clip((left - right) / (2 * bend), -10, 10)
    return np.sqrt(squared_error(shift)), shift % 1
