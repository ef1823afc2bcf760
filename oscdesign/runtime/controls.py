"""The parts of the stepper that ease one setting into another."""

import math

from oscdesign.values import Array

MOST_SPEED, MOST_AMPLITUDE = 10.0, 10.0
SMOOTHING = 0.08  # periods; the default time constant of speed and amplitude
AIRBORNE = 0.08  # cycles that a foot must be up for, so that a bounce is no new step
# The lock's gains per cycle, the most that one reading may teach it, and its limits on the pace.
KP, KI, TRUST, SLOWEST, FASTEST = 2.5, 1.6, 0.7, 0.3, 2.5
PATIENCE = 3.0  # cycles without a reading before it lets go


class Smooth:
    """Follows a wanted value through two low-pass stages, so that its rate never jumps."""

    def __init__(self, keep: float) -> None:
        self.keep = keep  # the share of each stage's distance that is left after a tick
        self.wanted = self.value = 1.0
        self.change = 0.0  # in the last tick
        self._first = self._second = 0.0  # each stage's distance from the wanted value

    def jump(self, wanted: float) -> None:
        self.wanted = self.value = wanted

    def follow(self, wanted: float) -> float:
        if (moved := self.wanted - wanted) or self._second or self.change:
            self._first = (self._first + moved) * self.keep
            self._second = self._first + (self._second + moved - self._first) * self.keep
            if abs(self._first) + abs(self._second) < 1e-7:
                self._first = self._second = 0.0
            value = wanted + self._second
            self.wanted, self.value, self.change = wanted, value, value - self.value
        return self.value


class Blend:
    """Moves `value` to a goal with a smooth start and end. A new goal starts from where it is."""

    def __init__(self, value: Array) -> None:
        self.value = self._goal = value
        self._span = 0 * value
        self.left, self._length, self._pace = 0.0, 1.0, 0.0

    def aim(self, goal: Array, length: float) -> None:
        self._goal, self._span, self.left, self._length = goal, self.value - goal, 1.0, length

    def advance(self, by: float) -> None:
        self._pace = by / self._length if by < self._length else 1.0
        self.left = max(0.0, self.left - self._pace)
        self.value = self._goal + self._span * (self.left**2 * (3 - 2 * self.left))

    @property
    def change(self) -> Array:
        """The rate of change, per tick."""
        return self._span * (-6 * self.left * (1 - self.left) * self._pace)


class Lock:
    """A phase-locked loop. It takes readings at every tick, or as seldom as once in a cycle."""

    def __init__(self) -> None:
        self.engaged = False
        self._phase_error = self._integral = self._since = 0.0

    def read(self, error: float) -> None:
        """`error` is how far the outside rhythm is ahead, in cycles."""
        self._phase_error = error - math.floor(error + 0.5)
        gain = KI * self._since / (1 + KI * self._since / TRUST) / max(1, self._since)
        integral = self._integral + gain * self._phase_error
        self._integral = min(max(integral, SLOWEST - 1), FASTEST - 1)
        self._since, self.engaged = 0.0, True

    def pace(self, cycles: float) -> float:
        """What to multiply the speed by, for a tick that would otherwise cover these cycles."""
        pace = 1 + self._integral + KP * self._phase_error
        self._phase_error /= 1 + KP * cycles
        self._since += cycles
        if self._since > PATIENCE:
            self._integral /= 1 + cycles
            if abs(self._integral) < 1e-6:
                self.engaged, self._phase_error, self._integral, self._since = False, 0.0, 0.0, 0.0
        return min(max(pace, SLOWEST), FASTEST)
