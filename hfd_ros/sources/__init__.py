"""Recordings and the simulated drive, all read as the same frames."""

from pathlib import Path
from typing import TYPE_CHECKING

from hfd_ros.errors import HfdError
from hfd_ros.sources.bag.layout import storage_files
from hfd_ros.sources.bag.settings import BagSettings

if TYPE_CHECKING:
    from hfd_ros.sources.frame import Source

_LAYOUTS = (
    "a bag (a .mcap, .db3 or .bag file, or a folder of them), a KITTI raw drive (a folder with velodyne_points/), "
    "a KITTI odometry sequence (a folder with velodyne/ and calib.txt), or the word sim"
)
_SHOWN = 5


def open_source(spec: str, bag: BagSettings | None = None) -> "Source":
    """Open `sim`, a bag, or a data set folder, whose kind is recognised from its layout."""
    path = Path(spec).expanduser()
    kind = "sim" if spec == "sim" else _kind(path)
    if kind is None:
        raise HfdError(_not_a_source(path))
    if kind == "bag":
        from hfd_ros.sources.bag.source import BagSource

        return BagSource(path, bag or BagSettings())
    if bag not in (None, BagSettings()):
        raise HfdError(f"{spec} is not a bag; leave out the options for a bag's topics, extrinsic and clocks")
    if kind == "sim":
        from hfd_ros.sources.sim import SimSource

        return SimSource()
    from hfd_ros.sources import kitti

    return kitti.open_raw(path) if kind == "kitti_raw" else kitti.open_odometry(path)


def _kind(path: Path) -> str | None:
    if (path / "velodyne_points").is_dir():
        return "kitti_raw"
    if (path / "velodyne").is_dir() and (path / "calib.txt").is_file():
        return "kitti_odometry"
    return "bag" if storage_files(path) else None


def _not_a_source(path: Path) -> str:
    if not path.exists():
        return f"{path} does not exist; a source is {_LAYOUTS}"
    inside = [str(folder) for pattern in ("*", "*/*") for folder in sorted(path.glob(pattern)) if _kind(folder)]
    advice = f". Choose one inside it, such as {', '.join(inside[:_SHOWN])}" if inside else ""
    return f"{path} is not a source; looked for {_LAYOUTS}{advice}"
