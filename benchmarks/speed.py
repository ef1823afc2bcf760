"""Whole-process and in-process times of `fit` and `simulate`, and the ReservoirPy search.

python benchmarks/speed.py        (needs the `peers` extra, and a quiet machine)
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
from common import CYCLES, PROGRAM, REPEATS, ROOT, heading, process, require_cycles, row

import oscdesign


def call(function: Callable[[], object]) -> float:
    """The median seconds of a call. The first pays for imports and compiling, and so drops out."""
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - began)
    return median(seconds)


def against_reservoirpy() -> None:
    heading(
        "Cycle",
        "`oscdesign fit`",
        "Peak memory",
        "ReservoirPy search",
        "Ratio",
        "Our error",
        "Its error",
    )
    for name in ("laikago_trot", "winter_normal", "opensim_run"):
        path = CYCLES / f"{name}.csv"
        ours, megabytes = process(PROGRAM, "fit", path, "-o", f"{name}.json")
        search = (sys.executable, ROOT / "benchmarks/reservoir_search.py", path)
        # The peer gets whichever count of threads suits it better.
        theirs = min(process(*search)[0], process(*search, OPENBLAS_NUM_THREADS="1")[0])
        errors = (
            f"{oscdesign.load(f'{name}.json').notes['made']['error']:.2%}",
            subprocess.check_output(search, text=True).split()[-1],
        )
        row(
            name,
            f"{ours:.2f} s",
            f"{megabytes:.0f} MB",
            f"{theirs:.1f} s",
            f"{theirs / ours:.1f}×",
            *errors,
        )


def our_own() -> None:
    rng, k = np.random.default_rng(0), np.arange(1, 16)[:, None, None]
    angle = 2 * np.pi * np.arange(2000)[:, None] / 2000
    np.save("wide.npy", np.sum(np.sin(k * angle + rng.uniform(0, 7, (15, 1, 100))) / k**1.5, 0))
    shape, trot = ROOT / "examples/A.npy", CYCLES / "laikago_trot.csv"
    fit, simulate = oscdesign.fit, partial(oscdesign.simulate, oscdesign.load("laikago_trot.json"))
    run = ["simulate", "laikago_trot.json", "--dt", 0.002, "--duration"]
    jobs = {
        "`fit --forced 2 --shape`": (
            ["fit", "--forced", 2, "--shape", shape],
            partial(fit, forced=[1], shape=shape),
        ),
        "`fit`, eight, 4 neurons": (
            ["fit", "eight", "--neurons", 4],
            partial(fit, "eight", neurons=4),
        ),
        "`fit`, the trot": (["fit", trot], partial(fit, trot)),
        "`fit`, 100 channels × 2,000 rows": (
            ["fit", "wide.npy", "--dt", 1],
            partial(fit, "wide.npy", dt=1),
        ),
        "`simulate`, the trot, 5,000 rows": ([*run, 10], partial(simulate, 10, 0.002)),
        "`simulate`, the trot, a million rows": ([*run, 2000], partial(simulate, 2000, 0.002)),
    }
    # A child's peak memory starts at this process's own, so commands go before JAX is loaded here.
    commands = [process(PROGRAM, *line, "-o", "out") for line, _ in jobs.values()]
    heading("Job", "Command line", "Peak memory", "Python, warm")
    for (name, (_, function)), (seconds, megabytes) in zip(jobs.items(), commands, strict=True):
        row(name, f"{seconds:.1f} s", f"{megabytes:.0f} MB", f"{call(function):.2f} s")


if __name__ == "__main__":
    require_cycles()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        against_reservoirpy()
        our_own()
