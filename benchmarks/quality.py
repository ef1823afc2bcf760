"""Direct design on every real cycle, and the four-neuron eight, as the referee judges them.

python benchmarks/quality.py [SEEDS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import CYCLES, heading, referee, require_cycles, row

import oscdesign


def report(path: Path, seeds: int, neurons: int | None = None) -> list[int]:
    """Print the worst of each figure over the seeds, and return the nets' sizes."""
    found = []
    for seed in range(seeds):
        result = oscdesign.fit(path, neurons=neurons, seed=seed)
        with tempfile.TemporaryDirectory() as folder:
            result.model.save(Path(folder, "model.json"))
            found.append(referee().judge_files(Path(folder, "model.json"), path))
    sizes = [figures["states"] for figures in found]
    worst = {key: max(figures[key] for figures in found) for key in found[0]}
    row(
        path.stem + (f", `--neurons {neurons}`" if neurons else ""),
        len(result.target.channels),
        "–".join(map(str, sorted({min(sizes), max(sizes)}))),
        f"{worst['error']:.2%}",
        f"{worst['period_error']:.0e}",
        f"{min(figures['reach'] for figures in found):.2f}",
        f"{worst['floquet']:.3f}",
        f"{worst['kick']:.2f}",
    )
    return sizes


def main(seeds: int = 3) -> None:
    require_cycles()
    names = "Cycle, Channels, Neurons, Error, Period error, Reach, Floquet, Kick"
    heading(*names.split(", "))
    sizes = [report(path, seeds) for path in sorted(CYCLES.glob("*.csv"))]
    report(CYCLES / "eight.csv", 10 * seeds, neurons=4)
    print("\nMedian size for each seed:", np.median(sizes, axis=0))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
