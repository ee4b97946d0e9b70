"""What the name of an image topic says."""

import re

RECTIFY_CHOICES = "auto", "always", "never"
RECTIFY_HELP = "always, never, or auto: unless the image topic is named as rectified, like image_rect_color"


def named_rectified(topic: str) -> bool:
    """Whether the images are rectified. The message and its CameraInfo cannot tell."""
    return re.search(r"(^|[/_])(rect|rectified|undistorted)($|[/_])", topic) is not None


def needs_rectifying(topic: str, rectify: str) -> bool:
    """By the user's choice among `RECTIFY_CHOICES`."""
    return not named_rectified(topic) if rectify == "auto" else rectify == "always"


def namespace_of(topic: str) -> str:
    """Where their CameraInfo lies: empty, or ending in a slash."""
    return "".join(topic.removesuffix("/compressed").rpartition("/")[:2])
