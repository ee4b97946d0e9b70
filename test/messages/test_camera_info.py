from types import SimpleNamespace

import numpy as np
import pytest

from hfd_ros import HfdError
from hfd_ros.geometry.camera import Camera
from hfd_ros.messages.camera_info import decode_camera_info, encode_camera_info

K = np.array([[400.0, 0, 320], [0, 410, 240], [0, 0, 1]])
CAMERA = Camera(640, 480, K, "plumb_bob", np.array([-0.3, 0.1, 0, 0, 0]), np.eye(3), np.c_[K, [-48, 0, 0]])


@pytest.fixture
def info(make, header):
    return encode_camera_info(make, header, CAMERA)


def test_a_camera_survives_the_round_trip(info):
    np.testing.assert_equal(vars(decode_camera_info(info)), vars(CAMERA))


def test_the_roi_is_cut_before_binning(info):
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 100, 40, 400, 300
    info.binning_x = info.binning_y = 2
    camera = decode_camera_info(info)
    assert (camera.width, camera.height) == (200, 150)
    assert camera.p.tolist() == [[200, 0, 109.75, -24], [0, 205, 99.75, 0], [0, 0, 1, 0]]


def test_unset_r_and_p_follow_from_k(info):
    info.r, info.p = np.zeros(9), np.zeros(12)
    camera = decode_camera_info(info)
    np.testing.assert_equal((camera.intrinsics, camera.rectified_from_camera), (K, np.eye(4)))


def test_ros_1_spelling_is_read(info):
    same = {
        name: getattr(info, name) for name in ("width", "height", "distortion_model", "roi", "binning_x", "binning_y")
    }
    ros1 = SimpleNamespace(K=info.k, D=info.d, R=info.r, P=info.p, **same)
    np.testing.assert_equal(vars(decode_camera_info(ros1)), vars(CAMERA))


def test_an_uncalibrated_camera_is_named(info):
    info.k = np.zeros(9)
    with pytest.raises(HfdError, match="uncalibrated"):
        decode_camera_info(info)
