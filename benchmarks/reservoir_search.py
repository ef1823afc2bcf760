"""The peer: a search over 96 ReservoirPy echo state networks, each judged by its free run.

python benchmarks/reservoir_search.py CYCLE.csv
"""

import sys
from itertools import product

import numpy as np
from reservoirpy.mat_gen import uniform
from reservoirpy.nodes import Reservoir, Ridge

UNITS, SAMPLES, CYCLES, WARM_UP, FREE_STEPS = 100, 100, 20, 300, 2000
SETTINGS = list(product((0.1, 0.3), (0.5, 0.9), (0.1, 0.5), (1e-6, 1e-3), (0, 0.05, 0.2), (0, 1)))


def free_run_error(
    cycle: np.ndarray, lr: float, sr: float, scaling: float, ridge: float, noise: float, seed: int
) -> float:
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
    # The loop is closed in plain NumPy, which is quicker than stepping the nodes.
    W, x, outputs = reservoir.W.toarray(), states[-1], np.empty((FREE_STEPS, cycle.shape[1]))
    for step in range(FREE_STEPS):
        outputs[step] = y = x @ readout.Wout + readout.bias
        x = (1 - lr) * x + lr * np.tanh(W @ x + reservoir.Win @ y + reservoir.bias)
    shifted = (np.roll(cycle, shift, axis=0) for shift in range(SAMPLES))
    return min(np.sqrt(np.mean((outputs[-SAMPLES:] - wanted) ** 2)) for wanted in shifted)


def main(path: str) -> None:
    table = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    cycle = np.fft.irfft(np.fft.rfft(table, axis=0)[: SAMPLES // 2], SAMPLES, axis=0)
    cycle = (cycle - cycle.mean(axis=0)) / cycle.std(axis=0)
    print(f"error {min(free_run_error(cycle, *setting) for setting in SETTINGS):.2%}")


if __name__ == "__main__":
    main(sys.argv[1])
