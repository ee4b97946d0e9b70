"""The LiDAR's pose in the camera's frame, from tf."""

from rclpy.node import Node
from rclpy.time import Time
from tf2_ros import Buffer, TransformException, TransformListener

from hfd_ros.arrays import Float64
from hfd_ros.errors import HfdError
from hfd_ros.messages.transform import decode_transform
from hfd_ros.nodes.pairing import Picture, Sweep
from hfd_ros.nodes.waiting import wait_until


class TfLookup:
    def __init__(self, node: Node, patience_s: float) -> None:
        self._patience_s = patience_s
        self._buffer = Buffer()
        self._listener = TransformListener(self._buffer, node)

    def __call__(self, image: Picture, sweep: Sweep) -> Float64:
        """camera_from_lidar at the image's time. It waits for tf, so it must not run on the executor's thread."""
        # tf2 refuses the leading slash of ROS 1 frame names.
        query = image.frame_id.lstrip("/"), sweep.frame_id.lstrip("/"), Time(nanoseconds=image.stamp_ns)
        try:
            # The buffer's own timeout runs on a clock that a paused bag may stop.
            wait_until(lambda: self._buffer.can_transform(*query), self._patience_s)
            return decode_transform(self._buffer.lookup_transform(*query))
        except TransformException as error:
            raise HfdError(
                f"tf has no transform from the LiDAR's frame {sweep.frame_id!r} to the camera's {image.frame_id!r}; "
                f"publish one, or set the extrinsic parameter (tf says: {str(error).strip()})"
            ) from error
