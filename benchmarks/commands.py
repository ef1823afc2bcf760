"""Every command and public call, on a small input and on a large one."""

import os
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import PROGRAM, ROOT, heading, least, process, row

import oscdesign as o

GAIT, LOG, SHAPE, TWO = (
    ROOT / "examples" / name for name in ("gait.csv", "walk_log.csv", "A.npy", "bistable.json")
)


def make_inputs():
    """100 channels, a sharp wave, and a gait of 64 neurons."""
    rng, k = np.random.default_rng(0), np.arange(1, 16)[:, None, None]
    angle = 2 * np.pi * np.arange(2000)[:, None] / 2000
    np.save("wide.npy", np.sum(np.sin(k * angle + rng.uniform(0, 7, (15, 1, 100))) / k**1.5, 0))
    np.save("sharp.npy", np.tanh(8 * np.sin(angle + [0, 1, 2.5])))
    process(PROGRAM, "fit", GAIT, "-o", "7.json", repeats=1)
    process(PROGRAM, "fit", "wide.npy", "--dt", 0.0005, "--neurons", 64, "-o", "64.json", repeats=1)


def jobs():
    """Each job's words on the command line, and its call in Python."""
    yield "`--help`", ["--help"], None
    yield "`fit`, 3 channels", ["fit", GAIT], partial(o.fit, GAIT)
    yield "`fit`, 100 channels", ["fit", "wide.npy", "--dt", 1], partial(o.fit, "wide.npy", dt=1)
    yield (
        "`fit`, near-square waves",
        ["fit", "sharp.npy", "--dt", 1],
        partial(o.fit, "sharp.npy", dt=1),
    )
    forced = partial(o.fit, forced=[1], shape=SHAPE)
    yield "`fit --forced 2 --shape`", ["fit", "--forced", 2, "--shape", SHAPE], forced
    yield "`fit eight --net 6R`", ["fit", "eight", "--net", "6R"], partial(o.fit, "eight", net="6R")
    yield "`inspect`, 500 rows", ["inspect", LOG], partial(o.inspect, LOG)
    values = {"bias1": np.linspace(0, 1, 50)}
    yield (
        "`sweep`, 2 neurons, 50 values",
        ["sweep", TWO, "--vary", "bias1=0:1:50"],
        partial(o.sweep, o.load(TWO), values),
    )
    for size in (7, 64):
        net = o.load(file := f"{size}.json")
        # A net's verified cycle is kept, so the stepper and the export are timed on fresh copies.
        for name, words, call in [
            ("`simulate`", ["simulate", "-o", "out"], partial(o.simulate, net)),
            (
                "`simulate`, a million rows",
                ["simulate", "--duration", 2000, "--dt", 0.002, "-o", "out"],
                partial(o.simulate, net, 2000, 0.002),
            ),
            ("`analyze`", ["analyze"], lambda net=net: o.analyze(net).figures()),
            ("`basins`", ["basins"], partial(o.scan_basins, net)),
            (
                "`sweep`, 5 values",
                ["sweep", "--vary", "gain=0.8:1.2:5"],
                partial(o.sweep, net, {"gain": np.linspace(0.8, 1.2, 5)}),
            ),
            (
                "`tolerance`, 20 nets",
                ["tolerance", "--noise", "1%", "--nets", 20],
                partial(o.tolerance, net, 0.01, nets=20),
            ),
            (
                "`export`",
                ["export", "--dt", 0.002],
                lambda net=net: o.export(replace(net), 0.002, "c"),
            ),
            ("`report`", ["report"], partial(o.report, net, "out")),
            ("`load`", None, partial(o.load, file)),
            ("`performance`", None, partial(o.performance, net, net.target)),
            ("`Stepper`, to set up", None, lambda net=net: replace(net).stepper(0.002)),
        ]:
            yield f"{name}, {size} neurons", words and [*words, file], call


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_inputs()
        chosen = [job for job in jobs() if all(word in job[0] for word in sys.argv[1:])]
        # A child's peak memory starts at this process's own, so commands go before JAX is loaded.
        commands = []
        for k, (_, words, _) in enumerate(chosen):
            cache = Path(folder, f"cache{k}")
            run = partial(process, PROGRAM, *words or [], repeats=1, XDG_CACHE_HOME=str(cache))
            first = run() if words else None
            commands.append((first, run() if words and any(cache.glob("*/*")) else first))
        heading("Job", "First command", "Later commands", "Peak memory", "Python, warm")
        floor, _ = process(sys.executable, "-c", "import typer, typer.rich_utils")
        row("Importing Typer and Rich", f"{floor:.2f} s", "", "", "")
        for (name, _, call), (first, later) in zip(chosen, commands, strict=True):
            times = (
                (f"{first[0]:.2f} s", f"{later[0]:.2f} s", f"{first[1]:.0f} MB")
                if first
                else [""] * 3
            )
            if call and (not first or later[0] < 15):
                call()  # its imports and compiling would be a large part of its time
            row(name, *times, f"{least(call, 4):.3g} s" if call else "")
