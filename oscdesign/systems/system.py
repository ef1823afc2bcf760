"""A system is a rule, named parameters and a kind of time. The analysers use nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self, final

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.numerics.arrays import namespace, rk4_step
from oscdesign.systems.box import Box
from oscdesign.targets.target import Target
from oscdesign.values import Array, numbered, numbers, positive, unchecked

# Each component of a start "near the origin". The origin itself is often a fixed point.
NEAR_ORIGIN = 0.01


class TimeScales(NamedTuple):
    fastest_rate: Any  # a bound on the Jacobian's eigenvalues, in 1 / time
    slowest: Any  # time constant


class System(ABC):
    """A subclass gives `rule`, `params` and `bounds`, and for a map `discrete`.

        class VanDerPol(oscdesign.System):
            params = {"mu": 1.0}
            bounds = [(-3, 3), (-3, 3)]

            def rule(self, x):
                return jnp.array([x[1], self.params["mu"] * (1 - x[0] ** 2) * x[1] - x[0]])

    All else has a default. Treat a system as immutable: `with_params` gives a changed copy.
    """

    discrete = False
    dt: float = 1.0  # the time that a map's step takes
    bounds: ArrayLike  # (low, high) for each state, within which the attractors lie
    positive: tuple[str, ...] = ()  # the parameters that must stay above 0

    # What a fit knows of the dynamics. These are claims: nothing relies on them unchecked.
    x0: Array | None = None
    period: float | None = None
    target: Target | None = None

    # For speed. `vectorized` says that `rule` also takes NumPy arrays, real or complex, with any
    # trailing axes on the state and the parameters. So do `box` and `time_scales`.
    vectorized = False
    single_precision = False  # whether that is enough to scan its basins

    def __init_subclass__(cls) -> None:
        if overridden := {"step", "advance", "velocity"} & set(vars(cls)):
            raise TypeError(f"{min(overridden)} follows from a system's rule: override that")
        # What was promised of one rule does not hold for another.
        if "rule" in vars(cls):
            for name in {"vectorized", "time_scales", "structure", "roughly"} - set(vars(cls)):
                setattr(cls, name, vars(System)[name])

    @abstractmethod
    def rule(self, x: Any) -> Any:
        """dx/dt, or a map's next state, at one state. JAX must be able to trace it."""

    @cached_property
    def params(self) -> Mapping[str, Any]:
        """The rule's numbers or arrays, by name."""
        return {}

    def with_params(self, params: Mapping[str, ArrayLike]) -> Self:
        """A copy in which these parameters have new values."""
        changed = dict(self.params)
        for name, value in params.items():
            if name not in changed:
                raise InputError(f"{name!r} is not one of the parameters: {', '.join(changed)}")
            changed[name] = numbers(name, value, np.shape(changed[name]))
            if name in self.positive:
                positive(f"every {name}", changed[name].min())
        return self.rebuilt(changed)

    def rebuilt(self, params: Mapping[str, Any]) -> Self:
        """The same from all the parameters, unchecked, as JAX and stacks of systems need it."""
        return unchecked(self, params=params)

    def outputs(self, x: Any) -> Any:
        """The channels at states shaped (..., size)."""
        return x

    @cached_property
    def channels(self) -> tuple[str, ...]:
        count = np.shape(self.outputs(self.start))[-1]
        return numbered("x" if type(self).outputs is System.outputs else "y", count)

    @property
    def state_names(self) -> tuple[str, ...]:
        """Where the outputs are the states, they have the channels' names."""
        return self.channels if type(self).outputs is System.outputs else numbered("x", self.size)

    @property
    def moving(self) -> Array:
        """Which channels depend on the state."""
        return np.ones(len(self.channels), bool)

    @cached_property
    def notes(self) -> Mapping[str, Any]:
        """The channels' `units`, the `time_unit`, and whatever else is known of it."""
        return {}

    @property
    def box(self) -> Box:
        return Box.within(self.bounds)

    @property
    def size(self) -> int:
        """The length of the state."""
        return len(self.box.half)

    @property
    def start(self) -> Array:
        """x0, or else a state beside the middle of the box, where a fixed point often lies."""
        if self.x0 is not None:
            return numbers("x0", self.x0, (self.size,))
        return self.box.centre + NEAR_ORIGIN * self.box.half * np.linspace(1, 2, self.size)

    def near_origin(self, target: Target) -> Array:
        """The start off the trajectory that P_ss uses."""
        return np.full(self.size, NEAR_ORIGIN)

    @final
    def step(self, x: Any, dt: Any) -> Any:
        """A map's own step, or one of RK4. It takes states as `rule` does."""
        return self.rule(x) if self.discrete else rk4_step(self.rule, x, dt)

    @final
    def advance(self, x: Any, dt: Any = None) -> Any:
        """States shaped (..., size), one step later. A flow's step takes `dt`."""
        return self._over_rows(lambda x: self.step(x, dt), x)

    @final
    def velocity(self, x: Any) -> Any:
        """dx/dt at states shaped (..., size). For a map, the change in a step over its time."""
        change = self._over_rows(self.rule, x)
        return (change - x) / self.dt if self.discrete else change

    def _over_rows(self, function: Any, x: Any) -> Any:
        if self.vectorized:
            x = np.asarray(x) if isinstance(x, list | tuple) else x
            return function(namespace(x, *self.params.values()).asarray(x).T).T
        import jax.numpy as jnp

        return jnp.vectorize(function, signature="(n)->(n)")(jnp.asarray(x, float))

    # The rest is for a family that knows more of itself.

    @property
    def time_scales(self) -> TimeScales | None:
        """A flow's, if they hold at every state. Otherwise they are measured."""
        return None

    @property
    def structure(self) -> Hashable | None:
        """All that the rule depends on but its parameters. Otherwise the rule is traced."""
        return None

    def roughly(self) -> Self:
        """A cheaper rule that is nearly the same, for a first pass that is then checked."""
        return self

    @property
    def variables(self) -> dict[str, Array]:
        """What a sweep or a slider can set."""
        return {name: np.asarray(value, float) for name, value in self.params.items()}

    def with_variables(self, variables: Mapping[str, Array]) -> Self:
        return self.rebuilt(variables)

    def sliders(self, plane: tuple[int, int]) -> list[str]:
        """The explorer's default, named as `sweep` takes them."""
        return [name for name, value in self.variables.items() if not value.ndim]

    def leeway(self, name: str, value: float) -> float:
        """How far to each side a slider reaches."""
        return abs(value) or 1

    def spoilt(self, spoil: Any) -> Self:
        """With `spoil` applied to each array of weights. Time constants and the like are spared."""
        weights = {k: v for k, v in self.params.items() if k not in self.positive}
        return self.with_params({k: spoil(np.asarray(v, float)) for k, v in weights.items()})


def units_of(model: System) -> Mapping[str, Any]:
    """By channel. A note of that name may be a user's own, and hold anything."""
    units = model.notes.get("units")
    return units if isinstance(units, dict) else {}
