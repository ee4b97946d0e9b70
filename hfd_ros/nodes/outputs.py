"""What the completion node publishes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from hfd_ros.geometry.camera import Camera
from hfd_ros.messages.camera_info import encode_camera_info
from hfd_ros.messages.header import MakeMessage, Message
from hfd_ros.messages.image import encode_image
from hfd_ros.messages.point_cloud import encode_cloud
from hfd_ros.nodes.health import Health
from hfd_ros.nodes.pipeline import Completed
from hfd_ros.nodes.ros_messages import CAMERA_INFO, IMAGE, POINT_CLOUD, make_message, message_class
from hfd_ros.pictures import overlay_sweep

_HISTORY = 3  # reliable, as RViz asks, but short: a slow reader gets new frames, not old ones


def _undistorted(camera: Camera) -> Camera:
    return replace(camera, k=camera.intrinsics, distortion_model="plumb_bob", d=np.zeros(5))


_Encode = Callable[[MakeMessage, Message, Completed], Message]

# In order of urgency.
_OUTPUTS: dict[str, tuple[str, _Encode]] = {
    "hfd/depth/image": (IMAGE, lambda make, header, frame: encode_image(make, header, frame.depth_m)),
    "hfd/depth/camera_info": (
        CAMERA_INFO,
        lambda make, header, frame: encode_camera_info(make, header, _undistorted(frame.camera)),
    ),
    "hfd/points": (POINT_CLOUD, lambda make, header, frame: encode_cloud(make, header, frame.cloud())),
    "hfd/color/image": (IMAGE, lambda make, header, frame: encode_image(make, header, frame.rgb)),
    "hfd/depth/confidence": (IMAGE, lambda make, header, frame: encode_image(make, header, frame.confidence)),
    "hfd/overlay": (
        IMAGE,
        lambda make, header, frame: encode_image(make, header, overlay_sweep(frame.rgb, frame.sparse_depth_m)),
    ),
}


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers = [
            (node.create_publisher(message_class(kind), topic, _HISTORY), encode)
            for topic, (kind, encode) in _OUTPUTS.items()
        ]
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", _HISTORY)

    def publish(self, header: Message, frame: Completed) -> None:
        """Build and send those outputs that someone subscribes to."""
        for publisher, encode in self._publishers:
            if publisher.get_subscription_count():
                publisher.publish(encode(make_message, header, frame))

    def publish_health(self, health: Health) -> None:
        problems = health.problems()
        level = DiagnosticStatus.ERROR if health.silent("depth") else DiagnosticStatus.WARN
        status = DiagnosticStatus(
            level=level if problems else DiagnosticStatus.OK,
            name=f"{self._node.get_name()}: depth completion",
            message=" | ".join(problems) or "ok",
            hardware_id=self._node.get_fully_qualified_name(),
            values=[KeyValue(key=key, value=value) for key, value in health.values().items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(report)
