"""`oscdesign fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from oscdesign_cli.options import BARE, Between, Columns, DataPeriod, Demo, RowStep, Time, Topic


def _option(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


_GOAL, _GAITS, _FORCING, _OUT = "Goal", "Gaits", "Teacher forcing", "Output"
_DISCRETE, _LEARNING = "Discrete-time nets", "Learning, by teacher forcing or in a discrete net"


def fit(
    context: typer.Context,
    target: Annotated[
        list[str] | None,
        typer.Argument(
            help="A recording, or several with --command; circle, eight or a gait. Without it: "
            "sinusoids."
        ),
    ] = None,
    period: Annotated[
        float | None, _option(_GOAL, "The oscillator's period. Default: the target's, or 2π.")
    ] = None,
    neurons: Annotated[int | None, _option(_GOAL, "Fix the net's size.")] = None,
    tol: Annotated[
        str | None,
        _option(_GOAL, "Largest error, as 0.01 or 1%. Direct design's default: 1%.", metavar="TOL"),
    ] = None,
    command: Annotated[
        str | None,
        _option(_GOAL, "A value for each recording, such as its walking speed.", metavar="LIST"),
    ] = None,
    seed: Annotated[int, _option(_GOAL, "The same seed gives the same model.")] = 0,
    columns: Columns = None,
    dt: RowStep = None,
    time: Time = None,
    between: Between = None,
    data_period: DataPeriod = None,
    demo: Demo = None,
    topic: Topic = None,
    gait: Annotated[
        str | None,
        _option(
            _GAITS,
            "Spread the target over legs: walk, trot, pace, bound, tripod, wave, swim, or each "
            "leg's delay in cycles, as in 0,0.5. A name also serves as the target.",
            "--gait",
            metavar="GAIT",
        ),
    ] = None,
    duty: Annotated[
        str | None, _option(_GAITS, "A built-in leg's time on the ground.", metavar="SHARE")
    ] = None,
    segments: Annotated[int | None, _option(_GAITS, "The joints of swim. Default: 8.")] = None,
    limbs: Annotated[
        bool, _option(_GAITS, "An oscillator for each limb, coupled to the others.", "--limbs")
    ] = False,
    forced: Annotated[
        str | None,
        _option(_FORCING, "Neurons that follow the target, from 1: 2 or 1,3.", metavar="LIST"),
    ] = None,
    shape: Annotated[
        str | None,
        _option(
            _FORCING,
            'Steer the free neurons to xᵀAx = constant. A .npy file, a text table, or "1,0;0,4".',
            metavar="A",
        ),
    ] = None,
    phases: Annotated[
        str | None,
        _option(_FORCING, "The sinusoids' phases: 0,90 (degrees) or 0,pi/2.", metavar="LIST"),
    ] = None,
    amplitude: Annotated[
        str | None, _option(_FORCING, "One amplitude, or one each. Default: 1.", metavar="LIST")
    ] = None,
    tau: Annotated[
        str | None, _option(_FORCING, "One τ, or one each. Default: period / 2π.", metavar="LIST")
    ] = None,
    alpha: Annotated[float | None, _option(_FORCING, "Use Jouffroy's squash, with this α.")] = None,
    self_only: Annotated[
        bool, _option(_FORCING, "Force only the self-connections.", "--self-only")
    ] = False,
    net: Annotated[
        str | None,
        _option(
            _DISCRETE,
            "Layers and delays: 4R, 8x2(4) or 3x2Rx2(2). R is a recurrent layer, L a linear one.",
            "--net",
            metavar="NET",
        ),
    ] = None,
    trainer: Annotated[
        str | None,
        _option(_DISCRETE, "gd, cg, gekf, ndekf or meka. Default: gekf.", metavar="NAME"),
    ] = None,
    steps: Annotated[int | None, _option(_DISCRETE, "Steps in a period. Default: 100.")] = None,
    forcing: Annotated[
        float | None, _option(_DISCRETE, "The teacher's weight: 0 is none. Default: 1, full.")
    ] = None,
    plain: Annotated[
        bool, _option(_DISCRETE, "The paper's single run, judged on its final weights.", "--plain")
    ] = False,
    restarts: Annotated[
        int | None, _option(_DISCRETE, "Runs to train at once. Default: 16, or fewer if large.")
    ] = None,
    noise: Annotated[
        float | None, _option(_DISCRETE, "Noise on the forced values, as a share of the amplitude.")
    ] = None,
    process_noise: Annotated[float | None, _option(_DISCRETE, "A Kalman trainer's Q.")] = None,
    forgetting: Annotated[
        str | None,
        _option(_DISCRETE, "Its λ, or first and last. Default: 0.999,0.9999.", metavar="LIST"),
    ] = None,
    recurrent_rate: Annotated[
        float | None, _option(_DISCRETE, "gd's rate for recurrent weights. Default: 0.2.")
    ] = None,
    rate: Annotated[
        float | None,
        _option(
            _LEARNING,
            "Learning rate η: teacher forcing's (0.2), gd's for feed-forward weights, or the first "
            "in a Kalman trainer's learning-rate form.",
        ),
    ] = None,
    cycles: Annotated[
        int | None, _option(_LEARNING, "Cycles to learn for. Default: as many as it needs.")
    ] = None,
    polish: Annotated[
        bool, _option(_LEARNING, "Finish on the free run, or stop at the learning rule.")
    ] = True,
    output: Annotated[
        Path | None,
        _option(_OUT, "The model file. Default: a new name in this folder.", "-o", "--output"),
    ] = None,
    plot: Annotated[
        str | None,
        _option(
            _OUT, "Draw the fit, beside the model or in a .png, .svg or .pdf.", metavar="[FILE]"
        ),
    ] = None,
    as_json: Annotated[bool, _option(_OUT, "Print one JSON object.", "--json")] = False,
) -> None:
    """Design an oscillator, check it by a free run, and save it.

    A target alone is designed directly: oscdesign fit gait.csv -o gait.json

    So is a named gait: oscdesign fit trot --duty 0.6 --period 0.5

    --limbs gives each leg its own oscillator: oscdesign fit trot --limbs

    --command spans several recordings: oscdesign fit slow.csv fast.csv --command 0.8,1.7

    --forced, --shape or no target selects teacher forcing: oscdesign fit --forced 2 --shape A.npy

    --net selects a discrete-time net: oscdesign fit eight --net 6R
    """
    import oscdesign
    from oscdesign.disk import unused
    from oscdesign_cli import console, parsing

    with console.exit_on_error():
        sources = target or []
        named = output or Path(f"{Path(*sources[:1]).stem or 'oscillator'}.json")
        console.check_output("-o", output or unused(named), *sources, shape)
        picture = None if plot == BARE else console.picture(plot, named, *sources, shape, output)
        with console.progress() as progress:
            given = context.params | {"target": sources[0] if len(sources) == 1 else target or None}
            result = oscdesign.fit(**parsing.for_library(given), progress=progress)
        path = (output or unused(named)) if result.passed else console.missed_path(named)
        result.model.save(path)
        if plot is not None:
            picture = picture or unused(path.with_suffix(".png"))
            result.plot(picture)

    if as_json:
        roles = {"forced": [i + 1 for i in result.forced], "free": [i + 1 for i in result.free]}
        extra = {
            "recording": result.recording and result.recording.figures(),
            "remarks": result.remarks,
            "advice": None if result.passed else result.advice,
        }
        console.report(
            result.figures() | (roles if result.forced else {}) | extra, model=path, plot=picture
        )
    else:
        console.report(str(result))
        print(f"Wrote {'' if result.passed else 'the best attempt to '}{path}")
        if picture:
            print(f"Wrote {picture}")
    if not result.passed:
        raise typer.Exit(console.MISSED)
