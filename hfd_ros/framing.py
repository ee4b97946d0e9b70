"""Takes one frame through a backend: checks it, pads it, prepares its inputs and runs the network."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from hfd_ros.arrays import Float32, UInt8
from hfd_ros.backends.interface import CONFIDENCE, DENSE, DEPTH, Backend, HostMaps, Maps, Runner, Window
from hfd_ros.errors import HfdError
from hfd_ros.geometry.camera import Camera, check_image_size
from hfd_ros.geometry.projection import list_returns, project_points
from hfd_ros.model.card import SIDE_MULTIPLE_PX

MAX_PIXELS = 25_000_000  # keeps a bin's index within its bits
KEPT_IMAGE_SIZES = 8
# A backend that skips rows runs on one of these shares of the height. Each costs one compilation.
BAND_SHARES = (0.5, 0.75, 1.0)


class Completion:
    """The network's answer for one frame. Each map is (H, W) float32, and stays valid after later calls."""

    def __init__(self, maps: Maps) -> None:
        self._maps = maps

    @cached_property
    def depth(self) -> Float32:
        """Metres along optical z; NaN where it should not be trusted."""
        return self._maps[DEPTH]

    @cached_property
    def dense(self) -> Float32:
        """The estimate at every pixel, for benchmarks; NaN only in a frame without any return."""
        return self._maps[DENSE]

    @cached_property
    def confidence(self) -> Float32:
        """From 0 to 1: the estimated chance that the depth is within 10% of the truth."""
        return self._maps[CONFIDENCE]


class Framer:
    def __init__(self, backend: Backend, min_confidence: float = 0.0) -> None:
        self.min_confidence = min_confidence
        self._shares = BAND_SHARES if backend.skips_rows else (1.0,)
        self._runner = lru_cache(KEPT_IMAGE_SIZES * len(self._shares))(backend.runner)

    def warm_up(self, height: int, width: int) -> None:
        check_size(height, width)
        for rows in self._band_heights(height):
            uvz = np.array([[0, 0, 1], [0, min(rows, height) - 1, 1]], np.float32)
            self.run(np.zeros((height, width, 3), np.uint8), uvz, 1.0)

    def complete(self, rgb: ArrayLike, sparse_depth: ArrayLike, intrinsics: ArrayLike) -> Completion:
        """By the network alone, as training and the self-check need it."""
        image = checked_image(rgb)
        return Completion(self.run(image, checked_returns(sparse_depth, image), focal_length(intrinsics)))

    def run(self, rgb: UInt8, uvz: Float32, focal_px: float) -> Maps:
        """From a checked image, and (N, 3) columns, rows and depths inside it."""
        if not len(uvz):
            maps = np.full((3, *rgb.shape[:2]), np.nan, np.float32)
            maps[CONFIDENCE] = 0
            return HostMaps(maps)
        runner, window = self.prepare(rgb, uvz, focal_px)
        return runner.run(window)

    def prepare(self, rgb: UInt8, uvz: Float32, focal_px: float) -> tuple[Runner, Window]:
        """The runner for a frame that has returns, with its inputs filled in."""
        (height, width, _), rows = rgb.shape, uvz[:, 1].copy()
        top, bottom = self._band(round(float(rows.min())), round(float(rows.max())) + 1, height)
        runner = self._runner(bottom - top, padded(width))
        runner.inputs.scalars[:] = focal_px, self.min_confidence
        runner.load(rgb[top:bottom], uvz, top)
        return runner, Window(height, width, top)

    def _band(self, first_row: int, stop_row: int, height: int) -> tuple[int, int]:
        """The narrowest band of rows that holds these, aligned as in the whole image so that it gets the same depth."""
        top = first_row // SIDE_MULTIPLE_PX * SIDE_MULTIPLE_PX
        rows = next(rows for rows in self._band_heights(height) if top + rows >= stop_row)
        top = min(top, padded(height) - rows)
        return top, top + rows

    def _band_heights(self, height: int) -> list[int]:
        blocks = padded(height) // SIDE_MULTIPLE_PX
        return [max(round(share * blocks), 1) * SIDE_MULTIPLE_PX for share in self._shares]


def padded(side_px: int) -> int:
    """The network's input size for this side of an image."""
    return -(-side_px // SIDE_MULTIPLE_PX) * SIDE_MULTIPLE_PX


def check_size(height: int, width: int) -> None:
    check_image_size(width, height)
    if height * width > MAX_PIXELS:
        raise HfdError(f"the image size is {width}x{height}; scale it down to at most {MAX_PIXELS:,} pixels")


def checked_image(rgb: ArrayLike) -> UInt8:
    image = np.asarray(rgb)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise HfdError(f"rgb is {image.dtype} of shape {image.shape}; give uint8 of shape (height, width, 3)")
    check_size(*image.shape[:2])
    return np.ascontiguousarray(image)


def checked_returns(sparse_depth: ArrayLike, image: UInt8) -> Float32:
    """(N, 3) columns, rows and depths."""
    sparse = np.asarray(sparse_depth)
    if sparse.shape != image.shape[:2]:
        raise HfdError(f"sparse_depth has shape {sparse.shape} and the image {image.shape[:2]}; they must be equal")
    if sparse.dtype.kind != "f":
        # Integer depth is in millimetres or 1/256 m, and nothing says which.
        raise HfdError(f"sparse_depth is {sparse.dtype}; give floating-point metres, with 0 or NaN for no return")
    return list_returns(np.ascontiguousarray(sparse, np.float32))


def checked_points(points: ArrayLike, image: UInt8, intrinsics: ArrayLike) -> Float32:
    """(N, 3) columns, rows and depths."""
    points_m = np.asarray(points)
    if points_m.dtype.kind != "f":
        raise HfdError(f"points is {points_m.dtype}; give (N, 3) floating-point metres")
    focal_length(intrinsics)
    camera = Camera.pinhole(image.shape[1], image.shape[0], np.asarray(intrinsics))
    return project_points(points_m, np.eye(4), camera)[0]


def focal_length(intrinsics: ArrayLike) -> float:
    k = np.asarray(intrinsics)
    if k.shape != (3, 3) or k.dtype.kind not in "fiu" or not (0 < k[0, 0] < np.inf and 0 < k[1, 1] < np.inf):
        raise HfdError(f"intrinsics is {k.tolist()}; give a 3x3 matrix with positive focal lengths")
    return float(k[0, 0] + k[1, 1]) / 2
