"""A sweep or a test of tolerance in a few readable lines."""

from itertools import groupby

import numpy as np

from oscdesign.analysis.sweeps.sweep import Sweep
from oscdesign.analysis.sweeps.tolerance import PERIOD_SLACK, Tolerance
from oscdesign.orbits.attractor import OTHER
from oscdesign.values import Array, counted
from oscdesign.views.attractor_summary import percent

_LISTED = 20
_PLURALS = {"appears": "appear", "vanishes": "vanish"}


def sweep_summary(sweep: Sweep) -> str:
    spans = (
        f"{name} from {values[0]:g} to {values[-1]:g} ({len(values):,} values)"
        for name, values in zip(sweep.names, sweep.values, strict=True)
    )
    names, index = sweep.regimes
    if len(sweep.shape) == 1:
        [values] = sweep.values
        runs = [list(cells) for _, cells in groupby(range(len(index)), index.__getitem__)]
        rows = [(_span(values[r]), names[index[r[0]]], r) for r in runs]
    else:
        cells = [np.flatnonzero(index == k).tolist() for k in range(len(names))]
        rows = [(percent(len(c) / index.size), n, c) for n, c in zip(names, cells, strict=True)]
    lines = []
    for where, name, some in rows:
        periods = sweep.period.flat[some]
        period = "" if np.isnan(periods).any() else f", period {_span(periods)}"
        lines.append(f"  {where:<19}{name}{period}")
    # Symmetric attractors come and go together.
    texts = (
        (f"{sweep.names[0]} = {event.value:.4g}", event.kind, event.change, event.cause)
        for event in sweep.events
    )
    events = []
    for (where, kind, change, cause), same in groupby(texts):
        count = len(list(same))
        noun, plural = kind.replace(OTHER, "torus or chaos"), _PLURALS[change]
        what = f"a {noun} {change}" if count == 1 else f"{count} {kind}s {plural}"
        events.append(f"At {where} {what}: {cause}.")
    if left := np.count_nonzero(sweep.undecided > 0.1):
        note = "over a tenth of the starts diverged, or are undecided: `patience=10` looks longer."
        events.insert(0, f"At {counted(int(left), 'value')}, {note}")
    return "\n".join([f"Swept {' and '.join(spans)}.", *_some(lines), *_some(events)])


def tolerance_summary(found: Tolerance) -> str:
    lines = [
        f"A net keeps the rhythm if its error is within {100 * found.tol:g}%, and its period "
        f"within {PERIOD_SLACK:.0%} of {found.period:.6g}.",
        f"  {'weights':<13}{'nets':>6}{'keep it':>9}{'oscillate':>11}  {'period':<31}error",
    ]
    for trial in found.trials:
        figures, single = trial.figures(), len(trial.periods) == 1
        name = f"{trial.bits} bits" if trial.bits else f"{100 * (trial.noise or 0):g}% noise"
        line = "  {name:<13}{nets:>6}{kept:>9.0%}{oscillating:>11.0%}".format(name=name, **figures)
        if figures["period"]:
            period = _spread([f"{p / found.period - 1:+.2%}" for p in figures["period"]], single)
            line += f"  {period:<31}{_spread([f'{e:.1%}' for e in figures['error']], single)}"
        lines.append(line)
    return "\n".join([*lines, "Each figure is the median, with the range of 90% of the nets."])


def _span(values: Array) -> str:
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in (values.min(), values.max())))


def _spread(texts: list[str], single: bool) -> str:
    return texts[1] if single else f"{texts[1]} ({texts[0]} to {texts[2]})"


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED
    return [*lines[:_LISTED], f"…and {more} more."] if more > 0 else lines
