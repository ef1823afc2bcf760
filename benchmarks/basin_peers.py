"""Basin labels by heyoka, diffrax and SciPy. Each is given the attractors, as capture balls."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp

from oscdesign import Basins, ContinuousNet

Labeller = Callable[[np.ndarray], np.ndarray]  # starts shaped (size, count) to labels
LIMIT = 400.0  # in time


class Targets(NamedTuple):
    """The balls that our own scan trusts without repair, in the net's units."""

    weights: np.ndarray  # a state is in ball k where (weights @ x − x² @ metric)[k] > levels[k]
    metric: np.ndarray
    levels: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, basins: Basins) -> "Targets":
        box = basins.scanner.finder.box
        table = np.array(basins.scanner.careful.balls.table).reshape(-1, len(box.half) + 2)
        twice, thresholds, labels = np.split(table[np.isfinite(table[:, -2])], [-2, -1], axis=1)
        middle = box.centre / box.half
        levels = thresholds[:, 0] + twice @ middle + middle @ middle
        parts = (twice + 2 * middle) / box.half, box.half**-2, levels[:, None]
        return cls(*(part.astype(np.float32) for part in parts), labels.astype(np.int8))

    def __call__(self, x):
        """The labels of states shaped (size, count), or −1. It takes JAX arrays too."""
        inside = self.weights @ x - self.metric @ (x * x) > self.levels
        return (inside * (self.labels + 1)).max(axis=0) - 1


def heyoka(net: ContinuousNet, targets: Targets, lanes: int, tol: float, steps: int) -> Labeller:
    """Float32 Taylor batches. After every few steps, a captured lane takes the next start."""
    import heyoka as hy

    f, x = np.float32, [hy.expression(f"x{i}") for i in range(net.size)]
    squashed = [hy.tanh(state) for state in x]
    system = []
    for state, row, bias, tau in zip(x, net.W, net.bias, net.tau, strict=True):
        terms = [f(-w / tau) * s for w, s in zip(row, squashed, strict=True) if w]
        system.append((state, hy.sum([*terms, f(-1 / tau) * state, hy.expression(f(bias / tau))])))
    solver = hy.taylor_adaptive_batch(
        system,
        np.zeros((net.size, lanes), f),
        fp_type=f,
        tol=f(tol),
        fast_math=True,
    )

    def label(starts: np.ndarray) -> np.ndarray:
        count, state = starts.shape[1], solver.state
        # Lanes that have run out of starts go on with the last one, and write to a spare place.
        labels, which, taken, idle = np.full(count + 1, -1, np.int8), np.arange(lanes), lanes, 0
        state[:] = starts[:, :lanes]
        while idle < LIMIT and which.min() < count:
            for _ in range(steps):
                solver.step()
            found = targets(state)
            free = np.flatnonzero(found >= 0)
            labels[which[free]] = found[free]
            which[free] = fresh = np.minimum(np.arange(taken, taken + len(free)), count)
            state[:, free] = starts.take(fresh, axis=1, mode="clip")
            taken, idle = taken + len(free), idle + (taken >= count)
        return labels[:count]

    return label


def diffrax_vmap(net: ContinuousNet, targets: Targets) -> Labeller:
    """Float32 Tsit5 under `vmap`, each solve ended by an event."""
    import diffrax
    import jax
    import jax.numpy as jnp

    W, tau, bias = (jnp.asarray(part, np.float32) for part in (net.W, net.tau, net.bias))

    def one(start):
        end = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda t, x, _: (bias - x - W @ jnp.tanh(x)) / tau),
            diffrax.Tsit5(),
            0,
            LIMIT,
            0.3,
            start,
            stepsize_controller=diffrax.PIDController(1e-3, 1e-3),
            event=diffrax.Event(lambda t, y, args, **_: targets(y[:, None])[0] >= 0),
            throw=False,
        ).ys
        return targets(end.T)[0]

    batch = jax.jit(jax.vmap(one))
    return lambda starts: np.concatenate(
        [batch(part) for part in starts.T.reshape(-1, 256, net.size)]
    )


def scipy_loop(net: ContinuousNet, targets: Targets) -> Labeller:
    def one(x: np.ndarray) -> int:
        for _ in range(int(LIMIT / 5)):
            x = solve_ivp(lambda t, x: net.velocity(x), (0, 5), x, rtol=1e-4, atol=1e-4).y[:, -1]
            if (label := targets(x[:, None])[0]) >= 0:
                break
        return label

    return lambda starts: np.array([one(x) for x in starts.T.astype(float)])
