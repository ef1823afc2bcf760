"""An analysis or a basin scan in a few readable lines."""

from collections.abc import Iterable

import numpy as np

from oscdesign.analysis.analyze import Analysis
from oscdesign.analysis.basins.scan import Basins
from oscdesign.analysis.region import Grid
from oscdesign.orbits.attractor import CYCLE, FIXED_POINT, NAMES, STABLE, Attractor
from oscdesign.values import counted
from oscdesign.views.summary import p_ss_text

_LISTED, _VALUES = 12, 8  # attractors, and numbers in a row


def basins_summary(basins: Basins) -> str:
    starts = basins.starts
    if isinstance(starts, Grid):
        axes = zip(starts.plane, (starts.x, starts.y), strict=True)
        spans = (f"x{k + 1} from {v[0]:.4g} to {v[-1]:.4g}" for k, v in axes)
        where = f"a grid of {len(starts.x)} × {len(starts.y)} starts, {' and '.join(spans)}"
    else:
        where = f"{basins.labels.size:,} random starts"
    lines = [f"{_count(basins)} on {where}."]
    for k, found in enumerate(basins.attractors[:_LISTED]):
        lines += _block(f"{k}: {headline(found)}", _basin_rows(basins, k))
    entropy, boundary = basins.entropy
    lines += [*_rest(basins), f"Basin entropy {entropy:.3g}; on the boundaries {boundary:.3g}."]
    return "\n".join(lines)


def analysis_summary(analysis: Analysis) -> str:
    basins = analysis.basins
    lines = [f"{_count(basins)}, from {basins.labels.size:,} random starts."]
    for k, found in enumerate(analysis.attractors[:_LISTED]):
        rows = [*_basin_rows(basins, k), *_own_rows(found)]
        if (time := analysis.recovery_times[k]) is not None:
            rows.append(("recovery", f"{time:.3g} for a 10% kick to shrink to a tenth"))
        is_own = found is analysis.cycle and len(analysis.attractors) > 1
        own = " (the model's own)" if is_own else ""
        lines += _block(f"{k}: {headline(found)}{own}", rows)
    lines += _rest(basins)
    if analysis.model.size <= 2:
        for point in analysis.unstable_points[:_LISTED]:
            title = f"{point.verdict.capitalize()} fixed point at ({_listed(point.states[0])})"
            lines += _block(title, _own_rows(point)[1:])
    if analysis.performance:
        lines.append(f"P_ss {p_ss_text(analysis.performance)}")
    if analysis.misses:
        lines.append(f"Check failed: {'; '.join(analysis.misses)}.")
    elif analysis.min_basin or analysis.max_floquet:
        lines.append("Check passed.")
    return "\n".join(lines)


def headline(found: Attractor, digits: int = 6) -> str:
    if found.kind == FIXED_POINT:
        state = found.states[0].round(digits - 1) if digits < 4 else found.states[0]
        text = f"fixed point at ({_listed(state[:2])}{', …' if len(state) > 2 else ''})"
    elif found.kind == CYCLE:
        text = f"cycle of period {found.period:.{digits}g}"
    else:
        text = NAMES[str(found.type)]
    return text if found.verdict == STABLE else f"{text}, of {found.verdict} stability"


def percent(share: float) -> str:
    """Never rounded to 0% or 100% unless it is that."""
    digits = 3 if share < 0.995 or share == 1 else 2 - int(np.log10(1 - share))
    return f"{100 * share:.{digits}g}%"


def _count(basins: Basins) -> str:
    return (
        counted(len(basins.attractors), "attractor")
        if basins.attractors
        else "No attractor reached"
    )


def _basin_rows(basins: Basins, k: int) -> list[tuple[str, str]]:
    share, low, high = map(percent, (basins.shares[k], *basins.intervals[k]))
    median, most = basins.convergence[k]
    rows = [("basin", f"{share} (95% interval: {low} to {high})")]
    centre = basins.model.box.scaled(basins.attractors[k].states.mean(axis=0))
    if not basins.counts[k] and np.abs(centre).max() > 1:
        rows = [("basin", "no start reached it, and it lies outside the model's own range")]
    if not np.isnan(median):
        rows.append(("converges", f"half by t = {median:.3g}, 90% by {most:.3g}"))
    return rows


def _own_rows(found: Attractor) -> list[tuple[str, str]]:
    if found.eigenvalues is not None:
        return [("state", _listed(found.states[0])), ("eigenvalues", _listed(found.eigenvalues))]
    rows = [("amplitudes", _listed(found.amplitudes))]
    if found.multipliers is not None:
        rows += [
            ("phase lags", _listed(found.lags) + " (in cycles)"),
            ("Floquet", f"{found.floquet:.3g} (error {found.floquet_error:.1g}): {found.verdict}"),
            ("multipliers", _listed(found.multipliers)),
        ]
    if found.steps is not None:
        rate = f"{1 / found.steps:.6g} turns a step, so {found.steps:.6g} steps a turn"
        rows.append(("rotation", rate))
    if found.exponents is not None and found.exponent_errors is not None:
        rows.append(("Lyapunov", _listed(found.exponents) + " (per unit of time)"))
        rows.append(("their errors", _listed(float(f"{e:.1g}") for e in found.exponent_errors)))
    return rows


def _rest(basins: Basins) -> list[str]:
    lines = []
    if len(unlisted := basins.shares[_LISTED:]):
        lines.append(f"{len(unlisted)} more have {percent(unlisted.sum())} of the starts.")
    if basins.undecided:
        lines.append(
            f"Undecided: {percent(basins.undecided)} of the starts. {_why_undecided(basins)}"
        )
    if basins.diverged:
        lines.append(f"Diverged: {percent(basins.diverged)} of the starts.")
    return [*lines, audit_text(basins)] if len(basins.audit.cells) else lines


def _why_undecided(basins: Basins) -> str:
    if (time := basins.scanner.sure_until) is not None:
        return f"Where a run ends after t = {time:.3g} depends on rounding."
    if basins.on_boundary < 0.9:
        return "They reached no attractor in time: `patience=10` looks ten times as long."
    if isinstance(basins.starts, Grid) and basins.undecided > 0.5:
        return "The plane lies on a boundary between basins: move it a little with `at`."
    return "They lie on a boundary between basins, and end on something unstable."


def audit_text(basins: Basins) -> str:
    audited = f"{len(basins.audit.cells):,} starts that were followed to their ends"
    return f"Audit: {percent(basins.agreement)} of the labels are right, judging by {audited}."


def _block(title: str, rows: list[tuple[str, str]]) -> list[str]:
    return [title, *(f"  {label:<13}{text}" for label, text in rows)]


def _listed(values: Iterable[complex]) -> str:
    def text(value: complex) -> str:
        real = 0 if abs(value.real) < 1e-12 * max(1, abs(value.imag)) else value.real
        imaginary = f"{value.imag:+.4g}i" if value.imag else ""
        return "-" if np.isnan(real) else f"{real:.4g}{imaginary}"

    texts = [*map(text, values)]
    return ", ".join([*texts[:_VALUES], "…"] if len(texts) > _VALUES else texts)
