"""`oscdesign analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import AsJson, Bounds, Model, Patience, Plane, Plot, Seed


def analyze(
    model: Model,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="circle, eight or a table, for P_ss. Default: the model's."
        ),
    ] = None,
    min_basin: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE", help="Exit with 1 if the cycle's share is under this: 0.9 or 90%."
        ),
    ] = None,
    max_floquet: Annotated[
        float | None, typer.Option(help="Exit with 1 if its multiplier is over this, or may be.")
    ] = None,
    starts: Annotated[int, typer.Option(help="Random starts behind the shares.")] = 4096,
    bounds: Bounds = None,
    seed: Seed = 0,
    patience: Patience = 1,
    prc: Annotated[
        Path | None, typer.Option(help="Write the cycle's phase response as CSV.")
    ] = None,
    plot: Plot = None,
    plane: Plane = None,
    as_json: AsJson = False,
) -> None:
    """Find a model's attractors, and measure their stability, basins and phase response."""
    import oscdesign
    from oscdesign.analysis.region import Grid
    from oscdesign.views.scan_files import write_phase_response
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        net, axes = oscdesign.load(model), parsing.neuron_list("--plane", plane)
        if axes is not None:
            Grid.of(net, 2, plane=axes)
        if prc:
            console.check_output("--prc", prc, model, target)
        picture = console.picture(
            plot, model.with_name(f"{model.stem}-analysis"), model, target, prc
        )
        with console.progress() as progress:
            found = oscdesign.analyze(
                net,
                target,
                starts=starts,
                bounds=parsing.ranges(bounds),
                seed=seed,
                patience=patience,
                min_basin=parsing.share("--min-basin", min_basin),
                max_floquet=max_floquet,
                progress=progress,
            )
            progress("measuring", None)
            report = found.figures() if as_json else str(found)
            if picture:
                found.plot(picture, axes)
        responds = bool(prc and found.cycle and found.cycle.has_phase)
        if prc and responds:
            write_phase_response(*found.phase_response(), prc)
        console.report(report, prc=prc if responds else None, plot=picture)
        if prc and not responds:
            raise oscdesign.SolveError(
                f"{prc} is not written, as the net has no cycle with a phase"
            )
    if not found.passed:
        raise typer.Exit(console.MISSED)
