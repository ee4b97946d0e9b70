"""One paired image and sweep to depth, without ROS."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hfd_ros.arrays import Float32, Float64, UInt8
from hfd_ros.completer import DepthCompleter
from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.cloud import Cloud, colored_cloud
from hfd_ros.geometry.projection import project
from hfd_ros.messages.image import decode_image
from hfd_ros.nodes.pairing import Picture, Sweep


@dataclass(frozen=True, eq=False)
class Completed:
    """All on the rectified image's pixels."""

    camera: Camera
    rgb: UInt8
    sparse_depth_m: Float32
    points_in_view: int  # pixels that hold a return
    depth_m: Float32
    confidence: Float32

    def cloud(self) -> Cloud:
        """In the image's frame, which for a stereo pair's second camera is not where the depth is seen from."""
        camera_from_rectified = np.linalg.inv(self.camera.rectified_from_camera).astype(np.float64)
        return colored_cloud(self.depth_m, self.rgb, self.camera.intrinsics, camera_from_rectified)


class Pipeline:
    def __init__(self, completer: DepthCompleter) -> None:
        self._completer = completer
        # A fitted camera keeps its rectification maps, and one sweep may serve several images.
        self._fitted = lru_cache(maxsize=1)(Camera.fitted)
        self._projected = lru_cache(maxsize=1)(_project)
        # Numba compiles or loads a kernel at its first call, which must not be a frame's.
        speck = Camera.pinhole(2, 2, np.eye(3))
        depth_m = project(np.ones((1, 3), np.float32), np.eye(4), speck)
        colored_cloud(depth_m, np.zeros((2, 2, 3), np.uint8), speck.intrinsics)

    def warm_up(self, camera: Camera) -> None:
        """Compile and allocate all that a frame of this camera needs."""
        self._completer.warm_up(camera.height, camera.width)
        camera.rectify(np.zeros((camera.height, camera.width, 3), np.uint8))

    def complete(
        self, image: Picture, sweep: Sweep, camera: Camera, camera_from_lidar: Float64, rectify: bool
    ) -> Completed:
        rgb = decode_image(image.content)
        camera = self._fitted(camera, rgb.shape[1], rgb.shape[0])
        if rectify:
            rgb = camera.rectify(rgb)
        sparse_depth_m, points_in_view = self._projected(sweep, tuple(camera_from_lidar.flat), camera)
        result = self._completer.complete(rgb, sparse_depth_m, camera.intrinsics)
        return Completed(camera, rgb, sparse_depth_m, points_in_view, result.depth, result.confidence)


def _project(sweep: Sweep, camera_from_lidar: tuple[float, ...], camera: Camera) -> tuple[Float32, int]:
    sparse_depth_m = project(sweep.content, np.reshape(camera_from_lidar, (4, 4)), camera)
    return sparse_depth_m, int(np.count_nonzero(sparse_depth_m > 0))
