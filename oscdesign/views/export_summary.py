"""What an export runs, what it costs, and which boards can keep its time."""

from typing import Any

from oscdesign.runtime.c.export import Export


def export_summary(export: Export) -> str:
    figures, cost, dt = export.figures(), export.cost, export.setup.dt
    rows = [("period", _gait(name, gait, dt)) for name, gait in figures["gaits"].items()]
    if (clipped := figures["clipped"]) is not None:
        rows.append(("limits", _clipped(clipped)))
    rows += [
        (
            "flash",
            f"about {cost.flash:,} bytes on a Cortex-M4, {cost.table_bytes:,} of them tables",
        ),
        ("RAM", f"{cost.ram:,} bytes of state"),
        ("operations", f"about {cost.operations:,} a step, and at most {cost.most_operations:,}"),
    ]
    lines = [f"  {label:<12}{text}" for label, text in rows]
    lines.append(
        f"The longest step at speed 1, against a tick of {1000 * export.tick_seconds:.3g} ms:"
    )
    lines += [f"  {_board(board, export.tick_seconds)}" for board in figures["boards"].values()]
    return "\n".join(lines)


def _gait(name: str, gait: dict[str, Any], dt: float) -> str:
    unit = gait["time_unit"] or "(the model names no unit)"
    steps = f"{gait['steps_per_period']:,.0f} steps of {dt:g}"
    shift = f", played from {gait['shift']:.0%} of its cycle to match the first"
    return f"{gait['period']:.4g} {unit} for {name!r}: {steps}{shift if gait['shift'] else ''}"


def _clipped(clipped: dict[str, float]) -> str:
    if not clipped:
        return "are never reached at amplitude 1"
    worst = max(clipped, key=lambda name: clipped[name])
    others = f", and less of {len(clipped) - 1} more" if len(clipped) > 1 else ""
    return f"cut {clipped[worst]:.1%} off the range of {worst!r}{others}"


def _board(board: dict[str, Any], tick: float) -> str:
    if not board["fits"]:
        verdict = "it does not fit in memory"
    elif board["keeps_time"]:
        verdict = "it keeps time"
    else:
        verdict = "too slow" if board["step_seconds"] > tick else "too little time to spare"
    return f"{board['name']:<37}about {1000 * board['step_seconds']:.2g} ms: {verdict}"
