"""The first check of both GPU backends. It takes no time, where importing torch takes seconds."""

import ctypes

from hfd_ros.errors import HfdError


def require_driver() -> None:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise HfdError("no NVIDIA GPU (the driver's libcuda.so.1 is not here)") from error
