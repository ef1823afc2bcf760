"""The step's choices and loops, for JAX. Importing this module imports JAX."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from oscdesign.runtime.loop.ops import Ops


def _pick(condition: Any, one: Any, other: Any) -> Any:
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), one, other)


@partial(jax.custom_jvp, nondiff_argnums=(0, 4))
def _repeat(step: Callable[..., Any], x: Any, drive: Any, count: Any, most: int) -> Any:
    def turn(k: Any, x: Any) -> Any:
        return jnp.where(k < count, step(x, drive), x)

    return jax.lax.fori_loop(0, jnp.max(count).astype(int), turn, x)


@_repeat.defjvp
def _repeat_jvp(step: Callable[..., Any], most: int, values: Any, tangents: Any) -> Any:
    """A loop of unknown length cannot be run backwards, so derivatives take the longest one."""

    def bounded(x: Any, drive: Any) -> Any:
        def turn(k: Any, x: Any) -> Any:
            return jax.lax.cond(k < values[2], step, lambda x, _: x, x, drive)

        return jax.lax.fori_loop(0, most, jax.checkpoint(turn), x)

    return jax.jvp(bounded, values[:2], tangents[:2])


JAX = Ops(
    xp=jnp,
    perhaps=lambda condition: condition is not False,
    pick=_pick,
    either=lambda condition, one, other: jax.lax.cond(jnp.any(condition), one, other),
    clip=jnp.clip,
    column=lambda constant: constant,
    number=lambda value: jnp.asarray(value, float),
    index=lambda value: jnp.asarray(value).astype(int),
    atan2=jnp.arctan2,
    weighted=lambda weights, rows: sum(w * row for w, row in zip(weights, rows, strict=True)),
    repeat=_repeat,
    precise=partial(jax.default_matmul_precision, "highest"),
)
# For a step whose every array ends in an axis of environments. Under `vmap` that axis would come
# first, and short rows of neurons or channels would make the step four times as slow.
BATCHED = replace(JAX, column=lambda constant: constant[:, None])


def in_jax(state: Any) -> Any:
    return jax.tree.map(JAX.number, state)
