"""Write a stepper as a C header and source file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oscdesign.disk import PathLike, blaming, replacing, unused
from oscdesign.runtime.c.source import Source, c_source
from oscdesign.runtime.setup import Gaits, Limits, Setup


@dataclass(frozen=True, eq=False, repr=False)
class Export:
    header: Path
    code: Path
    source: Source

    def figures(self) -> dict[str, Any]:
        """Ready for JSON. Sizes are in bytes."""
        names = ("flash", "table_bytes", "ram", "operations", "most_operations")
        return {name: getattr(self.source, name) for name in names}

    def __repr__(self) -> str:
        source = self.source
        return (
            f"  flash       about {source.flash:,} bytes on a Cortex-M4, {source.table_bytes:,} of "
            "them tables\n"
            f"  RAM         {source.ram:,} bytes of state\n"
            f"  operations  about {source.operations:,} a step at speed 1, and at most "
            f"{source.most_operations:,}"
        )


def export(
    gaits: Gaits,
    dt: float,
    folder: PathLike | None = None,
    *,
    name: str = "cpg",
    limits: Limits | None = None,
    smoothing: float | None = None,
) -> Export:
    """Write NAME.h and NAME.c, which do what `Stepper` does with the same arguments.

    The folder is made if need be. By default it is a new one, named after `name`.
    """
    source = c_source(Setup.of(gaits, dt, limits, smoothing), name)
    place = unused(Path(name)) if folder is None else Path(folder)
    with blaming(place):
        place.mkdir(parents=True, exist_ok=True)
    header, code = place / f"{name}.h", place / f"{name}.c"
    with replacing(header) as header_draft, replacing(code) as code_draft:
        header_draft.write_text(source.header, encoding="ascii")
        code_draft.write_text(source.code, encoding="ascii")
    return Export(header, code, source)
