"""A user's own equations. Making one imports JAX."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oscdesign.errors import InputError
from oscdesign.systems.box import Box
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.system import System
from oscdesign.values import Array, names, numbers, positive

Rule = Callable[[Any, Mapping[str, Any]], Any]


class _Equations(System):
    def __init__(
        self,
        rule: Rule,
        params: Mapping[str, ArrayLike] | None = None,
        bounds: ArrayLike | None = None,
        *,
        x0: ArrayLike | None = None,
        channels: Sequence[str] | None = None,
    ) -> None:
        """
        Args:
            rule: A function of one state and the parameters, written with `jax.numpy`.
            params: Numbers or arrays by name, which `sweep` and `explore` can vary.
            bounds: (low, high) for each state: where the attractors lie, and starts are placed.
            x0: The first state of a run. By default one beside the middle of the bounds.
            channels: The states' names. By default x1, x2, …
        """
        if bounds is None:
            raise InputError("give `bounds`: (low, high) for each state, to place the starts in")
        if not isinstance(params, Mapping | None):
            raise InputError('`params` must be a dictionary, such as {"mu": 1.0}')
        self.function = rule
        self.params = {
            str(name): numbers(f"the parameter {name!r}", value, np.array(value, object).shape)
            for name, value in (params or {}).items()
        }
        self.x0 = None if x0 is None else numbers("`x0`", x0, (None,))
        self.bounds = Box.within(bounds, None if self.x0 is None else len(self.x0)).ends.T
        if channels is not None:
            self.channels = names("`channels`", channels, self.size)
        check_rule(self)

    def __repr__(self) -> str:
        params = {name: value.tolist() for name, value in self.variables.items()}
        return f"{type(self).__name__}(channels={self.channels}, params={params})"

    def rule(self, x: Any) -> Any:
        import jax.numpy as jnp

        found = jnp.asarray(self.function(jnp.asarray(x), self.params))
        return found.reshape(1) if self.size == found.size == 1 else found


class Flow(_Equations):
    """dx/dt = rule(x, params).

    Flow(lambda x, p: [x[1], p["mu"] * (1 - x[0] ** 2) * x[1] - x[0]], {"mu": 1}, [(-3, 3)] * 2)
    """


class Map(_Equations):
    """The next state is rule(x, params), and a step takes `dt`. The rest is as for `Flow`."""

    discrete = True

    def __init__(self, *args: Any, dt: float = 1.0, **options: Any) -> None:
        self.dt = positive("`dt`", dt)
        super().__init__(*args, **options)


def check_rule(system: System) -> None:
    """Refuse a rule that JAX cannot run, or would run wrongly."""
    import jax

    states = f"`bounds` has a range for {system.size} of the states"
    try:
        # JAX reads past the end of an array with no error, where NumPy raises one.
        with np.errstate(all="ignore"), suppress(AttributeError):
            if isinstance(system, _Equations):
                system.function(system.start.copy(), system.params)
        found = jax.eval_shape(
            lambda x, params: system.rebuilt(params).rule(x), system.start, system.variables
        )
    except IndexError as error:
        raise InputError(
            f"the rule reads past the end of the state or a parameter ({error}): {states}"
        ) from error
    except KeyError as error:
        raise InputError(
            f"the rule reads the parameter {error}, which `params` lacks: it is called as "
            "rule(state, params), with no time"
        ) from error
    except jax.errors.JAXTypeError as error:
        raise InputError(
            "JAX cannot trace the rule: write it with jax.numpy in place of numpy and math, and "
            "with jnp.where or jnp.maximum in place of if and max"
        ) from error
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the rule fails on a state and the parameters ({error}); {states}"
        ) from error
    if getattr(found, "shape", None) != (system.size,) or found.dtype.kind == "c":
        raise InputError(f"the rule must return a real array with a value for each state: {states}")


def driven(system: System, input: Array) -> System:
    """The dynamics of a flow with a constant input added to its dx/dt."""
    if not input.any():
        return system
    if isinstance(system, ContinuousNet) and system.vectorized:  # it stays a net, and needs no JAX
        return system.with_variables(system.variables | {"input": input})
    return Flow(
        lambda x, params: system.rebuilt(params).rule(x) + input,
        system.params,
        system.box.ends.T,
        x0=system.start,
    )
