"""The rollout that JAX compiles, from the system's own rule. Importing this imports JAX."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from oscdesign.chunks import digest
from oscdesign.numerics.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.orbits.rollout import Rollout
from oscdesign.systems.equations import check_rule
from oscdesign.systems.system import System
from oscdesign.values import Array, unchecked

_LANES = 2048  # runs of a stack in one call, which stay in the cache


@dataclass(frozen=True)
class Dynamics:
    """A rule without its numbers. Equal ones share their compiled code."""

    key: Hashable
    system: System = field(compare=False)

    @classmethod
    def of(cls, system: System) -> "Dynamics":
        structure = system.structure
        if structure is None:
            check_rule(system)
            # The rule may read globals that have changed since it was last compiled.
            with double_on_cpu():
                traced = jax.make_jaxpr(lambda x, params: system.rebuilt(params).rule(x))(
                    system.start, {k: np.asarray(v, float) for k, v in system.params.items()}
                )
            structure = digest(str(traced), traced.consts)
        shapes = tuple((name, np.shape(value)) for name, value in system.params.items())
        return cls((type(system).__name__, structure, system.discrete, system.dt, shapes), system)

    def on_columns(self, method: str, packed: Any) -> Callable[..., Any]:
        """The system's `rule` or `step`, for states that run down the first axis.

        `packed` is from `pack`. If it is a stack's, the states' last axis has the members.
        """
        params, used, members = {}, 0, packed.shape[1:]
        for name, value in self.system.params.items():
            part = packed[used : used + np.size(value)]
            params[name], used = part.reshape(np.shape(value) + members), used + np.size(value)
        if self.system.vectorized:  # this is two or three times as fast as `vmap`
            if members:
                params = {name: value[..., None, :] for name, value in params.items()}
            return getattr(self.system.rebuilt(params), method)

        def one(params: Any, x: Any, *dt: Any) -> Any:
            return getattr(self.system.rebuilt(params), method)(x, *dt).astype(x.dtype)

        def many(x: Any, *dt: Any) -> Any:
            mapped: Any = one
            for axis in range(1, x.ndim):
                stacked = -1 if members and axis == x.ndim - 1 else None
                mapped = jax.vmap(mapped, (stacked, -1, *[-1 for _ in dt]), -1)
            return mapped(params, x, *(jnp.broadcast_to(each, x.shape[1:]) for each in dt))

        return many


def pack(system: System, members: tuple[int, ...] = ()) -> Array:
    """The parameters as one array. Each that is handed to JAX costs as much as many steps."""
    parts = [np.reshape(value, (-1, *members)) for value in system.params.values()]
    return np.concatenate([np.empty((0, *members)), *parts], dtype=float)


def fingerprint(system: System) -> str:
    """The same for the same system, in any process."""
    outputs = system.outputs(system.box.filled(system.size + 1))
    parts = system.box, system.start, system.period, outputs
    return digest(Dynamics.of(system).key, pack(system), *parts)


class CompiledRollout(Rollout):
    """A stack may step in single precision, which is three times as fast."""

    patience = 400_000
    dtype: type = float

    def __init__(self, system: System, stack: System | None = None) -> None:
        self.dynamics = Dynamics.of(system)
        super().__init__(system, stack)

    def in_single_precision(self) -> "CompiledRollout":
        return unchecked(self, dtype=np.float32) if self.system.single_precision else self

    @cached_property
    def packed(self) -> Any:
        with double_on_cpu():
            return jax.device_put(pack(self.system), jax.devices("cpu")[0])

    def field(self) -> Callable[[Array], Array]:
        def velocity(x: Array) -> Array:
            with jax.enable_x64(True):  # the parameters keep it on the CPU
                return np.asarray(_one_rule(self.dynamics, self.packed, x))

        return velocity

    def _velocity(self, x: Array, offsets: Array | None) -> tuple[Array, Array]:
        if self.system.vectorized:  # NumPy is done before JAX has compiled
            return super()._velocity(x, offsets)
        both = np.array(np.broadcast_arrays(x, 0 if offsets is None else offsets))
        both = both.reshape(2, -1, x.shape[-1]).mT
        count, found = both.shape[-1], np.empty(both.shape)
        tile = 1 if count == 1 else 1024  # each shape is compiled anew
        stack = None if self.stack is None else pack(self.stack, (len(x),))
        with double_on_cpu():
            for first in range(0, count, tile):
                lanes = np.minimum(first + np.arange(tile), count - 1)
                packed = self.packed if stack is None else stack[:, lanes // x.shape[-2]]
                found[..., lanes] = _rule(self.dynamics, packed, both[..., lanes])
        if self.system.discrete:
            found = (found - both) / self.system.dt
        return found[0].T.reshape(x.shape), found[1].T.reshape(x.shape)

    def _trace(
        self, x: Array, offsets: Array | None, dt: Array | float, samples: int, every: Array | int
    ) -> tuple[Array, Array, Array]:
        members, runs, size = x.shape
        states: Array = np.array(x.T[None], self.dtype)
        if offsets is not None:
            states = np.concatenate([states, offsets.transpose(1, 2, 0)[:, :, None]])
        dt, every = dt + np.zeros(members), every + np.zeros(members)
        trails = np.empty((members, samples, size))
        tile, block = members, 1 if samples == 1 and offsets is not None else 512
        stack: Array | None = None
        if self.stack is not None:
            tile, block = int(np.clip(_LANES // runs, 1, 64)), 1 if samples == 1 else 64
            stack = pack(self.stack, (members,)).astype(self.dtype)
        # Members that need as many steps go together.
        order = np.argsort(every, kind="stable")
        with double_on_cpu():
            for first in range(0, members, tile):
                which = order[first : first + tile]
                lanes, steps = which[np.arange(tile) % len(which)], every[which].max()
                packed, some = self.packed if stack is None else stack[:, lanes], states[..., lanes]
                for done in range(0, samples, block):
                    count = min(block, samples - done)
                    numbers = np.r_[count, steps, dt[lanes] / steps].astype(states.dtype)
                    traced = _trace(self.dynamics, packed, some, numbers, block)
                    # JAX would compile again if its own array came back in place of NumPy's.
                    trail, some = map(np.asarray, traced)
                    trail = trail[:count, :, : len(which)]
                    trails[which, done : done + count] = trail.transpose(2, 0, 1)
                states[..., which] = some[..., : len(which)]
        return trails, states[0].T.astype(float), states[1:, :, 0].transpose(2, 0, 1)


@partial(jax.jit, static_argnames="dynamics")
def _one_rule(dynamics: Dynamics, packed: Any, x: Any) -> Any:
    return dynamics.on_columns("rule", packed)(x)


@partial(jax.jit, static_argnames="dynamics")
def _rule(dynamics: Dynamics, packed: Any, both: Any) -> Any:
    return jnp.stack(jax.jvp(dynamics.on_columns("rule", packed), (both[0],), (both[1],)))


def _trace_block(dynamics: Dynamics, packed: Any, states: Any, numbers: Any, block: int) -> Any:
    """`states` is shaped (parts, size, runs, members). Parts after the first are its offsets."""
    (count, every), dt = numbers[:2].astype(int), numbers[2:]
    step = dynamics.on_columns("step", packed)

    def pushed(x: Any, offset: Any) -> Any:
        return jax.jvp(lambda x: step(x, dt), [x], [offset])

    def one_step(k: Any, carry: Any) -> Any:
        trail, x, offsets = carry
        if len(offsets):
            x, offsets = jax.vmap(pushed, (None, 0), (None, 0))(x, offsets)
        else:
            x = step(x, dt)
        return lax.dynamic_update_index_in_dim(trail, x[:, 0], k // every, 0), x, offsets

    trail = jnp.zeros((block, *states[0, :, 0].shape), states.dtype)
    trail, x, offsets = lax.fori_loop(0, count * every, one_step, (trail, states[0], states[1:]))
    return trail, jnp.concatenate([x[None], offsets])


_trace = jit_on_one_core(_trace_block, "dynamics", "block")
