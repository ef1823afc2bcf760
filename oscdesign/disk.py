"""Reading and writing whole files, with errors that name the file."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from secrets import token_hex

import numpy as np

from oscdesign.errors import InputError
from oscdesign.values import Array

PathLike = str | os.PathLike[str]
NOT_PLAIN = (
    "it is damaged, or not plain arrays of numbers (pickled objects are never loaded): "
    "save it again with numpy.save"
)
_MAX_JSON_BYTES = 100_000_000


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder, so check the path") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def read_text(path: PathLike) -> str:
    if Path(path).stat().st_size > _MAX_JSON_BYTES:
        raise InputError(f"it is over the limit of {_MAX_JSON_BYTES // 10**6} MB")
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text, so save it as that") from None


def read_npy(path: PathLike) -> Array:
    try:
        # Mapping never unpickles, and refuses a header that claims more than the file holds.
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError):
        raise InputError(NOT_PLAIN) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a draft to write to. It takes the place of `path` only once it is complete."""
    final = Path(path).resolve()
    with blaming(path):
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # a pipe or a device is written to, never replaced
            return
        # Renaming a draft needs only the folder's permission, and root would pass `os.access`.
        if final.exists() and not final.stat().st_mode & stat.S_IWUSR:
            raise InputError("it is read-only: make it writable, or choose another name")
        draft = final.with_name(f".{token_hex(4)}{final.suffix}")
        try:
            yield draft
            if final.exists():
                draft.chmod(final.stat().st_mode)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)


def unused(path: Path) -> Path:
    """`path`, or the first of name-2, name-3 and so on that is not taken."""
    options = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(option for option in options if not os.path.lexists(option))
