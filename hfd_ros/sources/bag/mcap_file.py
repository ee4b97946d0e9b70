"""MCAP files, with the ros2 or the ros1 profile."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, cast

from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from hfd_ros.sources.bag.record import Record, Topic, check_size, read_exactly


def counts(path: Path) -> dict[Topic, int]:
    with path.open("rb") as file:
        summary = SeekingReader(_strict(file)).get_summary()
    if not (summary and summary.statistics and summary.chunk_indexes and summary.channels):
        raise ValueError("it has no index")
    check_size(max(chunk.uncompressed_size for chunk in summary.chunk_indexes))
    found: Counter[Topic] = Counter()
    for number, count in summary.statistics.channel_message_counts.items():
        channel = summary.channels[number]
        found[_topic(summary.schemas.get(channel.schema_id), channel)] += count
    return found


def indexed(path: Path, topics: Collection[Topic]) -> Iterator[Record]:
    names = [spelling for topic in topics for spelling in (topic.name, topic.name[1:])]
    with path.open("rb") as file:
        for schema, channel, message in SeekingReader(_strict(file), validate_crcs=True).iter_messages(names):
            yield Record(_topic(schema, channel), message.log_time, message.data)


def scanned(path: Path) -> Iterator[Record]:
    schemas: dict[int, Schema] = {}
    topics: dict[int, Topic] = {}
    with path.open("rb") as file:
        for outer in StreamReader(_strict(file), emit_chunks=True).records:
            if isinstance(outer, Chunk):
                check_size(outer.uncompressed_size)
            for item in breakup_chunk(outer, validate_crc=True) if isinstance(outer, Chunk) else [outer]:
                if isinstance(item, Schema):
                    schemas[item.id] = item
                elif isinstance(item, Channel):
                    topics[item.id] = _topic(schemas.get(item.schema_id), item)
                elif isinstance(item, Message):
                    yield Record(topics[item.channel_id], item.log_time, item.data)


def _topic(schema: Schema | None, channel: Channel) -> Topic:
    return Topic.of(channel.topic, schema.name if schema else "unknown/Unknown", channel.message_encoding)


def _strict(file: IO[bytes]) -> IO[bytes]:
    """The library would take a short read for a whole record, and believe any length."""
    return cast(IO[bytes], SimpleNamespace(read=partial(read_exactly, file), seek=file.seek, tell=file.tell))
