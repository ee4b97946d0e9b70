"""Rigid transforms as (4, 4) matrices and as ROS writes them: [x, y, z, qx, qy, qz, qw]."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from hfd_ros.arrays import Float64
from hfd_ros.errors import HfdError


def matrix_from_pose(pose: Sequence[float]) -> Float64:
    if not (np.isfinite(pose).all() and 0.5 < np.linalg.norm(pose[3:]) < 2):
        raise HfdError(f"the pose is {list(pose)}; it needs a finite position and a quaternion of length 1")
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
    return matrix


def pose_from_matrix(matrix: Float64) -> list[float]:
    return [*matrix[:3, 3].tolist(), *Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()]
