"""A camera's calibration."""

from dataclasses import dataclass

import numpy as np

from hfd_ros.arrays import Float64


@dataclass(frozen=True, eq=False)
class Camera:
    """What a CameraInfo holds, with its ROI and binning already applied."""

    width: int
    height: int
    k: Float64  # (3, 3), of the raw image
    distortion_model: str
    d: Float64  # distortion coefficients; may be empty
    r: Float64  # (3, 3), rectified from raw
    p: Float64  # (3, 4), of the rectified image

    @classmethod
    def pinhole(cls, width: int, height: int, intrinsics: Float64) -> "Camera":
        """A camera without distortion, from (3, 3) intrinsics."""
        k = np.asarray(intrinsics, np.float64)
        return cls(width, height, k, "plumb_bob", np.zeros(5), np.eye(3), np.c_[k, np.zeros(3)])

    @property
    def intrinsics(self) -> Float64:
        """(3, 3), of the rectified image."""
        return self.p[:, :3]
