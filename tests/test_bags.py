"""ROS bags, written here with rosbags."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from reading import HIP, KNEE, TIME, selected
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from oscdesign import InputError

EPOCH = 1_700_000_000 * 10**9
STAMPS = 20_000_000 * np.arange(len(TIME))
DELAYS = 1_000_000 * (np.arange(len(TIME)) % 5)


class Bag:
    def __init__(self, folder, storage="mcap"):
        self.ros1 = storage == "bag"
        self.storage = storage
        self.path = folder / ("walk.bag" if self.ros1 else "walk")
        self.store = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        self.messages = []

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, stamp):
        time = self.make("builtin_interfaces/Time", *divmod(int(stamp), 10**9))
        return self.make("std_msgs/Header", *([0] if self.ros1 else []), time, "")

    def add(self, topic, times, messages):
        self.messages += [(int(t), topic, m) for t, m in zip(times, messages, strict=True)]
        return self

    def add_joints(self, stamps=EPOCH + STAMPS):
        states = []
        for k, stamp in enumerate(stamps):
            order = slice(None, None, -1 if k % 3 == 2 else 1)
            position = np.array([HIP[k], KNEE[k]])[order].copy()
            fields = ["hip", "knee"][order], position, 2 * position, np.empty(0)
            states.append(self.make("sensor_msgs/JointState", self.header(stamp), *fields))
        return self.add("/joint_states", EPOCH + STAMPS + DELAYS, states)

    def add_imu(self, stamps):
        def imu(stamp, rate):
            turn = self.make("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
            vector, spread = self.make("geometry_msgs/Vector3", rate, 0.0, 0.0), np.ones(9)
            fields = turn, spread, vector, spread, vector, spread
            return self.make("sensor_msgs/Imu", self.header(stamp), *fields)

        return self.add("/imu", stamps, map(imu, stamps, HIP))

    def write(self):
        if self.ros1:
            writer, serialize = rosbag1.Writer(self.path), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin["MCAP" if self.storage == "mcap" else "SQLITE3"]
            writer = rosbag2.Writer(self.path, version=9, storage_plugin=plugin)
            serialize = self.store.serialize_cdr
        with writer:
            kinds = {topic: message.__msgtype__ for _, topic, message in self.messages}
            links = {t: writer.add_connection(t, k, typestore=self.store) for t, k in kinds.items()}
            for time, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
                writer.write(links[topic], time, serialize(message, kinds[topic]))
        return self.path


@pytest.mark.parametrize("storage", ["bag", "db3", "mcap"])
def test_joints_are_read_by_name_and_timed_by_their_stamps(tmp_path, storage):
    bag = Bag(tmp_path, storage).add_joints()
    bag.add("/status", EPOCH + STAMPS, [bag.make("std_msgs/String", "ok")] * len(TIME))
    (found := selected(path := bag.write())).check()
    assert list(found.dropped) == ["hip.velocity", "knee.velocity"]
    rates = selected(path, topic="joint_states", columns=["knee.velocity"])
    rates.check(["knee.velocity"], values=[2 * KNEE])
    if path.is_dir():
        selected(next(path.glob(f"*.{storage}"))).check()
        (path / "metadata.yaml").unlink()
        selected(path).check()


def test_simulated_time_keeps_its_origin(tmp_path):
    selected(Bag(tmp_path).add_joints(5 * 10**9 + STAMPS).write()).check(time=5 + TIME)


def test_stamps_left_at_zero_give_way_to_the_time_of_recording(tmp_path):
    selected(Bag(tmp_path).add_joints(0 * STAMPS).write()).check(time=(STAMPS + DELAYS) / 1e9)


def test_several_topics(tmp_path):
    path = Bag(tmp_path).add_joints().add_imu(EPOCH + STAMPS // 2 + 3_000_000).write()
    with pytest.raises(InputError, match=r"`topic`: /imu \(Imu, 60 messages\), /joint_states"):
        selected(path)
    with pytest.raises(InputError, match="its topics are: /imu"):
        selected(path, topic="/odom")
    imu = selected(path, topic="/imu")
    assert len(imu.channels) == 10 and imu.units["angular_velocity.x"] == "rad/s"
    both = selected(path, topic="/joint_states,/imu")
    for name, time in (("/joint_states/hip", TIME), ("/imu/angular_velocity.x", TIME / 2 + 0.003)):
        known = ~np.isnan(both.channels[name])
        assert np.array_equal(both.channels[name][known], HIP)
        assert both.time[known] == pytest.approx(time, abs=1e-6)


def test_an_array(tmp_path):
    bag = Bag(tmp_path)
    layout = bag.make("std_msgs/MultiArrayLayout", [], 0)
    arrays = [bag.make("std_msgs/Float64MultiArray", layout, row) for row in np.c_[HIP, KNEE]]
    selected(bag.add("/q", EPOCH + STAMPS, arrays).write()).check(("data[0]", "data[1]"))


def test_a_custom_message(tmp_path):
    bag = Bag(tmp_path, "db3")
    bag.store.register(get_types_from_msg("uint8 IDLE=3\nfloat64 q", "dog/msg/Motor"))
    bag.store.register(get_types_from_msg("dog/Motor[2] motors\nstring note", "dog/msg/State"))
    motors = [[bag.make("dog/Motor", q) for q in row] for row in np.c_[HIP, KNEE].tolist()]
    path = bag.add("/low", EPOCH + STAMPS, [bag.make("dog/State", m, "") for m in motors]).write()
    selected(path).check(("motors[0].q", "motors[1].q"))

    with closing(sqlite3.connect(next(path.glob("*.db3")))) as database, database:
        database.execute("DELETE FROM message_definitions")  # as ROS 2 Humble records
    with pytest.raises(InputError, match="does not define the message type of /low"):
        selected(path)
