"""A control loop for many environments at once. Importing this module imports JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from oscdesign.errors import InputError
from oscdesign.numerics.jax_scope import jit_on_one_core
from oscdesign.runtime.loop.control_loop import ControlLoop
from oscdesign.runtime.loop.state import State
from oscdesign.values import Array


class Batch:
    """Calls the loop's methods, compiled, on arrays whose last axis is the environments."""

    def __init__(self, loop: ControlLoop, size: int) -> None:
        self.loop, self.size = loop, size

    def init(self) -> State:
        def tiled(leaf: Any) -> Any:
            return jax.device_put(np.repeat(np.asarray(leaf)[..., None], self.size, axis=-1))

        return jax.tree.map(tiled, self.loop.init())

    def step(self, state: State, **controls: Any) -> tuple[State, Array]:
        state, outputs = _STEP(self.loop, state, self._for_each(controls, None))
        return state, np.array(outputs)

    def read(self, name: str, state: State) -> Array:
        return np.array(_READ(self.loop, name, state))

    def command(self, name: str, state: State, envs: Any, **arguments: Any) -> State:
        """Only for the environments `envs`, which are indices or a mask, or None for all."""
        if "gait" in arguments:
            arguments["gait"] = self._gaits(arguments["gait"])
        if "measured" in arguments:  # by channel, whose names are no arguments of ours
            measured = arguments.pop("measured")
            values = {
                key: self._shaped(key, np.asarray(v, float), None, None)
                for key, v in measured.items()
            }
            return _FOR_ALL(self.loop, name, state, {"measured": values})
        if envs is None:
            return _FOR_ALL(self.loop, name, state, self._for_each(arguments, None))
        envs = self._indices(envs)
        values = self._for_each(arguments, envs)
        if not len(envs):
            return state
        # Each length compiles afresh, so the list is repeated to fill one of only two.
        few = -(-self.size // 16)
        rows = np.resize(np.arange(len(envs)), few if len(envs) <= few else self.size)
        values = {key: each[rows] for key, each in values.items()}
        return _FOR_SOME(self.loop, name, state, envs[rows], values)

    def _gaits(self, gaits: Any) -> Any:
        """As the loop takes them: indices, or for limbs rows of delays."""
        listed = np.asarray(gaits, object)
        are_delays = self.loop.setup.limbs and listed.ndim and not isinstance(listed.flat[0], str)
        if listed.ndim > (1 if are_delays else 0):
            return [self.loop.goal_of(gait) for gait in listed.tolist()]
        return [self.loop.goal_of(gaits)]

    def _indices(self, envs: Any) -> Array:
        if np.asarray(envs).dtype != bool and len(np.unique(envs)) < np.size(envs):
            raise InputError("`envs` has an index twice: if it is a mask, give it as booleans")
        try:
            return np.arange(self.size)[np.asarray(envs) if np.size(envs) else []].ravel()
        except IndexError:
            raise InputError(
                f"`envs` must be indices under {self.size}, or a mask of that length"
            ) from None

    def _for_each(self, arguments: dict[str, Any], envs: Array | None) -> dict[str, Array]:
        setup = self.loop.setup
        # The arguments that have a value for each channel, neuron or foot. 0 is any number.
        widths = {name: place.stop - place.start for name, (place, _) in setup.senses.items()}
        widths |= {"input": setup.states, "change": setup.states, "down": 0, "touchdowns": 0}
        widths |= dict.fromkeys(("amplitude", "pose"), len(setup.channels))
        widths |= {"gait": 0} if setup.limbs else {}
        return {
            name: self._shaped(name, np.asarray(value, float), envs, widths.get(name))
            for name, value in arguments.items()
            if value is not None
        }

    def _shaped(self, name: str, value: Array, envs: Array | None, width: int | None) -> Array:
        """With a first axis of the environments `envs`, or of all."""
        rows = {self.size, self.size if envs is None else len(envs)}
        if width is not None and value.ndim == 1:
            if len(value) == width and len(value) in rows - {1}:
                raise InputError(
                    f"{len(value)} values of {name} could be one for each environment, or the same "
                    f"for all: shape them ({len(value)}, 1) or (1, {len(value)})"
                )
            value = value[None] if width in (0, len(value)) else value[:, None]
        elif not value.ndim:
            value = value.reshape(1 if width is None else (1, 1))
        if value.ndim != (1 if width is None else 2) or len(value) not in rows | {1}:
            raise InputError(
                f"{name} must be the same for all, or have a first axis of {min(rows)} "
                f"environments, but its shape is {value.shape}"
            )
        count = self.size if envs is None else len(envs)
        if len(value) not in (1, count):
            value = value[envs]
        return np.broadcast_to(value, (count, *value.shape[1:]))


def _step(loop: ControlLoop, state: State, controls: dict[str, Any]) -> Any:
    later, outputs = loop.step(state, **{name: each.T for name, each in controls.items()})
    # What the step has set to a constant must regain its axis of environments.
    later = jax.tree.map(lambda new, old: _strong(jnp.broadcast_to(new, old.shape)), later, state)
    return later, outputs.T


def _read(loop: ControlLoop, name: str, state: State) -> Any:
    return jax.vmap(getattr(loop, name), -1)(state)


def _for_all(loop: ControlLoop, name: str, state: State, arguments: dict[str, Any]) -> Any:
    def one(state: State, arguments: dict[str, Any]) -> Any:
        return jax.tree.map(_strong, getattr(loop, name)(state, **arguments))

    return jax.vmap(one, (-1, 0), -1)(state, arguments)


def _for_some(loop: ControlLoop, name: str, state: State, envs: Any, arguments: Any) -> Any:
    some = _for_all(loop, name, jax.tree.map(lambda leaf: leaf[..., envs], state), arguments)
    return jax.tree.map(lambda leaf, new: leaf.at[..., envs].set(new), state, some)


def _strong(leaf: Any) -> Any:
    """A Python float would become a weakly typed array, for which `jit` would compile again."""
    return jnp.asarray(leaf).astype(float)


_STEP = jit_on_one_core(_step, "loop")
_READ, _FOR_ALL, _FOR_SOME = (
    jit_on_one_core(function, "loop", "name") for function in (_read, _for_all, _for_some)
)
