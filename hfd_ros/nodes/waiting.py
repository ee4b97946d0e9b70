"""Waiting on the wall clock, which runs whatever /clock does."""

import time
from collections.abc import Callable

_POLL_S = 0.005


def wait_until(done: Callable[[], object], timeout_s: float) -> bool:
    """Whether `done()` came true in time."""
    deadline_s = time.monotonic() + timeout_s
    while not done():
        left_s = deadline_s - time.monotonic()
        if left_s <= 0:
            return False
        time.sleep(min(left_s, _POLL_S))
    return True
