"""The shape matrix A, from a file or typed in."""

import re
from pathlib import Path

from oscdesign.errors import InputError
from oscdesign.files.disk import PathLike, blaming
from oscdesign.files.table import parse_table, read_table
from oscdesign.values import Array

# Text made only of numbers, separators and brackets, and more than a lone number.
_INLINE = re.compile(r"(?=.*[\[,; ])(?:[-+.,;\[\]\s\deE]|nan|inf)+", re.IGNORECASE | re.DOTALL)


def read_matrix(source: PathLike) -> Array:
    """A .npy file, a text table, or text such as "1,0;0,4", "[1 0; 0 4]" or "[[1,0],[0,4]]"."""
    if isinstance(source, str) and _INLINE.fullmatch(source):
        rows = re.sub(r"[\[,]", " ", re.sub(r"[\];]", "\n", source))
        try:
            return parse_table(re.sub(r"\n\s*", "\n", rows)).values
        except InputError as error:
            raise InputError(f"--shape {source!r}: {str(error).replace('line', 'row')}") from None
    with blaming(source):
        return read_table(Path(source)).values
