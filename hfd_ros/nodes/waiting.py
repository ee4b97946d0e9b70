"""Waiting on the wall clock, which runs whatever /clock does."""

import time
from collections.abc import Callable, Hashable

_POLL_S = 0.005
_PATIENCE_S = 0.3


def wait_until(done: Callable[[], object], timeout_s: float) -> bool:
    """Whether `done()` came true in time."""
    deadline_s = time.monotonic() + timeout_s
    while not done():
        left_s = deadline_s - time.monotonic()
        if left_s <= 0:
            return False
        time.sleep(min(left_s, _POLL_S))
    return True


class Patience:
    """Waits for what travels apart from its image, but not again for what never came: other cameras queue."""

    def __init__(self) -> None:
        self._failed: set[Hashable] = set()

    def wait(self, subject: Hashable, done: Callable[[], object], hopeful: bool = False) -> bool:
        """`hopeful` says that it is on its way now, whatever happened before."""
        came = wait_until(done, _PATIENCE_S if hopeful or subject not in self._failed else 0)
        (self._failed.discard if came else self._failed.add)(subject)
        return came
