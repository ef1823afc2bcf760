"""What the benchmarks share: the real cycles, their referee, and Markdown tables."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
CYCLES = SHARED / "data/cycles"


def require_cycles() -> None:
    if not CYCLES.is_dir():
        raise SystemExit("This benchmark needs the real cycles in ../shared/data/cycles.")


def referee() -> ModuleType:
    """The SciPy judge that comes with the real cycles. It shares no code with oscdesign."""
    sys.path.append(str(SHARED))
    return importlib.import_module("referee")


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
