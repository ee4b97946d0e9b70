"""rosbag2's .db3 files."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from hfd_ros.sources.bag.record import Record, Topic


def counts(path: Path) -> dict[Topic, int]:
    with closing(_connect(path)) as database:
        topics = _topics(database)
        found: Counter[Topic] = Counter()
        for number, count in database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"):
            found[topics[number]] += count
        return found


def indexed(path: Path, topics: Collection[Topic]) -> Iterator[Record]:
    with closing(_connect(path)) as database:
        numbers = ", ".join(str(int(number)) for number, topic in _topics(database).items() if topic in topics)
        yield from _records(database, f"WHERE topic_id IN ({numbers}) ORDER BY timestamp")


def scanned(path: Path) -> Iterator[Record]:
    with closing(_connect(path)) as database:
        # Without this, SQLite refuses every query on a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        yield from _records(database, "ORDER BY id")


def _connect(path: Path) -> sqlite3.Connection:
    # An interrupted recording has its last messages in a write-ahead log, which `immutable` would ignore.
    log = path.with_name(f"{path.name}-wal")
    mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
    # One thread may start reading and hand on to another; they never overlap.
    return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)


def _topics(database: sqlite3.Connection) -> dict[int, Topic]:
    rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
    return {number: Topic.of(*fields) for number, *fields in rows}


def _records(database: sqlite3.Connection, clause: str) -> Iterator[Record]:
    topics = _topics(database)
    for number, log_ns, data in database.execute(f"SELECT topic_id, timestamp, data FROM messages {clause}"):
        yield Record(topics[number], log_ns, data)
