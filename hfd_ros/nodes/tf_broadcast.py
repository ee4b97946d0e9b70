"""A replayed rig's transforms: odom -> base_link -> LiDAR -> camera."""

import numpy as np
from rclpy.node import Node
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

from hfd_ros.arrays import Float64
from hfd_ros.messages.header import Message, encode_header
from hfd_ros.messages.transform import encode_transform
from hfd_ros.nodes.ros_messages import make_message
from hfd_ros.sources.frame import Frame, View

WORLD_FRAME = "odom"
BODY_FRAME = "base_link"  # at the LiDAR; it gives RViz one fixed frame for every source


class TfBroadcast:
    def __init__(self, node: Node, first: Frame, view: View) -> None:
        self._moving = TransformBroadcaster(node)
        self._static = StaticTransformBroadcaster(node)
        links = [
            (BODY_FRAME, first.frame_id, np.eye(4)),
            (first.frame_id, view.frame_id, np.linalg.inv(view.camera_from_lidar).astype(np.float64)),
        ]
        self._static.sendTransform([_link(first.stamp_ns, *link) for link in links if link[0] != link[1]])

    def publish_motion(self, frame: Frame) -> None:
        if frame.world_from_lidar is not None:
            self._moving.sendTransform(_link(frame.stamp_ns, WORLD_FRAME, BODY_FRAME, frame.world_from_lidar))


def _link(stamp_ns: int, parent: str, child: str, parent_from_child: Float64) -> Message:
    return encode_transform(make_message, encode_header(make_message, stamp_ns, parent), child, parent_from_child)
