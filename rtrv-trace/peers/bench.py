"""Times `rtrv check` beside rosbags and python-can, and at ten times the size.

Usage: bench.py RTRV FOLDER [small|large|images]... FOLDER keeps the recordings for another run, and needs 3 GB.
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import can
import cantools
import numpy as np
from cantools.database.can import Database
from rosbags.rosbag2 import Reader, StoragePlugin, Writer

from examples import EXAMPLES, START, STORE, header

DBC = EXAMPLES / "vehicle" / "vehicle.dbc"
VECTOR, IMAGE = "geometry_msgs/msg/Vector3Stamped", "sensor_msgs/msg/Image"
SPECS = {
    "bag": """use std;
        event imu(header_stamp: instant, vector_z: float), camera(header_stamp: instant);
        monitor Age = max_age(imu, imu.header_stamp, 5ms);
        monitor Beat = heartbeat(imu, 2ms);
        monitor Range = always imu -> vector_z < 20.0;
        monitor Camera = always !camera || age(camera.header_stamp) < 5ms;""",
    "blf": """use std;
        event Wheel(Speed: float, Counter: int, Torque: float);
        monitor Speeding = always Wheel -> Speed < 700.0;
        monitor Beat = heartbeat(Wheel, 2ms);
        monitor Order = counts_up(Wheel, Counter, 16);
        monitor Range = always Wheel -> Torque < 1100.0;""",
}


def write_bag(path: Path, storage: StoragePlugin, count: int, images: int) -> None:
    pixels = np.random.default_rng(1).integers(0, 256, 1920 * 1080, dtype=np.uint8)
    with Writer(path, version=9, storage_plugin=storage) as writer:
        imu = writer.add_connection("/imu", VECTOR, typestore=STORE)
        camera = writer.add_connection("/camera", IMAGE, typestore=STORE)
        for step in range(count):
            now = START * 10**9 + step * 10**6
            reading = STORE.types[VECTOR](header(now), STORE.types["geometry_msgs/msg/Vector3"](0, step, 9.81))
            writer.write(imu, now + 1000, STORE.serialize_cdr(reading, VECTOR))
            if step % (count // images) == 0:
                image = STORE.types[IMAGE](header(now), 1080, 1920, "mono8", 0, 1920, pixels)
                writer.write(camera, now + 2000, STORE.serialize_cdr(image, IMAGE))


def write_blf(path: Path, count: int) -> None:
    rng = random.Random(1)
    with can.Logger(path) as logger:
        for step in range(count):
            data = rng.randbytes(2) + bytes([step % 16]) + rng.randbytes(5)
            frame = can.Message(timestamp=START + step / 1000, arbitration_id=256, is_extended_id=False, data=data)
            logger.on_message_received(frame)


def read_bag(path: Path) -> None:
    with Reader(path) as reader:
        for connection, _, data in reader.messages():
            STORE.deserialize_cdr(data, connection.msgtype)


def read_blf(path: Path) -> None:
    database = cantools.database.load_file(DBC)
    assert isinstance(database, Database)
    with can.LogReader(path) as reader:
        for frame in reader:
            database.decode_message(frame.arbitration_id, bytes(frame.data))


def best(times: int, job: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    return min(once() for _ in range(times))


def measure(rtrv: str, path: Path, has_peer: bool) -> str:
    is_blf = path.suffix == ".blf"
    source = [str(path), *(["--dbc", str(DBC)] if is_blf else [])]
    peer = best(2, partial(read_blf if is_blf else read_bag, path)) if has_peer else None
    lines, commands = SPECS["blf" if is_blf else "bag"].splitlines(), {"learn": ["learn"]}
    for label, count in (("one monitor", 3), ("all monitors", len(lines))):
        spec = path.with_name(f"{count}.rtrv")
        spec.write_text("\n".join(lines[:count]))
        commands[label] = ["check", str(spec)]
    figures = [f"peer {peer:.2f} s"] if peer else []
    for label, command in commands.items():
        # A child of Python would inherit its peak of memory.
        run = partial(subprocess.run, ["time", "-f%M", rtrv, *command, *source], check=True, capture_output=True)
        seconds = best(5 if peer else 2, run)
        ratio = f" ({peer / seconds:.1f} times as fast)" if peer else ""
        figures.append(f"{label} {seconds:.3f} s{ratio}, {int(run().stderr.split()[-1]) / 1024:.0f} MiB")
    return f"{path.name}: {'; '.join(figures)}"


def main() -> None:
    rtrv, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    for size in sys.argv[3:] or ["small", "large", "images"]:
        count, images = {"small": (300_000, 1), "large": (3_000_000, 1), "images": (30_000, 1000)}[size]
        writers: dict[str, Callable[[Path], None]] = {
            "mcap": partial(write_bag, storage=StoragePlugin.MCAP, count=count, images=images)
        }
        if size != "images":
            writers["db3"] = partial(write_bag, storage=StoragePlugin.SQLITE3, count=count, images=images)
            writers["frames.blf"] = partial(write_blf, count=count)
        for name, write in writers.items():
            path = folder / f"{size}-{name}"
            if not path.exists():
                write(path)
            print(measure(rtrv, path, size != "large"), flush=True)


if __name__ == "__main__":
    main()
