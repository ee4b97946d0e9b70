"""The nodes' own settings. ROS parameters and launch arguments are derived from these fields."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from hfd_ros.errors import HfdError

Settings = TypeVar("Settings")


def _setting(default: Any, help: str, choices: tuple[str, ...] = (), limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "limits": limits})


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
        "approximate pairs through message_filters; camera needs no such package and can run at the camera's rate",
        choices=("approximate", "camera"),
    )
    assume_static: bool = _setting(False, "with sync:=camera, complete every image from the newest sweep")
    extrinsic: tuple[float, ...] = _setting(
        (), "[x, y, z, qx, qy, qz, qw], the LiDAR's pose in the camera's optical frame; unset, tf supplies it"
    )
    max_skew_s: float = _setting(0.06, "the most that a sweep and its nearest image may differ", limits=(1e-3, 10))
    max_sweep_age_s: float = _setting(0.3, "with assume_static, older sweeps yield no depth", limits=(1e-3, 3600))
    time_offset: float = _setting(0.0, "seconds added to each sweep's stamp", limits=(-(2**31), 2**31))
    rectify: str = _setting(
        "auto",
        "always, never, or auto: unless the image topic is named as rectified, like image_rect_color",
        choices=("auto", "always", "never"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.assume_static and self.sync != "camera":
            raise HfdError(f"assume_static is true but sync is {self.sync!r}; it applies to sync:=camera only")
        pose = self.extrinsic
        if pose and not (len(pose) == 7 and math.isfinite(sum(pose)) and abs(math.hypot(*pose[3:]) - 1) < 0.01):
            raise HfdError(f"extrinsic is {list(pose)}; give [x, y, z, qx, qy, qz, qw] with a quaternion of length 1")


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
    if type(value) is wanted or (type(value) is int and wanted in (float, str)):
        return wanted(value)
    if wanted is tuple and isinstance(value, list) and all(type(item) in (int, float) for item in value):
        return tuple(map(float, value))
    names = {bool: "true or false", float: "a number", int: "a whole number", str: "text", tuple: "a list of numbers"}
    raise HfdError(f"{setting.name} is {value!r}; use {names[wanted]}")
