"""Both papers' results beside ours."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from oscdesign.errors import InputError
from oscdesign.values import Progress, silent, whole

if TYPE_CHECKING:
    from oscdesign.papers.hagner import Cell
    from oscdesign.papers.jouffroy import Claim

PAPERS = ("hagner", "jouffroy")


@dataclass(frozen=True, repr=False)
class Reproduction:
    """It prints as Markdown tables."""

    hagner: "list[Cell]"
    jouffroy: "list[Claim]"


def reproduce(
    paper: str | None = None, *, quick: bool = False, seed: int = 0, progress: Progress = silent
) -> Reproduction:
    """Run the experiments of "hagner", of "jouffroy", or by default of both.

    `quick` runs fewer cells and seeds, by the same protocol.
    """
    if paper not in (None, *PAPERS):
        raise InputError(f"the paper must be {' or '.join(PAPERS)}, not {paper!r}")
    whole("`seed`", seed, 0, 2**32)
    from oscdesign.papers import hagner, jouffroy

    with threadpool_limits(1, "blas"):
        return Reproduction(
            hagner.cells(quick, seed, progress) if paper != "jouffroy" else [],
            jouffroy.claims(quick, seed, progress) if paper != "hagner" else [],
        )
