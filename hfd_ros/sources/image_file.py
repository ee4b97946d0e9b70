"""Image files of data sets."""

from pathlib import Path

import cv2
import numpy as np

from hfd_ros.arrays import UInt8
from hfd_ros.errors import HfdError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def read_rgb(path: Path) -> UInt8:
    """(H, W, 3), as stored: an EXIF rotation would contradict the calibration."""
    bgr = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if bgr is None:
        raise HfdError(f"{path} is not a readable PNG or JPEG image; restore or remove it")
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
