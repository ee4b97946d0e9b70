import pytest
from rosbags.typesys import Stores, get_typestore

from hfd_ros.messages.header import encode_header


@pytest.fixture(scope="session", params=["rosbags", "rclpy"])
def make(request):
    """Builds messages of each kind that the decoders must read."""
    if request.param == "rclpy":
        pytest.importorskip("sensor_msgs.msg")
        from hfd_ros.nodes.ros_messages import make_message

        return make_message
    types = get_typestore(Stores.ROS2_JAZZY).types
    return lambda kind, **fields: types[kind](**fields)


@pytest.fixture(scope="session")
def header(make):
    return encode_header(make, 1_700_000_000_123_456_789, "sensor")
