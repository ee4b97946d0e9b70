import cv2
import numpy as np
import pytest

from hfd_ros import HfdError
from hfd_ros.geometry.cloud import cloud_arrays, colored_cloud

K = np.array([[720.0, 0, 100], [0, 720, 40], [0, 0, 1]])
GREY = np.full((120, 200, 3), 128, np.uint8)


def positions(depth_m, pose=None):
    return cloud_arrays(colored_cloud(depth_m.astype(np.float32), GREY, K, pose))[0]


def test_a_wall_keeps_every_pixel_with_its_place_and_colour():
    rgb = GREY.copy()
    rgb[0, 0] = 1, 2, 3
    cloud = colored_cloud(np.full((120, 200), 7.2, np.float32), rgb, K)
    points_m, colors = cloud_arrays(cloud)
    assert (len(cloud), cloud.itemsize, cloud["rgb"][0]) == (120 * 200, 16, 0x010203)
    assert points_m[0] == pytest.approx([-1, -0.4, 7.2])
    assert colors.tolist() == rgb.reshape(-1, 3).tolist()


@pytest.mark.parametrize("blur_px", [1, 3, 5, 7])
@pytest.mark.parametrize("space", [lambda z: z, lambda z: 1 / z], ids=["depth", "inverse"])
def test_nothing_hangs_between_a_box_and_the_wall_behind_it(blur_px, space):
    depth_m = np.full((120, 200), 20, np.float32)
    depth_m[30:90, 60:140] = 5
    z = positions(space(cv2.GaussianBlur(space(depth_m), (blur_px, blur_px), 0)))[:, 2]
    assert not ((z > 6) & (z < 19)).any()
    assert (z < 6).sum() >= (60 - blur_px) * (80 - blur_px)


@pytest.mark.parametrize("camera_height_m", [1.65, 0.3])
def test_the_ground_stays_however_grazing(camera_height_m):
    depth_m = np.full((120, 200), np.nan)
    depth_m[46:] = 720 * camera_height_m / np.arange(6, 80)[:, None]
    points_m = positions(depth_m)
    assert len(points_m) == 74 * 200
    np.testing.assert_allclose(points_m[:, 1], camera_height_m, rtol=1e-4)


def test_a_thin_pole_stays_and_a_lone_pixel_goes():
    depth_m = np.zeros((120, 200))
    depth_m[:, 50:52], depth_m[60, 120] = 8, 30
    assert positions(depth_m)[:, 2].tolist() == [8] * 240


@pytest.mark.parametrize("nothing", [0, -1, np.nan, np.inf])
def test_no_depth_gives_no_points(nothing):
    assert positions(np.full((120, 200), nothing)).shape == (0, 3)


def test_the_cloud_can_be_given_in_another_frame():
    wall_m, pose = np.full((120, 200), 4.0), np.array([[0, 0, 1, 0.5], [-1, 0, 0, 0], [0, -1, 0, 2], [0, 0, 0, 1]])
    np.testing.assert_allclose(positions(wall_m, pose), positions(wall_m) @ pose[:3, :3].T + pose[:3, 3], atol=1e-5)


def test_sizes_that_differ_are_named():
    with pytest.raises(HfdError, match=r"\(4, 4\).*\(120, 200, 3\)"):
        positions(np.ones((4, 4)))


def test_a_thinned_cloud_keeps_a_grid_of_the_near_points():
    depth_m, rgb = np.full((9, 16), 5, np.float32), np.zeros((9, 16, 3), np.uint8)
    depth_m[:, 8:] = 20
    intrinsics = np.diag([500.0, 500, 1])
    points_m = cloud_arrays(colored_cloud(depth_m, rgb, intrinsics, stride=4, max_depth_m=10))[0]
    np.testing.assert_allclose(points_m, [(u / 100, v / 100, 5) for v in (0, 4, 8) for u in (0, 4)], atol=1e-6)


def test_thinning_keeps_the_nearest_point_and_a_measured_pixel_never_flies():
    depth_m, measured = np.full((120, 200), 20, np.float32), np.zeros((120, 200), bool)
    depth_m[61, 101], depth_m[63, 103], measured[61, 101] = 8, 5, True
    for stride in (1, 4, 7, 64):
        points_m = cloud_arrays(colored_cloud(depth_m, GREY, K, stride=stride, measured=measured))[0]
        assert len(points_m) == depth_m[::stride, ::stride].size - (stride == 1)
        np.testing.assert_allclose(points_m[points_m[:, 2] < 20], [[8 / 720, 8 * 21 / 720, 8]], atol=1e-5)
