"""The program's entry. The library is imported only once a command runs, so --help is quick."""

import sys
from typing import Annotated

import typer

from oscdesign_cli.analyze import analyze
from oscdesign_cli.basins import basins
from oscdesign_cli.export import export
from oscdesign_cli.fit import fit
from oscdesign_cli.inspect import inspect
from oscdesign_cli.options import PlottingCommand
from oscdesign_cli.process import tune_process
from oscdesign_cli.reproduce import reproduce
from oscdesign_cli.sense import sense
from oscdesign_cli.simulate import simulate
from oscdesign_cli.sweep import sweep, tolerance
from oscdesign_cli.views import explore, report

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command(cls=PlottingCommand)(fit)
app.command(cls=PlottingCommand)(inspect)
app.command(cls=PlottingCommand)(sense)
app.command()(simulate)
app.command(cls=PlottingCommand)(analyze)
app.command(cls=PlottingCommand)(basins)
app.command(cls=PlottingCommand)(sweep)
app.command()(tolerance)
app.command()(export)
app.command()(report)
app.command()(explore)
app.command()(reproduce)


def _print_version(asked: bool) -> None:
    if asked:
        from oscdesign import __version__

        print(f"oscdesign {__version__}")
        raise typer.Exit


@app.callback()
def oscdesign(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Design small recurrent networks whose stable limit cycle is a given rhythm.

    Exit status: 0 done, 1 it ran but missed what was asked, 2 bad input.
    """


def main() -> None:
    tune_process()
    # A name or a degree sign that the terminal cannot show must not cost the user a result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app()
