"""The nodes' own settings. ROS parameters and launch arguments are derived from these fields."""

import math
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from hfd_ros.errors import HfdError
from hfd_ros.messages.topic_names import RECTIFY_CHOICES, RECTIFY_HELP, namespace_of
from hfd_ros.settings import CompleterSettings

Settings = TypeVar("Settings")

MAX_SENSORS = 16  # cameras, and LiDARs
_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def _setting(default: Any, help: str, choices: tuple[str, ...] = (), limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "limits": limits})


def _names(help: str) -> Any:
    return field(default=(), metadata={"help": help, "choices": (), "limits": None, "names": True})


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for setting in fields(self):
            value, choices, limits = (
                getattr(self, setting.name),
                setting.metadata["choices"],
                setting.metadata["limits"],
            )
            if choices and value not in choices:
                raise HfdError(f"{setting.name} is {value!r}; use {' or '.join(choices)}")
            if limits and not limits[0] <= value <= limits[1]:
                raise HfdError(f"{setting.name} is {value}; use a value from {limits[0]:g} to {limits[1]:g}")


@dataclass(frozen=True)
class InputSettings(_Checked):
    sync: str = _setting(
        "approximate",
        "approximate pairs through message_filters; camera completes every image, where tf has the motion",
        choices=("approximate", "camera"),
    )
    assume_static: bool = _setting(False, "with sync:=camera, complete every image although no motion is known")
    extrinsic: tuple[float, ...] = _setting(
        (),
        "[x, y, z, qx, qy, qz, qw], the LiDAR's pose in the camera's optical frame, for each LiDAR of each camera; "
        "unset, tf supplies it",
    )
    max_skew_s: float = _setting(0.06, "the most that a sweep and its nearest image may differ", limits=(1e-3, 10))
    max_sweep_age_s: float = _setting(0.3, "an older sweep yields no depth", limits=(1e-3, 3600))
    time_offset: float = _setting(0.0, "seconds added to each sweep's stamp", limits=(-(2**31), 2**31))
    rectify: str = _setting("auto", RECTIFY_HELP, choices=RECTIFY_CHOICES)
    odom_frame: str = _setting(
        "auto", "the tf frame in which motion is measured; auto takes odom if tf is read, and none ignores motion"
    )
    deskew: bool = _setting(True, "move each point by its own time; turn it off if the driver already does")
    cameras: tuple[str, ...] = _names(
        "several cameras' image topics, in place of image; each has a namespace of its own"
    )
    lidars: tuple[str, ...] = _names("several LiDARs' topics, in place of points; their sweeps are merged")
    input: str = _setting(
        "points",
        "what gives range: a cloud, or a sparse depth image beside each camera",
        choices=("points", "sparse_depth"),
    )
    masks: tuple[str, ...] = _names("for each camera a picture that is black on the robot's body, or an empty name")
    working_width: int = _setting(
        0, "scale wider images down to this, and publish at it; 0 keeps all", limits=(0, 8192)
    )
    check_mount: bool = _setting(True, "warn of an extrinsic that looks inverted, or not optical")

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
class OutputSettings(_Checked):
    depth_encoding: str = _setting(
        "32FC1", "32FC1 is metres; 16UC1 is millimetres, with 0 for none and beyond 65.5 m", choices=("32FC1", "16UC1")
    )
    cloud_stride: int = _setting(1, "the cloud takes one pixel in so many, along rows and columns", limits=(1, 64))
    cloud_max_depth_m: float = _setting(0.0, "the cloud ends at this depth; 0 sets no end", limits=(0, 10_000))


@dataclass(frozen=True)
class LifecycleSettings(_Checked):
    autostart: bool = _setting(True, "configure and activate at once, without a lifecycle manager")


COMPLETION_SETTINGS = CompleterSettings, InputSettings, OutputSettings, LifecycleSettings
# These may change while the node runs.
LIVE = ("min_confidence", "max_skew_s", "max_sweep_age_s", "time_offset", "cloud_stride", "cloud_max_depth_m")


@dataclass(frozen=True)
class ReplaySettings(_Checked):
    source: str = _setting("sim", "a bag, a data set folder, or sim")
    camera: str = _setting("", "which of the source's cameras to play; unset, the only, left or front one")
    rate: float = _setting(1.0, "playback speed; 1 is as recorded", limits=(1e-3, 1000))
    loop: bool = _setting(False, "start again at the end, with stamps that go on rising")
    clip: int = _setting(0, "play only this many frames, read into memory first; 0 streams them all", limits=(0, 1000))
    publish_tf: bool = _setting(True, "publish the rig's transforms and motion; needs tf2_ros")
    wait_for_completion: bool = _setting(False, "hold the first frame until a completion node has warmed up")


def settings_from(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """A settings dataclass from those of the loosely typed values that name its fields."""
    own: tuple[Field[Any], ...] = fields(kind)  # type: ignore[arg-type]
    return kind(**{setting.name: converted(setting, values[setting.name]) for setting in own if setting.name in values})


def converted(setting: Field[Any], value: Any) -> Any:
    """The value in the setting's type. YAML, and so ROS, reads `rate:=2` and `camera:=2` as integers."""
    wanted = type(setting.default)
    if setting.metadata.get("names"):
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
            return tuple(names)
        raise HfdError(f"{setting.name} is {value!r}; use a list of names")
    if type(value) is wanted or (type(value) is int and wanted in (float, str)):
        return wanted(value)
    if wanted is tuple and isinstance(value, list) and all(type(item) in (int, float) for item in value):
        return tuple(map(float, value))
    words = {bool: "true or false", float: "a number", int: "a whole number", str: "text", tuple: "a list of numbers"}
    raise HfdError(f"{setting.name} is {value!r}; use {words[wanted]}")
