"""Writes the made-up recordings in examples/traces/robot and examples/traces/vehicle afresh."""

import math
import random
import shutil
from pathlib import Path
from typing import Any

import can
import cantools
from cantools.database.can import Database
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "traces"
START = 1_700_000_000
STORE = get_typestore(Stores.ROS2_HUMBLE)


def header(nanos: int) -> Any:
    stamp = STORE.types["builtin_interfaces/msg/Time"](nanos // 10**9, nanos % 10**9)
    return STORE.types["std_msgs/msg/Header"](stamp, "base")


def robot(name: str) -> None:
    """In the bad run the IMU stalls at 4 s, and the pressure that is read at 7 s comes late."""
    rng, path, types = random.Random(name), EXAMPLES / "robot" / name, STORE.types
    messages = []
    for step in range(500):
        stamp = START * 10**9 + (20_002 * step + rng.randint(0, 600)) * 1000
        axes = [round(rng.gauss(mean, 0.2), 2) for mean in (0, 0, 9.81)]
        reading = types["geometry_msgs/msg/Vector3Stamped"](header(stamp), types["geometry_msgs/msg/Vector3"](*axes))
        if name == "good" or not 200 < step < 205:
            messages.append((stamp + rng.randint(1500, 2000) * 1000, "/imu/accel", reading))
    for step in range(101):
        stamp = START * 10**9 + (100_000 * step + rng.randint(0, 2000)) * 1000
        reading = types["sensor_msgs/msg/FluidPressure"](header(stamp), round(rng.gauss(101_325, 4)), 0)
        age = 31_000 if name == "bad" and step == 70 else rng.randint(12_000, 15_000)
        messages.append((stamp + age * 1000, "/pressure", reading))
    shutil.rmtree(path, ignore_errors=True)
    writer = Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        kinds = {topic: reading.__msgtype__ for _, topic, reading in messages}
        connections = {topic: writer.add_connection(topic, kind, typestore=STORE) for topic, kind in kinds.items()}
        for time, topic, reading in sorted(messages, key=lambda each: each[0])[:-1]:
            writer.write(connections[topic], time, STORE.serialize_cdr(reading, kinds[topic]))


def vehicle(name: str) -> None:
    """In the bad run one Wheel frame is lost at 3 s."""
    rng, database = random.Random(name), cantools.database.load_file(EXAMPLES / "vehicle" / "vehicle.dbc")
    assert isinstance(database, Database)
    with can.Logger(EXAMPLES / "vehicle" / f"{name}.blf") as logger:
        for step in range(1000):
            time = START + step / 100 + rng.randint(0, 400) / 1e6
            wheel = {"Speed": 50 + 30 * math.sin(step / 300), "Counter": step % 16, "Torque": rng.gauss(20, 5)}
            frames = [] if name == "bad" and step == 300 else [(time, "Wheel", wheel)]
            if step % 10 == 5:
                frames.append((START + step / 100 + rng.randint(3000, 3400) / 1e6, "Brake", {"Active": step > 600}))
            for stamp, kind, signals in frames:
                own = database.get_message_by_name(kind)
                data = own.encode(signals)
                frame = can.Message(timestamp=stamp, arbitration_id=own.frame_id, is_extended_id=False, data=data)
                logger.on_message_received(frame)


if __name__ == "__main__":
    for run in ("good", "bad"):
        robot(run)
        vehicle(run)
