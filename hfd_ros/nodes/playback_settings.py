"""The settings of the nodes that play a source. ROS parameters and launch arguments are derived from these fields."""

from dataclasses import dataclass

from hfd_ros.nodes.setting_fields import Checked, setting
from hfd_ros.sources.protocol import SPLITS

_SPLIT = SPLITS[0], "which part of a data set that has both: val or train", SPLITS


@dataclass(frozen=True)
class PlaybackSettings(Checked):
    source: str = setting("sim", "a bag, a data set folder, or sim")
    camera: str = setting("", "which of the source's cameras to play; unset, the only, left or front one")
    rate: float = setting(1.0, "playback speed; 1 is as recorded", limits=(1e-3, 1000))
    loop: bool = setting(False, "start again at the end, with stamps that go on rising")
    clip: int = setting(0, "play only this many frames, read into memory first; 0 streams them all", limits=(0, 1000))
    publish_tf: bool = setting(True, "publish the rig's transforms and motion; needs tf2_ros")
    wait_for_completion: bool = setting(False, "hold the first frame until a completion node has warmed up")
    split: str = setting(*_SPLIT)
    paused: bool = setting(False, "hold the first frame until ~/resume or ~/step is called")


@dataclass(frozen=True)
class EvaluationSettings(Checked):
    source: str = setting(PlaybackSettings.source, "what to score on: a bag, a data set, or sim")
    camera: str = setting("", "which camera to score; unset, the only, left or front one")
    split: str = setting(*_SPLIT)
    frames: int = setting(0, "stop after this many frames; 0 scores them all", limits=(0, 10**9))
    rate: float = setting(0.0, "playback speed, where 1 is as recorded; 0 is lock-step", limits=(0, 1000))
    depth: str = setting("hfd/depth/image", "the topic to score: 32FC1 or 16UC1, with the image's stamp and size")
    confidence: str = setting("", "a 32FC1 topic; if set, depth counts as published only above min_confidence")
    min_confidence: float = setting(0.0, "the threshold for the confidence topic", limits=(0, 1))
    timeout_s: float = setting(5.0, "how long a frame's depth may take", limits=(0.01, 3600))
    start_timeout_s: float = setting(180.0, "how long the first depth may take", limits=(0.01, 3600))
    baseline: bool = setting(True, "score the classical fill too")
    json: str = setting("", "write every figure to this file")
    report: str = setting("", "write one self-contained HTML page to this file")
    overwrite: bool = setting(False, "replace those two files if they exist")
    publish_tf: bool = setting(True, "publish the transform from LiDAR to camera; needs tf2_ros")
