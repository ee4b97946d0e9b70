from queue import Queue
from threading import Semaphore

from hfd_ros.nodes.worker import NewestWorker


def test_the_newest_job_wins():
    started, proceed = Queue(), Semaphore(0)
    worker = NewestWorker(lambda job: (started.put(job), proceed.acquire()))
    worker.submit("first")
    assert started.get(timeout=30) == "first"

    assert worker.submit("second") is None
    assert worker.submit("third") == "second"
    worker.submit_if_free("optional")
    proceed.release(2)

    assert started.get(timeout=30) == "third"
    worker.close()
    assert started.empty()
