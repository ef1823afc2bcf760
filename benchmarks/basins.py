"""Basin scans: speed beside the peers on one core, and accuracy on unseen and hard nets.

python benchmarks/basins.py [peers] [unseen] [twins] [hard]

By default it runs all four. `peers` needs the extra of that name.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import basin_peers
import numpy as np
from common import PROGRAM, ROOT, SHARED, heading, least, process, require_cycles, row
from threadpoolctl import threadpool_limits

import oscdesign
from oscdesign.analysis.region import Grid

sys.path.append(str(ROOT / "tests"))
import reference  # noqa: E402

NETS = ("published", "bistable2", "multistable8", "multistable32", "zheng")
SIDE, BOUNDS = 1024, (-3, 3)
# For each size of net, the best lanes and steps between looks of a wider search. Compact mode and
# tighter tolerances were slower throughout.
HEYOKA = {
    2: [(1024, 4), (2048, 4)],
    3: [(512, 4), (1024, 8)],
    8: [(256, 8), (512, 8)],
    32: [(64, 16), (128, 8)],
}


def peers() -> None:
    require_cycles()
    heading("Net", "Ours", "Agreement", "heyoka", "Its agreement", "diffrax `vmap`", "SciPy")
    for name in NETS:
        folder = SHARED / ("cases/nets" if name == "zheng" else "nets")
        net, wanted = (
            oscdesign.load(folder / f"{name}.json"),
            np.load(folder / f"{name}.labels.npz"),
        )
        side, wanted = len(wanted["labels"]), wanted["labels"].ravel()
        small = oscdesign.scan_basins(net, side, BOUNDS)
        ours = least(partial(oscdesign.scan_basins, net, SIDE, BOUNDS, workers=1), 8)
        targets, checked = basin_peers.Targets.of(small), small.starts.states(np.arange(side**2))
        starts = Grid.of(net, SIDE, BOUNDS).states(np.arange(SIDE**2))

        # heyoka gets the fastest of these settings that labels 99.9% right.
        tried = []
        for lanes, steps in HEYOKA[net.size]:
            for tol in (1e-1, 1e-2, 1e-3, 1e-4) if net.size < 32 else (1e-2,):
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
        heyoka, *others = (f"{seconds:,.2f} s, {seconds / ours:,.1f}×" for seconds in times)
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


def twins() -> None:
    """Zheng's and Danca's nets and twenty near them, against plain double-precision steps."""
    heading("Grid", "Nets", "Their attractors", "Least agreement", "Most undecided")
    W, rng = np.array([[-2, 1.2, 0], [-2, -1.71, -1.15], [4.75, 0, -1.1]]), np.random.default_rng(0)
    nets = [
        W + np.outer([0, 2 - w21, 0], [1, 0, 0]) for w21 in (2, 1.9995, *np.linspace(1.9, 2.1, 10))
    ]
    nets += [W * (1 + 0.005 * rng.normal(size=W.shape)) for _ in range(10)]
    for side in (100, 512):
        rows, sorts = [], Counter()
        for net in map(oscdesign.ContinuousNet, nets):
            basins, cells = (
                oscdesign.scan_basins(net, side, BOUNDS),
                rng.choice(side**2, 10_000, False),
            )
            wanted, steady = reference.sides(net, basins.starts.states(cells).T)
            means = np.array([found.states[:, 2].mean() for found in basins.attractors])
            labels = basins.labels.ravel()[cells]
            if np.mean(steady) < 0.99:  # the twins have merged, as runs change sides
                right = (labels == 0) & (len(means) == 1)
            else:
                right = np.sign([*means, 0, 0])[labels] == wanted
            rows.append((right.mean(), basins.undecided))
            sorts[f"{len(means)} {basins.attractors[0].type or basins.attractors[0].kind}"] += 1
        right, undecided = np.transpose(rows)
        found = "; ".join(f"{sort} in {count}" for sort, count in sorts.most_common())
        row(f"{side}²", len(nets), found, f"{right.min():.2%}", f"{undecided.max():.2%}")


def hard() -> None:
    """`analyze` on nets whose runs are slow to settle, beside the example gait."""
    heading(
        "Net",
        "Command",
        "Times the gait's",
        "Python, warm",
        "Times the gait's",
        "Decided",
        "Audited",
    )
    with tempfile.TemporaryDirectory() as folder:
        oscdesign.fit(ROOT / "examples/gait.csv").model.save(gait := Path(folder, "gait.json"))
        names, base = ("twins", "chaos48", "li_hyper", "ring40_even"), None
        for file in (gait, *(SHARED / f"cases/nets/{name}.json" for name in names)):
            command, _ = process(PROGRAM, "analyze", file, XDG_CACHE_HOME=folder)
            basins = oscdesign.analyze(file).basins
            times = command, least(lambda file=file: oscdesign.analyze(file).figures())
            base = base or times
            cells = [
                text
                for t, b in zip(times, base, strict=True)
                for text in (f"{t:.2f} s", f"{t / b:.1f}")
            ]
            row(file.stem, *cells, f"{1 - basins.undecided:.1%}", f"{basins.agreement:.1%}")


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["unseen", "twins", "hard", "peers"]
    if "peers" in chosen and len(chosen) > 1:
        # JAX sizes its thread pools when it starts, so one core needs a process of its own.
        os.spawnv(os.P_WAIT, sys.executable, [sys.executable, __file__, "peers"])
    elif "peers" in chosen:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        with threadpool_limits(1):
            peers()
    for study in (unseen, twins, hard):
        if study.__name__ in chosen:
            study()
