"""A step in Python and in C beside a step of pydmps, on the 12-joint Laikago trot."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import CYCLES, heading, require_cycles, row
from pydmps.dmp_rhythmic import DMPs_rhythmic

import oscdesign

STEPS, ROUNDS = 20_000, 7
M4 = "-Os -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
MAIN = """#include <stdio.h>
#include <time.h>
#include "cpg.h"
int main(void) {
    cpg_state s;
    float out[CPG_OUTPUTS], sum = 0;
    clock_t start = clock();
    cpg_init(&s);
    for (int k = 0; k < 1000000; k++) { cpg_step(&s, out); sum += out[0]; }
    printf("%f %f", (double)(clock() - start) / CLOCKS_PER_SEC, sum);
}
"""


def microseconds(step):
    """Of each call."""
    stamps, clock = [], time.perf_counter
    for _ in range(STEPS + 1):
        stamps.append(clock())
        step()
    return 1e6 * np.diff(stamps)


def c_step(folder, net, dt):
    oscdesign.export(net, dt, folder)
    (folder / "main.c").write_text(MAIN)
    subprocess.run(["cc", "-O2", "main.c", "cpg.c", "-lm", "-o", "main"], cwd=folder, check=True)
    return lambda: np.array([float(subprocess.check_output(folder / "main").split()[0])])


def speeds(folder, net):
    discrete = oscdesign.fit(CYCLES / "laikago_trot.csv", net="18R").model
    jobs = {}
    for bases in (200, 25):
        dmp = DMPs_rhythmic(n_dmps=12, n_bfs=bases)
        dmp.imitate_path(net.target.samples.T.copy())
        jobs[f"pydmps, {bases} bases"] = lambda dmp=dmp: microseconds(dmp.step)
    for name, model, dt in [
        ("500 Hz", net, 0.002),
        ("100 Hz", net, 0.01),
        ("18R, 500 Hz", discrete, 0.002),
    ]:
        stepper = model.stepper(dt)
        jobs[f"Python, {name}"] = lambda stepper=stepper: microseconds(stepper.step)
        jobs[f"C, {name}"] = c_step(folder / name, model, dt)
    busy, speed = (
        net.stepper(0.002, limits=(-1.3, 1.3)),
        iter(np.linspace(0.9, 1.1, 10**6).tolist()),
    )
    jobs["Python, 500 Hz, with limits and a changing speed"] = lambda: microseconds(
        lambda: busy.step(next(speed), 0.9)
    )
    rounds = [[job() for job in jobs.values()] for _ in range(ROUNDS)]
    times = dict(zip(jobs, zip(*rounds, strict=True), strict=True))
    means = {name: np.median([each.mean() for each in runs]) for name, runs in times.items()}
    peer = min(mean for name, mean in means.items() if "pydmps" in name)
    heading("Step", "Mean", "99.9th percentile", "Times as fast")
    for name, mean in sorted(means.items(), key=lambda item: item[0][0], reverse=True):
        tail = "" if name[0] == "C" else f"{np.quantile(times[name], 0.999):.0f} µs"
        row(name, f"{mean:.3g} µs", tail, f"{peer / mean:.3g}")


def sizes(folder, net):
    gaits = {name: oscdesign.fit(name).model for name in ("trot", "walk")}
    heading("Export at 500 Hz", "Neurons", "Flash", "As estimated", "RAM", "Operations a step")
    for name, nets in [("Laikago trot", [net]), ("`trot` and `walk`", list(gaits.values()))]:
        source = oscdesign.export(nets, 0.002, folder).source
        subprocess.run(f"arm-none-eabi-gcc {M4} -c cpg.c".split(), cwd=folder, check=True)
        flash = subprocess.check_output(["arm-none-eabi-size", folder / "cpg.o"]).split()[6]
        neurons = " and ".join(str(each.neurons) for each in nets)
        bytes_ = (f"{int(size):,} B" for size in (flash, source.flash, source.ram))
        row(name, neurons, *bytes_, f"{source.operations:,} (at most {source.most_operations:,})")


if __name__ == "__main__":
    require_cycles()
    trot = oscdesign.fit(CYCLES / "laikago_trot.csv").model
    with tempfile.TemporaryDirectory() as scratch:
        speeds(Path(scratch), trot)
        if shutil.which("arm-none-eabi-gcc"):
            sizes(Path(scratch), trot)
