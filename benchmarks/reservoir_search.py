"""The peer: a search over 96 ReservoirPy echo state networks, each judged by its free run.

python benchmarks/reservoir_search.py CYCLE.csv
"""

import sys
from itertools import product
from typing import NamedTuple

import numpy as np
from reservoirpy.mat_gen import uniform
from reservoirpy.nodes import Reservoir, Ridge

UNITS, SAMPLES, CYCLES, WARM_UP, FREE_STEPS = 100, 100, 20, 300, 2000
SETTINGS = list(product((0.1, 0.3), (0.5, 0.9), (0.1, 0.5), (1e-6, 1e-3), (0, 0.05, 0.2), (0, 1)))


class Net(NamedTuple):
    rate: float
    W: np.ndarray
    Win: np.ndarray
    bias: np.ndarray
    Wout: np.ndarray
    offset: np.ndarray
    x: np.ndarray

    def last_lap(self, x: np.ndarray) -> np.ndarray:
        """The loop is closed in plain NumPy, which is quicker than stepping the nodes."""
        rate, W, Win, bias, Wout, offset, _ = self
        outputs = np.empty((FREE_STEPS, len(offset)))
        for step in range(FREE_STEPS):
            outputs[step] = y = x @ Wout + offset
            x = (1 - rate) * x + rate * np.tanh(W @ x + Win @ y + bias)
        return outputs[-SAMPLES:]


def trained(
    cycle: np.ndarray, lr: float, sr: float, scaling: float, ridge: float, noise: float, seed: int
) -> Net:
    rng, series = np.random.default_rng(seed), np.tile(cycle, (CYCLES, 1))
    reservoir = Reservoir(
        UNITS,
        lr=lr,
        sr=sr,
        input_scaling=scaling,
        input_connectivity=1.0,
        bias=uniform(low=-0.5, high=0.5),
        seed=seed,
    )
    states = reservoir.run(series[:-1] + noise * rng.normal(size=series[1:].shape))
    readout = Ridge(ridge=ridge).fit(states, series[1:], warmup=WARM_UP)
    inner = reservoir.W.toarray(), reservoir.Win, reservoir.bias
    return Net(lr, *inner, readout.Wout, readout.bias, states[-1])


def search(cycle: np.ndarray) -> Net:
    def error(net: Net) -> float:
        lap, shifted = net.last_lap(net.x), (np.roll(cycle, k, axis=0) for k in range(SAMPLES))
        return min(np.mean((lap - wanted) ** 2) for wanted in shifted)

    return min((trained(cycle, *setting) for setting in SETTINGS), key=error)


if __name__ == "__main__":
    table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)[:, 1:]
    cycle = np.fft.irfft(np.fft.rfft(table, axis=0)[: SAMPLES // 2], SAMPLES, axis=0)
    search((cycle - cycle.mean(axis=0)) / cycle.std(axis=0))
