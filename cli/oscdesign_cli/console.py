"""What every command shares: errors as exit statuses, progress, and checks on output paths."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from oscdesign import InputError, SolveError
from oscdesign.disk import unused
from oscdesign.views.command_line import translated
from oscdesign_cli.options import BARE, PICTURES

MISSED, BAD_INPUT = 1, 2
_PROSE = ("advice", "dropped", "remarks")
_LOG_EVERY = 5.0  # seconds between progress lines where there is no terminal


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except (InputError, SolveError) as error:
        print(f"Error: {translated(str(error))}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else MISSED) from None


@contextmanager
def progress() -> Iterator[Callable[[str, float | None], None]]:
    """A bar on a terminal. In a log, a line every few seconds."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

        columns = (SpinnerColumn(), BarColumn(), TimeElapsedColumn(), "{task.description}")
        with Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as bar:
            # The total is never reached, which would stop the spinner between attempts.
            task = bar.add_task("starting", total=1.001)
            yield lambda message, done: bar.update(task, description=message, completed=done)
        return
    shown = time.monotonic()

    def log(message: str, done: float | None) -> None:
        nonlocal shown
        if time.monotonic() - shown > _LOG_EVERY:
            print(message, file=sys.stderr)
            shown = time.monotonic()

    yield log


def report(found: str | dict[str, Any], **files: Path | None) -> None:
    """Print a summary and the files written, or for --json one object that holds both."""
    if isinstance(found, str):
        print(translated(found), *(f"Wrote {path}" for path in files.values() if path), sep="\n")
    else:
        paths = {name: path and str(path) for name, path in files.items()}
        print(json.dumps(_in_our_words(found) | paths))


def _in_our_words(figures: Any, is_prose: bool = False) -> Any:
    """Translate the library's remarks, and leave the user's names as they are."""
    if isinstance(figures, dict):
        return {key: _in_our_words(v, is_prose or key in _PROSE) for key, v in figures.items()}
    if isinstance(figures, list | tuple) and is_prose:
        return [_in_our_words(item, is_prose) for item in figures]
    return translated(figures) if is_prose and isinstance(figures, str) else figures


def picture(plot: str | None, beside: Path, *others: str | Path | None) -> Path | None:
    """The checked file for --plot. A bare one gets a new name beside another file."""
    if plot is None:
        return None
    path = (
        unused(beside.with_name(re.sub(r"\.(npz|csv)$", "", beside.name) + ".png"))
        if plot == BARE
        else Path(plot)
    )
    if path.suffix.lower() not in PICTURES:
        raise InputError(f"--plot {plot} must end in {', '.join(PICTURES)}")
    check_output("--plot", path, *others)
    return path


def missed_path(path: Path) -> Path:
    """A new name beside it, so that a model that missed never replaces a good one."""
    return unused(path.with_stem(f"{path.stem}-missed"))


def check_output(option: str, path: Path, *others: str | Path | None) -> None:
    """Refuse, before any long work, a path that cannot be written or is another of the files."""
    if os.path.isdir(path):
        raise InputError(f"{option} {path} is a folder: give a file's name")
    if not os.path.isdir(path.parent):
        raise InputError(f"{option} {path}: there is no folder {path.parent}, so make it first")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise InputError(f"{option} {path}: no permission to write there, so choose another place")
    if os.path.realpath(path) in (os.path.realpath(other) for other in others if other):
        raise InputError(f"{option} {path} would replace another of this command's files")
