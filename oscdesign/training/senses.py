"""Design an input that moves a rhythm's phase in a wanted way.

An input u·b changes the phase at the rate u·(Z·b), where Z is the phase response. So the weights b
are a least-squares fit of Z to what is wanted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.orbits.attractor import Attractor
from oscdesign.orbits.phase import PHASES, phase_response
from oscdesign.orbits.rollout import Rollout
from oscdesign.orbits.settle import own_cycle
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.model_file import ModelLike, as_net
from oscdesign.systems.senses import Sense, check_name
from oscdesign.values import Array, numbers, positive

Response = Callable[[Array], ArrayLike] | ArrayLike
TOLERANCE = 0.3  # the error from which a sense no longer does what was asked
_RIDGE = 1e-3  # a closer fit by large weights that cancel would hold only for tiny inputs
_STRONGEST = 2.0  # the change of rate at the edge of a sense's range


@dataclass(frozen=True, eq=False, repr=False)
class SenseResult:
    """`wanted` and `found` are the change of rate for a small input, at even phases from 0."""

    model: ContinuousNet
    name: str
    sense: Sense
    wanted: Array
    found: Array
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
            "range": self.sense.range.tolist(),
        }


def towards(phase: float, gain: float = 1.0) -> Callable[[Array], Array]:
    """The response that holds a rhythm towards one phase: it hurries before it, and lags after."""
    return lambda now: -gain * np.sin(2 * np.pi * (now - phase))


def design_sense(
    model: ModelLike, name: str, response: Response, tol: float | None = None
) -> SenseResult:
    """Add a named input to a continuous net. Check `result.passed`, and use `result.model`.

    Args:
        model: A continuous net. In a limb network, each limb gets a value and a phase of its own.
        name: The argument of `step` that feeds it. A sense of this name is replaced.
        response: The share by which an input of 1 should quicken the rhythm, at each phase: a
            function of phases from 0 to 1, or samples at even phases from 0.
        tol: The largest error to accept, as a share of the response. By default 0.3.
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
    most = _STRONGEST / np.abs(wanted).max()
    sense = Sense(np.kron(np.eye(len(limbs or "1")), weights[:, None]), np.array([-most, most]))
    tol = TOLERANCE if tol is None else positive("`tol`", tol)
    return SenseResult(with_sense(net, name, sense), name, sense, wanted, found, tol)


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


def _sampled(response: Response) -> Array:
    phases = np.arange(PHASES) / PHASES
    given = np.atleast_1d(response(phases) if callable(response) else response)
    samples = numbers("`response`", given, (None,))
    if not samples.any():
        raise InputError("`response` is 0 at every phase, so there is nothing to design")
    return np.interp(phases, np.arange(len(samples)) / len(samples), samples, period=1)
