"""Dense metric depth from a camera and a LiDAR."""

from typing import TYPE_CHECKING, Any

from hfd_ros.errors import HfdError

if TYPE_CHECKING:
    from hfd_ros.completer import DepthCompleter

__all__ = ["DepthCompleter", "HfdError"]
__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `hfd --help` does not wait for Numba.
    if name == "DepthCompleter":
        from hfd_ros.completer import DepthCompleter

        return DepthCompleter
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
