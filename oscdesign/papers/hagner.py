"""Tables 1 to 3 of Hagner, Hassoun and Watta, by their protocol. Importing this imports JAX."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oscdesign.targets.shapes import SHAPES
from oscdesign.training.rtrl.options import TRAINERS, rtrl_options
from oscdesign.training.rtrl.plain import FAIR, default_limit, single_runs
from oscdesign.values import Progress, silent

RUNS = 5
# For each table and net, the trainers in the order of TRAINERS: successes, P_ss and cycles.
# The paper's text corrects its table's 144000 cycles for NDEKF on 2x2(1) to 14400.
_NONE = (0, None, None)
PUBLISHED: dict[tuple[int, str], list[Any]] = {
    (1, "2R"): [(5, 99.7, 3000), (5, 99.7, 7), (5, 99.4, 19), (5, 99.4, 17), (5, 99.4, 20)],
    (1, "4R"): [(5, 99.6, 3000), (5, 99.5, 11), (5, 99.6, 31), (5, 99.4, 34), (5, 99.3, 22)],
    (1, "2x2(1)"): [
        (5, 99.1, 6400),
        (5, 99.8, 1100),
        (5, 100, 680),
        (5, 97.4, 14400),
        (5, 99.5, 360),
    ],
    (1, "4x2(1)"): [
        (5, 99.1, 4000),
        (5, 99.9, 1440),
        (5, 100, 720),
        (5, 98.6, 1200),
        (5, 99.5, 340),
    ],
    (2, "4R"): [(1, 91.7, 48000), _NONE, (3, 99.3, 1470), (2, 98.1, 2900), (1, 85.1, 1200)],
    (2, "6R"): [(1, 95.5, 14000), _NONE, (3, 99.6, 900), (2, 98.6, 2050), (2, 98.4, 2100)],
    (2, "8R"): [(2, 97.1, 29000), _NONE, (3, 99.8, 770), (4, 98.6, 475), (4, 97.9, 2050)],
    (3, "4x2(4)"): [_NONE, (2, 95.3, 4500), (1, 98.6, 800), _NONE, _NONE],
    (3, "6x2(4)"): [_NONE, (1, 97.6, 9000), (4, 99.6, 730), _NONE, _NONE],
    (3, "8x2(4)"): [_NONE, (2, 99.4, 10000), (3, 99.2, 600), _NONE, (1, 89.5, 450)],
}
# Gradient descent's rates in each table, for feed-forward and for recurrent weights.
_RATES = {1: (0.002, 0.002), 2: (0.01, 0.2), 3: (0.1, 0.1)}


@dataclass(frozen=True)
class Outcome:
    """Of five runs. The means are over the successes, and None if there are none."""

    successes: int
    p_ss: float | None
    cycles: float | None


@dataclass(frozen=True)
class Cell:
    table: int
    target: str
    net: str
    trainer: str
    published: Outcome
    ours: Outcome


def cells(quick: bool, seed: int, progress: Progress) -> list[Cell]:
    """Quick runs every trainer on the circle's 2R, and GEKF on each table's smallest net."""
    chosen = [
        (table, net, trainer, Outcome(*figures))
        for (table, net), row in PUBLISHED.items()
        for trainer, figures in zip(TRAINERS, row, strict=True)
        if not quick
        or net == "2R"
        or (trainer == "gekf" and (table, net) in ((2, "4R"), (3, "4x2(4)")))
    ]
    found = []
    for done, (table, net, trainer, published) in enumerate(chosen):
        progress(f"table {table}: {trainer} on {net}", done / len(chosen))
        found.append(_cell(table, net, trainer, published, seed))
    return found


def _cell(table: int, net: str, trainer: str, published: Outcome, seed: int) -> Cell:
    target = "circle" if table == 1 else "eight"
    rate, recurrent_rate = _RATES[table] if trainer == "gd" else (None, None)
    rates: dict[str, Any] = {"rate": rate, "recurrent_rate": recurrent_rate}
    options = rtrl_options(SHAPES[target], net=net, trainer=trainer, plain=True, **rates)
    limit = max(default_limit(options), 2 * int(published.cycles or 0))
    runs = single_runs(replace(options, restarts=RUNS), seed, silent, limit)
    good = [(run.p_ss, run.cycles) for run, _ in runs if run.halves.min() >= FAIR]
    ours = Outcome(len(good), *np.mean(good, axis=0).tolist()) if good else Outcome(*_NONE)
    return Cell(table, target, net, trainer, published, ours)
