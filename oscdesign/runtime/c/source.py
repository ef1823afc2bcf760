"""Fill in the C templates. Nothing from a user's file gets in but numbers and safe names."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from unicodedata import normalize

import numpy as np

from oscdesign.errors import InputError
from oscdesign.runtime.c.boards import Cost, cost_of
from oscdesign.runtime.c.layout import Layout
from oscdesign.runtime.c.tables import Tables
from oscdesign.runtime.loop import (
    control_loop,
    easing,
    fade,
    filter_bank,
    follower,
    footfalls,
    governor,
    phase_lock,
    runners,
    slide,
    wearer,
)
from oscdesign.runtime.loop.playback import DIAL
from oscdesign.runtime.loop.setup import MOST_AMPLITUDE, Setup

_PARTS = ["numbers", "easing", "limbs", "playback", "mixing", "locks", "follower", "governor"]
# The C shares the constants of these, by name.
_TUNED = [control_loop, easing, fade, filter_bank, follower, footfalls, governor, phase_lock]
_TUNED += [runners, slide, wearer]
_MOST_GAITS, _MOST_INDEX = 255, 32_767  # an int may have 16 bits
_TAKEN = ("math", "stddef", "stdint", "arduino")  # headers that ours would hide


@dataclass(frozen=True, eq=False)
class Source:
    header: str
    code: str
    cost: Cost


def c_source(layout: Layout, name: str) -> Source:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", name) or name.lower() in _TAKEN:
        raise InputError(
            f"`name={name!r}` cannot name a C file and its functions: use up to 31 letters, "
            "digits and underscores, starting with a letter, as in cpg"
        )
    setup, tables = layout.setup, Tables()
    for gait in setup.prepared:
        tables.add(gait)
    if len(setup.prepared) > _MOST_GAITS or max(len(tables.values), len(tables.bias)) > _MOST_INDEX:
        raise InputError("these nets are too large for one C file: export fewer or smaller ones")
    declared = _tables(layout, tables)
    header = Template(_template("cpg.h")).substitute(definitions=_definitions(layout))
    code = Template(_template("cpg.c")).safe_substitute(
        parts="\n".join(_template(f"{part}.c") for part in _PARTS)
    )
    texts = [_settings(setup, code), *(text for text, _ in declared)]
    code = _prefixed(Template(code).substitute(tables="\n".join(texts)))
    cost = cost_of(setup, layout.sizes, tables.operations, sum(size for _, size in declared))
    return Source(_named(header, name), _named(code, name), cost)


def _template(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="ascii")


def _prefixed(code: str) -> str:
    """Boards' headers define many short names in capitals, such as LOW, so ours get a prefix."""
    defined = re.findall(r"(?:#define |\b(?=[A-Z_]+\[))([A-Z_]+)", code)  # macros and tables
    listed = re.findall(r"[A-Z]+", "".join(re.findall(r"enum \{.*?\}", code)))
    return re.sub(rf"\b({'|'.join(defined + listed)})\b", r"CPG_\1", code)


def _named(text: str, name: str) -> str:
    return re.sub(r"\b(cpg|CPG)(?=_|\.h)", lambda m: name if m[1] == "cpg" else name.upper(), text)


def _definitions(layout: Layout) -> str:
    groups: list[list[tuple[str, object]]] = [
        [("DT", _float(layout.setup.dt)), *layout.sizes.items()]
    ]
    for word, indices in layout.indices.items():
        names = (f"{word}_{name}" for name in _identifiers(list(indices)))
        groups += [list(zip(names, indices.values(), strict=True))] if indices else []
    return "\n\n".join("\n".join(f"#define CPG_{k} {v}" for k, v in group) for group in groups)


def _identifiers(names: Sequence[str]) -> list[str]:
    """Capitals, digits and single underscores. If two come out alike, all are numbered."""
    plain = [normalize("NFKD", name).encode("ascii", "ignore").decode().upper() for name in names]
    safe = ["_".join(re.findall("[A-Z0-9]+", name))[:40].rstrip("_") for name in plain]
    if all(safe) and len(set(safe)) == len(safe):
        return safe
    return [f"{k + 1}_{name}".rstrip("_") for k, name in enumerate(safe)]


def _settings(setup: Setup, code: str) -> str:
    flows = [not gait.net.discrete for gait in setup.prepared]
    counts: dict[str, int] = {
        "HAS_FLOWS": any(flows),
        "HAS_MAPS": not all(flows),
        "HAS_LIMITS": setup.governor.limits is not None,
        "HAS_MAX_RATE": setup.governor.max_rate is not None,
        "HAS_LIFTS": bool(setup.lifts.any()),
        "DIAL": DIAL,
        "ROWS": wearer.ROWS,
        "MOST_UNITS": max(gait.net.neurons for gait in setup.prepared),
    }
    tuned = {name: x for module in _TUNED for name, x in vars(module).items() if type(x) is float}
    floats = {name: x for name, x in tuned.items() if re.search(rf"\b{name}\b", code)}
    floats |= {
        "MOST_AMPLITUDE": MOST_AMPLITUDE,
        "SMOOTHING": setup.smoothing,
        "LONGEST_TICK": setup.longest_tick,
        "PER_ALPHA": 1 / (setup.least_alpha or np.inf),
    }
    lines = [f"#define {name} {int(count)}" for name, count in counts.items()]
    return "\n".join(lines + [f"#define {name} {_float(x)}" for name, x in floats.items()]) + "\n"


def _tables(layout: Layout, tables: Tables) -> list[tuple[str, int]]:
    """Each declaration, with its size in bytes."""
    floats = {"WEIGHT": tables.weight, "BIAS": tables.bias, "VALUES": tables.values}
    floats |= {name: values.ravel().tolist() for name, values in layout.floats.items()}
    declared = [_array("float", 4, name, map(_float, values)) for name, values in floats.items()]
    counts = {"COLUMN": tables.column, "ROW_START": tables.row_start, "SOURCES": tables.sources}
    for name, indices in (counts | layout.counts).items():
        if indices:
            size = np.min_scalar_type(max(indices)).itemsize
            kind = {1: "char", 2: "short", 4: "long"}[size]
            declared.append(_array(f"unsigned {kind}", size, name, map(str, indices)))
    gaits = [
        "{"
        + ", ".join(_float(x) if isinstance(x, float) else str(x) for x in fields.values())
        + "}"
        for fields in tables.gaits
    ]
    return [*declared, _array("net", 4 * len(tables.gaits[0]), "NETS", gaits)]


def _array(kind: str, size: int, name: str, items: Iterable[str]) -> tuple[str, int]:
    items = list(items)
    body = textwrap.indent(textwrap.fill(", ".join(items), 96, break_on_hyphens=False), "    ")
    return f"static const ROM {kind} {name}[] = {{\n{body}\n}};", size * len(items)


def _float(x: float) -> str:
    if abs(x) > 1.1e30:
        raise InputError(f"the model has the number {x:.3g}, too large for C's float: rescale it")
    return np.format_float_scientific(np.float32(x if abs(x) > 1e-37 else 0), trim="0") + "f"
