"""The JSON model file. docs/model-file.md describes its keys."""

import json
from difflib import get_close_matches
from typing import Any

from oscdesign.errors import InputError
from oscdesign.files.disk import PathLike, blaming, read_text, replacing
from oscdesign.models.continuous import ContinuousNet
from oscdesign.models.readout import Readout
from oscdesign.models.squash import Squash
from oscdesign.targets.target import Target

FORMAT, VERSION = "oscdesign", 1
_HEAD = ("format", "version", "family")
_PLAIN = ("W", "tau", "bias", "channels", "x0", "period")
_KEYS = (*_HEAD, *_PLAIN, "squash", "readout", "target")


def load(path: PathLike) -> ContinuousNet:
    """Open a model file. Keys that mean nothing here are kept in the model's `notes`."""
    with blaming(path):
        try:
            spec = json.loads(read_text(path))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"it is damaged, or not a model file: bad JSON ({error})") from None
        return _from_spec(spec)


def save(net: ContinuousNet, path: PathLike) -> None:
    alpha = {} if net.squash.alpha is None else {"alpha": net.squash.alpha}
    spec = {
        "format": FORMAT,
        "version": VERSION,
        "family": "continuous",
        **{key: getattr(net, key) for key in _PLAIN},
        "squash": {"name": net.squash.name, **alpha},
        "readout": {"matrix": net.readout.matrix, "offset": net.readout.offset},
        **net.notes,
    }
    if target := net.target:
        spec["target"] = {key: getattr(target, key) for key in ("period", "channels", "samples")}
    # One key to a line is easy to read, where one number to a line is not.
    lines = [f"  {_json(key)}: {_json(value)}" for key, value in spec.items() if value is not None]
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _json(value: object) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def _from_spec(spec: Any) -> ContinuousNet:
    if not isinstance(spec, dict) or spec.get("format") != FORMAT:
        raise InputError(f'it is not a model file, as it lacks "format": "{FORMAT}"')
    version: Any = spec.get("version")
    if type(version) not in (int, float) or version % 1 or version < 1:
        raise InputError(f'"version" must be a whole number from 1, not {_json(version)}')
    if version > VERSION:
        raise InputError(
            f"its format version is {version}, newer than this oscdesign reads ({VERSION}): "
            "upgrade oscdesign"
        )
    if spec.get("family") != "continuous":
        raise InputError(f'"family" must be "continuous", not {_json(spec.get("family"))}')
    spec = {key: value for key, value in spec.items() if value is not None}
    notes = {key: value for key, value in spec.items() if key not in _KEYS}
    absent = {key.lower(): key for key in _KEYS if key not in spec}
    for key in notes:
        # A mistyped key would otherwise leave its default in force, unnoticed.
        if meant := get_close_matches(key.lower(), absent, cutoff=0.8):
            raise InputError(f'it has the key "{key}": did you mean "{absent[meant[0]]}"?')
    for key in ("W", "tau"):
        if key not in spec:
            raise InputError(f'it lacks the key "{key}"')
    parts = {key: spec[key] for key in _PLAIN if key in spec}
    if "squash" in spec:
        parts["squash"] = Squash(**_object(spec, "squash", ("name",), ("alpha",)))
    if "readout" in spec:
        readout = _object(spec, "readout", ("matrix",), ("offset",))
        parts["readout"] = Readout(readout["matrix"], readout.get("offset", 0))
    if "target" in spec:
        parts["target"] = Target(**_object(spec, "target", ("samples", "period", "channels")))
    return ContinuousNet(**parts, notes=notes)


def _object(
    spec: dict[str, Any], key: str, needed: tuple[str, ...], optional: tuple[str, ...] = ()
) -> dict[str, Any]:
    value = spec[key]
    if not isinstance(value, dict) or not set(needed) <= set(value) <= {*needed, *optional}:
        extra = f" (and may have {', '.join(optional)})" if optional else ""
        raise InputError(f'"{key}" must be an object with {", ".join(needed)}{extra}')
    return value
