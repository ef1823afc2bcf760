"""`oscdesign inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import AsJson, Columns, DataPeriod, Demo, Plot, RowStep


def inspect(
    file: Annotated[Path, typer.Argument(help="A table, spreadsheet, array or motion clip.")],
    columns: Columns = None,
    dt: RowStep = None,
    data_period: DataPeriod = None,
    demo: Demo = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Show what fit would read from a recording: columns, period, cycles and scatter."""
    import oscdesign
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        picture = console.picture(plot, Path(f"{file.stem}-cycles"), file)
        found = oscdesign.inspect(
            file,
            dt=dt,
            columns=parsing.selection("--columns", columns),
            data_period=data_period,
            demo=parsing.one("--demo", demo),
        )
        if picture:
            found.plot(picture)
    console.report(found.figures() if as_json else str(found), plot=picture)
