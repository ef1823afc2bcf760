"""Run a long job's independent chunks on any executor, and keep the finished ones for a restart."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from oscdesign.disk import PathLike, blaming, replacing
from oscdesign.errors import InputError, SolveError
from oscdesign.values import Array, Progress, silent, whole
from oscdesign.version import VERSION

_IN_FLIGHT = 512  # chunks, so that a huge job's inputs are not all made at once
_JOB_FILE = "oscdesign-job.txt"


@dataclass(frozen=True, eq=False)
class Runner:
    """Without an executor, chunks run on `workers` threads. `job` names what is being done."""

    workers: int | None = None
    executor: futures.Executor | None = None
    folder: Path | None = None
    job: str = ""
    progress: Progress = silent

    def each(
        self, work: Callable[[Any], Array], parts: Sequence[Any], message: str, stage: object = ()
    ) -> Iterator[tuple[int, Array]]:
        """Each part's index and result, as they finish. `stage` tells one call from another."""
        if len(parts) == 1 and not (self.folder or self.executor):  # a thread would only delay it
            yield 0, work(parts[0])
            return
        name, waiting, done = digest(message, stage)[:16], [], 0
        for index in range(len(parts)):
            if (saved := self._load(f"{name}-{index}.npz")) is None:
                waiting.append(index)
            else:
                done += 1
                yield index, saved
        executor = self.executor or futures.ThreadPoolExecutor(self.workers or os.cpu_count())
        queue, running = iter(waiting), dict[futures.Future[Array], int]()
        try:
            while done < len(parts):
                more = islice(queue, _IN_FLIGHT - len(running))
                running |= {executor.submit(work, parts[index]): index for index in more}
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    index, result = running.pop(future), self._result(future)
                    self._save(f"{name}-{index}.npz", result)
                    done += 1
                    self.progress(message, done / len(parts))
                    yield index, result
        finally:
            for future in running:
                future.cancel()
            if executor is not self.executor:
                executor.shutdown()

    def joined(self, work: Callable[[Any], Array], parts: Sequence[Any], *about: Any) -> Array:
        """The results in order, end to end."""
        found = dict(self.each(work, parts, *about))
        return np.concatenate([found[index] for index in range(len(parts))])

    def _result(self, future: futures.Future[Array]) -> Array:
        try:
            return future.result()
        except (InputError, SolveError):
            raise
        except Exception as error:
            if self.executor is None:
                raise
            raise SolveError(
                f"a worker failed ({error!r}): check that each is up, and has this version of "
                "oscdesign"
            ) from error

    def _load(self, name: str) -> Array | None:
        if self.folder is None:
            return None
        try:
            with np.load(self.folder / name) as chunk:
                job, result = str(chunk["job"]), chunk["result"]
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None  # it is missing, or a crash cut it short
        if job != self.job:
            raise _foreign(self.folder)
        return result

    def _save(self, name: str, result: Array) -> None:
        if self.folder is not None:
            with replacing(self.folder / name) as draft, draft.open("wb") as file:
                np.savez(file, job=self.job, result=result)


@contextmanager
def running(
    job: object,
    workers: int | None,
    executor: futures.Executor | None,
    checkpoint: PathLike | None,
    progress: Progress,
) -> Iterator[Runner]:
    """`checkpoint` is a folder for finished chunks. It is removed when the job is done."""
    if workers is not None:
        whole("`workers`", workers, 1, 4096)
    if checkpoint is None:
        yield Runner(workers, executor, progress=progress)
        return
    folder, name = Path(checkpoint), digest(VERSION, job)
    with blaming(folder):
        folder.mkdir(exist_ok=True)
        marker, used = folder / _JOB_FILE, any(folder.iterdir())
        ours = marker.is_file() and marker.read_bytes() == name.encode()
    if used and not ours:
        raise _foreign(folder)
    with replacing(marker) as draft:
        draft.write_text(name)
    finished = False
    try:
        yield Runner(workers, executor, folder, name, progress)
        finished = True
    finally:
        if finished or not any(folder.glob("*.npz")):
            _clear(folder)


def digest(*things: object) -> str:
    """The same for the same numbers, in any process."""
    found = hashlib.sha256()

    def add(thing: Any) -> None:
        if is_dataclass(thing):
            thing = [getattr(thing, field.name) for field in fields(thing) if field.compare]
        if isinstance(thing, list | tuple):
            for item in thing:
                add(item)
        elif hasattr(thing, "shape"):
            found.update(np.ascontiguousarray(thing).data)
        else:
            found.update(repr(thing).encode())
        found.update(b",")

    add(things)
    return found.hexdigest()


def _foreign(folder: Path) -> InputError:
    return InputError(
        f"{folder} holds files that are not chunks of this job: run the job that made them to "
        "finish it, or delete the folder"
    )


def _clear(folder: Path) -> None:
    """Remove our own files, and the folder if that empties it."""
    chunks, drafts = folder.glob("?" * 16 + "-*.npz"), folder.glob(".????????.npz")
    for path in (*chunks, *drafts, folder / _JOB_FILE):
        path.unlink(missing_ok=True)
    if not any(folder.iterdir()):
        folder.rmdir()
