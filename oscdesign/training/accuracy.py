"""How closely a free run follows each channel of its target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oscdesign.analysis.performance import shape_error
from oscdesign.targets.target import Target
from oscdesign.values import Array

DEFAULT_TOL = 0.01
LOST = 0.5  # an error from which an output no longer looks like its target


def allowances(target: Target, smoothed: bool = False) -> Array:
    """The error that each moving channel is allowed by default, in its standard deviations.

    A net that followed a mean cycle more closely than its standard error would only learn noise.
    """
    error = target.smoothed_error if smoothed else target.allowed_error
    if error is None:
        return np.full(target.moving.sum(), DEFAULT_TOL)
    return np.maximum(error[target.moving] / target.deviation[target.moving], DEFAULT_TOL)


def is_noisy(target: Target) -> bool:
    """Whether any channel is allowed more than the default tolerance."""
    return bool(allowances(target).max() > DEFAULT_TOL)


@dataclass(frozen=True, eq=False)
class Accuracy:
    """`outputs` and `wanted` have a row for each phase, and hold the moving channels."""

    target: Target
    outputs: Array
    wanted: Array

    @classmethod
    def of(cls, target: Target, outputs: Array) -> Self:
        """`outputs` covers one cycle evenly, from any phase."""
        phase = np.arange(len(outputs)) / len(outputs)
        _, shift = shape_error(target, phase, outputs, 1 / allowances(target))
        return cls(target, outputs[:, target.moving], target.at(phase + shift)[:, target.moving])

    @property
    def channels(self) -> tuple[str, ...]:
        return self.target.standardised.channels

    @cached_property
    def errors(self) -> Array:
        """RMS, in standard deviations."""
        return np.sqrt(np.mean((self.outputs - self.wanted) ** 2, axis=0)) / self._deviation

    @property
    def lost(self) -> Array:
        return self.errors > LOST

    @cached_property
    def peaks(self) -> Array:
        """The largest errors, in the channels' own units."""
        return np.abs(self.outputs - self.wanted).max(axis=0)

    @cached_property
    def overshoots(self) -> Array:
        """How far the outputs leave the recorded range, in the channels' own units."""
        low, high = self.target.extent[:, self.target.moving]
        beyond = np.maximum(self.outputs.max(axis=0) - high, low - self.outputs.min(axis=0))
        return np.maximum(beyond, 0)

    @property
    def overshoot_shares(self) -> Array:
        return self.overshoots / np.ptp(self.target.extent[:, self.target.moving], axis=0)

    @property
    def excess(self) -> float:
        """The RMS of the errors over their `allowances`: up to 1 is as close as the data fix."""
        return float(np.sqrt(np.mean((self.errors / allowances(self.target)) ** 2)))

    def figures(self) -> dict[str, Any]:
        """The worst channel of each kind, ready for JSON."""
        worst = int(np.argmax(self.peaks / self._deviation))
        furthest = int(np.argmax(self.overshoot_shares))
        overshoot = {
            "channel": self.channels[furthest],
            "size": float(self.overshoots[furthest]),
            "share": float(self.overshoot_shares[furthest]),
        }
        return {
            "peak_error": {"channel": self.channels[worst], "size": float(self.peaks[worst])},
            "overshoot": overshoot if overshoot["size"] else None,
        }

    @property
    def _deviation(self) -> Array:
        return self.target.deviation[self.target.moving]
