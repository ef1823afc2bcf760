"""A reproduction as Markdown tables, aligned so that they read well in a terminal too."""

from collections.abc import Sequence
from itertools import groupby

from oscdesign.papers.hagner import RUNS, Cell
from oscdesign.papers.reproduction import Reproduction

_TITLES = {1: "the circle", 2: "the figure-eight, one layer", 3: "the figure-eight, tapped delays"}


def paper_tables(found: Reproduction) -> str:
    parts = []
    for number, group in groupby(found.hagner, lambda cell: cell.table):
        cells = list(group)
        ours = sum(cell.ours.successes for cell in cells)
        published = sum(cell.published.successes for cell in cells)
        parts += [
            f"Hagner, Hassoun and Watta, Table {number}: {_TITLES[number]}. Published figures are "
            "in brackets.",
            _table(
                ("Net", "Trainer", f"Successes of {RUNS}", "Mean P_ss", "Mean cycles"),
                [*map(_row, cells)],
            ),
            f"Successes: {ours} ({published}) of {RUNS * len(cells)}.",
        ]
    if found.jouffroy:
        rows = [(c.topic, c.published, c.ours, "yes" if c.agrees else "no") for c in found.jouffroy]
        parts += ["Jouffroy", _table(("Result", "Published", "Ours", "Agrees"), rows)]
    return "\n\n".join(parts)


def _row(cell: Cell) -> tuple[str, ...]:
    def pair(name: str, style: str) -> str:
        values = getattr(cell.ours, name), getattr(cell.published, name)
        ours, published = ("-" if value is None else format(value, style) for value in values)
        return f"{ours} ({published})"

    figures = pair("successes", "d"), pair("p_ss", ".1f"), pair("cycles", ",.0f")
    return cell.net, cell.trainer, *figures


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = (header, ["-" * width for width in widths], *rows)
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
