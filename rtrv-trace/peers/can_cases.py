"""CAN logs of random frames, in every format that python-can writes, with a random DBC file."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import can
import cantools
from cantools.database.can import Database, Message, Signal
from cantools.database.conversion import BaseConversion

SCALES = [(1, 0), (1, 0), (0.01, 0), (0.5, -40), (-2, 7), (1e-7, -210.25), (0.00390625, 0)]


def signal(rng: random.Random, name: str, first_byte: int, size: int, choice: int | None) -> Signal:
    """A signal somewhere in `size` bytes."""
    is_float = size >= 4 and rng.random() < 0.25
    length = (64 if size >= 8 else 32) if is_float else rng.randint(1, min(8 * size, 63))
    skipped, is_big = rng.randint(0, 8 * size - length), rng.random() < 0.5
    scale, offset = rng.choice(SCALES)
    return Signal(
        name,
        start=8 * first_byte + (skipped ^ 7 if is_big else skipped),
        length=length,
        byte_order="big_endian" if is_big else "little_endian",
        is_signed=rng.random() < 0.5,
        conversion=BaseConversion.factory(scale, offset, is_float=is_float),
        multiplexer_signal=None if choice is None else "Page",
        multiplexer_ids=None if choice is None else [choice],
    )


def message(rng: random.Random, number: int) -> Message:
    length, is_extended = rng.choice([1, 3, 8, 8, 8, 12, 64]), rng.random() < 0.5
    is_multiplexed = length > 1 and rng.random() < 0.5
    signals = [Signal("Page", start=0, length=2, is_multiplexer=True)] if is_multiplexed else []
    at = len(signals)
    while at < length:
        size = min(rng.randint(1, 9), length - at)
        is_paged = is_multiplexed and (at == 1 or rng.random() < 0.5)
        for choice in [0, 1, 2, 3] if is_paged else [None]:
            # Names of over 32 characters go into attributes.
            signals.append(signal(rng, f"S{len(signals)}{'_long' * rng.choice([0, 0, 8])}", at, size, choice))
        at += size
    identifier = rng.randrange(2**29 // 16 if is_extended else 2**11 // 16) * 16 + number
    return Message(identifier, f"M{number}", length, signals, is_extended_frame=is_extended, is_fd=length > 8)


def cases(rng: random.Random, folder: Path, number: int) -> Iterator[dict[str, Any]]:
    dbc = folder / f"bus{number}.dbc"
    cantools.database.dump_file(Database([message(rng, place) for place in range(8)]), dbc)
    database = cantools.database.load_file(dbc)
    assert isinstance(database, Database)
    frames = []
    for step in range(1500):
        own = rng.choice(database.messages)
        is_remote, is_error = own.length <= 8 and rng.random() < 0.03, rng.random() < 0.02
        frames.append(
            can.Message(
                timestamp=1_700_000_000 + step / 64,
                arbitration_id=own.frame_id,
                is_extended_id=own.is_extended_frame,
                is_remote_frame=is_remote and not is_error,
                is_error_frame=is_error,
                is_fd=own.length > 8 and not is_error,
                is_rx=rng.random() < 0.5,
                data=b"" if is_remote or is_error else rng.randbytes(own.length),
            )
        )
    fields = {own.name: [(each.name, "float") for each in own.signals[:64]] for own in database.messages}
    for ending in ["asc", "blf", "log"]:
        path = folder / f"bus{number}.{ending}"
        with can.Logger(path) as logger:
            for frame in frames:
                logger.on_message_received(frame)
        with can.LogReader(path) as reader:
            events = [event(database, frame) for frame in reader]
        # python-can keeps its times in floats.
        yield {"trace": path.name, "dbc": dbc.name, "fields": fields, "events": events, "slack_ns": 1000}


def event(database: Database, frame: can.Message) -> tuple[int, str, list[str | None]]:
    time = round(frame.timestamp * 1e9)
    if frame.is_error_frame or frame.is_remote_frame:
        return time, "error_frame" if frame.is_error_frame else "remote_frame", []
    own = database.get_message_by_frame_id(frame.arbitration_id, force_extended_id=frame.is_extended_id)
    values = own.decode_simple(bytes(frame.data), decode_choices=False)
    return time, own.name, [str(values[each.name]) if each.name in values else None for each in own.signals[:64]]
