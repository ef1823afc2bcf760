"""`oscdesign basins`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import (
    AsJson,
    Bounds,
    Model,
    Patience,
    Plane,
    Plot,
    Scheduler,
    Seed,
    Workers,
)


def basins(
    model: Model,
    grid: Annotated[int | None, typer.Option(help="Starts along each side. Default: 256.")] = None,
    bounds: Bounds = None,
    plane: Plane = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="The other states: one value, one for each, 3=0.5,4=-1, or x0. Default: 0.",
        ),
    ] = None,
    random: Annotated[
        int | None, typer.Option(help="So many random starts in the whole space, not a grid.")
    ] = None,
    seed: Seed = 0,
    patience: Patience = 1,
    times: Annotated[
        bool, typer.Option("--times", help="Also write and draw every start's time to converge.")
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The .npz file. Default: MODEL-basins.npz."),
    ] = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Label a grid or random starts by the attractor that each reaches."""
    import oscdesign
    from oscdesign.disk import unused
    from oscdesign_cli import cluster, console, parsing

    with console.exit_on_error():
        net, output = oscdesign.load(model), output or unused(Path(f"{model.stem}-basins.npz"))
        console.check_output("-o", output, model)
        picture = console.picture(plot, output, model, output)
        with cluster.long_job(workers, scheduler, output) as job:
            found = oscdesign.scan_basins(
                net,
                grid,
                parsing.ranges(bounds),
                plane=parsing.neuron_list("--plane", plane),
                at=net.start if at == "x0" else parsing.state(at, net.size),
                random=random,
                seed=seed,
                patience=patience,
                **job,
            )
            found.save(output, times)
            job["progress"]("measuring", None)
            entropy = dict(zip(("entropy", "boundary_entropy"), found.entropy, strict=True))
            report = found.figures() | entropy if as_json else str(found)
            if picture:
                found.plot(picture, times)
    console.report(report, output=output, plot=picture)
