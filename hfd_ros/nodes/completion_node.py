"""Camera and LiDAR in, dense depth and a coloured cloud out.

Callbacks check each message and hand it to a pairer. The newest pair goes to the worker's thread, which completes
it and publishes.
"""

import logging
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from hfd_ros.arrays import Float64
from hfd_ros.completer import DepthCompleter
from hfd_ros.errors import HfdError
from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.pose import matrix_from_pose
from hfd_ros.messages.camera_info import decode_camera_info
from hfd_ros.messages.header import NS_PER_S, Message, encode_header, stamp_ns_of
from hfd_ros.messages.image import check_image, named_rectified
from hfd_ros.messages.point_cloud import decode_points, encode_points
from hfd_ros.nodes.health import READY_FOR, Health
from hfd_ros.nodes.outputs import Outputs
from hfd_ros.nodes.pairing import EveryImagePairer, NearestImagePairer, OnPair, Pairer, Picture, Stamped, Sweep
from hfd_ros.nodes.parameters import declare_parameters
from hfd_ros.nodes.pipeline import Pipeline
from hfd_ros.nodes.process import Running, needs_full_ros, run_node
from hfd_ros.nodes.ros_messages import CAMERA_INFO, IMAGE, POINT_CLOUD, make_message
from hfd_ros.nodes.settings import InputSettings, settings_from
from hfd_ros.nodes.subscription import FollowingSubscription
from hfd_ros.nodes.waiting import wait_until
from hfd_ros.nodes.worker import NewestWorker
from hfd_ros.settings import CompleterSettings

_PATIENCE_S = 0.3  # for a first CameraInfo or a transform, which travel apart from their image
_FOLLOW_PERIOD_S = 0.2
_REPORT_PERIOD_S = 1.0

logger = logging.getLogger("hfd_ros")


class _Pair(NamedTuple):
    image: Picture
    sweep: Sweep
    paired_s: float


