"""What a user may have to say about a bag. Command-line options are derived from these fields."""

import math
from dataclasses import dataclass, field

from hfd_ros.errors import HfdError
from hfd_ros.messages.topic_names import RECTIFY_CHOICES, RECTIFY_HELP


@dataclass(frozen=True)
class BagSettings:
    points: str = field(default="", metadata={"help": "the LiDAR's topic, if there are several", "metavar": "TOPIC"})
    image: str = field(default="", metadata={"help": "use this image topic alone", "metavar": "TOPIC"})
    camera_info: str = field(
        default="", metadata={"help": "the calibration's topic, if it is not beside the image's", "metavar": "TOPIC"}
    )
    extrinsic: tuple[float, ...] = field(
        default=(),
        metadata={
            "help": "the LiDAR's pose in the camera's optical frame, in place of tf",
            "metavar": ("X", "Y", "Z", "QX", "QY", "QZ", "QW"),
        },
    )
    time_offset: float = field(default=0.0, metadata={"help": "added to each sweep's stamp", "metavar": "SECONDS"})
    max_skew_s: float = field(
        default=0.06, metadata={"help": "the most that a sweep and its image may differ", "metavar": "SECONDS"}
    )

    rectify: str = field(default="auto", metadata={"help": RECTIFY_HELP, "metavar": "WHEN"})
    odom_frame: str = field(
        default="auto",
        metadata={
            "help": "the tf frame in which motion is measured; none leaves sweeps as they are",
            "metavar": "FRAME",
        },
    )
    deskew: bool = field(default=True, metadata={"help": "move each point by its own time, if tf has the motion"})

    def __post_init__(self) -> None:
        if len(self.extrinsic) not in (0, 7):
            raise HfdError(f"extrinsic is {list(self.extrinsic)}; give x, y, z, qx, qy, qz and qw")
        if self.rectify not in RECTIFY_CHOICES:
            raise HfdError(f"rectify is {self.rectify!r}; use {' or '.join(RECTIFY_CHOICES)}")
        if not math.isfinite(self.time_offset):
            raise HfdError(f"time_offset is {self.time_offset}; give a number of seconds")
        if not 0 < self.max_skew_s <= 10:
            raise HfdError(f"max_skew_s is {self.max_skew_s}; use a value above 0, up to 10")
