"""The shape matrix A, from a file or typed in."""

import re

import numpy as np

from oscdesign.disk import PathLike, blaming
from oscdesign.errors import InputError
from oscdesign.recordings.readers.formats import read_table
from oscdesign.values import Array, numbers

# Text made only of numbers, separators and brackets, and more than a lone number.
_INLINE = re.compile(r"(?=.*[\[,; ])(?:[-+.,;\[\]\s\deE]|nan|inf)+", re.IGNORECASE | re.DOTALL)


def read_matrix(source: PathLike) -> Array:
    """A .npy file, a text table, or text such as "1,0;0,4", "[1 0; 0 4]" or "[[1,0],[0,4]]"."""
    if isinstance(source, str) and _INLINE.fullmatch(source):
        rows = [row.split() for row in re.split(r"[\];\n]", re.sub(r"[\[,]", " ", source))]
        try:
            values = [[float(cell) for cell in row] for row in rows if row]
        except ValueError as error:
            raise InputError(f"`shape={source!r}`: {error}") from None
        return numbers(f"`shape={source!r}`", values, (None, None))
    with blaming(source):
        columns = read_table(source, comma_splits=True).columns
        for column in columns:
            if column.fault:
                raise InputError(column.fault)
        kept = [c.values for c in columns if c.values is not None and not np.isnan(c.values).all()]
        return numbers("the matrix", np.transpose(kept), (None, None))
