"""A fit's result in a few readable lines."""

from typing import Any

import numpy as np

from oscdesign.analysis import limb_phases
from oscdesign.analysis.performance import Performance
from oscdesign.analysis.robustness import STARTS
from oscdesign.numerics import fourier
from oscdesign.systems.limbs import Limbs
from oscdesign.systems.senses import senses_of
from oscdesign.systems.system import units_of
from oscdesign.training.accuracy import DEFAULT_TOL, allowances, is_noisy
from oscdesign.training.result import FitResult
from oscdesign.training.senses import SenseResult
from oscdesign.values import counted
from oscdesign.views.recording_summary import data_row


def summary(result: FitResult) -> str:
    if result.passed:
        lines = [f"Found a stable oscillator by {result.method}."]
    else:
        lines = [f"Missed, by {result.method}: in a free run {'; '.join(result.misses)}."]
    lines += [f"  {label:<10}{text}" for label, text in _rows(result)]
    if result.passed and (result.reach or 0) < 0.9:
        more = "a larger `net`" if result.model.discrete else "more `neurons`"
        lines.append(f"The basin is small: start from the model's x0, or try {more}.")
    return "\n".join([*lines, *result.remarks, *([] if result.passed else [result.advice])])


def error_text(error: float) -> str:
    return f"{100 * error:.3g}% RMS, in each channel's standard deviations"


def p_ss_text(halves: Performance) -> str:
    return (
        f"{halves.p_ss:.1f} ({halves.on_trajectory:.1f} from the trajectory, "
        f"{halves.from_origin:.1f} from near the origin)"
    )


def accuracy_rows(result: FitResult) -> list[tuple[str, str]]:
    """What the data allow, and the worst channels in their own units."""
    if result.accuracy is None:
        return []
    accuracy, units = result.accuracy, units_of(result.model)
    worst = accuracy.figures()

    def size(found: dict[str, Any]) -> str:
        unit = units.get(found["channel"], "")
        return f"{found['size']:.3g} {unit}".rstrip() + f" in {found['channel']!r}"

    rows = [("peak", f"{size(worst['peak_error'])}, the worst channel's largest error")]
    if is_noisy(result.target) and (result.error or 0) > DEFAULT_TOL:
        allowed = np.sqrt(np.mean(allowances(result.target) ** 2))
        text = f"what each channel's data fix, {allowed:.1%} RMS, of which {accuracy.excess:.0%}"
        rows.insert(0, ("allowed", f"{text} is used"))
    if result.target.recorded is not None and (over := worst["overshoot"]):
        rows.append(("overshoot", f"{size(over)}, past its recorded range by {over['share']:.1%}"))
    return rows


def _rows(result: FitResult) -> list[tuple[str, str]]:
    neurons = str(result.neurons)
    if result.forced:
        neurons += f" (forced: {_numbered(result.forced)}; free: {_numbered(result.free)})"
    p_ss = p_ss_text(result.performance)
    if result.cycle is None:
        return [("neurons", neurons), ("P_ss", p_ss)]
    rows = [
        ("neurons", neurons),
        ("period", f"{result.period:.6g} (asked: {result.target.period:.6g})"),
        ("error", error_text(result.error or 0)),
    ]
    if result.recording:
        rows += accuracy_rows(result)
        rows.append(data_row(result.recording))
    if (net := result.model).discrete:
        rows.insert(2, ("step", f"{net.dt:.6g}, so {result.cycle.steps:.2f} in a period"))
    if result.on_sinusoids:
        first = fourier.harmonics(result.cycle.states)[1]
        # Phases are those of sines, as `phases` gives them.
        degrees = np.angle(1j * first, deg=True).round(1) + 0
        sizes = ", ".join(f"{size:.4g}" for size in np.abs(first))
        rows.append(("amplitude", f"{sizes} (first harmonics)"))
        rows.append(("phase", ", ".join(f"{angle:g}°" for angle in degrees)))
    return [
        *rows,
        ("P_ss", p_ss),
        ("Floquet", f"{result.floquet:.3g} (the share of a small offset left after one period)"),
        ("reach", f"{100 * (result.reach or 0):.3g}% of {STARTS} random starts end on this cycle"),
        ("kick", f"{result.kick:.2f} standard deviations off the cycle after a 10% kick"),
        *_limb_rows(result),
        *(
            ("command", f"{at.command:g}: period {at.period:.4g}, error {100 * at.error:.3g}%")
            for at in result.commands
        ),
    ]


def _limb_rows(result: FitResult) -> list[tuple[str, str]]:
    if (limbs := Limbs.of(result.model)) is None or result.cycles_to_lock is None:
        return []
    delays = ", ".join(f"{delay:.3g}" for delay in limbs.delays)
    lock = f"within {result.cycles_to_lock:.2g} cycles" if result.cycles_to_lock < np.inf else "not"
    rows = [
        ("limbs", f"{len(limbs)} of {limbs.neurons} neurons each, at delays {delays}"),
        ("lock", f"{lock}, from each of {limb_phases.STARTS} random starts"),
    ]
    if result.load_error is not None and "load" in senses_of(result.model):
        most = senses_of(result.model)["load"].range[1]
        text = f"holds a leg towards mid-stance, with an error of {result.load_error:.0%}"
        rows.append(("load", f"{text}; counted up to {most:.2g} of the weight"))
    return rows


def sense_summary(result: SenseResult) -> str:
    count, (least, most) = result.sense.weights.shape[1], result.sense.range
    lines = [
        f"Designed the sense {result.name!r}." if result.passed else "Missed the wanted response.",
        f"  error     {100 * result.error:.3g}% RMS of that response, for small inputs",
        f"  takes     {counted(count, 'value')}, held from {least:.3g} to {most:.3g}",
        f"  rate      changes by up to {most * np.abs(result.found).max():.0%} in that range",
        f"  overshoot up to {result.overshoot:.0%} of an output's range, by inputs held or pulsed",
    ]
    advice = (
        "A net can answer only as its neurons' own phase responses do. For a designed one those "
        "are near a sine, with no mean: ask for that, or raise `tol`."
    )
    return "\n".join(lines if result.passed else [*lines, advice])


def _numbered(neurons: tuple[int, ...]) -> str:
    """From 1, with long stretches as ranges."""
    stretches = np.split(np.add(neurons, 1), np.flatnonzero(np.diff(neurons) != 1) + 1)
    parts = (f"{s[0]}-{s[-1]}" if len(s) > 3 else ", ".join(map(str, s)) for s in stretches)
    return ", ".join(parts) or "none"
