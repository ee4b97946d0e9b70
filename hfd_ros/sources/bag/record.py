"""What every kind of storage file yields."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple, Protocol

MAX_RECORD_BYTES = 1 << 30


class Topic(NamedTuple):
    name: str
    kind: str  # such as sensor_msgs/msg/Image
    encoding: str  # cdr or ros1

    @property
    def static(self) -> bool:
        return self.name.endswith("tf_static")

    @classmethod
    def of(cls, name: str, kind: str, encoding: str) -> "Topic":
        """With ROS 2's spelling: a leading slash, and /msg/ in the type."""
        package, _, short = kind.replace("/msg/", "/").partition("/")
        return cls("/" + name.lstrip("/"), f"{package}/msg/{short}", encoding)


class Record(NamedTuple):
    topic: Topic
    log_ns: int  # when the recorder received it
    data: bytes


class Storage(Protocol):
    """A module that reads one format. Its functions raise whatever their library does on a damaged file."""

    def counts(self, path: Path) -> dict[Topic, int]:
        """Messages by topic, from the file's index."""

    def indexed(self, path: Path, topics: Collection[Topic]) -> Iterator[Record]:
        """These topics' records in time order, through the index."""

    def scanned(self, path: Path) -> Iterator[Record]:
        """Every record in the order written, without the index."""


def check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a record claims {size} bytes; the limit is {MAX_RECORD_BYTES}")


def read_exactly(file: IO[bytes], size: int) -> bytes:
    check_size(size)
    data = file.read(size)
    if len(data) < size:
        raise EOFError("the file ends early")
    return data
