from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfd_ros import HfdError
from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.pose import matrix_from_pose
from hfd_ros.geometry.projection import project, project_points

CAMERA = Camera.pinhole(64, 48, np.array([[50.0, 0, 32], [0, 50, 24], [0, 0, 1]]))


def test_a_lidar_with_x_forward_lands_on_the_known_pixel():
    camera_from_lidar = matrix_from_pose([0, -1, 0, 0.5, -0.5, 0.5, 0.5])
    depth_m = project(np.float32([[10, 2, 0]]), camera_from_lidar, CAMERA)
    assert np.argwhere(depth_m).tolist() == [[19, 22]]
    assert (depth_m.dtype, depth_m.max()) == (np.float32, 10)


@pytest.mark.parametrize("depths_m", [(5, 20), (20, 5)])
def test_the_nearer_of_two_points_wins(depths_m):
    assert project(np.float32([[0, 0, z] for z in depths_m]), np.eye(4), CAMERA)[24, 32] == 5


def test_points_outside_the_view_do_not_fold_into_a_distorted_image():
    camera = replace(CAMERA, d=np.array([-0.3, 0, 0, 0, 0]))
    outside_m = [[np.tan(np.pi / 3), 0, 1], [0, 0, -5], [0, 0, 0], [np.nan, 0, 1], [0, 0, np.inf]]
    assert project_points(np.float32([*outside_m, [0, 0, 3]]), np.eye(4), camera)[1].tolist() == [5]


@given(st.integers(0, 2**32 - 1), st.integers(0, 3000))
def test_projection_agrees_with_plain_numpy(seed, count):
    random = np.random.default_rng(seed)
    points_m = random.normal(0, 10, (count, 3)).astype(np.float32)
    pose = matrix_from_pose([*random.normal(size=3), *random.uniform(-0.5, 0.5, 3), 1])
    x, y, z = CAMERA.intrinsics @ (points_m @ pose[:3, :3].T + pose[:3, 3]).T
    columns, rows = np.rint(np.float32([x / z, y / z])).astype(int)
    seen = (z > 0.05) & (columns >= 0) & (columns < 64) & (rows >= 0) & (rows < 48)
    nearest_m = np.full((48, 64), np.inf)
    np.minimum.at(nearest_m, (rows[seen], columns[seen]), z[seen])

    assert project_points(points_m, pose, CAMERA)[1].tolist() == np.flatnonzero(seen).tolist()
    np.testing.assert_allclose(project(points_m, pose, CAMERA), np.nan_to_num(nearest_m, posinf=0), rtol=1e-6)


def test_points_of_another_shape_are_named():
    with pytest.raises(HfdError, match=r"\(7, 4\)"):
        project(np.zeros((7, 4), np.float32), np.eye(4), CAMERA)
