import numpy as np
import pytest

from hfd_ros import HfdError
from hfd_ros.geometry.pose import matrix_from_pose
from hfd_ros.messages.header import encode_header, stamp_ns_of
from hfd_ros.messages.transform import decode_transform, encode_transform


def test_a_stamped_transform_keeps_its_nanoseconds_frames_and_pose(make, header):
    pose = matrix_from_pose([1, 2, 3, 0.5, -0.5, 0.5, 0.5])
    message = encode_transform(make, header, "child", pose)
    assert stamp_ns_of(message) == 1_700_000_000_123_456_789
    assert (message.header.frame_id, message.child_frame_id) == ("sensor", "child")
    np.testing.assert_allclose(decode_transform(message), pose, atol=1e-12)


def test_a_stamp_beyond_ros_time_is_named(make):
    with pytest.raises(HfdError, match="15569000000 s"):
        encode_header(make, 15_569_000_000 * 10**9, "lidar")
