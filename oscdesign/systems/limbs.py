"""A limb network: a copy of one small net for each limb, with their pacemakers coupled.

A limb's first two neurons are its pacemaker. With z = s(x₁) + i s(x₂), the delays φ and the
coupling k, limb a's pair of equations gains k · mean over b ≠ a of (e^(2πi(φ_b − φ_a)) z_b − z_a).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from oscdesign.errors import InputError
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.readout import Readout
from oscdesign.systems.system import System
from oscdesign.values import Array, between, names, numbers, positive


@dataclass(frozen=True, eq=False)
class Limbs:
    names: tuple[str, ...]
    delays: Array  # in cycles, of the gait that W holds
    coupling: float
    duty: float | None  # None for a swimmer
    neurons: int  # in each limb

    @classmethod
    def of(cls, model: System) -> Self | None:
        """From the model's notes, if it is a limb network."""
        notes = model.notes.get("limbs")
        if not isinstance(notes, dict) or not {"names", "delays", "coupling"} <= set(notes):
            return None
        delays = numbers('the "delays" of "limbs"', notes["delays"], (None,))
        count = len(delays)
        if (
            not isinstance(model, ContinuousNet)
            or not 4 <= 2 * count <= model.size
            or (model.size % count)
        ):
            raise InputError(f'its "limbs" lists {count}, which does not suit its neurons')
        listed = names('the "names" of "limbs"', notes["names"], count)
        coupling = positive('the "coupling" of "limbs"', notes["coupling"])
        duty = notes.get("duty") and between('the "duty" of "limbs"', notes["duty"], 0, 1)
        return cls(listed, delays, coupling, duty, model.size // count)

    def to_notes(self) -> dict[str, Any]:
        return {
            "names": list(self.names),
            "delays": self.delays.tolist(),
            "coupling": self.coupling,
            "duty": self.duty,
        }

    def __len__(self) -> int:
        return len(self.names)

    @property
    def pacemakers(self) -> Array:
        """The indices of each limb's first neuron, and then of each one's second."""
        first = self.neurons * np.arange(len(self))
        return np.r_[first, first + 1]

    @property
    def listening(self) -> Array:
        """The weights with which each neuron hears `field`."""
        return (
            -self.coupling / (len(self) - 1) * np.eye(len(self) * self.neurons)[:, self.pacemakers]
        )

    def field(self, firing: Any, turns: Any) -> Any:
        """The sum of every pacemaker, turned to each limb's own delay, ordered as `pacemakers`."""
        xp, (cos, sin) = firing.__array_namespace__(), turns
        first, second = firing[:: self.neurons], firing[1 :: self.neurons]
        real = (cos * first - sin * second).sum(axis=0)
        imaginary = (sin * first + cos * second).sum(axis=0)
        return xp.concat([cos * real + sin * imaginary, cos * imaginary - sin * real])

    @property
    def cross_weights(self) -> Array:
        """The part of W that depends on the delays."""
        turns = turns_of(self.delays)[..., None]
        return self.listening @ self.field(np.eye(len(self) * self.neurons), turns).round(14)

    @property
    def weights(self) -> Array:
        """All that the coupling adds to W."""
        own = np.isin(np.arange(len(self) * self.neurons), self.pacemakers)
        return self.cross_weights + np.diag(own * self.coupling * len(self) / (len(self) - 1))

    def angles(self, states: Array) -> Array:
        """Of each limb's pacemaker, in cycles. They run nearly as evenly as its phase."""
        first, second = states[..., :: self.neurons], states[..., 1 :: self.neurons]
        return np.arctan2(second, first) / (2 * np.pi)

    def one_of(self, net: ContinuousNet) -> ContinuousNet:
        """The first limb on its own, starting at its own phase 0 if the net does at its."""
        own = slice(self.neurons)
        W, x0 = (net.W - self.weights)[own, own], net.start[own]
        rows = net.readout.matrix[:, own].any(axis=1)
        readout = Readout(net.readout.matrix[rows, own], net.readout.offset[rows])
        return ContinuousNet(W, net.tau[own], net.bias[own], net.squash, readout, x0=x0)


def turns_of(delays: Any) -> Any:
    """Two rows: their cosines and sines."""
    xp, angles = delays.__array_namespace__(), 2 * np.pi * delays
    return xp.asarray([xp.cos(angles), xp.sin(angles)])
