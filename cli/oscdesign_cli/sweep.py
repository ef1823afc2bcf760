"""`oscdesign sweep` and `oscdesign tolerance`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import AsJson, Bounds, Model, Patience, Plot, Scheduler, Workers


def sweep(
    model: Model,
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=FROM:TO:COUNT",
            help="Once or twice. Names are w1,2, tau1, bias1, input1, alpha and gain, or several "
            "tied to one value, as in w1,2+-w2,1.",
        ),
    ],
    starts: Annotated[
        int | None, typer.Option(help="Starts at each value. Default: 256, or 32 for two --vary.")
    ] = None,
    bounds: Bounds = None,
    patience: Patience = 1,
    workers: Workers = None,
    scheduler: Scheduler = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The CSV file. Default: MODEL-sweep.csv.")
    ] = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Follow the attractors as one or two parameters change, and find where they come and go."""
    import oscdesign
    from oscdesign.disk import unused
    from oscdesign_cli import cluster, console, parsing

    with console.exit_on_error():
        net, output = oscdesign.load(model), output or unused(Path(f"{model.stem}-sweep.csv"))
        values = parsing.variations(vary)
        console.check_output("-o", output, model)
        picture = console.picture(plot, output, model, output)
        with cluster.long_job(workers, scheduler, output) as job:
            found = oscdesign.sweep(
                net, values, starts=starts, bounds=parsing.ranges(bounds), patience=patience, **job
            )
        found.save(output)
        if picture:
            found.plot(picture)
    console.report(found.figures() if as_json else str(found), output=output, plot=picture)


def tolerance(
    model: Model,
    noise: Annotated[
        str | None, typer.Option(metavar="LIST", help="Each weight's random error: 1% or 1%,5%.")
    ] = None,
    bits: Annotated[
        str | None, typer.Option(metavar="LIST", help="Round the weights to this many: 8 or 8,12.")
    ] = None,
    nets: Annotated[int, typer.Option(help="How many to draw at each level of noise.")] = 100,
    tol: Annotated[str, typer.Option(help="The most error that still keeps the rhythm.")] = "20%",
    seed: Annotated[int, typer.Option(help="Draws the errors.")] = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Measure how many nets keep the rhythm when their weights are noisy or rounded."""
    import oscdesign
    from oscdesign_cli import cluster, console, parsing

    with console.exit_on_error():
        net = oscdesign.load(model)
        levels = [parsing.share("--noise", item) or 0 for item in noise.split(",")] if noise else []
        with cluster.long_job(workers, scheduler) as job:
            found = oscdesign.tolerance(
                net,
                levels,
                parsing.whole_list("--bits", bits),
                nets=nets,
                tol=parsing.share("--tol", tol) or 0,
                seed=seed,
                **job,
            )
    console.report(found.figures() if as_json else str(found))
