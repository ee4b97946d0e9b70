"""Pairing through message_filters."""

from types import SimpleNamespace
from typing import Any

from message_filters import ApproximateTimeSynchronizer, SimpleFilter
from rclpy.duration import Duration
from rclpy.time import Time

from hfd_ros.rig.pairing import QUEUE_SIZE, NearnessLimit, OnPair, Picture, Stamped, Sweep


class ApproximatePairer:
    """Each sweep with the image nearest to it."""

    def __init__(self, max_skew_ns: int, on_pair: OnPair) -> None:
        self._nearness = NearnessLimit(max_skew_ns)
        self._filters = [SimpleFilter(), SimpleFilter()]
        self._synchronizer = ApproximateTimeSynchronizer(self._filters, QUEUE_SIZE, max_skew_ns / 1e9)
        self._synchronizer.registerCallback(lambda image, sweep: on_pair(image.item, sweep.item))

    def add_image(self, image: Picture) -> None:
        # The synchronizer takes the first image within its slop, which is the nearest only if the slop is this tight.
        self._nearness.note_image(image.stamp_ns)
        self._synchronizer.slop = Duration(nanoseconds=self._nearness.limit_ns)
        self._add(0, image)

    def add_sweep(self, sweep: Sweep) -> None:
        self._add(1, sweep)

    def forget_after(self, stamp_ns: int) -> None:
        for queue in self._synchronizer.queues:
            for later_ns in [held_ns for held_ns in queue if held_ns > stamp_ns]:
                del queue[later_ns]

    def _add(self, index: int, item: Stamped[Any]) -> None:
        # A full queue would evict its lowest stamp, which is every new message once a bag has looped.
        queue = self._synchronizer.queues[index]
        if len(queue) >= QUEUE_SIZE:
            del queue[next(iter(queue))]
        header = SimpleNamespace(stamp=Time(nanoseconds=item.stamp_ns))
        self._filters[index].signalMessage(SimpleNamespace(header=header, item=item))
