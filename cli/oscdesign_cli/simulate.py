"""`oscdesign simulate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from oscdesign_cli.options import Model


def simulate(
    model: Model,
    duration: Annotated[float | None, typer.Option(help="Default: ten periods.")] = None,
    cycles: Annotated[float | None, typer.Option(help="The duration, in periods.")] = None,
    dt: Annotated[
        float | None,
        typer.Option(help="Time between rows. Default: period / 100, or a discrete net's step."),
    ] = None,
    speed: Annotated[float | None, typer.Option(help="A factor on the frequency.")] = None,
    period: Annotated[float | None, typer.Option(help="Play it with this period.")] = None,
    amplitude: Annotated[float, typer.Option(help="A factor on each swing about its rest.")] = 1,
    command: Annotated[
        float | None, typer.Option(help="For a model that was fitted to several recordings.")
    ] = None,
    kick: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TIME:CHANGE", help="Add to the state: 2:0.5 or 2:x1=0.5. Repeatable."
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="The first state. Default: the model's x0."),
    ] = None,
    input: Annotated[
        str,
        typer.Option(
            metavar="LIST|FILE",
            help="The input I: one value, one for each neuron, or a table of them by time.",
        ),
    ] = "0",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The CSV file. Default: standard output.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object about the file written.")
    ] = False,
) -> None:
    """Run a model free, and write CSV: t, then the channels."""
    import shutil
    import tempfile

    import oscdesign
    from oscdesign.disk import replacing, unused
    from oscdesign.runtime.simulation import Simulation
    from oscdesign.views.run_table import write_run
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        net = oscdesign.load(model)
        job = Simulation(
            net if command is None else oscdesign.at_command(net, command),
            duration,
            dt,
            start=parsing.number_list("--start", start),
            input=input if Path(input).exists() else parsing.constant_input(input),
            speed=speed,
            period=period,
            cycles=cycles,
            amplitude=amplitude,
            kicks=parsing.kicks(kick, net.size),
        )
        if as_json and output is None:
            output = unused(Path(f"{model.stem}-run.csv"))
        if output is None:
            # Rows are held back until the end, so that a run that fails prints none.
            with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as held:
                with console.progress() as progress:
                    write_run(held, net.channels, job.pieces(progress))
                held.seek(0)
                shutil.copyfileobj(held, sys.stdout)
            return
        console.check_output("-o", output, model, input)
        with (
            console.progress() as progress,
            replacing(output) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            write_run(file, net.channels, job.pieces(progress))

    if as_json:
        print(json.dumps({"output": str(output), "rows": job.rows, "channels": net.channels}))
    else:
        print(f"Wrote {job.rows:,} rows to {output}")
