"""The sizes, indices and small tables that the C needs beside its nets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oscdesign.runtime.loop.filter_bank import FILTERS, RESTART_SHIFTS, RESTARTED, priors
from oscdesign.runtime.loop.follower import KNOTS
from oscdesign.runtime.loop.setup import Setup
from oscdesign.runtime.loop.wearer import templates_of
from oscdesign.targets.gaits import gaits_for
from oscdesign.values import Array


@dataclass(frozen=True, eq=False)
class Layout:
    setup: Setup
    followed: tuple[str, ...]

    @cached_property
    def sizes(self) -> dict[str, int]:
        setup, first = self.setup, self.setup.prepared[0]
        return {
            "OUTPUTS": len(setup.channels),
            "GAITS": len(setup.prepared),
            "FEET": setup.feet,
            "LEGS": setup.legs,
            "LIMBS": len(setup.limbs) if setup.limbs else 0,
            "SENSED": first.playback.runner.senses.shape[1],
            "FOLLOWED": len(self.followed),
            "RECORDINGS": len(first.speeds),
            "STATES": setup.states,
            "WIDTH": max(gait.playback.checkpoints.shape[1] for gait in setup.prepared),
            "SIGNALS": len(first.playback.runner.offset),
            "FILTERS": FILTERS,
            "KNOTS": KNOTS,
        }

    @property
    def indices(self) -> dict[str, dict[str, int]]:
        """The user's names, under the word that their macros begin with."""
        setup = self.setup
        listed = {
            "OUT": setup.channels,
            "GAIT": self._delays or setup.names,
            "LIMB": setup.limbs.names if setup.limbs else (),
            "FOLLOW": self.followed,
        }
        indices = {word: {n: k for k, n in enumerate(names)} for word, names in listed.items()}
        return indices | {"SENSE": {name: place.start for name, (place, _) in setup.senses.items()}}

    @property
    def floats(self) -> dict[str, Array]:
        setup, governor = self.setup, self.setup.governor
        tables = {"ACCELERATION": setup.acceleration, "SPEEDS": setup.prepared[0].speeds}
        tables["EXTENT"] = setup.extent
        if governor.limits is not None:
            tables["LOWEST"] = _inside(governor.limits[0], np.inf)
            tables["HIGHEST"] = _inside(governor.limits[1], -np.inf)
        if governor.max_rate is not None:
            tables["MAX_RATE"] = _inside(governor.max_rate, -np.inf)
        if setup.senses:
            ranges = [ends for at, ends in setup.senses.values() for _ in range(at.start, at.stop)]
            tables["LEAST_SENSED"], tables["MOST_SENSED"] = np.transpose(ranges)
        if setup.commands:
            tables |= {"COMMANDS": setup.commands.values, "SHARES": setup.commands.knots}
        if setup.limbs:
            tables["DELAYS"] = np.array(list(self._delays.values()))
        if self.followed:
            found = templates_of(setup, self.followed)
            tables |= {"FOLLOWED_MEAN": found.mean, "FOLLOWED_DEVIATION": found.deviation}
            tables |= {"CYCLES": found.cycles, "LONGEST_QUIET": np.array([found.longest_quiet])}
            names = "FIRST_VARIANCE", "DRIFT", "LEAST_UNKNOWN", "MOST_UNKNOWN"
            tables |= dict(zip(names, priors(len(self.followed)), strict=True))
            tables["RESTART_SHIFTS"] = RESTART_SHIFTS
        return tables

    @property
    def counts(self) -> dict[str, list[int]]:
        counts = {"RESTARTED": RESTARTED.tolist()} if self.followed else {}
        if self.followed and self.setup.limbs:
            counts["FOLLOWED_LIMB"] = templates_of(self.setup, self.followed).limbs.tolist()
        return counts

    @property
    def _delays(self) -> dict[str, Array]:
        """Of a limb network's own gait, and of the named ones that it can slide to."""
        if not (limbs := self.setup.limbs):
            return {}
        named = {name: np.array(gait.offsets) for name, gait in gaits_for(limbs.names).items()}
        return {self.setup.names[0]: limbs.delays} | named


def _inside(limits: Array, inwards: float) -> Array:
    """Rounded to floats on the safe side."""
    near = limits.astype(np.float32)
    outside = (limits - near) * np.sign(inwards) > 0
    return np.where(outside, np.nextafter(near, np.float32(inwards)), near)
