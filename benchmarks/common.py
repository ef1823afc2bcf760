"""What the benchmarks share: the real cycles, their referee, timed commands and Markdown tables."""

import importlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
CYCLES = SHARED / "data/cycles"
PROGRAM = Path(sys.executable).with_name("oscdesign")
REPEATS = 3


def require_cycles() -> None:
    if not CYCLES.is_dir():
        raise SystemExit("This benchmark needs the real cycles in ../shared/data/cycles.")


def referee() -> ModuleType:
    """The SciPy judge that comes with the real cycles. It shares no code with oscdesign."""
    sys.path.append(str(SHARED))
    return importlib.import_module("referee")


def process(*line: object, repeats: int = REPEATS, **environment: str) -> tuple[float, float]:
    """The median seconds and the peak megabytes of a command."""
    seconds, megabytes = [], []
    for _ in range(repeats):
        began = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, line)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"failed: {line}")
        seconds.append(time.perf_counter() - began)
        megabytes.append(usage.ru_maxrss / 1024)
    return median(seconds), max(megabytes)


def least(work: Callable[[], object], patience: float = 3.0) -> float:
    """The best time of up to seven calls. Slow work is called once."""
    seconds: list[float] = []
    while len(seconds) < 7 and sum(seconds) < patience:
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
