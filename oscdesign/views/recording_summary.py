"""What was read from a recording, in a few readable lines."""

import numpy as np

from oscdesign.recordings.inspection import Inspection


def summary(found: Inspection) -> str:
    cycle, target = found.cycle, found.target
    spread = f" (cycles vary by {cycle.spread:.1%})" if (cycle.spread or 0) >= 5e-4 else ""
    rows = [
        ("period", f"{found.period:.6g} {found.time_unit}".rstrip() + spread),
        ("cycles", f"{found.cycles:,.1f}".removesuffix(".0")),
        ("time", repr(found.time_column) if found.time_column else "from the step between rows"),
        data_row(found),
    ]
    lines = [f"Read {found.rows:,} rows.", *(f"  {label:<10}{text}" for label, text in rows)]

    names = [labelled(found, name) for name in found.channels]
    width = max(len("channel"), *map(len, names))
    heading = "gap" if cycle.single else "scatter"
    lines.append(
        f"\n  {'channel':<{width}} {'lowest':>10} {'highest':>10} {heading:>9} {'std error':>9}"
    )
    for c, (name, channel) in enumerate(zip(names, cycle.channels, strict=True)):
        shares = f"{'constant':>9}"
        if target.moving[c]:
            sizes = (
                np.abs([getattr(channel, heading), channel.standard_error]) / target.deviation[c]
            )
            shares = f"{sizes[0]:>9.1%} {sizes[1]:>9.1%}"
        low, high = channel.samples.min(), channel.samples.max()
        lines.append(f"  {name:<{width}} {low:>10.4g} {high:>10.4g} {shares}")
    return "\n".join([*lines, "", *found.all_remarks()]).rstrip()


def data_row(found: Inspection) -> tuple[str, str]:
    """What the data allow, on the scale of a fit's error."""
    if found.scatter is not None:
        return "scatter", f"{found.scatter:.1%} RMS, of {found.cycles:,.1f} cycles about their mean"
    if not found.closing_gap:
        return "gap", "none: the cycle closes"
    return "gap", f"{100 * found.closing_gap:.3g}% RMS between the cycle's end and its start"


def labelled(found: Inspection, name: str) -> str:
    return f"{name} ({found.units[name]})" if name in found.units else name
