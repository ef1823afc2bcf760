"""How each run begins: its settings, its weights and its state."""

from typing import NamedTuple

import numpy as np

from oscdesign.training.rtrl.options import RtrlOptions
from oscdesign.values import Array

_FIRST_WEIGHTS = 0.1
_HIGHEST_PEAK = 1.6  # in levels
# No one setting suits every net and target, so the restarts spread over these ranges.
_LEVELS, _PROCESS_NOISES = (0.2, 0.5), (1e-4, 3e-3)
_NOISES, _TAPPED_NOISES = (0.005, 0.05), (0.002, 0.012)


class Settings(NamedTuple):
    level: float  # the amplitude that a sine has inside the net, where tanh cannot reach 1
    noise: float  # on the forced values, as a share of the level
    process_noise: float


_PAPER = Settings(0.2, 0.0, 1e-4)


class Start(NamedTuple):
    w: Array
    x: Array
    gain: Array  # from the visible units to the standardised channels
    wanted: Array  # the visible units after each step of a cycle
    settings: Settings


def start(options: RtrlOptions, seed: int, run: int) -> Start:
    """The weights depend on the seed and the run alone, so all trainers can begin alike."""
    wiring, settings = options.architecture, _settings(options, run)
    shape = options.target.standardised.at(options.phase)
    gain = np.maximum(np.sqrt(2), np.abs(shape).max(axis=0) / _HIGHEST_PEAK) / settings.level
    wanted = shape / gain
    w = np.random.default_rng([seed, run]).uniform(-_FIRST_WEIGHTS, _FIRST_WEIGHTS, wiring.weights)

    # The visible units and their taps start on the target, and the hidden ones at 0.
    x = np.zeros(wiring.size)
    taps = x[wiring.size - wiring.taps :].reshape(-1, wiring.layers[-1].units)
    taps[:, : options.visible] = wanted[-1 - np.arange(wiring.delays) % options.steps]
    for first in wiring.newest:
        x[first : first + options.visible] = wanted[-1]
    if options.pacemaker is not None and (run % 4 != 3 or not options.forced):
        _add_pacemaker(options, options.pacemaker, w, x)
    return Start(w, x, gain, wanted, settings)


def _settings(options: RtrlOptions, run: int) -> Settings:
    level, noise, process_noise = _PAPER
    if not options.plain:
        ranges = np.array([_LEVELS, _TAPPED_NOISES if options.tapped else _NOISES, _PROCESS_NOISES])
        # Steps of these irrational lengths fill a cube evenly, however few are taken.
        place = (0.25 + run / 1.220744 ** np.arange(1, 4)) % 1
        level, noise, process_noise = ranges[:, 0] * (ranges[:, 1] / ranges[:, 0]) ** place
        # Each cycle gets the same variance of both, however many steps it has.
        noise *= np.sqrt(100 / options.steps)
        process_noise = process_noise * 100 / options.steps
        if (
            options.trainer == "cg"
        ):  # its directions are conjugate only while the cost stays the same
            noise = 0.0
    return Settings(
        level,
        noise if options.noise is None else options.noise,
        process_noise if options.process_noise is None else options.process_noise,
    )


def _add_pacemaker(options: RtrlOptions, k: int, w: Array, x: Array) -> None:
    """Set layer k's last two units turning at the target's period.

    Hidden units otherwise take most of the training to find a rhythm, and often never do.
    """
    wiring, turn = options.architecture, 2 * np.pi / options.steps
    rows, cos, sin = wiring.matrices(w)[k][-2:], np.cos(turn), np.sin(turn)
    if not options.forced:  # with no teacher to drive it, its other weights would stop it
        rows[:] = 0
    rows[:, -3:-1] = (1 + turn / 2) * np.array([[cos, -sin], [sin, cos]])
    end = sum(layer.units for layer in wiring.layers[: k + 1] if layer.recurrent)
    x[end - 1] = np.sqrt(2 * turn)  # the radius at which tanh cancels that growth
