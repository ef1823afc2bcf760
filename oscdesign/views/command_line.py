"""Python's arguments as the command line spells them, and counts them from 1.

The library's messages put an argument in backticks: `seed`, `columns=[0, 1]` or `shape[0, 1]`.
"""

import re
from ast import literal_eval
from typing import Any

import numpy as np

_RENAMED = {"bounds": "range", "kicks": "kick"}
_INDICES = ("columns", "demo", "forced", "plane", "time")
_ARGUMENT = re.compile(r"`([a-z_]+)(?:=([^`]+)|\[([0-9]+)(?:, ([0-9]+))?\])?`")


def option(name: str, value: Any = None) -> list[str]:
    """The words that set this argument."""
    flag = _RENAMED.get(name, name).replace("_", "-")
    if value is False:
        return [f"--no-{flag}"]
    return [f"--{flag}"] if value is None or value is True else [f"--{flag}", _text(name, value)]


def translated(message: str) -> str:
    def spelled(argument: re.Match[str]) -> str:
        name, value, row, column = argument.groups()
        if row:
            return f"row {int(row) + 1}" + (f", column {int(column) + 1}" if column else "")
        try:
            return " ".join(option(name, value and literal_eval(value)))
        except (ValueError, SyntaxError):
            return argument[0]  # the user's own text

    return _ARGUMENT.sub(spelled, message)


def _text(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        is_matrix = np.ndim(np.array(value, object)) > 1
        separator = ":" if name == "between" else ";" if is_matrix else ","
        return separator.join(_text(name, item) for item in value)
    if isinstance(value, int) and name in _INDICES:
        value += 1
    return str(value).removesuffix(".0") + ("deg" if name == "phases" else "")
