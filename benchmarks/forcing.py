"""Teacher forcing: the online rule's known results, and polished ellipses measured by SciPy.

python benchmarks/forcing.py
"""

import sys

import numpy as np
from common import ROOT, heading, row

from oscdesign import fit
from oscdesign.training.forcing_rule import SAVES_PER_CYCLE

sys.path.append(str(ROOT / "tests"))
from reference import first_harmonics, settled_cycle  # noqa: E402

PUBLISHED = np.array([[-1.31, -1.27], [1.19, -1.13]])


def rule_alone() -> None:
    heading("Case, unpolished", "Result")
    hybrid = [fit(forced=[1], shape=np.eye(2), polish=False, seed=seed) for seed in range(20)]
    moving = [abs(r.history.weights - r.model.W).max(axis=(1, 2)) > 0.02 for r in hybrid]
    steps = [20 * np.pi * r.history.time[m][-1] for r, m in zip(hybrid, moving, strict=True)]
    row(
        "Hybrid, A = I",
        f"{sum(r.passed for r in hybrid)} of 20 seeds; weights within 0.02 of their last after "
        f"{min(steps):,.0f} to {max(steps):,.0f} steps of 0.1; W within "
        f"{max(abs(r.model.W - PUBLISHED).max() for r in hybrid):.3f} of the published one; "
        f"period {np.median([r.period for r in hybrid]):.3f}",
    )
    full = fit(polish=False)
    row("Full", f"W = {full.model.W.round(3).tolist()}; period {full.period:.3f}")
    ends = [fit(forced=[1], polish=False, cycles=round(t / (2 * np.pi))) for t in (1e3, 1e4, 1e5)]
    sizes = ", ".join(f"{abs(r.cycle.states[:, 0]).max():.2f}" for r in ends)
    row("Partial", f"free amplitude {sizes} at t = 10³, 10⁴, 10⁵")
    fast = [fit(shape=np.eye(2), polish=False, rate=1, cycles=400, seed=s) for s in range(20)]
    ripples = [np.ptp(r.history.weights[-SAVES_PER_CYCLE:], axis=0).max() for r in fast]
    row(
        "Hybrid at rate 1",
        f"{sum(ripple < 0.05 for ripple in ripples)} of 20 settle; "
        f"the weights ripple by at least {min(ripples):.2f}",
    )
    peaks = abs(fit(shape=np.diag([1, 4]), polish=False).cycle.states).max(axis=0)
    row("Hybrid, A = diag(1, 4)", f"ratio of peaks {peaks[0] / peaks[1]:.2f}, where 2 was asked")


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
    rule_alone()
    polished()
