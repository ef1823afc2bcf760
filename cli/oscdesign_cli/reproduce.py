"""`oscdesign reproduce`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from oscdesign_cli.options import AsJson


def reproduce(
    paper: Annotated[str | None, typer.Argument(help="hagner or jouffroy. Default: both.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer cells and seeds: about 30 s, not 15 to 30 min.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Sets the first weights of every run.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Run the two papers' experiments, and print each result beside the published one."""
    import oscdesign
    from oscdesign_cli import console

    with console.exit_on_error(), console.progress() as progress:
        found = oscdesign.reproduce(paper, quick=quick, seed=seed, progress=progress)
    print(json.dumps(asdict(found)) if as_json else found)
