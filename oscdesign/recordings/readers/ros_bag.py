"""A table from the topics of a ROS 1 or ROS 2 bag."""

from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from oscdesign.errors import InputError
from oscdesign.recordings.readers.clock import is_epoch
from oscdesign.recordings.readers.libraries import needing, parsing
from oscdesign.recordings.readers.ros_columns import (
    JOINT_FIELDS,
    joint_channel,
    set_rates_aside,
    stamps_are_sound,
)
from oscdesign.recordings.readers.table import (
    MAX_COLUMNS,
    Column,
    Table,
    check_shape,
    declared_time,
    gathered,
    placed,
)
from oscdesign.targets.target import MIN_SAMPLES

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader

_SUFFIXES = (".bag", ".db3", ".mcap")
# These hold numbers, but are read only if `topic` names them.
_NOT_MOTION = {
    *("Log", "Clock", "ParameterEvent", "DiagnosticArray", "TFMessage", "WriteSplitEvent"),
    *("Image", "CompressedImage", "CameraInfo", "PointCloud2", "LaserScan", "OccupancyGrid"),
    *("Marker", "MarkerArray", "Bool", "Empty"),
}
_RECEIVED, _STAMP = " received", " stamp"  # no field's name has a space
_UNITS = {
    "sensor_msgs/msg/Imu": {"angular_velocity": "rad/s", "linear_acceleration": "m/s^2"},
    "geometry_msgs/msg/WrenchStamped": {"wrench.force": "N", "wrench.torque": "N*m"},
}


def bag_files(path: Path) -> list[Path]:
    """What to open, or nothing if this is no bag."""
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        return [path] if path.suffix in _SUFFIXES else []
    # A recording that was cut off has no metadata, and rosbags skips the messages of a topic whose
    # settings differ from it. So the metadata is used only where it is needed, to decompress.
    metadata = path / "metadata.yaml"
    if metadata.is_file() and b"zstd" in metadata.read_bytes():
        return [path]
    return sorted(file for file in path.iterdir() if file.suffix in (".db3", ".mcap"))


def read_bag(files: list[Path], topic: str | None) -> Table:
    """`topic` may name several, with commas between. They share the union of their times."""
    with needing("ros", "a ROS bag"):
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    standard = get_typestore(Stores.LATEST)  # older ROS 2 bags do not define their own types
    with parsing("a ROS bag"), AnyReader(files, default_typestore=standard) as bag:
        chosen = [_only_topic(bag)] if topic is None else _named_topics(bag, topic)
        topics = {name: gathered(_records(bag, name)) for name in chosen}
        kinds = {name: bag.topics[name].msgtype or "" for name in chosen}

    received = [topics[name].pop(_RECEIVED) for name in chosen]
    stamps = [topics[name].pop(_STAMP) for name in chosen]
    # Topics that are stamped by different clocks do not overlap.
    stamped = all(map(stamps_are_sound, stamps)) and (
        max(times[0] for times in stamps) < min(times[-1] for times in stamps)
    )
    times = stamps if stamped else received
    union = np.unique(np.concatenate(times))
    check_shape(len(union), sum(map(len, topics.values())))

    table = Table([])
    for name, own_times in zip(chosen, times, strict=True):
        rows = np.searchsorted(union, own_times)
        columns = [
            Column(placed(values, rows, len(union)), field, _unit(kinds[name], field))
            for field, values in topics[name].items()
        ]
        if kinds[name].endswith("/JointState"):
            set_rates_aside(columns)
        if len(chosen) > 1:
            for column in columns:
                column.name = f"{name}/{column.name}"
        table.columns += columns
    table.columns.append(declared_time(union - union[0] if is_epoch(union[0]) else union))
    timing = "its header stamps" if stamped else "when each message was recorded"
    table.remarks.append(f"Read {', '.join(chosen)}, timed by {timing}.")
    return table


def _only_topic(bag: "AnyReader") -> str:
    usable = [name for name, info in bag.topics.items() if info.msgcount >= MIN_SAMPLES]
    usable = [name for name in usable if _kind(bag, name) not in _NOT_MOTION]
    usable = [name for name in usable if not name.endswith("/_service_event")]
    # A type that the bag does not define may well be the motion, so it counts as a choice.
    usable = [name for name in usable if not _is_defined(bag, name) or _has_numbers(bag, name)]
    if len(usable) == 1:
        return _checked(bag, usable[0])
    if usable:
        raise InputError(
            f"{len(usable)} of its topics may hold the rhythm, so choose with `topic`: "
            f"{_described(bag, usable)}"
        )
    raise InputError(
        "none of its topics looks like motion, so choose with `topic`. It has: "
        f"{_described(bag, list(bag.topics))}"
    )


