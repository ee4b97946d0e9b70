"""Slow work off the executor's thread, where the newest job wins."""

from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

Job = TypeVar("Job")


class NewestWorker(Generic[Job]):
    """Runs `work` on a thread of its own. At most one job waits, so delay and memory stay flat under overload."""

    def __init__(self, work: Callable[[Job], None]) -> None:
        self._work = work
        self._waiting: Job | None = None
        self._closed = False
        self._changed = Condition()
        self._thread = Thread(target=self._run, name="hfd-worker", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> Job | None:
        """Make this the next job, and return the one that it displaces."""
        with self._changed:
            displaced, self._waiting = self._waiting, job
            self._changed.notify()
        return displaced

    def submit_if_free(self, job: Job) -> None:
        """Make this the next job, unless another waits."""
        with self._changed:
            if self._waiting is None:
                self.submit(job)

    def close(self) -> None:
        """Finish the running job and forget the waiting one."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while (job := self._next()) is not None:
            self._work(job)

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._waiting is not None)
            job, self._waiting = self._waiting, None
            return None if self._closed else job
