"""The whole `fit` command beside the whole ReservoirPy search."""

import os
import sys
import tempfile

from common import CYCLES, PROGRAM, ROOT, heading, process, require_cycles, row


def against_reservoirpy() -> None:
    heading(
        "Cycle",
        "`oscdesign fit`",
        "Peak memory",
        "ReservoirPy search",
        "Ratio",
    )
    for name in ("laikago_trot", "winter_normal", "opensim_run"):
        path = CYCLES / f"{name}.csv"
        ours, megabytes = process(PROGRAM, "fit", path, "-o", f"{name}.json")
        search = (sys.executable, ROOT / "benchmarks/reservoir_search.py", path)
        # The peer gets whichever count of threads suits it better.
        theirs = min(process(*search, repeats=1, OPENBLAS_NUM_THREADS=n)[0] for n in "12")
        row(
            name,
            f"{ours:.2f} s",
            f"{megabytes:.0f} MB",
            f"{theirs:.1f} s",
            f"{theirs / ours:.1f}×",
        )


if __name__ == "__main__":
    require_cycles()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        against_reservoirpy()