class Completion:
    def __init__(self, node: Node, completer_settings: CompleterSettings, settings: InputSettings) -> None:
        self._settings = settings
        completer = DepthCompleter(**vars(completer_settings))
        self._pairer = _pairer(settings, self._on_pair)
        self._camera_from_lidar = _extrinsic(node, settings)
        self._pipeline = Pipeline(completer)
        # Loads the decoder's kernel now, so that the first sweep does not hold up the executor.
        decode_points(encode_points(make_message, encode_header(make_message, 0, ""), np.ones((1, 3), np.float32)))

        self._camera: Camera | None = None
        self._calibration: object = None
        self._last_stamps_ns: dict[str, int] = {}
        self._health = Health(logger.warning)
        self._health.note("backend", completer.backend)
        self._outputs = Outputs(node)
        self._worker = NewestWorker(self._work)
        self._inputs = {
            "camera_info": FollowingSubscription(node, "camera_info", CAMERA_INFO, self._on_camera_info),
            "points": FollowingSubscription(node, "points", POINT_CLOUD, self._on_points),
            "image": FollowingSubscription(node, "image", IMAGE, self._on_image),
        }
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a missing /clock must not silence the diagnostics
        node.create_timer(_FOLLOW_PERIOD_S, self._follow, clock=steady)
        node.create_timer(_REPORT_PERIOD_S, self._report, clock=steady)
        logger.info("waiting for %s", ", ".join(subscription.topic for subscription in self._inputs.values()))

    def close(self) -> None:
        self._worker.close()

    def _on_image(self, message: Message) -> None:
        with self._receiving("image"):
            check_image(message)
            self._pairer.add_image(self._stamped("image", message, message))

    def _on_points(self, message: Message) -> None:
        with self._receiving("points"):
            self._pairer.add_sweep(self._stamped("points", message, decode_points(message), self._settings.time_offset))

    def _on_camera_info(self, message: Message) -> None:
        with self._receiving("camera_info"):
            # A new Camera would rebuild its rectification maps, and drivers repeat the calibration with every image.
            numbers = np.concatenate([message.k, message.d, message.r, message.p]).tobytes()
            sizes = message.width, message.height, message.binning_x, message.binning_y, message.roi
            if (calibration := (numbers, sizes, message.distortion_model)) != self._calibration:
                previous, camera = self._camera, decode_camera_info(message)
                self._camera, self._calibration = camera, calibration
                if previous is None or (previous.width, previous.height) != (camera.width, camera.height):
                    self._worker.submit_if_free(camera)

    def _on_pair(self, image: Picture, sweep: Sweep) -> None:
        self._health.tick("pairs")
        if isinstance(self._worker.submit(_Pair(image, sweep, time.monotonic())), _Pair):
            self._health.dropped("overload")

    def _work(self, job: _Pair | Camera) -> None:
        with self._surviving("frame", "no depth"):
            if isinstance(job, Camera):
                self._pipeline.warm_up(job)
                self._health.note(READY_FOR, f"{job.width}x{job.height}")
            else:
                self._complete(*job)

    def _complete(self, image: Picture, sweep: Sweep, paired_s: float) -> None:
        wait_until(lambda: self._camera, _PATIENCE_S)
        if self._camera is None:
            raise HfdError(f"no usable calibration has come on {self._inputs['camera_info'].topic}")
        rectify = {"always": True, "never": False, "auto": not named_rectified(self._inputs["image"].topic)}
        camera_from_lidar = self._camera_from_lidar(image, sweep)
        frame = self._pipeline.complete(image, sweep, self._camera, camera_from_lidar, rectify[self._settings.rectify])
        self._outputs.publish(image.content.header, frame)

        self._health.published(time.monotonic() - paired_s)
        self._health.note(READY_FOR, f"{frame.camera.width}x{frame.camera.height}")
        self._health.note("points in view", frame.points_in_view)
        if not frame.points_in_view:
            self._health.problem(
                "view",
                f"0 of {len(sweep.content)} points of {sweep.frame_id!r} are in view, so the depth is all NaN; "
                f"{image.frame_id!r} must be an optical frame (z forward), and the extrinsic the LiDAR's pose in it",
            )

    def _stamped(self, name: str, message: Message, content: Any, offset_s: float = 0) -> Stamped[Any]:
        stamp_ns = stamp_ns_of(message) + round(offset_s * NS_PER_S)
        # A simulation may begin at zero. A stream that stays there would make every sweep look fresh for ever.
        if stamp_ns < 0 or stamp_ns == self._last_stamps_ns.get(name) == 0:
            raise HfdError(f"its stamp is {stamp_ns / NS_PER_S:g} s; the driver must stamp each message with its time")
        self._last_stamps_ns[name] = stamp_ns
        return Stamped(stamp_ns, message.header.frame_id, content)

    @contextmanager
    def _receiving(self, name: str) -> Iterator[None]:
        self._health.tick(name)
        with self._surviving(name, f"dropped a message on {self._inputs[name].topic}"):
            yield

    @contextmanager
    def _surviving(self, subject: str, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # one bad frame must not cost a robot its depth
            cause = str(error) if isinstance(error, HfdError) else f"an internal error\n{traceback.format_exc()}"
            self._health.dropped("errors")
            self._health.problem(subject, f"{consequence}: {cause}")

    def _follow(self) -> None:
        for subscription in self._inputs.values():
            subscription.follow()

    def _report(self) -> None:
        for name, subscription in self._inputs.items():
            if self._health.silent(name):
                self._health.problem(f"{name} silent", subscription.explain_silence())
        if self._health.unpaired() and len(self._last_stamps_ns) == 2:
            lag_s = (self._last_stamps_ns["image"] - self._last_stamps_ns["points"]) / NS_PER_S
            self._health.problem(
                "pairing",
                f"images and sweeps arrive but do not pair: the newest image's stamp is {lag_s:+.3f} s from the newest "
                f"sweep's; put both on one clock, or try time_offset:={self._settings.time_offset + lag_s:.3f}",
            )
        self._outputs.publish_health(self._health)


def _pairer(settings: InputSettings, on_pair: OnPair) -> Pairer:
    if settings.assume_static:
        return EveryImagePairer(round(settings.max_sweep_age_s * NS_PER_S), on_pair)
    max_skew_ns = round(settings.max_skew_s * NS_PER_S)
    if settings.sync == "camera":
        return NearestImagePairer(max_skew_ns, on_pair)
    with needs_full_ros("set sync:=camera"):
        from hfd_ros.nodes.approximate import ApproximatePairer
    return ApproximatePairer(max_skew_ns, on_pair)


def _extrinsic(node: Node, settings: InputSettings) -> Callable[[Picture, Sweep], Float64]:
    if settings.extrinsic:
        camera_from_lidar = matrix_from_pose(settings.extrinsic)
        return lambda image, sweep: camera_from_lidar
    with needs_full_ros("set the extrinsic parameter"):
        from hfd_ros.nodes.tf_lookup import TfLookup
    return TfLookup(node, _PATIENCE_S)


def serve(node: Node, running: Running) -> None:
    values = declare_parameters(node, CompleterSettings, InputSettings)
    completion = Completion(node, settings_from(CompleterSettings, values), settings_from(InputSettings, values))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while running():
            executor.spin_once()  # the timers end each wait soon enough
    finally:
        completion.close()


def main() -> int:
    return run_node("completion_node", serve)


if __name__ == "__main__":
    sys.exit(main())
