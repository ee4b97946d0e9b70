"""One frame's returns, judged before the network runs, and its answer held to them afterwards."""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from hfd_ros.arrays import Float32, Index, Int32, Mask, UInt8
from hfd_ros.guard.grid import MAX_GATHERED, Grid, gather, sort_into_grid
from hfd_ros.guard.holes import find_holes
from hfd_ros.guard.spacing import measure_spacing
from hfd_ros.guard.support import CONFIRMED, NOISE, classify, neighbourhood

_NEARER = np.float32(0.9)  # a depth under this share of a return's is another surface, in front of it


class Measured(NamedTuple):
    pixels: Index  # into the flattened image; several returns may share one
    depth_m: Float32

    def write(self, image: Float32) -> None:
        """The nearest return on each pixel replaces what is there."""
        _write_nearest(image.reshape(-1), *self)


class SweepSurvey:
    """Of (N, 3) columns, rows and depths, all inside an image of this shape, N > 0."""

    def __init__(self, uvz: Float32, shape: tuple[int, ...], focal_px: float) -> None:
        self._height, self._width = shape[:2]
        self._grid = sort_into_grid(uvz)
        self.spacing = measure_spacing(self._grid)
        self._kinds = classify(self._grid, self.spacing, focal_px)
        self.returns = uvz if self._kinds.all() else _without_noise(self._grid, self._kinds)

    def holes(self) -> Int32:
        """The rectangles that the sweep did not measure, for `holes.fill`."""
        return find_holes(self.returns, self.spacing, self._height, self._width)

    def in_plain_view(self) -> Measured:
        """The confirmed returns that have no nearer one beside them, so that nothing measured can hide them."""
        return self._confirmed_unless_covered(np.flatnonzero(self._kinds == CONFIRMED))

    def visible(self, published_m: Float32, dense_at: Callable[[Index], Float32]) -> Measured:
        """The confirmed returns, less those where the network draws a nearer surface and one was measured beside them.

        The LiDAR sees behind things that the camera sees, and only the image can tell where those end. The dense
        estimate is asked for only at the pixels where the published depth leaves it open.
        """
        which, pixels = _not_reached(self._grid, self._kinds, published_m)
        return self._confirmed_unless_covered(which[dense_at(pixels) < _NEARER * self._grid.depth_m[which]])

    def _confirmed_unless_covered(self, doubted: Index) -> Measured:
        kept = self._kinds == CONFIRMED
        kept[doubted] = ~_beside_nearer(self._grid, self._kinds, doubted, *neighbourhood(self.spacing))
        return Measured(*_pixels_and_depths(self._grid, kept, self._width))


@numba.njit(cache=True, nogil=True)
def _without_noise(grid: Grid, kinds: UInt8) -> Float32:
    uvz, count = np.empty((len(kinds), 3), np.float32), 0
    for i in range(len(kinds)):
        uvz[count, 0], uvz[count, 1], uvz[count, 2] = grid.u[i], grid.v[i], grid.depth_m[i]
        count += kinds[i] != NOISE
    return uvz[:count]


@numba.njit(cache=True, nogil=True, inline="always")
def _pixel(grid: Grid, i: int, width: int) -> int:
    return int(np.rint(grid.v[i])) * width + int(np.rint(grid.u[i]))


@numba.njit(cache=True, nogil=True)
def _not_reached(grid: Grid, kinds: UInt8, depth_m: Float32) -> tuple[Index, Index]:
    """The confirmed returns at which the depth is missing or in front of them, and their pixels."""
    which, pixels, count = np.empty(len(kinds), np.int64), np.empty(len(kinds), np.int64), 0
    flat_m = depth_m.reshape(-1)
    for i in range(len(kinds)):
        pixel = _pixel(grid, i, depth_m.shape[1])
        if not flat_m[np.uint64(pixel)] >= _NEARER * grid.depth_m[i] and kinds[i] == CONFIRMED:
            which[count], pixels[count], count = i, pixel, count + 1
    return which[:count], pixels[:count]


@numba.njit(cache=True, nogil=True)
def _beside_nearer(grid: Grid, kinds: UInt8, which: Index, reach_u: float, reach_v: float) -> Mask:
    found, covered = np.empty(MAX_GATHERED, np.int32), np.zeros(len(which), np.bool_)
    for k, i in enumerate(which):
        for at in range(gather(grid, i, reach_u, reach_v, found)):
            j = np.uint32(found[at])
            covered[k] |= (kinds[j] != NOISE) & (grid.depth_m[j] < _NEARER * grid.depth_m[i])
    return covered


@numba.njit(cache=True, nogil=True)
def _pixels_and_depths(grid: Grid, kept: Mask, width: int) -> tuple[Index, Float32]:
    pixels, depth_m, count = np.empty(len(kept), np.int64), np.empty(len(kept), np.float32), 0
    for i in range(len(kept)):
        pixels[np.uint32(count)], depth_m[np.uint32(count)] = _pixel(grid, i, width), grid.depth_m[i]
        count += kept[i]
    return pixels[:count], depth_m[:count]


@numba.njit(cache=True, nogil=True)
def _write_nearest(image: Float32, pixels: Index, depth_m: Float32) -> None:
    for i in range(len(pixels)):
        image[np.uint64(pixels[i])] = depth_m[i]
    for i in range(len(pixels)):
        image[np.uint64(pixels[i])] = min(image[np.uint64(pixels[i])], depth_m[i])
