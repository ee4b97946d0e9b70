"""Procedural scenes, seen by a ray-cast camera and LiDAR. In a scene, z is up and lengths are metres."""

from hfd_ros.sources.sim.lidar import Lidar
from hfd_ros.sources.sim.source import SimSource

__all__ = ["Lidar", "SimSource"]
