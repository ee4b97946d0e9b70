import numpy as np
import pytest

from hfd_ros import HfdError
from hfd_ros.geometry.pose import matrix_from_pose, pose_from_matrix


def test_a_quarter_turn_about_z_and_back():
    pose = [1, 2, 3, 0, 0, 0.5**0.5, 0.5**0.5]
    assert matrix_from_pose(pose) @ [1, 0, 0, 1] == pytest.approx([1, 3, 3, 1])
    assert pose_from_matrix(matrix_from_pose(pose)) == pytest.approx(pose)


@pytest.mark.parametrize("pose", [[0] * 7, [np.nan, 0, 0, 0, 0, 0, 1]])
def test_what_is_no_pose_is_named(pose):
    with pytest.raises(HfdError, match="quaternion of length 1"):
        matrix_from_pose(pose)
