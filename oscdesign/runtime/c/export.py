"""Write a stepper as a C header and source file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from oscdesign.disk import PathLike, blaming, replacing, unused
from oscdesign.errors import InputError
from oscdesign.runtime.c.boards import BOARDS, SHARE, Cost
from oscdesign.runtime.c.layout import Layout
from oscdesign.runtime.c.source import c_source
from oscdesign.runtime.loop.setup import Gaits, Setup
from oscdesign.runtime.loop.unit_mistakes import LONG_PERIOD

_MARK = "/* A neural oscillator, exported by oscdesign. Export it again rather than editing it."


@dataclass(frozen=True, eq=False, repr=False)
class Export:
    header: Path
    code: Path
    setup: Setup
    cost: Cost

    def figures(self) -> dict[str, Any]:
        """Ready for JSON. Sizes are in bytes."""
        setup, cost, tick = self.setup, self.cost, self.tick_seconds
        names = ("flash", "table_bytes", "ram", "operations", "most_operations")
        gaits = {
            name: {
                "period": gait.period,
                "time_unit": gait.net.notes.get("time_unit"),
                "steps_per_period": gait.period / setup.dt,
                "shift": gait.origin,
            }
            for name, gait in zip(setup.names, setup.prepared, strict=True)
        }
        boards = {
            key: {
                "name": board.name,
                "step_seconds": cost.seconds_on(board),
                "fits": cost.fits(board),
                "keeps_time": cost.fits(board) and cost.seconds_on(board) <= SHARE * tick,
            }
            for key, board in BOARDS.items()
        }
        figures = {name: getattr(cost, name) for name in names}
        return figures | {"gaits": gaits, "clipped": self._clipped(), "boards": boards}

    @property
    def tick_seconds(self) -> float:
        """A model with no unit of time is in seconds, unless its period is too long for that."""
        gait = self.setup.prepared[0]
        unit = gait.net.notes.get("time_unit")
        in_ms = unit == "ms" or unit is None and gait.period >= LONG_PERIOD
        return self.setup.dt / (1000 if in_ms else 1)

    def _clipped(self) -> dict[str, float] | None:
        """The share of its range that the limits cut off, for each channel that they touch."""
        if (limits := self.setup.governor.limits) is None:
            return None
        lost = np.max([1 - gait.range_within(*limits) for gait in self.setup.prepared], axis=0)
        return {name: float(x) for name, x in zip(self.setup.channels, lost, strict=True) if x}


def export(
    gaits: Gaits,
    dt: float,
    folder: PathLike | None = None,
    *,
    name: str = "cpg",
    follow: str | Sequence[str] = (),
    **options: Any,
) -> Export:
    """Write NAME.h and NAME.c, which do what `Stepper` does with the same arguments.

    The options are its `limits`, `max_rate`, `headroom`, `rest`, `smoothing` and `align`. `follow`
    names the channels that `cpg_follow` takes, and without any there is no such function.

    The folder is made if need be. By default it is a new one, named after `name`. A file in it is
    replaced only if it is an earlier export that has not been edited.
    """
    setup = Setup.of(gaits, dt, **options)
    followed = (follow,) if isinstance(follow, str) else tuple(dict.fromkeys(follow))
    source = c_source(Layout(setup, followed), name)
    place = unused(Path(name)) if folder is None else Path(folder)
    with blaming(place):
        place.mkdir(parents=True, exist_ok=True)
    header, code = place / f"{name}.h", place / f"{name}.c"
    for path in (header, code):
        with blaming(path):
            _check_is_ours(path)
    with replacing(header) as header_draft, replacing(code) as code_draft:
        header_draft.write_text(_signed(source.header), encoding="ascii")
        code_draft.write_text(_signed(source.code), encoding="ascii")
    return Export(header, code, setup, source.cost)


def _signed(text: str) -> str:
    return f"{_MARK} */\n/* Checksum {_checksum(text)} */\n{text}"


def _checksum(text: str) -> str:
    """Without white space, which editors and version control change on their own."""
    return f"{crc32(''.join(text.split()).encode()):08x}"


def _check_is_ours(path: Path) -> None:
    if not path.exists():
        return
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    remedy = "so it is kept: move it away, or choose another `name` or folder"
    if not text.startswith(_MARK):
        raise InputError(f"oscdesign did not write this, {remedy}")
    signed = re.fullmatch(r"[^\n]*\n/\* Checksum (\w+) \*/(.*)", text, re.DOTALL)
    if signed and signed[1] != _checksum(signed[2]):
        raise InputError(f"it has been edited since it was exported, {remedy}")
