"""A command's loop over a source, with reading and writing beside the main thread."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from hfd_ros.errors import HfdError
from hfd_ros.sources.frame import Frame, Source

Item = TypeVar("Item")

_IN_FLIGHT = 3  # evens out slow frames, and bounds memory


def frames_of(source: Source, cameras: Sequence[str], limit: int | None) -> Iterator[Frame]:
    """Up to `limit` frames and at least one, with a progress bar on a terminal."""
    frame = None
    total = min(len(source), limit or len(source))
    with logging_redirect_tqdm([logging.getLogger("hfd_ros")]):
        for frame in tqdm(islice(source.frames(cameras), limit), total=total, unit="frame", disable=None, leave=False):
            yield frame
    if frame is None:
        raise HfdError(f"the source has no sweep with an image from {' and '.join(cameras)}")


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of which may be None, made a few ahead on another thread."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(lambda: next(items, None)) for _ in range(_IN_FLIGHT))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(lambda: next(items, None)))
            yield item


@contextmanager
def write_behind(write: Callable[[Item], None]) -> Iterator[Callable[[Item], None]]:
    """Yield a function that queues an item for `write`, in order, on another thread. Its errors surface here."""
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as thread:

        def queue(item: Item) -> None:
            pending.append(thread.submit(write, item))
            if len(pending) > _IN_FLIGHT:
                pending.popleft().result()

        yield queue
        for future in pending:
            future.result()
