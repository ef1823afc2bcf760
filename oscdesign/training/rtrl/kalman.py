"""The three Kalman trainers. For each block b of the weights, every step does

    G_b = H_b P_b            A = (λ / η) I + Σ G_b H_bᵀ
    w_b ← w_b + G_bᵀ A⁻¹ e    P_b ← (P_b − G_bᵀ A⁻¹ G_b) / λ + Q I

GEKF has one block. NDEKF has one for each unit. MEKA has those blocks too, but no sum: each unit
is a filter of its own, with its own A.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from oscdesign.systems.architecture import Architecture
from oscdesign.training.rtrl.rtrl import Learner, Rtrl

FIRST_VARIANCE = 100.0
# Forgetting inflates P in directions that the data never excite, until the filter blows up.
MOST_VARIANCE = 1e4
FORGETTING_STEPS, RATE_STEPS = 200, 2000  # over which λ reaches its last value, and η reaches 1


class Filter(NamedTuple):
    P: tuple[Any, ...]  # groups of equal blocks, each shaped (blocks, size, size)
    steps: Any
    process_noise: Any  # Q
    forgetting: Any  # the first λ and the last
    rate: Any  # the first η


def first_filter(
    wiring: Architecture,
    trainer: str,
    process_noise: float,
    forgetting: tuple[float, float],
    rate: float,
) -> Filter:
    groups = [(1, wiring.weights)] if trainer == "gekf" else wiring.shapes
    P = tuple(np.tile(FIRST_VARIANCE * np.eye(size), (blocks, 1, 1)) for blocks, size in groups)
    return Filter(P, 0.0, process_noise, np.array(forgetting, float), rate)


def kalman_cycle(
    rtrl: Rtrl, learner: Learner, wanted: Any, teacher: Any, shared: bool = True
) -> tuple[Learner, Any]:
    """One training cycle. `shared` is false for MEKA."""
    memory = learner.memory
    counts = memory.steps + jnp.arange(len(wanted))
    first, last = memory.forgetting
    forgetting = first + (last - first) * jnp.minimum(counts / FORGETTING_STEPS, 1)
    rates = memory.rate + (1 - memory.rate) * jnp.minimum(counts / RATE_STEPS, 1)

    # Adding Q I on every step would cost a pass over P, so a cycle holds it as P + owed · I.
    def step(carry: Any, given: Any) -> Any:
        (w, trace, P, owed), (goal, forced, forget, rate) = carry, given
        trace, y, H = rtrl.step(w, trace, forced)
        error, H = goal - y, _by_block(H, P)
        G = [h @ p + owed * h for h, p in zip(H, P, strict=True)]
        A = [g @ h.mT for g, h in zip(G, H, strict=True)]
        if shared:
            A = [sum(a.sum(axis=0, keepdims=True) for a in A)] * len(A)
        changes, later = [], []
        for p, g, a in zip(P, G, A, strict=True):
            U, z = _whiten(a + forget / rate * np.eye(rtrl.visible), g, error)
            # A reduction would be a call of its own. These few terms fuse.
            changes.append(jnp.ravel(sum(U * z)))
            # This form keeps P exactly symmetric. Forgetting would amplify any rounding.
            later.append((p - sum(u[:, :, None] * u[:, None] for u in U)) * (1 / forget))
        owed = owed / forget + memory.process_noise
        return (w + jnp.concat(changes), trace, tuple(later), owed), error

    carry = learner.w, learner.trace, memory.P, jnp.zeros(())
    (w, trace, P, owed), errors = lax.scan(step, carry, (wanted, teacher, forgetting, rates))
    P = tuple(_bounded(p + owed * jnp.eye(p.shape[-1])) for p in P)
    return Learner(w, trace, memory._replace(P=P, steps=counts[-1] + 1)), jnp.mean(errors**2)


def _by_block(H: Any, P: tuple[Any, ...]) -> list[Any]:
    """H's columns for each group, shaped (blocks, visible, size)."""
    parts = jnp.split(H, np.cumsum([p.shape[0] * p.shape[1] for p in P[:-1]], dtype=int), axis=1)
    return [h.reshape(len(H), *p.shape[:2]).swapaxes(0, 1) for h, p in zip(parts, P, strict=True)]


def _whiten(A: Any, G: Any, error: Any) -> tuple[Any, Any]:
    """C⁻¹G and C⁻¹e, where A = C Cᵀ, with the visible units on the first axis.

    A call to LAPACK for each tiny A would cost more than the rest of the step, so this is
    Gaussian elimination on all blocks at once. A is positive-definite, and needs no pivoting.
    """
    count = len(error)
    small = jnp.concat([A, jnp.broadcast_to(error[:, None], (len(A), count, 1))], axis=2)

    def eliminate(rows: Any, k: Any) -> Any:
        scale = lax.rsqrt(rows[0][:, k, k, None])
        pivot, gain = (part[:, k] * scale for part in rows)
        factor = pivot[:, :count, None]
        rows = rows[0] - factor * pivot[:, None], rows[1] - factor * gain[:, None]
        return rows, (gain, pivot[:, count:])

    return lax.scan(eliminate, (small, G), np.arange(count))[1]


def _bounded(P: Any) -> Any:
    """The guard against windup: shrink each row and column whose variance is over the limit."""
    shrink = jnp.sqrt(MOST_VARIANCE / jnp.maximum(jnp.diagonal(P, 0, 1, 2), MOST_VARIANCE))
    return P * (shrink[:, :, None] * shrink[:, None])
