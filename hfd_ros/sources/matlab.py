"""MATLAB files before version 7.3."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from hfd_ros.errors import HfdError

MAX_MAT_BYTES = 256 << 20


@contextmanager
def matlab_file(path: Path) -> Iterator[Any]:
    """Its variables, with structs as dictionaries. Whatever is missing from them is blamed on the file."""
    try:
        if path.stat().st_size > MAX_MAT_BYTES:
            raise ValueError(f"it has more than {MAX_MAT_BYTES} bytes")
        yield loadmat(path, simplify_cells=True)
    except (OSError, LookupError, ValueError, TypeError, NotImplementedError, MatReadError, zlib.error) as error:
        raise HfdError(f"{path} is not the expected MATLAB file ({error!r}); restore or remove it") from error
