"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

PICTURES = (".png", ".svg", ".pdf")
BARE = "\0"  # what a bare --plot stands for; no path can hold it

Model = Annotated[Path, typer.Argument(help="A model file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option(help="Places the random starts.")]
Bounds = Annotated[
    str | None,
    typer.Option(
        "--range",
        metavar="LOW:HIGH",
        help="Of the starts: -3:3, or one for each axis, as in -3:3,0:1. Default: the model's own.",
    ),
]
Plane = Annotated[
    str | None, typer.Option(metavar="I,J", help="The two states to show, from 1. Default: 1,2.")
]
Patience = Annotated[float, typer.Option(help="Follow slow starts so many times as long.")]
Workers = Annotated[int | None, typer.Option(help="Threads. Default: one a core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Plot = Annotated[
    str | None,
    typer.Option(metavar="[FILE]", help="Draw it, under a new name or in a .png, .svg or .pdf."),
]


def _reading(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading a file")


Columns = Annotated[str | None, _reading("Names, numbers and ranges: hip,knee or 8-19.", "LIST")]
RowStep = Annotated[float | None, _reading("Time between rows, with no time column.")]
DataPeriod = Annotated[float | None, _reading("The recording's period, where it cannot be found.")]
Time = Annotated[str | None, _reading("The time column, by name or from 1, or none.", "COLUMN")]
Between = Annotated[str | None, _reading("Use only this span of its time: 10:25.", "FROM:TO")]
Demo = Annotated[
    str | None, _reading("Which demonstration, sheet or section: from 1, or by name.", "WHICH")
]
Topic = Annotated[str | None, _reading("A ROS bag's topic, where there is a choice.", "NAME")]


class PlottingCommand(TyperCommand):
    """Lets --plot stand alone or take a file, which Typer's options cannot do."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], "-"]
        bare = [
            arg == "--plot" and (after.startswith("-") or not _could_be_picture(after))
            for arg, after in zip(args, following, strict=False)
        ]
        args = [f"--plot={BARE}" if b else arg for arg, b in zip(args, bare, strict=True)]
        return super().parse_args(ctx, args)


def _could_be_picture(word: str) -> bool:
    """Whether the word after --plot is its file, and not the command's argument."""
    return Path(word).suffix.lower() in (*PICTURES, ".jpg", ".jpeg", ".gif", ".tif", ".eps")
