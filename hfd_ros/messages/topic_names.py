"""What the name of an image topic says."""

import re


def named_rectified(topic: str) -> bool:
    """Whether the images are rectified. The message and its CameraInfo cannot tell."""
    return re.search(r"(^|[/_])(rect|rectified|undistorted)($|[/_])", topic) is not None


def namespace_of(topic: str) -> str:
    """Where their CameraInfo lies: empty, or ending in a slash."""
    return "".join(topic.removesuffix("/compressed").rpartition("/")[:2])
