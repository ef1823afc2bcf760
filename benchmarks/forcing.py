"""Teacher forcing: polished ellipses measured by SciPy.

python benchmarks/forcing.py
"""

import sys

import numpy as np
from common import ROOT, heading, row

from oscdesign import fit

sys.path.append(str(ROOT / "tests"))
from reference import first_harmonics, settled_cycle  # noqa: E402


def polished(count: int = 30) -> None:
    heading("Condition of A", "Passed", "Period", "Amplitude", "Ratio", "Lag", "Floquet", "Error")
    rng = np.random.default_rng(0)
    for low, high in ((1, 10), (10, 100)):
        passed, misses = 0, []
        for seed in range(count):
            turn = np.linalg.qr(rng.normal(size=(2, 2)))[0]
            A = turn @ np.diag([1, low * (high / low) ** rng.random()]) @ turn.T
            result = fit(forced=[1], shape=A * 10 ** rng.uniform(-9, 9), seed=seed)
            period, states = settled_cycle(result.model, 2 * np.pi)
            free, forced = first_harmonics(states)
            lag = np.degrees(np.arccos(-A[0, 1] / np.sqrt(A[0, 0] * A[1, 1])))
            ratios = [
                period / (2 * np.pi),
                abs(forced),
                abs(free / forced) * np.sqrt(A[0, 0] / A[1, 1]),
            ]
            off = abs(np.angle(free / forced, deg=True)) - lag
            misses.append([*np.subtract(ratios, 1), off, result.floquet, result.error])
            passed += result.passed
        *ratios, off, floquet, error = np.abs(misses).max(axis=0)
        cells = (f"{ratio:.4%}" for ratio in ratios)
        row(
            f"{low} to {high}",
            f"{passed} of {count}",
            *cells,
            f"{off:.3f}°",
            f"{floquet:.2f}",
            f"{error:.0%}",
        )


if __name__ == "__main__":
    polished()
