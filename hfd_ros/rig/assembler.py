"""From a rig's messages to frames, for the node and for bags alike. It has no thread and makes no call back."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from hfd_ros.errors import HfdError
from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.projection import back_project
from hfd_ros.geometry.scan import Scan
from hfd_ros.messages.header import NS_PER_S, Message, frame_of, stamp_ns_of
from hfd_ros.messages.image import decode_depth, image_size_of
from hfd_ros.messages.point_cloud import decode_scan
from hfd_ros.messages.radar import radar_sign
from hfd_ros.rig import checks
from hfd_ros.rig.accumulation.continuity import Continuity
from hfd_ros.rig.accumulation.pattern import ScanPattern
from hfd_ros.rig.camera_input import CameraInput
from hfd_ros.rig.camera_options import camera_options
from hfd_ros.rig.frame import Frame, View
from hfd_ros.rig.health import Health
from hfd_ros.rig.match import Match
from hfd_ros.rig.pairing import LIVE, Pair, Pairer, Queue, StampedImage, Sweep, Waiting, drop_old_sweeps
from hfd_ros.rig.placement import Placement
from hfd_ros.rig.settings import RigSettings
from hfd_ros.rig.stream import LATE_NS, Stream
from hfd_ros.rig.tf.graph import Tf
from hfd_ros.rig.tf.link import UnknownPoseError
from hfd_ros.rig.topics import RigTopics

_VIEW_CHECK_PERIOD_S = 1.0


class Assembler:
    """`add` each message, take the matches that are `due`, and make each one's `frame`, on any thread."""

    def __init__(
        self, topics: RigTopics, settings: RigSettings, health: Health, tf: Tf | None, waiting: Waiting = LIVE
    ) -> None:
        self.topics, self.settings, self.health, self._waiting = topics, settings, health, waiting
        self.spell = checks.as_parameter if waiting is LIVE else checks.as_option
        self.placement = Placement(settings, len(topics.lidars), tf, health, self.spell)
        options = camera_options(settings, len(topics.cameras))
        self.cameras = [CameraInput(at, camera, options[at], health.inform) for at, camera in enumerate(topics.cameras)]
        lidars = [Queue[Sweep](name) for name in topics.lidars]
        self.pairers = [
            Pairer(Queue(camera.image), lidars or [Queue(camera.sparse_depth)], waiting, self.placement.movable)
            for camera in topics.cameras
        ]
        self.queues: dict[str, Queue[Any]] = {}
        for pairer in self.pairers:
            self.queues[pairer.images.topic] = pairer.images
            self.queues |= {queue.topic: queue for queue in pairer.lidars}
        self._paired = [deque[Pair]() for _ in self.cameras]
        self._patterns = [ScanPattern(None if settings.accumulate else False) for _ in topics.lidars]
        self._continuities = [Continuity(self.placement.motion, settings.assume_static) for _ in self.cameras]
        self._announced: dict[CameraInput, object] = {}
        self._checked_s: dict[CameraInput, float] = {}

    def add(self, name: str, message: Message, received_ns: int) -> None:
        """`received_ns` is on the receiver's clock, which a sensor's own should agree with."""
        self.health.tick(name)
        with self.health.surviving(name, f"dropped a message on {self.health.topic(name)}"):
            if name in self.topics.lidars:
                self._add_cloud(name, message, received_ns)
            for camera, pairer in zip(self.cameras, self.pairers, strict=True):
                if name == camera.topics.image:
                    self._add_image(camera, pairer.images, message, received_ns)
                elif name == camera.topics.info:
                    if (stamp_ns := stamp_ns_of(message)) > 0:
                        camera.calibrations.note(stamp_ns, received_ns)
                    camera.calibrate(message, self.health.now_s())
                elif name == camera.topics.sparse_depth:
                    depth_m = decode_depth(message)
                    if camera.calibration:  # if not, the silence of its CameraInfo is named
                        points_m = back_project(depth_m, camera.calibration.fitted(*depth_m.shape[::-1]).intrinsics)
                        self._add_sweep([pairer], 0, message, Scan(points_m), received_ns)

    def due(self, last_call: bool = False) -> Iterator[Match]:
        now_s = math.inf if last_call else self.health.now_s()
        for camera, pairer, paired in zip(self.cameras, self.pairers, self._paired, strict=True):
            for pair in pairer.pairs(self.settings, now_s):
                paired.append(pair)
                for sweep in pair.sweeps:
                    self.health.tick((pairer.images.topic, pairer.lidars[sweep.lidar].topic))
            while paired:
                match = None
                with self.surviving(camera):
                    try:
                        match = self._match(camera, paired[0])
                    except UnknownPoseError:
                        if now_s - paired[0].paired_s < self._waiting.patience_s:
                            break
                        raise
                paired.popleft()
                if match:
                    yield match

    @property
    def expecting(self) -> bool:
        """Whether a match may fall due without a further image or sweep."""
        return any(self._paired) or any(pairer.undecided for pairer in self.pairers)

    def frame(self, match: Match, name: str = "") -> Frame | None:
        """None if it cannot be decoded. Now and then it checks that the camera and the LiDAR see the same."""
        with self.surviving(match.input):
            frame, now_s = match.frame(name), self.health.now_s()
            match.input.options.fit(match.camera)  # a mask that does not fit is named here
            if now_s >= self._checked_s.get(match.input, -math.inf) + _VIEW_CHECK_PERIOD_S:
                self._checked_s[match.input] = now_s
                # Of several LiDARs, some may rightly face away from a camera.
                strict = self.settings.check_mount and len(self.topics.lidars) < 2
                if len(frame.points_m) and (text := checks.check_view(frame.points_m, frame.views[name], strict)):
                    self.health.problem((match.input, "view"), f"{self._image_topic(match.input)}: {text}")
            return frame
        return None

    def new_views(self) -> Iterator[tuple[CameraInput, View]]:
        """A blank view for each camera whose size or turn has changed, to warm up on."""
        for camera in self.cameras:
            if calibration := camera.calibration:
                size = camera.image_size or (calibration.width, calibration.height)
                if camera not in self._announced:
                    camera.turn_to(self.placement.up(camera.frame_id))
                if self._announced.get(camera) != (shape := (size, camera.quarter_turns % 2)):
                    self._announced[camera] = shape
                    with self.surviving(camera):
                        lens = self._camera(camera, calibration, size, camera.frame_id)
                        blank = np.zeros((lens.height, lens.width, 3), np.uint8)
                        turns, options = camera.quarter_turns, camera.options
                        yield camera, View(0, "", blank, lens, np.eye(4), quarter_turns=turns, options=options)

    def surviving(self, camera: CameraInput) -> AbstractContextManager[None]:
        return self.health.surviving(camera, f"no depth for {self._image_topic(camera)}")

    def _match(self, camera: CameraInput, pair: Pair) -> Match:
        if camera.calibration is None:
            raise UnknownPoseError(f"no usable calibration has come on {self.health.topic(camera.topics.info)}")
        image, (lead, *others) = pair.image, pair.sweeps
        image.frame_id = image.frame_id or camera.frame_id
        lens = self._camera(camera, camera.calibration_for(image), image.size, image.frame_id)
        placed = [self.placement.place(camera.index, lens, image, lead, self.settings.max_skew_s)]
        for sweep in others:
            with self.health.surviving(sweep.frame_id, f"left out the LiDAR {sweep.frame_id!r}"):
                placed.append(self.placement.place(camera.index, lens, image, sweep, self.settings.max_skew_s))
        camera.turn_to(self.placement.up(image.frame_id, placed[0]))
        accumulates = all(sweep.accumulates for sweep in pair.sweeps)
        past = self._continuities[camera.index].past_of(lead) if accumulates else None
        return Match(camera, image, lens, camera.quarter_turns, placed, pair.paired_s, past)

    def _camera(self, camera: CameraInput, calibration: Camera, size: tuple[int, int], frame: str) -> Camera:
        topic, tf = self._image_topic(camera), self.placement.extrinsic_tf
        return camera.camera(calibration, size, topic, self.settings.rectify, frame, tf)

    def _add_image(self, camera: CameraInput, queue: Queue[StampedImage], message: Message, received_ns: int) -> None:
        camera.image_size = size = image_size_of(message)
        stamp_ns = self._stamp_ns(queue.stream, message, received_ns)
        repeated = queue.stream.repeats > 0
        queue.items.append(StampedImage(stamp_ns, self.health.now_s(), frame_of(message), message, size, repeated))

    def _add_cloud(self, name: str, message: Message, received_ns: int) -> None:
        lidar = self.topics.lidars.index(name)
        pattern, timed = self._patterns[lidar], self.settings.deskew and bool(self.placement.motion)
        rings = self._waiting is not LIVE or pattern.accumulates is None
        scan = self._checked(name, message, decode_scan(message, timed, rings))
        if pattern.accumulates is None:
            pattern.observe(scan)
            if pattern.accumulates:
                self.health.inform(
                    f"the scan pattern of {self.health.topic(name)} does not repeat, so it is accumulated"
                )
        self._add_sweep(self.pairers, lidar, message, scan, received_ns, bool(pattern.accumulates))

    def _add_sweep(
        self,
        pairers: list[Pairer],
        lidar: int,
        message: Message,
        scan: Scan,
        received_ns: int,
        accumulates: bool = False,
    ) -> None:
        queue, now_s = pairers[0].lidars[lidar], self.health.now_s()
        stamp_ns = self._stamp_ns(queue.stream, message, received_ns, self.settings.time_offset)
        queue.items.append(Sweep(stamp_ns, now_s, frame_of(message), scan, lidar, accumulates))
        drop_old_sweeps(queue, pairers, self.settings, now_s)

    def _checked(self, name: str, message: Message, scan: Scan) -> Scan:
        """A sweep that cannot be completed is emptied, so that its depth is all NaN."""
        if self.settings.check_mount and (text := checks.check_units(scan.points_m, self.spell)):
            raise HfdError(text)
        if text := checks.check_density(scan.points_m, radar_sign(message, self.health.topic(name))):
            self.health.problem((name, "sparse"), f"{self.health.topic(name)}: {text}")
            return Scan(scan.points_m[:0])
        return scan

    def _stamp_ns(self, stream: Stream, message: Message, received_ns: int, offset_s: float = 0) -> int:
        stamp_ns = stamp_ns_of(message) + round(offset_s * NS_PER_S)
        if stream.note(stamp_ns_of(message), received_ns):
            # A restarted simulator comes to the same stamps again, in another scene.
            for queue in self.queues.values():
                queue.forget_after(stamp_ns + LATE_NS)
            for continuity in self._continuities:
                continuity.end()
        if stamp_ns < 0:
            raise HfdError(f"time_offset makes its stamp {stamp_ns / NS_PER_S:g} s; give a smaller one")
        return stamp_ns

    def _image_topic(self, camera: CameraInput) -> str:
        return self.health.topic(camera.topics.image)
