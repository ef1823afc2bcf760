"""Many small continuous nets of one size, stepped side by side by one compiled loop."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import lax

from oscdesign.analysis.region import Box
from oscdesign.numerics.jax_scope import double_on_cpu, jit_on_one_core
from oscdesign.systems import flow
from oscdesign.systems.continuous import ContinuousNet
from oscdesign.systems.squash import squashed
from oscdesign.values import Array

_LANES = 2048  # runs in one call, which stay in the cache


@dataclass(frozen=True, eq=False)
class Family:
    """Each array has a first axis for the nets. States are shaped (nets, runs, size)."""

    W: Array
    tau: Array
    bias: Array
    alpha: Array
    squash: str

    @classmethod
    def of(cls, net: ContinuousNet) -> Self:
        """That net alone."""
        alpha = np.array([net.squash.alpha or 1.0])
        return cls(net.W[None], net.tau[None], net.bias[None], alpha, net.squash.name)

    def __len__(self) -> int:
        return len(self.W)

    def __getitem__(self, which: Array) -> Self:
        picked = {name: getattr(self, name)[which] for name in ("W", "tau", "bias", "alpha")}
        return replace(self, **picked)

    @cached_property
    def box(self) -> Box:
        return Box.around(self.W, self.bias)

    @cached_property
    def fastest_rate(self) -> Array:
        steepest = self.alpha / 2 if self.squash == "alpha" else np.ones(len(self))
        return flow.fastest_rate(self.W * steepest[:, None, None], self.tau)

    def velocity(self, x: Array) -> Array:
        """For states shaped (nets, size), or (nets, runs, size)."""
        runs = x.reshape(len(x), -1, x.shape[-1])
        synaptic = squashed(self.squash, runs, self.alpha[:, None, None]) @ self.W.mT
        found = flow.leaky_velocity(runs, synaptic, self.tau[:, None], self.bias[:, None])
        return found.reshape(x.shape)

    def trace(
        self, x: Array, duration: Array, step: Array, samples: int, dtype: type = float
    ) -> tuple[Array, Array]:
        """Each net's first run at even times, shaped (nets, samples, size), and every run's end.

        No net's step is longer than its `step`. The last sample is at the end. Single precision
        is three times as fast.
        """
        tile = int(np.clip(_LANES // x.shape[1], 1, 64))
        every = np.ceil(duration / step / samples)
        parts = [
            np.moveaxis(a, 0, -1).reshape(-1, len(x))
            for a in (self.W, self.tau / duration[:, None], self.bias, self.alpha, x.mT)
        ]
        # Each array handed to JAX costs as much as many steps, so they go as one.
        packed: Array = np.concatenate(parts, dtype=dtype)
        order = np.argsort(every, kind="stable")
        trails, ends = np.empty((len(x), samples, x.shape[2])), np.empty(x.shape)
        with double_on_cpu():
            for first in range(0, len(x), tile):
                which = order[first : first + tile]
                some = packed[:, np.resize(which, tile)]
                trail, end = _trace(some, int(every[which].max()), self.squash, x.shape[2], samples)
                trails[which] = np.asarray(trail).transpose(2, 0, 1)[: len(which)]
                ends[which] = np.asarray(end).T[: len(which)]
        return trails, ends


def _trace_tile(packed: Any, every: Any, squash: str, size: int, samples: int) -> Any:
    """The nets lie along the last axis, and so along the processor's vectors."""
    cuts = np.cumsum([size * size, size, size, 1]).tolist()
    W, tau, bias, alpha, x = jnp.split(packed, cuts)
    W, x = W.reshape(size, size, 1, -1), x.reshape(size, -1, packed.shape[1])

    dt = 1 / jnp.asarray(samples * every, packed.dtype)  # time is in units of the duration

    def velocity(x: Any) -> Any:
        firing = squashed(squash, x, alpha)
        synaptic = sum(W[:, j] * firing[j] for j in range(size))
        return flow.leaky_velocity(x, synaptic, tau[:, None], bias[:, None])

    def step(k: Any, carry: Any) -> Any:
        x = flow.rk4_step(velocity, carry[0], dt)
        return x, lax.dynamic_update_index_in_dim(carry[1], x[:, 0], k // every, 0)

    start = x, jnp.zeros((samples, size, packed.shape[1]), packed.dtype)
    x, trail = lax.fori_loop(0, samples * every, step, start)
    return trail, x


_trace = jit_on_one_core(_trace_tile, "squash", "size", "samples")
