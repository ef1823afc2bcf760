"""Turn the failures of another library's reader into errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from oscdesign.errors import InputError


@contextmanager
def needing(extra: str, kind: str) -> Iterator[None]:
    """For the import of a library that is an optional extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'reading {kind} needs the {extra} extra ({error}): pip install ".[{extra}]"'
        ) from None


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """These libraries meet a damaged file with errors of every type, so all are caught."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except Exception as error:
        cause = str(error).strip().split("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"it cannot be read as {kind} ({cause}): repair it, or export it as CSV"
        ) from None
