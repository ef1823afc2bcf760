"""Basin scans: speed beside the peers on one core, accuracy on unseen nets, and other sizes.

python benchmarks/basins.py [sizes] [peers] [unseen]      (default: all; needs the `peers` extra)
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import basin_peers
import numpy as np
from common import PROGRAM, ROOT, SHARED, heading, process, require_cycles, row
from threadpoolctl import threadpool_limits

import oscdesign
from oscdesign.analysis.region import Grid

sys.path.append(str(ROOT / "tests"))
import reference  # noqa: E402

NETS = ("published", "bistable2", "multistable8", "multistable32")
SIDE, BOUNDS = 1024, (-3, 3)
# For each size of net, the best lanes and steps between looks of a wider search. Compact mode and
# tighter tolerances were slower throughout.
HEYOKA = {2: [(1024, 4), (2048, 4)], 8: [(256, 8), (512, 8)], 32: [(64, 16), (128, 8)]}


def least(work: Callable[[], object], patience: float = 3.0) -> float:
    """The best time of up to seven calls. Slow work is called once."""
    seconds: list[float] = []
    while len(seconds) < 7 and sum(seconds) < patience:
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def peers() -> None:
    require_cycles()
    heading("Net", "Ours", "Agreement", "heyoka", "Its agreement", "diffrax `vmap`", "SciPy")
    for name in NETS:
        net = oscdesign.load(SHARED / f"nets/{name}.json")
        wanted = np.load(SHARED / f"nets/{name}.labels.npz")["labels"].ravel()
        small = oscdesign.scan_basins(net, 256, BOUNDS)
        ours = least(partial(oscdesign.scan_basins, net, SIDE, BOUNDS, workers=1), 8)
        targets, checked = basin_peers.Targets.of(small), small.starts.states(np.arange(256**2))
        starts = Grid.of(net, SIDE, BOUNDS).states(np.arange(SIDE**2))

        # heyoka gets the fastest of these settings that labels 99.9% right.
        tried = []
        for lanes, steps in HEYOKA[net.size]:
            for tol in (1e-1, 1e-2) if net.size < 32 else (1e-2,):
                label = basin_peers.heyoka(net, targets, lanes, tol, steps)
                began = time.perf_counter()
                right = reference.agreement(label(checked), wanted)
                tried.append((right < 0.999, time.perf_counter() - began, right, label))
        _, _, right, label = min(tried, key=lambda attempt: attempt[:2])
        times = [least(partial(label, starts))]
        # The slow peers run on part of the grid, and their times are scaled up.
        for peer, side in ((basin_peers.diffrax_vmap, 128), (basin_peers.scipy_loop, 16)):
            label, some = peer(net, targets), Grid.of(net, side, BOUNDS).states(np.arange(side**2))
            label(some[:, :256])
            times.append(least(partial(label, some), 1) * (SIDE / side) ** 2)
        heyoka, *others = (f"{seconds:,.1f} s, {seconds / ours:,.1f}×" for seconds in times)
        agreement = reference.agreement(small.labels.ravel(), wanted)
        row(name, f"{ours:.3f} s", f"{agreement:.3%}", heyoka, f"{right:.3%}", *others)


def unseen() -> None:
    """Random nets with more than one attractor, against fine double-precision steps."""
    heading("Neurons", "Nets", "Attractors", "Least agreement", "Most undecided")
    for size, count in ((2, 8), (3, 8), (5, 8), (12, 5), (24, 3)):
        rng, rows = np.random.default_rng(size), []
        while len(rows) < count:
            W = 2.2 * rng.normal(size=(size, size)) / np.sqrt(size) - 0.7 * np.eye(size)
            net = oscdesign.ContinuousNet(W, rng.uniform(0.5, 2, size), 0.3 * rng.normal(size=size))
            found = oscdesign.scan_basins(net, 16, BOUNDS).attractors
            if len(found) > 1 and all(attractor.kind != "other" for attractor in found):
                basins = oscdesign.scan_basins(net, 256, BOUNDS)
                cells = rng.choice(256**2, 8192, replace=False)
                wanted = reference.basin_labels(
                    net, basins.starts.states(cells).T, basins.attractors
                )
                right = np.mean(basins.labels.ravel()[cells] == wanted)
                rows.append((len(basins.attractors), right, basins.undecided))
        counts, right, undecided = np.transpose(rows)
        row(
            size,
            count,
            f"{counts.min():.0f} to {counts.max():.0f}",
            f"{right.min():.2%}",
            f"{undecided.max():.2%}",
        )


def sizes() -> None:
    require_cycles()
    heading("Job", "First command", "Later commands", "Peak memory", "Python, warm")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder, two = Path(name), SHARED / "nets/bistable2.json"
        W = 1.6 * rng.normal(size=(64, 64)) / 8 - 0.3 * np.eye(64)
        oscdesign.ContinuousNet(W, 1, 0.3 * rng.normal(size=64)).save(folder / "large.json")
        jobs = {
            "bistable2, 256²": (two, 256),
            "bistable2, 4096²": (two, 4096),
            "The discrete `3x2Rx2(2)`, 1024²": (ROOT / "tests/data/mixed-v1.json", 1024),
            "64 random neurons, 256²": (folder / "large.json", 256),
        }
        commands = []
        for k, (model, side) in enumerate(jobs.values()):
            line = PROGRAM, "basins", model, "--grid", side, "-o", folder / "out.npz"
            cache = {"XDG_CACHE_HOME": str(folder / str(k))}
            commands.append(
                (process(*line, repeats=1, **cache), process(*line, repeats=1, **cache))
            )
        for (job, (model, side)), (first, later) in zip(jobs.items(), commands, strict=True):
            scan = partial(oscdesign.scan_basins, oscdesign.load(model), side)
            scan()
            row(
                job,
                f"{first[0]:.1f} s",
                f"{later[0]:.1f} s",
                f"{first[1]:.0f} MB",
                f"{least(scan):.2f} s",
            )


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["sizes", "unseen", "peers"]
    if "peers" in chosen and len(chosen) > 1:
        # JAX sizes its thread pools when it starts, so one core needs a process of its own.
        os.spawnv(os.P_WAIT, sys.executable, [sys.executable, __file__, "peers"])
    elif "peers" in chosen:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        with threadpool_limits(1):
            peers()
    # A child's peak memory starts at this process's own, so `sizes` goes before JAX is loaded.
    for study in (sizes, unseen):
        if study.__name__ in chosen:
            study()
