"""Design an input that moves a rhythm's phase in a wanted way.

An input u·b changes the phase at the rate u·(Z·b), where Z is the phase response. So the weights b
are a least-squares fit of Z to what is wanted. Neurons that cannot move the phase get the weights
that best keep the outputs in shape meanwhile.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.numerics.arrays import rk4_step
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.phase import PHASES, phase_response
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import own_cycle
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.model_file import ModelLike, as_net
from oscdesign.systems.senses import Sense, check_name
from oscdesign.training.judge import MOST_OVERSHOOT
from oscdesign.values import Array, between, numbers, positive, unchecked

Response = Callable[[Array], ArrayLike] | ArrayLike
TOLERANCE = 0.3  # the error from which a sense no longer does what was asked
_RIDGE = 1e-3  # a closer fit by large weights that cancel would hold only for tiny inputs
_STRONGEST = 2.0  # the most change of rate at the edge of a sense's range
_ONSETS = 8  # phases at which trial inputs begin


@dataclass(frozen=True, eq=False, repr=False)
class SenseResult:
    """`wanted` and `found` are the change of rate for a small input, at even phases from 0."""

    model: ContinuousNet
    name: str
    sense: Sense
    wanted: Array
    found: Array
    overshoot: float  # the most by which inputs in its range took an output out of its own
    tol: float

    plot: ClassVar[Callable[..., Any]]  # `oscdesign.methods` attaches it

    @property
    def error(self) -> float:
        """RMS, as a share of the wanted response's."""
        return float(np.linalg.norm(self.found - self.wanted) / np.linalg.norm(self.wanted))

    @property
    def passed(self) -> bool:
        return self.error <= self.tol

    def figures(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "name": self.name,
            "passed": self.passed,
            "error": self.error,
            "values": self.sense.weights.shape[1],
            "overshoot": self.overshoot,
            "range": self.sense.range.tolist(),
        }


def towards(phase: float, gain: float = 1.0) -> Callable[[Array], Array]:
    """The response that holds a rhythm towards one phase: it hurries before it, and lags after."""
    between("`towards`", phase, 0, 1)
    return lambda now: -gain * np.sin(2 * np.pi * (now - phase))


def design_sense(
    model: ModelLike,
    name: str,
    response: Response,
    tol: float | None = None,
    max_input: float | None = None,
) -> SenseResult:
    """Add a named input to a continuous net. Check `result.passed`, and use `result.model`.

    Args:
        model: A continuous net. In a limb network, each limb gets a value and a phase of its own.
        name: The argument of `step` that feeds it. A sense of this name is replaced.
        response: The share by which an input of 1 should quicken the rhythm, at each phase: a
            function of phases from 0 to 1, or samples at even phases from 0.
        tol: The largest error to accept, as a share of the response. By default 0.3.
        max_input: The size to which inputs are held. By default, the largest that takes no output
            further out of its range than a tenth of that.
    """
    net = as_net(model, "a sense")
    if not isinstance(net, ContinuousNet):
        raise InputError("a discrete net has no external input, so it cannot have a sense")
    check_name(name)
    wanted, limbs, cycle = _sampled(response), Limbs.of(net), own_cycle(Rollout(net))
    one = net
    if limbs:
        one = limbs.one_of(replace(net, x0=cycle.shifted(limbs.delays[0]).states[0]))
        cycle = own_cycle(Rollout(replace(one, period=cycle.period)))
    weights, found = closest_weights(one, cycle, wanted)
    weights = _kept_in_shape(one, cycle, weights)
    sizes = _STRONGEST / np.abs(wanted).max() * 0.85 ** np.arange(32)
    if max_input is not None:
        sizes = positive("`max_input`", max_input) * 0.85 ** np.arange(8)
    overshoots = np.maximum.accumulate(_overshoots(one, cycle, weights, sizes)[::-1])[::-1]
    k = 0 if max_input else min(int(np.sum(overshoots > MOST_OVERSHOOT)), len(sizes) - 1)
    each = np.eye(len(limbs) if limbs else 1)
    sense = Sense(np.kron(each, weights[:, None]), sizes[k] * np.array([-1, 1]))
    tol = TOLERANCE if tol is None else positive("`tol`", tol)
    return SenseResult(
        with_sense(net, name, sense), name, sense, wanted, found, float(overshoots[k]), tol
    )


