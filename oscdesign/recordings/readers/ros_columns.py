"""What ROS's conventions say of a table's columns: stamps, and the names of joints.

They cover `rostopic echo -p`, `ros2 topic echo `csv`, PlotJuggler and converters of bags.
"""

import re

import numpy as np

from oscdesign.recordings.readers.clock import is_epoch, ticks_each_row
from oscdesign.recordings.readers.table import SAMPLE_ROWS, Column, Table, check_shape
from oscdesign.values import Array

JOINT_FIELDS = ("position", "velocity", "effort")
_FRACTION = re.compile(r"(.*?)(nano|n|micro|u)_?(sec|secs|seconds)", re.IGNORECASE)
_HEADER_STAMP = re.compile(r"(.*[._/])?header[._/]stamp", re.IGNORECASE)
_JOINT_NAME = re.compile(r"(.*)name([._\[]?\d+\]?)")
_IMU_FIELDS = [
    name
    for vector, axes in (
        ("orientation", "xyzw"),
        ("angular_velocity", "xyz"),
        ("linear_acceleration", "xyz"),
    )
    for name in (
        *(f"{vector}.{axis}" for axis in axes),
        *(f"{vector}_covariance[{n}]" for n in range(9)),
    )
]


def label_ros_columns(table: Table) -> None:
    if _is_echo(table):
        _name_echo(table)
    _mark_stamps(table.columns)
    _name_joints(table)


def stamps_are_sound(stamps: Array) -> bool:
    """A publisher may leave its stamps at 0, set them once, or set its clock midway."""
    steps = np.diff(stamps)
    if not len(steps) or not (steps >= 0).all():
        return False
    return ticks_each_row(steps) and is_epoch(stamps[0]) == is_epoch(stamps[-1])


def joint_channel(joint: str, field: str) -> str:
    return joint if field == "position" else f"{joint}.{field}"


def set_rates_aside(columns: list[Column]) -> None:
    """A pattern generator drives positions. Velocities and efforts would only cost it neurons."""
    rates = [column for column in columns if column.name.endswith((".velocity", ".effort"))]
    if any(column.sample.size for column in columns if column not in rates):
        for column in rates:
            column.aside = "it is not a joint's position"


def _is_echo(table: Table) -> bool:
    """With no header, a stamped message starts with seconds, nanoseconds and a frame's name."""
    if len(table.columns) < 4 or any(column.name for column in table.columns):
        return False
    seconds, nanoseconds, frame = (column.sample for column in table.columns[:3])
    if len(seconds) < 2 or len(seconds) != len(nanoseconds) or table.lines is None:
        return False
    whole = not (seconds % 1).any() and not (nanoseconds % 1).any()
    in_range = nanoseconds.min() >= 0 and nanoseconds.max() < 1e9
    return bool(whole and in_range and not frame.size and np.median(np.diff(seconds)) == 0)


def _name_echo(table: Table) -> None:
    """An empty array takes one empty cell, and a JointState's other arrays one for each joint."""
    names = ["header.stamp.sec", "header.stamp.nanosec", "header.frame_id"]
    body = table.columns[len(names) :]
    joints = next((c for c, column in enumerate(body) if column.values is not None), 0)
    fields = [f"name{n}" for n in range(joints)]
    for field in JOINT_FIELDS:
        filled = len(fields) < len(body) and body[len(fields)].sample.size
        fields += [f"{field}{n}" for n in range(joints)] if filled else [""]
    if joints and sum(column.sample.size > 0 for column in body) % joints == 0:
        names += fields
    elif len(body) == len(_IMU_FIELDS):
        names += _IMU_FIELDS
    for column, name in zip(table.columns, names, strict=False):
        column.name = name


def _mark_stamps(columns: list[Column]) -> None:
    """A message's own stamp is free of the delays in receiving it, so a sound one is time."""
    numeric = {column.name.lower(): column for column in columns if column.sample.size}
    stamps = []
    for name, column in numeric.items():
        if name in ("%time", "rosbagtimestamp"):
            column.unit = "ns"
        elif name == "__time":
            column.unit = "s"
        elif _HEADER_STAMP.fullmatch(name):
            # Some tools write seconds and some nanoseconds. No topic is that slow, or that fast.
            column.unit = "ns" if np.ptp(column.sample) > 1000 * len(column.sample) else "s"
            stamps.append(column)
        elif (part := _FRACTION.fullmatch(name)) and (whole := numeric.get(part[1] + part[3])):
            per_second = 1e9 if part[2].startswith("n") else 1e6
            if not (whole.sample % 1).any() and column.sample.max() < per_second:
                whole.values = np.asarray(whole.values) + np.asarray(column.values) / per_second
                whole.unit, whole.fault = "s", whole.fault or column.fault
                column.aside = "it is part of a time stamp"
                stamps.append(whole)
    # Sparse stamps belong to one topic of several, and cannot time the rows of the others.
    filled = max((column.sample.size for column in numeric.values()), default=0)
    for column in stamps:
        seconds = np.asarray(column.values) / (1e9 if column.unit == "ns" else 1)
        sound = stamps_are_sound(seconds[np.isfinite(seconds)])
        column.is_time = sound and column.sample.size == filled
        column.aside = "it is a time stamp"


def _name_joints(table: Table) -> None:
    """A JointState lists its joints in each row, and their order may change."""
    by_name = {column.name: column for column in table.columns}
    slots = [
        (found, column.text)
        for column in table.columns
        if column.text is not None and (found := _JOINT_NAME.fullmatch(column.name))
    ]
    renamed: dict[str, Column] = {}
    for field in JOINT_FIELDS:
        for found, joints in slots:
            source = by_name.get(found[1] + field + found[2])
            if source is None or source.values is None:
                continue
            for joint in dict.fromkeys(joints[:SAMPLE_ROWS].tolist()):
                if not isinstance(joint, str):  # an empty cell
                    continue
                name = joint_channel(joint.strip(), field)
                if name not in renamed:
                    check_shape(table.rows, len(renamed))
                    renamed[name] = Column(np.full(table.rows, np.nan), name)
                    _put_in_place(table, source, renamed[name])
                np.copyto(np.asarray(renamed[name].values), source.values, where=joints == joint)
                renamed[name].fault = renamed[name].fault or source.fault
            source.aside = "it was sorted by joint"
    set_rates_aside(list(renamed.values()))


def _put_in_place(table: Table, source: Column, joint: Column) -> None:
    """The first joint in a column takes its place, so that its number and heading still work."""
    if source in table.columns:
        joint.alias = source.name
        table.columns[table.columns.index(source)] = joint
    else:
        table.columns.append(joint)
