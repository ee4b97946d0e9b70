"""Which files make up a bag."""

import re
from pathlib import Path

COMPRESSED = ".zstd"
_SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active")


def storage_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files in the order of their numbers; none if the path is not a bag.

    metadata.yaml is not needed, because a recorder that loses power never writes it.
    """
    candidates = list(path.iterdir()) if path.is_dir() else [path]
    files = {file for file in candidates if plain_name(file).endswith(_SUFFIXES) and file.is_file()}
    # Playing a compressed bag leaves an unpacked copy of each file beside it.
    files -= {file.with_name(file.name + COMPRESSED) for file in files}
    return sorted((file for file in files if not file.name.startswith("._")), key=_natural_order)


def plain_name(file: Path) -> str:
    return file.name.removesuffix(COMPRESSED)


def _natural_order(file: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)
