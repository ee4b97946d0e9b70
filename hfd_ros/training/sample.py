"""One labelled view, and its file in the sample cache."""

from dataclasses import dataclass

from hfd_ros.arrays import Float32, Float64, UInt8


@dataclass(frozen=True, eq=False)
class Sample:
    rgb: UInt8  # (H, W, 3), rectified
    intrinsics: Float64  # (3, 3)
    # (N, 4): column, row, depth in metres and beam number (in order of elevation; -1 without beams).
    # Returns that the camera cannot see are kept. Empty for a scene that has depth but no LiDAR.
    returns: Float32
    truth_m: Float32  # (H, W); 0 where unknown, inf for the sky
