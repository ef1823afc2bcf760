"""`oscdesign sense`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import AsJson, Model


def sense(
    model: Model,
    name: Annotated[str, typer.Argument(help="What the stepper will call it, such as touch.")],
    towards: Annotated[
        float | None,
        typer.Option(metavar="PHASE", help="Hurry before this phase, from 0 to 1, and lag after."),
    ] = None,
    response: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Or its change of rate at even phases from 0: 0,1,0,-1."),
    ] = None,
    gain: Annotated[float, typer.Option(help="A factor on the response.")] = 1.0,
    tol: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Largest error. Default: 30%.")
    ] = None,
    max_input: Annotated[
        float | None,
        typer.Option(help="Hold inputs to this size. Default: what overshoots outputs by 10%."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The model file. Default: a new name.")
    ] = None,
    plot: Annotated[
        str | None, typer.Option(metavar="[FILE]", help="Draw the response beside the wanted one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a named input that moves a net's phase in a wanted way."""
    import oscdesign
    from oscdesign.disk import unused
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        if (towards is None) == (response is None):
            raise oscdesign.InputError("give either --towards or --response")
        samples = [gain * value for value in parsing.number_list("--response", response) or []]
        wanted = samples if towards is None else oscdesign.towards(towards, gain)
        result = oscdesign.design_sense(model, name, wanted, parsing.share("--tol", tol), max_input)
        path = output or unused(Path(f"{model.stem}-{name}.json"))
        if not result.passed:
            path = console.missed_path(path)
        console.check_output("-o", path)
        picture = console.picture(plot, path.with_suffix(""), model, path)
        result.model.save(path)
        if picture:
            result.plot(picture)
    console.report(result.figures() if as_json else str(result), model=path, plot=picture)
    if not result.passed:
        raise typer.Exit(console.MISSED)
