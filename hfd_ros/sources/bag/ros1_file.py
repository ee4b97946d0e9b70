"""ROS 1 .bag files."""

import io
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import Header, Reader, RecordType, decompressors, read_uint32

from hfd_ros.sources.bag.record import Record, Topic, check_size, read_exactly

_MAGIC = b"#ROSBAG V2.0\n"


def counts(path: Path) -> dict[Topic, int]:
    found: Counter[Topic] = Counter()
    with Reader(path) as reader:
        for connection in reader.connections:
            found[_topic(connection)] += connection.msgcount
    return found


def indexed(path: Path, topics: Collection[Topic]) -> Iterator[Record]:
    with Reader(path) as reader:
        for connection, log_ns, data in reader.messages(
            [each for each in reader.connections if _topic(each) in topics]
        ):
            yield Record(_topic(connection), log_ns, data)


def scanned(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError("it does not start as a ROS 1 bag")
        yield from _scan(file, path.stat().st_size, {})


def _scan(file: io.BufferedReader | io.BytesIO, end: int, topics: dict[int, Topic]) -> Iterator[Record]:
    while file.tell() < end:
        header = Header.read(file)
        operation = header.get_uint8("op")
        if operation == RecordType.CONNECTION:
            kind = Header.read(file).get_string("type")
            topics[header.get_uint32("conn")] = Topic.of(header.get_string("topic"), kind, "ros1")
        elif operation == RecordType.CHUNK and header.get_string("compression") == "none":
            read_uint32(file)  # its records follow in place, so those before a cut are read too
        else:
            data = read_exactly(file, read_uint32(file))
            if operation == RecordType.MSGDATA:
                yield Record(topics[header.get_uint32("conn")], header.get_time("time"), data)
            elif operation == RecordType.CHUNK:
                check_size(header.get_uint32("size"))
                records = decompressors[header.get_string("compression")](data)
                yield from _scan(io.BytesIO(records), len(records), topics)


def _topic(connection: Connection) -> Topic:
    return Topic.of(connection.topic, connection.msgtype, "ros1")
