"""Which sweep goes with which image."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median_low
from typing import Generic, Protocol, TypeVar

from hfd_ros.arrays import Float32
from hfd_ros.messages.header import Message

Content = TypeVar("Content")

QUEUE_SIZE = 10  # a third of a second of a 30 Hz camera, which covers the delay of a LiDAR driver
_JITTER = 1.1


@dataclass(frozen=True, eq=False)
class Stamped(Generic[Content]):
    stamp_ns: int
    frame_id: str
    content: Content


Picture = Stamped[Message]  # an Image or a CompressedImage, decoded only if it is completed
Sweep = Stamped[Float32]  # (N, 3) metres
OnPair = Callable[[Picture, Sweep], None]


class Pairer(Protocol):
    """Calls its `on_pair` from within these methods."""

    def add_image(self, image: Picture) -> None: ...

    def add_sweep(self, sweep: Sweep) -> None: ...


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
        self._nearness, self._on_pair = NearnessLimit(max_skew_ns), on_pair
        # Kept in order of arrival, so that a clock that jumps back needs no reset.
        self._images: deque[Picture] = deque(maxlen=QUEUE_SIZE)
        self._sweeps: deque[Sweep] = deque(maxlen=QUEUE_SIZE)

    def add_image(self, image: Picture) -> None:
        self._nearness.note_image(image.stamp_ns)
        if sweep := self._take_nearest(self._sweeps, image.stamp_ns):
            self._on_pair(image, sweep)
        else:
            self._images.append(image)

    def add_sweep(self, sweep: Sweep) -> None:
        if image := self._take_nearest(self._images, sweep.stamp_ns):
            self._on_pair(image, sweep)
        else:
            self._sweeps.append(sweep)

    def _take_nearest(self, waiting: deque[Stamped[Content]], stamp_ns: int) -> Stamped[Content] | None:
        nearest = min(waiting, key=lambda item: abs(item.stamp_ns - stamp_ns), default=None)
        if nearest is None or abs(nearest.stamp_ns - stamp_ns) > self._nearness.limit_ns:
            return None
        waiting.remove(nearest)
        return nearest


class EveryImagePairer:
    """Every image with the newest sweep, while that is fresh. Right only for a rig that stands still."""

    def __init__(self, max_age_ns: int, on_pair: OnPair) -> None:
        self._max_age_ns, self._on_pair = max_age_ns, on_pair
        self._image: Picture | None = None
        self._sweep: Sweep | None = None

    def add_image(self, image: Picture) -> None:
        self._image = image
        self._pair()

    def add_sweep(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._pair()

    def _pair(self) -> None:
        image, sweep = self._image, self._sweep
        if image and sweep and abs(image.stamp_ns - sweep.stamp_ns) <= self._max_age_ns:
            self._image = None
            self._on_pair(image, sweep)
