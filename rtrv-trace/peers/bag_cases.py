"""Bags of random types, in every storage and compression that rosbags writes."""

import random
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
STAMPS = {"builtin_interfaces/Time": "instant", "builtin_interfaces/Duration": "time"}
NUMBERS = [*INTEGERS, "bool", "float32", "float64"]
WAYS = [
    (StoragePlugin.MCAP, CompressionMode.NONE),
    (StoragePlugin.MCAP, CompressionMode.STORAGE),
    (StoragePlugin.MCAP, CompressionMode.FILE),
    (StoragePlugin.SQLITE3, CompressionMode.NONE),
    (StoragePlugin.SQLITE3, CompressionMode.MESSAGE),
    (StoragePlugin.SQLITE3, CompressionMode.FILE),
]


@dataclass
class Member:
    name: str
    item: str
    shape: str


class Types:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.members: dict[str, list[Member]] = {"peer/Nothing": []}
        self.store: Typestore = get_typestore(Stores.ROS2_HUMBLE)
        for number in range(5):
            items = [*NUMBERS, "string", "string<=9", *STAMPS, *self.members, *self.members]
            shapes = ["", "", "", "[]", "[<=3]", "[2]"]
            count = rng.randint(1, 7)
            self.members[f"peer/T{number}"] = [
                Member(f"m_{place}", rng.choice(items), rng.choice(shapes)) for place in range(count)
            ]
        for name in self.members:
            self.store.register(get_types_from_msg(self.text(name), full(name)))

    def text(self, name: str) -> str:
        lines = [f"{each.item}{each.shape} {each.name}  # a = remark" for each in self.members[name]]
        return "\n".join(["uint8 LIMIT = 3", *lines, ""])

    def value(self, item: str) -> Any:
        rng = self.rng
        if item in INTEGERS:
            limits = np.iinfo(item)
            return rng.randint(int(limits.min), min(int(limits.max), 2**63 - 1))
        if item in NUMBERS:
            return rng.random() < 0.5 if item == "bool" else rng.gauss(0, 1) * 10.0 ** rng.randint(-30, 30)
        if item.startswith("string"):
            return "x" * rng.randint(0, 9)
        if item in STAMPS:
            seconds = rng.randint(0 if STAMPS[item] == "instant" else -(2**31), 2**31 - 1)
            return self.store.types[full(item)](seconds, rng.randrange(10**9))
        return self.store.types[full(item)](*(self.member(each) for each in self.members[item]))

    def member(self, member: Member) -> Any:
        if not member.shape:
            return self.value(member.item)
        values = [self.value(member.item) for _ in range(2 if member.shape == "[2]" else self.rng.randint(0, 3))]
        return np.array(values, dtype=member.item) if member.item in NUMBERS else values

    def fields(self, item: str, value: Any, name: str) -> Iterator[tuple[str, str, str | None]]:
        """Each field's name, type and value. `value` is None beyond the end of a sequence."""
        if item in self.members:
            for member in self.members[item]:
                inner, path = getattr(value, member.name, None), f"{name}_{member.name}".lstrip("_")
                if not member.shape:
                    yield from self.fields(member.item, inner, path)
                    continue
                yield f"{path}_len", "int", None if inner is None else str(len(inner))
                second = inner[1] if inner is not None and len(inner) > 1 else None
                yield from self.fields(member.item, second, f"{path}_1")
        elif item in STAMPS:
            yield name, STAMPS[item], None if value is None else str(value.sec * 10**9 + value.nanosec)
        elif item.startswith("float"):
            yield name, "float", None if value is None else repr(float(value))
        elif item in NUMBERS:
            yield name, "bool" if item == "bool" else "int", None if value is None else str(int(value))


def full(name: str) -> str:
    return name.replace("/", "/msg/")


def cases(rng: random.Random, folder: Path, number: int) -> Iterator[dict[str, Any]]:
    types, (storage, mode) = Types(rng), WAYS[number % len(WAYS)]
    path, item = folder / f"bag{number}", "peer/T4"
    writer = Writer(path, version=9, storage_plugin=storage)
    writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        # One topic after the other, so that the file is not in order of time.
        for place, topic in enumerate(["/left/front", "/right"]):
            connection = writer.add_connection(topic, full(item), typestore=types.store)
            for step in range(150):
                data = types.store.serialize_cdr(types.value(item), full(item), little_endian=step % 2 == 0)
                writer.write(connection, 1_700_000_000 * 10**9 + 1000 * step + place, data)
    events, declared = [], []
    with Reader(path) as reader:
        for connection, time, raw in reader.messages():
            fields = list(types.fields(item, types.store.deserialize_cdr(raw, connection.msgtype), ""))[-64:]
            declared = [(name, of) for name, of, _ in fields]
            events.append((time, connection.topic[1:].replace("/", "_"), [value for *_, value in fields]))
    case = {"trace": path.name, "fields": {"left_front": declared, "right": declared}, "slack_ns": 0}
    case["events"] = sorted(events, key=lambda event: event[0])
    if (storage, mode) == (StoragePlugin.SQLITE3, CompressionMode.NONE):
        # As a bag from before ROS 2 Iron is.
        database = sqlite3.connect(next(path.glob("*.db3")))
        database.execute("DROP TABLE message_definitions")
        database.close()
        definitions = folder / f"share{number}" / "peer" / "msg"
        definitions.mkdir(parents=True)
        for name in types.members:
            (definitions / f"{name.split('/')[1]}.msg").write_text(types.text(name))
        case["definitions"] = f"share{number}"
    yield case
