"""A bag as a source of frames."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from hfd_ros.arrays import Float64
from hfd_ros.errors import HfdError
from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.pose import matrix_from_pose
from hfd_ros.messages.camera_info import decode_camera_info
from hfd_ros.messages.header import NS_PER_S, Message, stamp_ns_of
from hfd_ros.messages.image import decode_image, named_rectified
from hfd_ros.messages.point_cloud import decode_points
from hfd_ros.nodes.pairing import NearestImagePairer, Picture, Stamped, Sweep
from hfd_ros.sources.bag.reader import Bag
from hfd_ros.sources.bag.record import Record, Topic
from hfd_ros.sources.bag.settings import BagSettings
from hfd_ros.sources.bag.tf_tree import TfTree
from hfd_ros.sources.bag.topics import CameraTopics, find_cameras, find_lidar
from hfd_ros.sources.bag.types import TF_KINDS, deserialize
from hfd_ros.sources.frame import Frame, View, check_cameras

# How long, in the recording's time and in sweeps, a sweep waits for its images and its pose.
_WAIT_NS, _MAX_WAITING = NS_PER_S // 2, 32
_MAX_UNUSABLE_AT_START = 300  # sweeps; after these the bag is refused without reading the rest

_log = logging.getLogger("hfd_ros")


class BagSource:
    """Streams the bag: each sweep is paired with its images as the completion node would pair them."""

    def __init__(self, path: Path, settings: BagSettings) -> None:
        self._bag, self._settings = Bag(path), settings
        self._cameras = find_cameras(self._bag, settings)
        self._lidar = find_lidar(self._bag, settings)

    @property
    def cameras(self) -> Sequence[str]:
        return list(self._cameras)

    def __len__(self) -> int:
        return self._bag.counts[self._lidar]

    def frames(self, cameras: Sequence[str]) -> Iterator[Frame]:
        check_cameras(self, cameras)
        if self._settings.extrinsic and len(cameras) > 1:
            raise HfdError(f"--extrinsic describes one camera, but there are {', '.join(cameras)}; give --camera too")
        return _Pass(self._bag, self._settings, self._lidar, {name: self._cameras[name] for name in cameras}).frames()


@dataclass
class _Waiting:
    log_ns: int
    sweep: Sweep
    images: dict[str, tuple[Picture, Camera | None]] = field(default_factory=dict)


class _Pass:
    """One reading of the bag, from start to end."""

    def __init__(self, bag: Bag, settings: BagSettings, lidar: Topic, cameras: dict[str, CameraTopics]) -> None:
        self._bag, self._settings, self._lidar, self._cameras = bag, settings, lidar, cameras
        self._tf, self._tf_topics = TfTree(), [topic for topic in bag.counts if topic.kind in TF_KINDS]
        self._extrinsic = matrix_from_pose(settings.extrinsic) if settings.extrinsic else None
        skew_ns = round(settings.max_skew_s * NS_PER_S)
        self._pairers = {name: NearestImagePairer(skew_ns, partial(self._on_pair, name)) for name in cameras}
        self._waiting: deque[_Waiting] = deque()
        self._calibrations: dict[Topic, Camera] = {}
        self._fitted = lru_cache(2 * len(cameras))(Camera.fitted)  # a camera keeps its rectification maps
        self._clock_ns: dict[Topic, int] = {}  # each sensor's stamp, less the recorder's time
        self._dropped: Counter[str] = Counter()
        self._first_causes: dict[str, str] = {}

    def frames(self) -> Iterator[Frame]:
        self._read_ahead()
        used = 0
        for seen, waiting in enumerate(self._settled()):
            if seen >= _MAX_UNUSABLE_AT_START and not used:
                break
            frame = None
            with self._dropping("frames"):
                frame = self._frame(waiting)
            if frame:
                used += 1
                yield frame
        if not used:
            raise HfdError(f"{self._bag.path} has no usable frame. {'. '.join(self._first_causes.values())}")
        if self._dropped:
            counts = ", ".join(f"{count} {what}" for what, count in self._dropped.items())
            _log.warning("%s: used %d frames; left out %s", self._bag.path, used, counts)

    def _read_ahead(self) -> None:
        """Fetch what is published once, since it may have been recorded after the first sweep."""
        for record in self._bag.firsts({topics.info for topics in self._cameras.values()}).values():
            self._take(record)
        for record in self._bag.records([topic for topic in self._tf_topics if _is_static(topic)]):
            self._take(record)

    def _settled(self) -> Iterator[_Waiting]:
        """The sweeps, each once it has had time to meet its images and its pose."""
        sensors = [topic for topics in self._cameras.values() for topic in topics]
        for record in self._bag.records({self._lidar, *sensors, *self._tf_topics}):
            self._take(record)
            while self._waiting and (
                len(self._waiting) > _MAX_WAITING or record.log_ns - self._waiting[0].log_ns > _WAIT_NS
            ):
                yield self._waiting.popleft()
        yield from self._waiting

    def _take(self, record: Record) -> None:
        topic = record.topic
        with self._dropping(f"messages of {topic.name}"):
            message = deserialize(record)
            if topic.kind in TF_KINDS:
                self._tf.add(message, _is_static(topic))
            elif topic == self._lidar:
                stamp_ns = self._stamp_ns(record, message) + round(self._settings.time_offset * NS_PER_S)
                sweep = Stamped(stamp_ns, message.header.frame_id.lstrip("/"), decode_points(message))
                self._waiting.append(_Waiting(record.log_ns, sweep))
                for pairer in self._pairers.values():
                    pairer.add_sweep(sweep)
            for name, topics in self._cameras.items():
                if topic == topics.image:
                    frame_id = message.header.frame_id.lstrip("/")
                    self._pairers[name].add_image(Stamped(self._stamp_ns(record, message), frame_id, message))
                elif topic == topics.info:
                    self._calibrate(topic, decode_camera_info(message))

    def _stamp_ns(self, record: Record, message: Message) -> int:
        stamp_ns = stamp_ns_of(message)
        if stamp_ns == 0 and record.log_ns > NS_PER_S:  # only a simulation's first message may be at zero
            raise HfdError("the stamp is 0; set the driver to stamp its messages, and record again")
        self._clock_ns[record.topic] = stamp_ns - record.log_ns
        return stamp_ns

    def _calibrate(self, topic: Topic, camera: Camera) -> None:
        known = self._calibrations.get(topic)
        if known is None or _values(known) != _values(camera):
            self._calibrations[topic] = camera

    def _on_pair(self, name: str, image: Picture, sweep: Sweep) -> None:
        for waiting in self._waiting:
            if waiting.sweep is sweep:
                waiting.images[name] = image, self._calibrations.get(self._cameras[name].info)

    def _frame(self, waiting: _Waiting) -> Frame:
        sweep = waiting.sweep
        views = {name: self._view(name, waiting) for name in self._cameras}
        world_from_lidar = self._tf.world_from(sweep.frame_id, sweep.stamp_ns)
        return Frame(sweep.stamp_ns, sweep.frame_id, sweep.content, views, world_from_lidar)

    def _view(self, name: str, waiting: _Waiting) -> View:
        topics = self._cameras[name]
        if name not in waiting.images:
            raise HfdError(self._unpaired(topics.image))
        image, camera = waiting.images[name]
        if camera is None:
            raise HfdError(f"{topics.info.name} has given no valid calibration")
        try:
            rgb = decode_image(image.content)
            camera = self._fitted(camera, rgb.shape[1], rgb.shape[0])
        except HfdError as error:
            raise HfdError(f"{topics.image.name}: {error}") from error
        view = View(image.stamp_ns, image.frame_id, rgb, camera, self._camera_from_lidar(image, waiting.sweep))
        return view.as_pinhole(name, rgb) if named_rectified(topics.image.name) else view

    def _camera_from_lidar(self, image: Picture, sweep: Sweep) -> Float64:
        pose = self._extrinsic
        if pose is None:
            pose = self._tf.lookup(image.frame_id, sweep.frame_id, sweep.stamp_ns)
        if pose is None:
            known = f"tf has {', '.join(self._tf.frames)}" if self._tf.frames else f"it has {self._bag.listing()}"
            raise HfdError(
                f"no transform leads from {sweep.frame_id!r} to {image.frame_id!r} ({known}); record /tf_static too, "
                "or give the LiDAR's pose in the optical frame with --extrinsic X Y Z QX QY QZ QW"
            )
        return pose

    def _unpaired(self, image: Topic) -> str:
        cause = f"a sweep of {self._lidar.name} has no image of {image.name} near it in time"
        if image not in self._clock_ns:
            return cause
        offset_s = (self._clock_ns[image] - self._clock_ns[self._lidar]) / NS_PER_S
        if abs(offset_s - self._settings.time_offset) < _WAIT_NS / NS_PER_S:
            return f"{cause}: the image was lost, or the two are further apart than --max-skew-s"
        return f"{cause}: the camera's clock is {offset_s:+.3f} s from the LiDAR's; give --time-offset {offset_s:.3f}"

    @contextmanager
    def _dropping(self, what: str) -> Iterator[None]:
        """Count and skip what is malformed, naming the first of each kind."""
        try:
            yield
        except HfdError as error:
            self._dropped[what] += 1
            if what not in self._first_causes:
                self._first_causes[what] = f"Leaving out {what}: {error}"
                _log.warning("%s: leaving out %s: %s", self._bag.path, what, error)


def _is_static(topic: Topic) -> bool:
    return topic.name.endswith("tf_static")


def _values(camera: Camera) -> tuple[object, ...]:
    matrices = (camera.k, camera.d, camera.r, camera.p)
    return camera.width, camera.height, camera.distortion_model, *(matrix.tobytes() for matrix in matrices)