def with_sense(net: ContinuousNet, name: str, sense: Sense) -> ContinuousNet:
    known = net.notes.get("senses", {})
    if not isinstance(known, dict):
        raise InputError('the model has a note of its own called "senses": rename that')
    return replace(net, notes={**net.notes, "senses": known | {name: sense.to_notes()}})


def closest_weights(net: ContinuousNet, cycle: Attractor, wanted: Array) -> tuple[Array, Array]:
    """What an input of 1 should add to each bias, and the response that this gives."""
    swing = cycle.states.std(axis=0)  # each neuron is pushed in proportion to it
    each = phase_response(Rollout(net), cycle) * cycle.period / net.tau * swing
    gram = each.T @ each
    ridge = _RIDGE * np.linalg.eigvalsh(gram)[-1] * np.eye(net.size)
    found = np.linalg.solve(gram + ridge, each.T @ wanted)
    found[np.abs(found) < 1e-6 * np.abs(found).max()] = 0  # neurons that cannot move the phase
    return found * swing, each @ found


def _kept_in_shape(net: ContinuousNet, cycle: Attractor, weights: Array) -> Array:
    """With weights on the other neurons that cancel what they can of the outputs' distortion."""
    swing, small = cycle.states.std(axis=0), 1e-4
    free = np.flatnonzero((weights == 0) & (swing > 0))
    if not len(free):
        return weights
    drives = small * np.c_[0 * weights, weights, np.diag(swing)[:, free]]
    (plain, *others), outputs = _driven(net, cycle, drives, 2), net.outputs
    # The phase is meant to move, so leave out what the input does along the cycle.
    heading, pushed = net.velocity(plain), (others[0] - plain) / small
    paced = weights != 0
    along = np.sum(pushed * heading * paced, axis=-1) / np.sum(heading**2 * paced, axis=-1)
    changes = [
        pushed - along[..., None] * heading,
        *((each - plain) / small for each in others[1:]),
    ]
    scale = np.maximum(outputs(cycle.states).std(axis=0), 1e-300)
    misfit, *cures = (
        np.ravel((each @ net.readout.matrix.T / scale)[..., net.moving]) for each in changes
    )
    gram = np.array(cures) @ np.transpose(cures)
    ridge = (1e-3 * len(misfit) + 1e-12 * gram.trace()) * np.eye(len(free))
    return weights - np.diag(swing)[:, free] @ np.linalg.solve(
        gram + ridge, np.array(cures) @ misfit
    )


def _overshoots(net: ContinuousNet, cycle: Attractor, weights: Array, sizes: Array) -> Array:
    """For each size, of either sign, held or as a pulse: as a share of the outputs' ranges."""
    drives, steady = np.outer(weights, np.r_[sizes, -sizes]), net.outputs(cycle.at_phases(512))
    low, high, found = steady.min(axis=0), steady.max(axis=0), []
    for held in (0.3, 2):
        outputs = net.outputs(_driven(net, cycle, drives, held))
        beyond = np.maximum(outputs - high, low - outputs)[..., net.moving]
        found.append((beyond / (high - low + 1e-300)[net.moving]).max(axis=(1, 2, 3)))
    return np.nan_to_num(np.reshape(found, (4, -1)), nan=np.inf).max(axis=0).clip(0)


def _driven(net: ContinuousNet, cycle: Attractor, drives: Array, held: float) -> Array:
    """Runs with each column added to the bias for `held` laps, then one lap without.

    They are shaped (drives, onsets, steps, neurons).
    """
    period, lap = cycle.period or 0, cycle.states
    dt, onsets = Rollout(net).time_step(period), lap[np.arange(_ONSETS) * len(lap) // _ONSETS]
    x, states = np.tile(onsets.T, drives.shape[1]), []
    driven = unchecked(net, bias=net.bias[:, None] + np.repeat(drives, _ONSETS, axis=1))
    with np.errstate(all="ignore"):
        for step in range(round((held + 1) * period / dt)):
            states.append(x := rk4_step((driven if step * dt < held * period else net).rule, x, dt))
    return np.transpose(states, (2, 0, 1)).reshape(-1, _ONSETS, len(states), net.size)


def _sampled(response: Response) -> Array:
    phases = np.arange(PHASES) / PHASES
    given = np.atleast_1d(response(phases) if callable(response) else response)
    samples = numbers("`response`", given, (None,))
    if not samples.any():
        raise InputError("`response` is 0 at every phase, so there is nothing to design")
    return np.interp(phases, np.arange(len(samples)) / len(samples), samples, period=1)
