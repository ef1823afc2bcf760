"""Fill in the two C templates. Nothing from a user's file gets in but numbers and safe names."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from unicodedata import normalize

import numpy as np

from oscdesign.errors import InputError
from oscdesign.runtime import controls
from oscdesign.runtime.c.tables import Tables
from oscdesign.runtime.dense_stepper import MOST_STATE
from oscdesign.runtime.prepared_gait import DIAL
from oscdesign.runtime.setup import Setup
from oscdesign.values import Array

_CONTROLS = "MOST_SPEED MOST_AMPLITUDE AIRBORNE KP KI TRUST SLOWEST FASTEST PATIENCE"
_CODE_BYTES = 3900  # of the functions, with arm-none-eabi-gcc -Os for a Cortex-M4
_MOST_GAITS, _MOST_INDEX = 255, 32_767  # an int may have 16 bits


@dataclass(frozen=True, eq=False)
class Source:
    header: str
    code: str
    table_bytes: int
    ram: int  # the size of the state
    operations: int  # on floats, in an average step at speed 1
    most_operations: int  # in the longest such step

    @property
    def flash(self) -> int:
        """An estimate for a Cortex-M4, without the C library."""
        return self.table_bytes + _CODE_BYTES


def c_source(setup: Setup, name: str) -> Source:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", name) or name.lower() == "math":
        raise InputError(
            f"`name={name!r}` cannot name a C file and its functions: use up to 31 letters, "
            "digits and underscores, starting with a letter, as in cpg"
        )
    tables = Tables()
    for gait in setup.prepared:
        tables.add(gait)
    if len(setup.prepared) > _MOST_GAITS or max(len(tables.values), len(tables.bias)) > _MOST_INDEX:
        raise InputError("these nets are too large for one C file: export fewer or smaller ones")
    declared = _tables(setup, tables)
    sizes = _sizes(setup)
    header = _filled("cpg.h", name, definitions=_definitions(setup, sizes))
    code = _filled("cpg.c", name, tables="\n".join([_settings(setup), *(t for t, _ in declared)]))

    outputs, states, gaits = sizes["OUTPUTS"], sizes["STATES"], sizes["GAITS"]
    player = sizes["WIDTH"] + 4 * (outputs + 2) + 3
    ram = 4 * (30 + 2 * states + gaits * player + 3 * outputs + sizes["FEET"])
    ticks = [setup.dt / gait.step for gait in setup.prepared]
    pairs, each_tick = list(zip(ticks, tables.operations, strict=True)), 11 * outputs + 50
    return Source(
        header,
        code,
        sum(size for _, size in declared),
        ram,
        round(each_tick + max(steps * cost for steps, cost in pairs)),
        each_tick + max(math.ceil(steps - 1e-9) * cost for steps, cost in pairs),
    )


def _filled(template: str, name: str, **parts: str) -> str:
    text = Template(files(__package__).joinpath(template).read_text()).substitute(parts)
    return re.sub(r"\b(cpg|CPG)(?=_|\.h)", lambda m: name if m[1] == "cpg" else name.upper(), text)


def _sizes(setup: Setup) -> dict[str, int]:
    feet = {len(gait.touchdowns) for gait in setup.prepared}
    return {
        "OUTPUTS": len(setup.channels),
        "GAITS": len(setup.prepared),
        "FEET": feet.pop() if len(feet) == 1 else 0,
        "STATES": setup.states,
        "WIDTH": max(gait.checkpoints.shape[1] for gait in setup.prepared),
    }


def _definitions(setup: Setup, sizes: dict[str, int]) -> str:
    groups: list[list[tuple[str, object]]] = [
        [("DT", _float(setup.dt)), *sizes.items()],
        [(f"OUT_{name}", k) for k, name in enumerate(_identifiers(setup.channels))],
        [(f"GAIT_{name}", k) for k, name in enumerate(_identifiers(setup.names))],
    ]
    return "\n\n".join("\n".join(f"#define CPG_{k} {v}" for k, v in group) for group in groups)


def _identifiers(names: Sequence[str]) -> list[str]:
    """Capitals, digits and single underscores. If two come out alike, all are numbered."""
    plain = [normalize("NFKD", name).encode("ascii", "ignore").decode().upper() for name in names]
    safe = ["_".join(re.findall("[A-Z0-9]+", name))[:40].rstrip("_") for name in plain]
    if all(safe) and len(set(safe)) == len(safe):
        return safe
    return [f"{k + 1}_{name}".rstrip("_") for k, name in enumerate(safe)]


def _settings(setup: Setup) -> str:
    flows = [not gait.net.discrete for gait in setup.prepared]
    counts = {
        "HAS_FLOWS": any(flows),
        "HAS_MAPS": not all(flows),
        "HAS_LIMITS": setup.limits is not None,
        "MOST_UNITS": max(gait.net.neurons for gait in setup.prepared),
    }
    floats = {name: getattr(controls, name) for name in _CONTROLS.split()}
    floats |= {"KEEP": setup.keep, "MOST_STATE": MOST_STATE, "DIAL": DIAL}
    lines = [f"#define {name} {int(count)}" for name, count in counts.items()]
    return "\n".join(lines + [f"#define {name} {_float(x)}" for name, x in floats.items()]) + "\n"


def _tables(setup: Setup, tables: Tables) -> list[tuple[str, int]]:
    """Each declaration, with its size in bytes."""
    floats = {"WEIGHT": tables.weight, "BIAS": tables.bias, "VALUES": tables.values}
    if setup.limits is not None:
        floats["LOW"] = _inside(setup.limits[0], np.inf)
        floats["HIGH"] = _inside(setup.limits[1], -np.inf)
    declared = [_array("float", 4, name, map(_float, values)) for name, values in floats.items()]
    counts = {"COLUMN": tables.column, "ROW_START": tables.row_start, "SOURCES": tables.sources}
    for name, indices in counts.items():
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
    return [*declared, _array("gait", 4 * len(tables.gaits[0]), "GAITS", gaits)]


def _array(kind: str, size: int, name: str, items: Iterable[str]) -> tuple[str, int]:
    items = list(items)
    body = textwrap.indent(textwrap.fill(", ".join(items), 96, break_on_hyphens=False), "    ")
    return f"static const {kind} {name}[] = {{\n{body}\n}};", size * len(items)


def _inside(limits: Array, inwards: float) -> list[float]:
    """Rounded to floats on the safe side."""
    near = np.clip(limits, -1e30, 1e30).astype(np.float32)
    outside = (limits - near) * np.sign(inwards) > 0
    return np.where(outside, np.nextafter(near, np.float32(inwards)), near).tolist()


def _float(x: float) -> str:
    if abs(x) > 1.1e30:
        raise InputError(f"the model has the number {x:.3g}, too large for C's float: rescale it")
    return np.format_float_scientific(np.float32(x if abs(x) > 1e-37 else 0), trim="0") + "f"
