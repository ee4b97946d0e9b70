"""Headers and stamps, and the way in which every encoder builds its messages."""

from collections.abc import Callable
from typing import Any

from hfd_ros.errors import HfdError

# A message of rclpy or of rosbags. The two have the same attributes but no common class.
Message = Any

# make("sensor_msgs/msg/Image", **fields) builds a message of either kind; byte fields come as flat uint8 arrays.
# For rosbags it is `lambda kind, **fields: typestore.types[kind](**fields)`.
MakeMessage = Callable[..., Message]

NS_PER_S = 1_000_000_000


def stamp_ns_of(message: Message) -> int:
    """The stamp in a message's header."""
    return int(message.header.stamp.sec) * NS_PER_S + int(message.header.stamp.nanosec)


def frame_of(message: Message) -> str:
    """The frame in a message's header, without the leading slash of ROS 1, which tf2 refuses."""
    return str(message.header.frame_id).lstrip("/")


def encode_time(make: MakeMessage, stamp_ns: int) -> Message:
    sec, nanosec = divmod(int(stamp_ns), NS_PER_S)
    if not 0 <= sec < 2**31:
        raise HfdError(f"the stamp is {sec} s, but ROS time runs from 0 to {2**31 - 1} s; shift the recording's clock")
    return make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)


def encode_header(make: MakeMessage, stamp_ns: int, frame_id: str) -> Message:
    return make("std_msgs/msg/Header", stamp=encode_time(make, stamp_ns), frame_id=frame_id)
