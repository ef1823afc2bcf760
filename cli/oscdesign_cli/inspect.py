"""`oscdesign inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import (
    AsJson,
    Between,
    Columns,
    DataPeriod,
    Demo,
    Plot,
    RowStep,
    Time,
    Topic,
)


def inspect(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A table, array, motion capture or ROS bag.")],
    columns: Columns = None,
    dt: RowStep = None,
    time: Time = None,
    between: Between = None,
    data_period: DataPeriod = None,
    demo: Demo = None,
    topic: Topic = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Show what fit would read from a recording: columns, period, cycles and scatter."""
    import oscdesign
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        picture = console.picture(plot, Path(f"{file.stem}-cycles"), file)
        found = oscdesign.inspect(file, **parsing.for_library(context.params))
        if picture:
            found.plot(picture)
    console.report(found.figures() if as_json else str(found), plot=picture)
