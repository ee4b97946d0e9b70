"""The completion node's settings. ROS parameters and launch arguments are derived from these fields."""

import math
import re
from dataclasses import dataclass

from hfd_ros.errors import HfdError
from hfd_ros.messages.topic_names import RECTIFY_CHOICES, RECTIFY_HELP, namespace_of
from hfd_ros.nodes.setting_fields import Checked, names, setting
from hfd_ros.settings import CompleterSettings
from hfd_ros.sources.bag.settings import BagSettings

MAX_SENSORS = 16  # cameras, and LiDARs
_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True)
class InputSettings(Checked):
    """Those that a bag has too take its defaults, so that a recording gives the depth that the robot had."""

    sync: str = setting(
        "approximate",
        "approximate pairs through message_filters; camera completes every image, where tf has the motion",
        choices=("approximate", "camera"),
    )
    assume_static: bool = setting(False, "with sync:=camera, complete every image although no motion is known")
    extrinsic: tuple[float, ...] = setting(
        (),
        "[x, y, z, qx, qy, qz, qw], the LiDAR's pose in the camera's optical frame, for each LiDAR of each camera; "
        "unset, tf supplies it",
    )
    max_skew_s: float = setting(
        BagSettings.max_skew_s, "the most that a sweep and its nearest image may differ", limits=(1e-3, 10)
    )
    max_sweep_age_s: float = setting(0.3, "an older sweep yields no depth", limits=(1e-3, 3600))
    time_offset: float = setting(
        BagSettings.time_offset, "seconds added to each sweep's stamp", limits=(-(2**31), 2**31)
    )
    rectify: str = setting(BagSettings.rectify, RECTIFY_HELP, choices=RECTIFY_CHOICES)
    odom_frame: str = setting(
        BagSettings.odom_frame,
        "the tf frame in which motion is measured; auto takes odom if tf is read, and none ignores motion",
    )
    deskew: bool = setting(
        BagSettings.deskew, "move each point by its own time; turn it off if the driver already does"
    )
    cameras: tuple[str, ...] = names(
        "several cameras' image topics, in place of image; each has a namespace of its own"
    )
    lidars: tuple[str, ...] = names("several LiDARs' topics, in place of points; their sweeps are merged")
    input: str = setting(
        "points",
        "what gives range: a cloud, or a sparse depth image beside each camera",
        choices=("points", "sparse_depth"),
    )
    masks: tuple[str, ...] = names("for each camera a picture that is black on the robot's body, or an empty name")
    working_width: int = setting(0, "scale wider images down to this, and publish at it; 0 keeps all", limits=(0, 8192))
    check_mount: bool = setting(True, "warn of an extrinsic that looks inverted, or not optical")

    @property
    def reads_tf(self) -> bool:
        return (self.input == "points" and not self.extrinsic) or self.odom_frame not in ("auto", "none")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.assume_static and self.sync != "camera":
            raise HfdError(f"assume_static is true but sync is {self.sync!r}; it applies to sync:=camera only")
        for name, topics in (("cameras", self.cameras), ("lidars", self.lidars)):
            if len(topics) > MAX_SENSORS or len(set(topics)) < len(topics) or not all(map(_TOPIC.fullmatch, topics)):
                raise HfdError(f"{name} is {list(topics)}; give up to {MAX_SENSORS} different topics")
        if len(set(map(namespace_of, self.cameras))) < len(self.cameras):
            raise HfdError(f"cameras is {list(self.cameras)}; each needs a namespace of its own, for its camera_info")
        cameras, lidars = len(self.cameras) or 1, len(self.lidars) or 1
        if len(self.masks) not in (0, cameras):
            raise HfdError(f"masks is {list(self.masks)}; give one for each of the {cameras} cameras, '' for none")
        if self.input != "points" and (self.lidars or self.extrinsic):
            raise HfdError(f"input is {self.input}, which is aligned with the image; leave out lidars and extrinsic")
        poses = [self.extrinsic[at : at + 7] for at in range(0, len(self.extrinsic), 7)]
        if len(self.extrinsic) not in (0, 7 * cameras * lidars) or not all(
            math.isfinite(sum(pose)) and abs(math.hypot(*pose[3:]) - 1) < 0.01 for pose in poses
        ):
            each = f", for each of {lidars} LiDARs of each of {cameras} cameras" if cameras * lidars > 1 else ""
            raise HfdError(
                f"extrinsic is {list(self.extrinsic)}; give [x, y, z, qx, qy, qz, qw] "
                f"with a quaternion of length 1{each}"
            )


@dataclass(frozen=True)
class OutputSettings(Checked):
    depth_encoding: str = setting(
        "32FC1", "32FC1 is metres; 16UC1 is millimetres, with 0 for none and beyond 65.5 m", choices=("32FC1", "16UC1")
    )
    cloud_stride: int = setting(1, "the cloud takes the nearest point of each N x N pixels", limits=(1, 64))
    cloud_max_depth_m: float = setting(0.0, "the cloud ends at this depth; 0 sets no end", limits=(0, 10_000))


@dataclass(frozen=True)
class LifecycleSettings(Checked):
    autostart: bool = setting(True, "configure and activate at once, without a lifecycle manager")


COMPLETION_SETTINGS = CompleterSettings, InputSettings, OutputSettings, LifecycleSettings
# These may change while the node runs.
LIVE = ("min_confidence", "max_skew_s", "max_sweep_age_s", "time_offset", "cloud_stride", "cloud_max_depth_m")
