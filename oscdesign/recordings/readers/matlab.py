"""A table from a MATLAB file, whose variables and structs' fields are an archive's arrays."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.archives import archive_table
from oscdesign.recordings.readers.libraries import parsing
from oscdesign.recordings.readers.table import Demo, Table, pick
from oscdesign.values import Array

_HDF5_VERSION = 2  # SciPy's number for -v7.3


def read_mat(path: Path, demo: Demo) -> Table:
    from scipy.io import matlab

    with parsing("a MATLAB file"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == _HDF5_VERSION:
            raise InputError("it is in MATLAB's v7.3 format: save it again with save(…, '-v7')")
        contents = matlab.loadmat(file, simplify_cells=True)
    variables = {
        name: value
        for name, value in contents.items()
        if not name.startswith("__") and not isinstance(value, matlab.MatlabOpaque)
    }
    if not variables:
        raise InputError(
            "it holds no plain arrays, and only MATLAB can read its tables and objects: "
            "save them with writetable, or as a struct"
        )
    walk = _Walk(demo)
    paths = dict(walk.arrays("", variables))
    # A field goes by its own name, so that `log.time` is time, unless that name is not unique.
    fields = {key: key.rpartition(".")[2] for key in paths}
    counts = Counter(fields.values())
    arrays = {fields[key] if counts[fields[key]] == 1 else key: paths[key] for key in paths}
    table = archive_table(arrays, None if walk.picked else demo)
    table.remarks[:0] = dict.fromkeys(walk.remarks)
    return table


class _Walk:
    """Finds the arrays inside structs and cells. The elements of either are demonstrations."""

    def __init__(self, demo: Demo) -> None:
        self.demo = demo
        self.picked = False
        self.remarks: list[str] = []

    def arrays(self, name: str, value: Any) -> Iterator[tuple[str, Array]]:
        if isinstance(value, dict):
            for field, inner in value.items():
                yield from self.arrays(f"{name}.{field}".lstrip("."), inner)
        elif isinstance(value, list) or np.ndim(value) and value.dtype == object:
            yield from self._elements(name, list(value if isinstance(value, list) else value.flat))
        elif np.asarray(value).dtype.kind in "biufU":
            yield name, np.asarray(value)

    def _elements(self, name: str, items: list[Any]) -> Iterator[tuple[str, Array]]:
        if all(map(np.isscalar, items)):  # names, say
            yield name, np.array(items)
        elif name.rpartition(".")[2] == "signals":  # Simulink's are channels side by side
            for n, item in enumerate(items, 1):
                yield from self.arrays(f"{name}{n}", item)
        elif all(isinstance(item, dict) and all(map(np.isscalar, item.values())) for item in items):
            for field in items[0]:  # a struct for each sample
                yield f"{name}.{field}", np.array([item.get(field, np.nan) for item in items])
        else:
            self.picked = True
            chosen = pick(self.demo, [""] * len(items), "demonstration", self.remarks)
            yield from self.arrays(name, items[chosen])
