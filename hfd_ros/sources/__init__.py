"""Recordings and the simulated drive, all read as the same frames."""

from pathlib import Path
from typing import TYPE_CHECKING

from hfd_ros.errors import HfdError

if TYPE_CHECKING:
    from hfd_ros.sources.frame import Source


def open_source(spec: str) -> "Source":
    """Open `sim`, a bag, or a data set folder, whose kind is recognised from its layout."""
    if spec == "sim":
        from hfd_ros.sources.sim import SimSource

        return SimSource()

    from hfd_ros.sources.kitti import open_odometry, open_raw

    path = Path(spec).expanduser()
    if (path / "velodyne_points").is_dir():
        return open_raw(path)
    if (path / "velodyne").is_dir():
        return open_odometry(path)
    raise HfdError(f"{path} is not a source")