def _named_topics(bag: "AnyReader", asked: str) -> list[str]:
    known = {name.lstrip("/"): name for name in bag.topics}
    chosen = []
    for name in asked.split(","):
        if (found := known.get(name.strip().lstrip("/"))) is None:
            topics = _described(bag, list(bag.topics))
            raise InputError(f"`topic` asks for {name!r}, but its topics are: {topics}")
        chosen.append(_checked(bag, found))
    return list(dict.fromkeys(chosen))


def _checked(bag: "AnyReader", topic: str) -> str:
    if not _is_defined(bag, topic):
        raise InputError(
            f"it does not define the message type of {_described(bag, [topic])}: convert it to "
            "MCAP with `ros2 bag convert` where that type is installed, or give another `topic`"
        )
    if not _has_numbers(bag, topic):
        raise InputError(
            f"{_described(bag, [topic])} holds no numbers, or over {MAX_COLUMNS:,} in a message: "
            "give another `topic`"
        )
    return topic


def _kind(bag: "AnyReader", topic: str) -> str:
    return (bag.topics[topic].msgtype or "mixed types").rpartition("/")[2]


def _described(bag: "AnyReader", topics: list[str]) -> str:
    counts = {name: info.msgcount for name, info in bag.topics.items()}
    listed = (f"{name} ({_kind(bag, name)}, {counts[name]:,} messages)" for name in topics)
    return ", ".join(listed) or "none"


def _is_defined(bag: "AnyReader", topic: str) -> bool:
    return all(c.msgtype in bag.typestore.fielddefs for c in bag.topics[topic].connections)


def _has_numbers(bag: "AnyReader", topic: str) -> bool:
    """A driver's first messages may be empty, so a few are tried."""
    first = zip(range(MIN_SAMPLES), _records(bag, topic), strict=False)
    return any(record.keys() - {_RECEIVED, _STAMP} for _, record in first)


def _records(bag: "AnyReader", topic: str) -> Iterator[dict[str, float]]:
    for connection, received, raw in bag.messages(bag.topics[topic].connections):
        message: Any = bag.deserialize(raw, connection.msgtype)
        header = getattr(message, "header", message)
        stamp: Any = getattr(header, "stamp", None)
        seconds = stamp.sec + stamp.nanosec / 1e9 if hasattr(stamp, "nanosec") else np.nan
        yield {_RECEIVED: received / 1e9, _STAMP: seconds, **dict(_numbers("", message))}


def _numbers(path: str, value: Any) -> Iterator[tuple[str, float]]:
    """Every number in a message, under the path of its field."""
    if isinstance(value, int | float):
        yield path, value
    elif isinstance(value, np.ndarray):
        if len(value) <= MAX_COLUMNS:  # a longer one is an image or the like
            yield from ((f"{path}[{n}]", number) for n, number in enumerate(value.tolist()))
    elif isinstance(value, list):
        for n, item in enumerate(value):
            # Named elements may come in any order.
            name = getattr(item, "child_frame_id", None) or getattr(item, "name", None)
            yield from _numbers(f"{path}[{name if isinstance(name, str) else n}]", item)
    elif is_dataclass(value):
        prefix = f"{path}." if path else ""
        kind = getattr(value, "__msgtype__", "")
        if kind == "sensor_msgs/msg/JointState":
            yield from _joints(prefix, value)
        elif kind.rpartition("/")[2] not in ("Header", "Time", "MultiArrayLayout"):
            for field in fields(value):
                if field.default is MISSING:  # only constants have defaults
                    yield from _numbers(prefix + field.name, getattr(value, field.name))


def _joints(prefix: str, state: Any) -> Iterator[tuple[str, float]]:
    for field in JOINT_FIELDS:
        for n, number in enumerate(getattr(state, field).tolist()):
            joint = state.name[n] if n < len(state.name) else f"joint{n + 1}"
            yield prefix + joint_channel(joint, field), number


def _unit(kind: str, field: str) -> str:
    return _UNITS.get(kind, {}).get(field.rpartition(".")[0], "")
