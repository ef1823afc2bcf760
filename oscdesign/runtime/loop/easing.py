"""The two ways in which one setting eases into another."""

from typing import Any, NamedTuple

from oscdesign.runtime.loop.ops import Number, Ops

SETTLING = 20.0  # time constants, after which a `Smooth` is within 1e-7 and is put at its goal


class Smooth(NamedTuple):
    """Follows a wanted value through two equal low-pass stages, so that its rate never jumps."""

    wanted: Any
    value: Any
    first: Any  # each stage's distance from the wanted value
    second: Any
    left: Number  # time constants until it has settled

    @staticmethod
    def at(value: Any) -> "Smooth":
        return Smooth(value, value, 0 * value, 0 * value, 0.0)

    def aimed(self, wanted: Any) -> "Smooth":
        moved = self.wanted - wanted
        return Smooth(wanted, self.value, self.first + moved, self.second + moved, SETTLING)

    def after(self, ops: Ops, lags: Number) -> "Smooth":
        """`lags` time constants later. A polynomial stands for exp, which is slow in firmware."""
        left = ops.clip(self.left - lags, 0.0, SETTLING)
        keep = ops.pick(left > 0, 1 / (1 + lags + lags * lags / 2), 0.0)
        second = (self.second + self.first * lags) * keep
        return Smooth(self.wanted, self.wanted + second, self.first * keep, second, left)

    @property
    def slope(self) -> Any:
        """Per time constant."""
        return self.first - self.second


class Blend(NamedTuple):
    """Moves to a goal over a set length, with a smooth start and end."""

    goal: Any
    value: Any
    span: Any  # from the goal to where it began
    left: Number  # the share of the length
    length: Number

    @staticmethod
    def at(value: Any) -> "Blend":
        return Blend(value, value, 0 * value, 0.0, 1.0)

    def aimed(self, ops: Ops, goal: Any, length: Number) -> "Blend":
        return Blend(goal, self.value, self.value - goal, 1.0, ops.clip(length, 1e-12, 1e12))

    def after(self, ops: Ops, by: Number) -> "Blend":
        left = ops.clip(self.left - by / self.length, 0.0, 1.0)
        value = self.goal + self.span * (left * left * (3 - 2 * left))
        return Blend(self.goal, value, self.span, left, self.length)

    @property
    def slope(self) -> Any:
        """Per unit of its length."""
        return self.span * (-6 * self.left * (1 - self.left) / self.length)
