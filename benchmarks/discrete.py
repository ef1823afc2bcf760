"""Discrete nets: how reliably they train, how fast, and in how much memory.

python benchmarks/discrete.py [speed] [memory] [circle] [eight] [gaits]      (default: all)
"""

import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import CYCLES, PROGRAM, ROOT, heading, process, referee, require_cycles, row

from oscdesign import FitResult, fit
from oscdesign.targets.shapes import SHAPES
from oscdesign.training.rtrl.options import TRAINERS, rtrl_options

sys.path.append(str(ROOT / "tests"))
import discrete_reference  # noqa: E402

NETS = ("4R", "6R", "8R", "4x2(4)", "6x2(4)", "8x2(4)")
GAITS = {
    "fda_gait": "8R",
    "lynx_hare": "8R",
    "iros_r": "8R",
    "winter_normal": "10R",
    "ppg": "12R",
    "opensim_normal": "16R",
    "laikago_trot": "18R",
}


def speed() -> None:
    """GEKF's time for one cycle of one run. The restarts' times include their checkpoints."""
    from threadpoolctl import threadpool_limits

    from oscdesign.training.rtrl.restarts import Group, checkpoints

    def least(work: partial[object], count: int) -> float:
        seconds = []
        for _ in range(4):
            began = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - began)
        return 1e3 * min(seconds) / count

    heading("Net", "Weights", "NumPy loop", "16 restarts, two cores", "8, one core", "A lone run")
    for net in NETS:
        plan = rtrl_options(SHAPES["eight"], net=net)
        wiring, wanted = plan.architecture, 0.2 * np.tile(plan.target.at(plan.phase), (10, 1))
        w = np.random.default_rng(0).uniform(-0.1, 0.1, wiring.weights)
        run = discrete_reference.Run(wiring.layers, wiring.delays, 2, 1, w, np.zeros(wiring.size))
        with threadpool_limits(1, "blas"):
            plain = least(partial(discrete_reference.kalman, run, "gekf", wanted), 10)
            ours = [
                least(partial(lambda plan: list(checkpoints(plan, 0, 400)), plan), 16 * 400),
                least(partial(Group(plan, 0, range(8)).train, 50), 8 * 50),
                least(partial(Group(plan, 0, range(1)).train, 200), 200),
            ]
        cells = (f"{ms:.2f} ms, {plain / ms:.0f}×" for ms in ours)
        row(net, wiring.weights, f"{plain:.1f} ms", *cells)


def memory() -> None:
    heading("Cycles", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as folder:
        line = PROGRAM, "fit", "circle", "--net", "4R", "--no-polish", "-o", Path(folder) / "net"
        for cycles in (100, 1000, 30_000):
            seconds, megabytes = process(*line, "--cycles", cycles, repeats=1 + 2 * (cycles < 1e4))
            row(f"{cycles:,}", f"{seconds:.0f} s", f"{megabytes:.0f} MB")


def seeds(label: str, count: int, target: str, **options: object) -> None:
    results, seconds = [], []
    for seed in range(count):
        began = time.perf_counter()
        results.append(fit(target, seed=seed, **options))
        seconds.append(time.perf_counter() - began)
    periods = [abs((r.period or np.inf) / r.target.period - 1) for r in results]
    met = sum(
        r.passed and r.p_ss >= 99 and off <= 0.01 for r, off in zip(results, periods, strict=True)
    )
    row(
        label,
        f"{met} of {count}",
        f"{min(r.p_ss for r in results):.1f}",
        f"{max(periods):.2%}",
        f"{min(r.reach or 0 for r in results):.2f}",
        f"{np.median(seconds):.1f} s",
        f"{max(seconds):.1f} s",
    )


_SEEDS = ("Met", "Least P_ss", "Worst period", "Least reach", "Median time", "Longest")


def circle() -> None:
    heading("Circle", *_SEEDS)
    for trainer in TRAINERS:
        seeds(f"2R, {trainer}", 5, "circle", net="2R", trainer=trainer)
        seeds(f"2R, {trainer}, `--plain`", 5, "circle", net="2R", trainer=trainer, plain=True)
    seeds("3x2Rx2(2)", 20, "circle", net="3x2Rx2(2)")


def eight() -> None:
    heading("Figure-eight", *_SEEDS)
    for net in NETS:
        seeds(net, 20, "eight", net=net)


def gaits() -> None:
    require_cycles()
    heading("Cycle", "Channels", "Net", "P_ss", "Error", "Period error", "Reach", "Time")
    for name, net in GAITS.items():
        began = time.perf_counter()
        result = fit(CYCLES / f"{name}.csv", net=net)
        seconds, judged = time.perf_counter() - began, _judged(result)
        row(
            name,
            len(result.target.channels),
            net,
            f"{result.p_ss:.1f}",
            f"{judged['error']:.2%}",
            f"{judged['period_error']:.0e}",
            f"{judged['reach']:.2f}",
            f"{seconds:.0f} s",
        )


def _judged(result: FitResult) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        result.model.save(path := Path(folder) / "net.json")
        spec = json.loads(path.read_text())
    return referee().judge(spec, result.target.period, result.target.samples)


if __name__ == "__main__":
    # A child's peak memory starts at this process's own, so `memory` goes before JAX is loaded.
    for study in (memory, speed, circle, eight, gaits):
        if study.__name__ in sys.argv[1:] or not sys.argv[1:]:
            study()
