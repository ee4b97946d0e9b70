"""Which sweep goes with which image."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median_low
from typing import Generic, Protocol, TypeVar

from hfd_ros.geometry.scan import Scan
from hfd_ros.messages.header import Message

Content = TypeVar("Content")

QUEUE_SIZE = 10  # a third of a second of a 30 Hz camera, which covers the delay of a LiDAR driver
KEPT_SWEEPS = 3  # so that one late sweep does not displace the newest
_JITTER = 1.1


@dataclass(frozen=True, eq=False)
class Stamped(Generic[Content]):
    stamp_ns: int
    frame_id: str
    content: Content
    sensor: int = 0  # which of a rig's LiDARs


Picture = Stamped[Message]  # an Image or a CompressedImage, decoded only if it is completed
Sweep = Stamped[Scan]
OnPair = Callable[[Picture, Sweep], None]


def nearest_to(stamp_ns: int, items: Iterable[Stamped[Content]], limit_ns: int) -> Stamped[Content] | None:
    nearest = min(items, key=lambda item: abs(item.stamp_ns - stamp_ns), default=None)
    return nearest if nearest and abs(nearest.stamp_ns - stamp_ns) <= limit_ns else None


def drop_after(stamp_ns: int, items: deque[Stamped[Content]]) -> None:
    for item in [item for item in items if item.stamp_ns > stamp_ns]:
        items.remove(item)


class Pairer(Protocol):
    """Calls its `on_pair` from within these methods."""

    def add_image(self, image: Picture) -> None: ...

    def add_sweep(self, sweep: Sweep) -> None: ...

    def forget_after(self, stamp_ns: int) -> None:
        """Drop what a clock that has started over would meet again."""


class NearnessLimit:
    """How near in time an image must be to be a sweep's nearest: half the camera's period.

    That decides at once, without waiting for a later image, and pairs nothing when the nearest image was lost.
    """

    def __init__(self, max_skew_ns: int) -> None:
        self.limit_ns = self._max_skew_ns = max_skew_ns
        self._periods_ns: deque[int] = deque(maxlen=QUEUE_SIZE)
        self._last_ns: int | None = None

    def note_image(self, stamp_ns: int) -> None:
        if self._last_ns is not None and stamp_ns > self._last_ns:
            self._periods_ns.append(stamp_ns - self._last_ns)
            self.limit_ns = min(self._max_skew_ns, round(median_low(self._periods_ns) / 2 * _JITTER))
        self._last_ns = stamp_ns


class NearestImagePairer:
    """Each sweep with the image nearest to it, whichever of them arrives first."""

    def __init__(self, max_skew_ns: int, on_pair: OnPair) -> None:
        self.nearness, self._on_pair = NearnessLimit(max_skew_ns), on_pair
        # Kept in order of arrival, so that a late message displaces only the oldest.
        self._images: deque[Picture] = deque(maxlen=QUEUE_SIZE)
        self._sweeps: deque[Sweep] = deque(maxlen=QUEUE_SIZE)

    def add_image(self, image: Picture) -> None:
        self.nearness.note_image(image.stamp_ns)
        if sweep := self._take_nearest(self._sweeps, image.stamp_ns):
            self._on_pair(image, sweep)
        else:
            self._images.append(image)

    def add_sweep(self, sweep: Sweep) -> None:
        if image := self._take_nearest(self._images, sweep.stamp_ns):
            self._on_pair(image, sweep)
        else:
            self._sweeps.append(sweep)

    def forget_after(self, stamp_ns: int) -> None:
        drop_after(stamp_ns, self._images)
        drop_after(stamp_ns, self._sweeps)

    def forget(self, image: Picture, sweep: Sweep) -> None:
        """Stop seeking partners for these."""
        if image in self._images:
            self._images.remove(image)
        if sweep in self._sweeps:
            self._sweeps.remove(sweep)

    def _take_nearest(self, waiting: deque[Stamped[Content]], stamp_ns: int) -> Stamped[Content] | None:
        if nearest := nearest_to(stamp_ns, waiting, self.nearness.limit_ns):
            waiting.remove(nearest)
        return nearest


class EveryImagePairer:
    """Every image with a fresh sweep, where that is `movable` to the image's time; else only each sweep's nearest."""

    def __init__(
        self, max_skew_ns: int, max_age_ns: int, movable: Callable[[Picture, Sweep], bool], on_pair: OnPair
    ) -> None:
        self._max_age_ns, self._movable, self._on_pair = max_age_ns, movable, on_pair
        self._nearest = NearestImagePairer(max_skew_ns, self._pair)
        self._image: Picture | None = None  # the newest, until it is paired
        self._sweeps: deque[Sweep] = deque(maxlen=KEPT_SWEEPS)

    def add_image(self, image: Picture) -> None:
        self._image = image
        if self._pair_moved():
            self._nearest.nearness.note_image(image.stamp_ns)
        else:
            self._nearest.add_image(image)

    def add_sweep(self, sweep: Sweep) -> None:
        self._sweeps.append(sweep)
        if not self._pair_moved():
            self._nearest.add_sweep(sweep)

    def forget_after(self, stamp_ns: int) -> None:
        self._nearest.forget_after(stamp_ns)
        drop_after(stamp_ns, self._sweeps)
        if self._image and self._image.stamp_ns > stamp_ns:
            self._image = None

    def _pair_moved(self) -> bool:
        image = self._image
        sweep = nearest_to(image.stamp_ns, self._sweeps, self._max_age_ns) if image else None
        if image and sweep and self._movable(image, sweep):
            self._nearest.forget(image, sweep)
            self._pair(image, sweep)
            return True
        return False

    def _pair(self, image: Picture, sweep: Sweep) -> None:
        if image is self._image:
            self._image = None
        self._on_pair(image, sweep)
