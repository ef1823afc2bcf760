"""Where a long job's chunks run, and where the finished ones are kept."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oscdesign import InputError
from oscdesign_cli.console import progress

_PATIENCE = 5  # seconds


@contextmanager
def long_job(
    workers: int | None, scheduler: str | None, output: Path | None = None
) -> Iterator[dict[str, Any]]:
    """The library's options for running it. With an `output`, it can resume."""
    with _executor(scheduler) as executor, _checkpoint(output) as folder, progress() as shown:
        resuming = {"checkpoint": folder} if folder else {}
        yield {"workers": workers, "executor": executor, "progress": shown, **resuming}


@contextmanager
def _executor(address: str | None) -> Iterator[Executor | None]:
    """That of the Dask scheduler at this address, if there is one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask: install oscdesign with the extra "dask"'
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # one message says it all
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"--scheduler {address} does not answer ({error}): check the address, and that "
            "`dask scheduler` is running there"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=3 * _PATIENCE)
        except TimeoutError:
            raise InputError(f"--scheduler {address} has no workers: start `dask worker`") from None
        yield client.get_executor(pure=False)


@contextmanager
def _checkpoint(output: Path | None) -> Iterator[Path | None]:
    """A folder beside the output. The same command finds it again."""
    if output is None or output.exists() and not output.is_file():
        yield None  # a pipe or a device has no place beside it
        return
    folder = output.with_name(f"{output.name}.chunks")
    try:
        yield folder
    except KeyboardInterrupt:
        if folder.exists():
            print(f"Finished chunks are in {folder}. The same command resumes.", file=sys.stderr)
        raise
