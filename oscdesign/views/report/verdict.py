"""What a reader of a report needs first, in plain words."""

import numpy as np

from oscdesign.analysis.analyze import Analysis
from oscdesign.numerics.curves import extent
from oscdesign.orbits.attractor import FIXED_POINT, STABLE, Attractor
from oscdesign.recordings.diagnostics import dropped_lines
from oscdesign.systems.net import Net
from oscdesign.systems.system import System
from oscdesign.training.result import FitResult
from oscdesign.values import counted
from oscdesign.views.attractor_summary import percent
from oscdesign.views.command_line import translated
from oscdesign.views.summary import accuracy_rows, error_text, p_ss_text

_WIDE, _FIRM, _FAITHFUL = 0.9, 0.9, 0.1  # a basin's share, a multiplier and an error


def verdict(analysis: Analysis, fit: FitResult | None) -> tuple[str, str, str]:
    """Its tone ("good", "doubt" or "bad"), its first words, and the rest."""
    cycle, net = analysis.cycle, analysis.model
    changes = changes_since_fit(analysis, fit)
    changed = f"it no longer matches its fit ({'; '.join(changes)})"
    if cycle is None:
        kinds = {found.kind for found in analysis.attractors}
        end = "come to rest" if kinds == {FIXED_POINT} else "never settle into a repeating rhythm"
        if analysis.basins.undecided > 0.01:
            text = f"{percent(analysis.basins.undecided)} of its runs reached nothing in time."
            return "doubt", "No rhythm was found in this network.", text
        end = "grow without bound" if analysis.basins.diverged > 0.5 else end
        text = f"Its runs {end}, so {changed}." if changes else f"Its runs {end}."
        return "bad", "This network does not oscillate steadily.", text
    share, floquet = analysis.shares[analysis.attractors.index(cycle)], cycle.floquet or 0
    starts = f"{analysis.basins.labels.size:,} random starts"
    sentences = [
        f"It repeats every {_time(analysis, cycle.period)}.",
        f"{'All' if share == 1 else percent(share)} of {starts} end in this rhythm.",
        f"After a small disturbance, {_little(floquet)} of it is left one period later.",
    ]
    doubts = [changed] if changes else []
    if share < _WIDE:
        doubts.append("it must be started near its rhythm")
    if floquet > _FIRM or cycle.verdict != STABLE:
        doubts.append("it recovers only slowly, if at all")
    if fit is not None:
        if fit.error is None or fit.period is None:
            doubts.append("its own start does not reach that rhythm")
        else:
            sentences.append(f"It follows its target's shape to {100 * fit.error:.2g}% RMS.")
            close = fit.error <= _FAITHFUL or fit.accuracy is not None and fit.accuracy.excess <= 1
            if not close:
                doubts.append("it is not close to its target")
            if abs(fit.period / fit.target.period - 1) > 0.01:
                doubts.append(f"its target's period is {_time(analysis, fit.target.period)}")
    made = net.notes.get("made")
    if isinstance(made, dict) and made.get("misses"):
        doubts.append(f"its fit missed what was asked ({'; '.join(map(str, made['misses']))})")
    if doubts:
        return "doubt", f"This network oscillates, but {' and '.join(doubts)}.", " ".join(sentences)
    return "good", "This network is a stable oscillator.", " ".join(sentences)


def changes_since_fit(analysis: Analysis, fit: FitResult | None) -> list[str]:
    """Where what the file claims is not what a run measures."""
    net, cycle, changes = analysis.model, analysis.cycle, []
    period = cycle.period if cycle else None
    if net.period and abs((period or 0) / net.period - 1) > 1e-3:
        now = f"{period:.4g}" if period else "none"
        changes.append(f"its file claims a period of {net.period:.4g}, but it has {now}")
    elif net.period and cycle and net.x0 is not None and not cycle.passes(net.x0, within=0.01):
        changes.append("its x0 is not on its cycle")
    elif net.period and fit and fit.cycle and _starts_elsewhere(net, fit.cycle):
        changes.append("its x0 is not at its target's phase 0")
    made, error = net.notes.get("made"), fit.error if fit else None
    claimed = made.get("error") if isinstance(made, dict) else None
    if isinstance(claimed, float) and error and abs(error - claimed) > 1e-3 + 0.05 * claimed:
        changes.append(f"its error was {claimed:.2%}, and is {error:.2%}")
    return changes


def _starts_elsewhere(net: System, judged: Attractor) -> bool:
    off = np.linalg.norm(judged.states[0] - net.start)
    return net.x0 is not None and bool(off > 0.05 * extent(judged.states))


def key_figures(net: Net, analysis: Analysis, fit: FitResult | None) -> list[tuple[str, str]]:
    cycle = analysis.cycle
    family = f"discrete-time, {net.layout}" if net.discrete else "continuous-time"
    outputs = counted(len(net.channels), "output")
    rows = [("Network", f"{net.neurons} neurons ({family}), {outputs}")]
    if cycle is not None:
        asked = f" (target: {fit.target.period:.6g})" if fit else ""
        rows.append(("Period", _time(analysis, cycle.period, 6) + asked))
        floquet = f"{cycle.floquet:.3g} ± {cycle.floquet_error:.1g}; stable under 1"
        rows.append(("Floquet multiplier", floquet))
        if (time := analysis.recovery_times[analysis.attractors.index(cycle)]) is not None:
            shrinking = "for a kick of 10% to shrink to a tenth"
            rows.append(("Recovery", f"{_time(analysis, time, 3)} {shrinking}"))
    if fit is not None:
        if fit.error is not None:
            rows.append(("Error", error_text(fit.error)))
        rows += [(label.capitalize(), text) for label, text in accuracy_rows(fit)]
        rows += _recording_rows(net.notes.get("made"))
        rows.append(("P_ss", f"{p_ss_text(fit.performance)}; 95 is excellent"))
    return rows


def _recording_rows(made: object) -> list[tuple[str, str]]:
    """What the fit noted of its recording."""
    if not isinstance(made, dict):
        return []
    rows = []
    if isinstance(scatter := made.get("scatter"), float):
        rows.append(("Scatter", f"{scatter:.1%} RMS between the recording's cycles"))
    if isinstance(gap := made.get("closing_gap"), float):
        rows.append(("Closing gap", f"{gap:.1%} RMS between the cycle's end and its start"))
    if isinstance(dropped := made.get("dropped"), dict) and dropped:
        lines = dropped_lines({name: str(why) for name, why in dropped.items()})
        rows.append(("Dropped", translated(" ".join(lines))))
    if isinstance(remarks := made.get("reading"), list) and remarks:
        rows.append(("Reading", translated(" ".join(map(str, remarks)))))
    return rows


def _time(analysis: Analysis, time: float | None, digits: int = 4) -> str:
    return f"{time:.{digits}g} {analysis.model.notes.get('time_unit', 'time units')}"


def _little(share: float) -> str:
    if share < 0.001:
        return "under 0.1%"
    return f"{100 * share:.2g}%" if share < 0.99 else "nearly all"
