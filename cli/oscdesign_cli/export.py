"""`oscdesign export`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import AsJson


def export(
    models: Annotated[
        list[Path], typer.Argument(help="A model file, or several gaits to switch between.")
    ],
    dt: Annotated[float, typer.Option(help="Time between calls of the step function.")],
    name: Annotated[str, typer.Option(help="Names the files and the functions.")] = "cpg",
    limits: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="On the outputs: -1:1, or hip=-20:30,knee=0:60."),
    ] = None,
    max_rate: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="On the outputs' rates: 10, or hip=300,knee=500."),
    ] = None,
    headroom: Annotated[
        float | None,
        typer.Option(help="The bound on acceleration, in steady peaks. Default: 1.8."),
    ] = None,
    rest: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="What amplitude scales about: 0, or foot_z=0.02."),
    ] = None,
    smoothing: Annotated[
        float | None,
        typer.Option(help="Time constant of speed and amplitude. Default: 0.08 periods."),
    ] = None,
    align: Annotated[
        bool,
        typer.Option(help="Shift recordings that begin elsewhere in the stride than the first."),
    ] = True,
    follow: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Add a function that follows these channels: hip,knee."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The folder. Default: a new one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the oscillator as C99, with no heap and no library but the maths."""
    import oscdesign
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        gaits = {path.stem: oscdesign.load(path) for path in models}
        if len(gaits) < len(models):
            raise oscdesign.InputError("two models have the same file name: rename one")
        done = oscdesign.export(
            gaits,
            dt,
            output,
            name=name,
            limits=parsing.limits(limits),
            max_rate=parsing.per_channel("--max-rate", max_rate),
            headroom=headroom,
            rest=parsing.per_channel("--rest", rest),
            smoothing=smoothing,
            align=align,
            follow=[name.strip() for name in follow.split(",")] if follow else (),
        )
    console.report(done.figures() if as_json else str(done), header=done.header, code=done.code)
