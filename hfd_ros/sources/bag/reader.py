"""A bag's topics and records, whatever its files' format and as far as they are whole."""

import logging
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import zstandard
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from hfd_ros.errors import HfdError
from hfd_ros.sources.bag import mcap_file, ros1_file, sqlite_file
from hfd_ros.sources.bag.layout import COMPRESSED, plain_name, storage_files
from hfd_ros.sources.bag.record import Record, Storage, Topic

_log = logging.getLogger("hfd_ros")


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        paths = storage_files(path)
        _report_missing(path / "metadata.yaml", paths)
        self._files = [_File(file) for file in paths]
        self.counts = sum((file.counts for file in self._files), Counter[Topic]())
        if not self.counts:
            causes = "".join(f"; {file.path.name}: {file.damage}" for file in self._files if file.damage)
            raise HfdError(f"{path} holds no readable message{causes}")

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        """In the order of recording."""
        for file in self._files:
            if any(file.counts[topic] for topic in topics):
                yield from file.records(topics)

    def firsts(self, topics: Collection[Topic]) -> dict[Topic, Record]:
        """The first record of each topic."""
        found: dict[Topic, Record] = {}
        for record in self.records(topics):
            found.setdefault(record.topic, record)
            if len(found) == len(topics):
                break
        return found

    @property
    def playable(self) -> bool:
        """Whether rosbag2 can read it too."""
        described = self.path.is_file() or (self.path / "metadata.yaml").is_file()
        whole = all(file.indexed and not file.damage for file in self._files)
        return described and whole and all(topic.encoding == "cdr" for topic in self.counts)

    def listing(self) -> str:
        return ", ".join(f"{topic.name} ({count} {topic.kind})" for topic, count in sorted(self.counts.items()))


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, ""
        formats: dict[str, Storage] = {".mcap": mcap_file, ".db3": sqlite_file}
        self._storage = formats.get(Path(plain_name(path)).suffix, ros1_file)
        self._plain = self._unpacked() if path.suffix == COMPRESSED else path
        self.indexed = True
        try:
            self.counts = Counter(self._storage.counts(self._plain))
        except Exception:  # a recording that was cut off has no index
            self.indexed = False
            self.counts = Counter(record.topic for record in self._while_whole(self._storage.scanned(self._plain)))
            if self.counts and not self.damage:
                _log.warning(
                    "%s has no index, so it may have been cut off; read %d messages", path, self.counts.total()
                )

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        records = self._storage.indexed(self._plain, topics) if self.indexed else self._storage.scanned(self._plain)
        return (record for record in self._while_whole(records) if record.topic in topics)

    def _while_whole(self, records: Iterator[Record]) -> Iterator[Record]:
        count = 0
        try:
            for record in records:
                count += 1
                yield record
        except PermissionError:
            raise
        except Exception as error:  # three formats and four decompressors, each with errors of its own
            if not self.damage:
                self.damage = str(error) or type(error).__name__
                _log.warning(
                    "%s is cut off or damaged after %d messages (%s); using those", self.path, count, self.damage
                )

    def _unpacked(self) -> Path:
        """A temporary copy, since both formats need to seek."""
        folder = tempfile.mkdtemp(prefix="hfd-bag-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        plain = Path(folder, plain_name(self.path))
        with self.path.open("rb") as packed, plain.open("wb") as file:
            try:
                zstandard.ZstdDecompressor().copy_stream(packed, file)
            except zstandard.ZstdError as error:
                _log.warning("%s unpacks only to %d bytes (%s)", self.path, file.tell(), error)
            except OSError as error:
                raise HfdError(
                    f"cannot unpack {self.path} to {folder} ({error}); set TMPDIR to a roomier disk"
                ) from error
        return plain


def _report_missing(metadata: Path, files: list[Path]) -> None:
    if not metadata.is_file():
        return
    try:
        listed = YAML(typ="safe").load(metadata)["rosbag2_bagfile_information"]["relative_file_paths"]
        missing = {plain_name(Path(name)) for name in listed} - {plain_name(file) for file in files}
    except (YAMLError, KeyError, TypeError) as error:
        _log.warning("%s is damaged (%s); reading the files beside it", metadata, type(error).__name__)
        return
    if missing:
        _log.warning("%s lists files that are missing: %s; reading the others", metadata, ", ".join(sorted(missing)))
