"""Reading recordings: the time beside pandas.read_csv, and the accuracy on made-up logs."""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from common import PROGRAM, heading, process, row

import oscdesign

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from signals import rough_log, signal, smooth_noise  # noqa: E402

LOGS = {
    "250,000 rows": {"cycles": 500, "rows_per_cycle": 500},
    "1 million rows, 2,000 cycles": {"cycles": 2000, "rows_per_cycle": 500},
    "1 million rows, 10,000 cycles": {"cycles": 10_000, "rows_per_cycle": 100},
    "1 million rows, 20 cycles": {"cycles": 20, "rows_per_cycle": 50_000},
    "1 million rows, uneven, 2% missing": {
        "cycles": 2000,
        "rows_per_cycle": 500,
        "uneven": 0.45,
        "missing": 0.02,
    },
    "4 million rows": {"cycles": 8000, "rows_per_cycle": 500},
}
FAULTS = {
    "10% noise": {"noise": 0.1},
    "Uneven times": {"uneven": 0.45},
    "2% missing": {"missing": 0.02},
    "A still start": {"still": (2.3, 0)},
    "All four": {"noise": 0.1, "uneven": 0.45, "missing": 0.02, "still": (2.3, 0)},
    "Lengths vary by 5%, 10% noise": {"jitter": 0.05, "noise": 0.1},
    "Second harmonic strongest, 10% noise": {"sizes": (0.3, 1, 0.1, 0.2), "noise": 0.1},
    "1.5 cycles": {"cycles": 1.5},
    "1.5 cycles, 10% noise": {"cycles": 1.5, "noise": 0.1},
}


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def write_log(path, options):
    table = signal(7, channels=12, noise=0.1, jitter=0.02, **options).table
    frame = pd.DataFrame(table, columns=["t", *(f"joint{k}" for k in range(12))])
    frame.round({"t": 7} | dict.fromkeys(frame.columns[1:], 5)).to_csv(path, index=False)


def warm_times(path):
    jobs = (lambda: pd.read_csv(path), lambda: oscdesign.inspect(path))
    return np.median([[seconds(job) for job in jobs] for _ in range(7)], axis=0)


def speed(path):
    heading("Log of 12 channels", "read_csv", "inspect", "Ratio", "As processes", "Memory")
    for name, options in LOGS.items():
        # A child's peak memory counts its parent's, so this process stays small.
        with ProcessPoolExecutor(1) as other:
            other.submit(write_log, path, options).result()
            peer, ours = other.submit(warm_times, path).result()
        whole_peer, _ = process(
            sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})"
        )
        whole, memory = process(PROGRAM, "inspect", path)
        ratios = f"{ours / peer:.1f}×", f"{whole / whole_peer:.1f}×"
        row(name, f"{peer:.2f} s", f"{ours:.2f} s", *ratios, f"{memory:.0f} MB")


def accuracy():
    heading("Log", "Refused", "Wrong", "Worst error", "Worst period")
    seeds = range(1000, 1100)
    for name, options in FAULTS.items():
        judge(name, [signal(seed, channels=(1, 2, 3, 6)[seed % 4], **options) for seed in seeds])
    judge("Gaps, rates, wander and noise", [rough_log(seed) for seed in range(1000, 1500)])


def judge(name, logs):
    """A wrong answer has lost a channel, or is over 4% off the period."""
    errors, periods, refused = [], [], 0
    for made in logs:
        try:
            found = oscdesign.inspect(made.table, time=0)
        except oscdesign.InputError:
            refused += 1
            continue
        off = abs(found.period / made.period - 1)
        if off < 0.04 and found.target.moving.sum() == made.cycle.shape[1]:
            samples = found.target.samples  # wander moves the level, and not the shape
            errors.append(made.error(samples - samples.mean(0) + made.cycle.mean(0)))
            periods.append(off)
    wrong = len(logs) - refused - len(errors)
    row(name, f"{refused} of {len(logs)}", wrong, f"{max(errors):.1%}", f"{max(periods):.2%}")


def noise():
    passed = 0
    for seed in range(1000, 2000):
        with suppress(oscdesign.InputError):
            oscdesign.inspect(smooth_noise(seed), dt=0.01)
            passed += 1
    heading("Log", "Taken for a rhythm")
    row("Smooth noise", f"{passed} of 1,000")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder, "log.csv"))
    accuracy()
    noise()
