"""A coloured point cloud from a depth image, without flying pixels.

A flying pixel hangs between two surfaces at a depth edge. A limit on the step between neighbours removes it, but
takes the far road too. What tells them apart is that inverse depth changes linearly over a plane: a pixel stays if,
along its row and along its column, it either has a neighbour at about its depth or begins such a linear run.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hfd_ros.arrays import Float32, Float64, Mask, UInt8
from hfd_ros.errors import HfdError

# One PointCloud2 point. `rgb` holds the bits r << 16 | g << 8 | b; the message declares it a float, as PCL does.
POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("rgb", "<u4")])
Cloud = NDArray[np.void]  # (N,) of POINT

_MAX_SLOPE = 14.0  # depth per unit of sideways distance: a surface 4 degrees off the line of sight
_RUN_PX = 8  # longer than a blurred edge
_RUN_TOLERANCE = 1.8  # the ratio by which the slope may vary along a run
_MIN_PLANE_DISTANCE_M = 0.15  # a plane that passes closer to the camera is made of lines of sight


def colored_cloud(
    depth_m: Float32,
    rgb: UInt8,
    intrinsics: Float64,
    frame_from_rectified: Float64 | None = None,
    stride: int = 1,
    max_depth_m: float = np.inf,
    measured: Mask | None = None,
) -> Cloud:
    """The points of (H, W) depth (0, NaN or inf = none), coloured by (H, W, 3) rgb, from the top down.

    They are in the rectified optical frame, unless the (4, 4) `frame_from_rectified` leads to another. A `stride`
    keeps the nearest point of each square of that many pixels; edges are still judged at full size. The (H, W)
    `measured` pixels are the LiDAR's own, and are never taken for flying ones.
    """
    if depth_m.ndim != 2 or rgb.shape != (*depth_m.shape, 3):
        raise HfdError(f"depth has shape {depth_m.shape} and the image {rgb.shape}; pass (H, W) and (H, W, 3)")
    pose = np.eye(4) if frame_from_rectified is None else frame_from_rectified
    frame_from_pixel = np.c_[pose[:3, :3] @ np.linalg.inv(intrinsics), pose[:3, 3]].astype(np.float32)
    cloud = np.empty(depth_m[::stride, ::stride].size, POINT)
    count = _fill(
        np.ascontiguousarray(depth_m, np.float32),
        np.zeros(depth_m.shape, bool) if measured is None else measured,
        np.ascontiguousarray(rgb, np.uint8),
        float(intrinsics[0, 0]),
        float(intrinsics[1, 1]),
        frame_from_pixel,
        stride,
        np.float32(max_depth_m),
        cloud.view(np.float32).reshape(-1, 4),
        cloud.view(np.uint32).reshape(-1, 4),
    )
    return cloud[:count]


def cloud_arrays(cloud: Cloud) -> tuple[Float32, UInt8]:
    """A cloud's (N, 3) positions in metres and (N, 3) RGB colours, as views."""
    return cloud.view(np.float32).reshape(-1, 4)[:, :3], cloud.view(np.uint8).reshape(-1, 16)[:, 14:11:-1]


@njit(cache=True, nogil=True, error_model="numpy")
def _begins_run(depth_m: Float32, v: int, u: int, dv: int, du: int, focal_px: float) -> bool:
    if not (0 <= v + _RUN_PX * dv < depth_m.shape[0] and 0 <= u + _RUN_PX * du < depth_m.shape[1]):
        return False
    inverse = 1 / depth_m[v, u]
    slope = (1 / depth_m[v + _RUN_PX * dv, u + _RUN_PX * du] - inverse) / _RUN_PX
    if not abs(slope) * focal_px * _MIN_PLANE_DISTANCE_M < 1:
        return False
    for step in (1, _RUN_PX // 2):
        ratio = (1 / depth_m[v + step * dv, u + step * du] - inverse) / (step * slope)
        if not 1 / _RUN_TOLERANCE < ratio < _RUN_TOLERANCE:
            return False
    return True


@njit(cache=True, nogil=True)
def _fill(
    depth_m: Float32,
    measured: Mask,
    rgb: UInt8,
    fx: float,
    fy: float,
    m: Float32,
    stride: int,
    max_m: np.float32,
    floats: Float32,
    bits: NDArray[Any],
) -> int:
    height, width = depth_m.shape
    step_x, step_y = np.float32(_MAX_SLOPE / fx), np.float32(_MAX_SLOPE / fy)
    (xu, xv, x1, x0), (yu, yv, y1, y0), (zu, zv, z1, z0) = m[0], m[1], m[2]
    count, nearest_m, slots = 0, np.empty(width, np.float32), np.empty(width, np.int32)  # of each square in a row
    squares = np.arange(width).astype(np.uint32) // np.uint32(stride)
    for v in range(height):
        if v % stride == 0:
            nearest_m.fill(max_m)
        # At a border the one neighbour stands in for the missing one.
        above, row, below = depth_m[abs(v - 1) % height], depth_m[v], depth_m[v + 1 if v + 1 < height else v - 1]
        colors = rgb[v]
        x_row, y_row, z_row = xv * np.float32(v) + x1, yv * np.float32(v) + y1, zv * np.float32(v) + z1
        for u in range(width):
            z, square = row[u], squares[u]
            if not 0 < z < nearest_m[square]:
                continue
            if (
                not (
                    (u > 0 and abs(row[u - 1] - z) < step_x * z)
                    or (u + 1 < width and abs(row[u + 1] - z) < step_x * z)
                    or _begins_run(depth_m, v, u, 0, -1, fx)
                    or _begins_run(depth_m, v, u, 0, 1, fx)
                )
                or not (
                    abs(above[u] - z) < step_y * z
                    or abs(below[u] - z) < step_y * z
                    or _begins_run(depth_m, v, u, 1, 0, fy)
                    or _begins_run(depth_m, v, u, -1, 0, fy)
                )
            ) and not measured[v, u]:
                continue
            if nearest_m[square] == max_m:
                slots[square], count = count, count + 1
            nearest_m[square], column, at = z, np.float32(u), np.uint64(slots[square])
            floats[at, 0] = (xu * column + x_row) * z + x0
            floats[at, 1] = (yu * column + y_row) * z + y0
            floats[at, 2] = (zu * column + z_row) * z + z0
            bits[at, 3] = np.int64(colors[u, 0]) << 16 | np.int64(colors[u, 1]) << 8 | np.int64(colors[u, 2])
    return count
