"""What every source yields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from hfd_ros.arrays import Float32, Float64, UInt8
from hfd_ros.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class View:
    """One camera's image, as recorded."""

    stamp_ns: int
    frame_id: str  # the optical frame
    rgb: UInt8  # (H, W, 3)
    camera: Camera
    camera_from_lidar: Float64  # (4, 4)
    truth_m: Float32 | None = None  # (H, W) along optical z; 0 where unknown, inf for the sky

    @property
    def rectified_from_lidar(self) -> Float64:
        """(4, 4): to the frame in which the rectified image is a plain pinhole."""
        return self.camera.rectified_from_camera @ self.camera_from_lidar


@dataclass(frozen=True, eq=False)
class Frame:
    """One LiDAR sweep and the image nearest to it from each camera."""

    stamp_ns: int
    frame_id: str  # the LiDAR's frame
    points_m: Float32  # (N, 3)
    views: dict[str, View]  # by camera name
    world_from_lidar: Float64 | None = None  # (4, 4), where the source knows its motion


class Source(Protocol):
    @property
    def cameras(self) -> Sequence[str]:
        """Every camera's name, the left or front one first."""

    def __len__(self) -> int:
        """The number of sweeps."""

    def frames(self, cameras: Sequence[str]) -> Iterator[Frame]:
        """The frames in time order, with a view from each of these cameras."""
