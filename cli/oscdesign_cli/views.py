"""`oscdesign explore` and `oscdesign report`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import AsJson, Bounds, Model, Plane


def explore(
    model: Model,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=LOW:HIGH]",
            help="A slider, named as for sweep. Repeatable. Default: those of the plane's neurons.",
        ),
    ] = None,
    plane: Plane = None,
    bounds: Bounds = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="The other states, as for basins. Default: x0."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Where s saves. Default: MODEL-explored.json."),
    ] = None,
) -> None:
    """Open a window on the phase plane, whose basins redraw as sliders move."""
    import oscdesign
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        net, output = oscdesign.load(model), output or Path(f"{model.stem}-explored.json")
        console.check_output("-o", output)
        oscdesign.explore(
            net,
            parsing.sliders(vary),
            plane=parsing.neuron_list("--plane", plane),
            bounds=parsing.ranges(bounds),
            at=None if at == "x0" else parsing.state(at, net.size),
            output=output,
        )


def report(
    model: Model,
    title: Annotated[str | None, typer.Option(help="Default: the model file's name.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The HTML file. Default: MODEL-report.html."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML file that shows what a model does and how stable it is."""
    import oscdesign
    from oscdesign.disk import unused
    from oscdesign_cli import console

    with console.exit_on_error():
        net, output = oscdesign.load(model), output or unused(Path(f"{model.stem}-report.html"))
        console.check_output("-o", output, model)
        with console.progress() as progress:
            verdict = oscdesign.report(net, output, title or model.name, progress)
    console.report({"verdict": verdict} if as_json else verdict, output=output)
