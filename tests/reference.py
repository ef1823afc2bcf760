"""Measurements made with SciPy and plain formulas, sharing no code with the package."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import linear_sum_assignment
from scipy.signal import resample
from scipy.spatial import cKDTree


def field(net, external=0):
    squash = {
        "tanh": np.tanh,
        "linear": lambda x: x,
        "logistic": lambda x: 1 / (1 + np.exp(-x)),
        "relu": lambda x: np.maximum(x, 0),
        "alpha": lambda x: np.tanh(2 / (1 + np.exp(-net.squash.alpha * x)) - 1),
    }[net.squash.name]
    return lambda t, x: (-x - net.W @ squash(x) + net.bias) / net.tau + external


def solve(net, start, times, external=0):
    span = (0, times[-1])
    return solve_ivp(field(net, external), span, start, "DOP853", times, rtol=1e-11, atol=1e-12).y.T


def settled_cycle(net, guess, start=None, loops=40):
    """The period, and 256 states over it, from the times when x1 rises through its mean."""
    start = net.start if start is None else start
    end = solve(net, start, np.linspace(loops - 2, loops, 400) * guess)
    level = end[:, 0].mean()

    def rising(t, x):
        return x[0] - level

    rising.direction = 1
    run = solve_ivp(field(net), (0, 3 * guess), end[-1], events=rising, rtol=1e-10, atol=1e-12)
    period = np.diff(run.t_events[0])[0]
    return period, solve(net, end[-1], np.arange(256) * period / 256)


def first_harmonics(states):
    return 2 * np.fft.rfft(states, axis=0)[1] / len(states)


def numeric_jacobian(function, at, step=1e-6):
    nudges = step * np.eye(len(at))
    return np.array([(function(at + d) - function(at - d)) / (2 * step) for d in nudges]).T


def gait(seed, channels=3, rows=100):
    """A smooth made-up cycle with mixed offsets and scales."""
    rng = np.random.default_rng(seed)
    k = np.arange(1, 6)[:, None, None]
    angle = 2 * np.pi * np.arange(rows)[:, None] / rows
    waves = np.sin(k * angle + rng.uniform(0, 7, (5, 1, channels))) / k**2
    return waves.sum(axis=0) * 10 ** rng.uniform(-2, 2, channels) + rng.normal(size=channels)


def basin_labels(net, starts, attractors, dt=0.05, rounds=40):
    """By fine RK4 steps in double precision, until a start is within 0.01 of an attractor."""
    owners = np.concatenate(
        [[k] * (4096 if len(a.states) > 1 else 1) for k, a in enumerate(attractors)]
    )
    tree = cKDTree(
        np.vstack([resample(a.states, 4096) if len(a.states) > 1 else a.states for a in attractors])
    )
    labels, left, x = np.full(len(starts), -1), np.arange(len(starts)), starts.astype(float)

    def f(x):
        return (net.bias - x - np.tanh(x) @ net.W.T) / net.tau

    for k in range(rounds):
        for _ in range(200 + 40 * k):
            k1 = f(x)
            k2 = f(x + dt / 2 * k1)
            k3 = f(x + dt / 2 * k2)
            x = x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + f(x + dt * k3))
        distance, nearest = tree.query(x, distance_upper_bound=0.01)
        near = distance < 0.01
        labels[left[near]] = owners[nearest[near]]
        left, x = left[~near], x[~near]
        if not len(left):
            break
    return labels


def agreement(labels, wanted):
    """The share that agree, once each of our labels is paired with a different one of theirs."""
    table = np.zeros((labels.max() + 1, wanted.max() + 1))
    np.add.at(table, (labels[labels >= 0], wanted[labels >= 0]), 1)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(wanted)


def sides(net, starts, dt=0.05, duration=600):
    """For twins that mirror each other: the sign of the third state's mean, late in a plain run.

    Also gives whether that sign was the same in the third of the run before.
    """
    import jax

    def f(x):
        return (net.bias[:, None] - x - net.W @ jax.numpy.tanh(x)) / net.tau[:, None]

    def step(_, carry):
        x, total = carry
        k1 = f(x)
        k2 = f(x + dt / 2 * k1)
        k3 = f(x + dt / 2 * k2)
        return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + f(x + dt * k3)), total + x[2]

    with jax.enable_x64(True):
        x, signs = starts.T.astype(float), []
        for _ in range(3):
            x, total = jax.lax.fori_loop(0, round(duration / dt / 3), step, (x, 0 * x[0]))
            signs.append(np.sign(total))
    return signs[2], signs[1] == signs[2]
