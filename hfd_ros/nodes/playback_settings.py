"""The settings of the nodes that play a source. ROS parameters and launch arguments are derived from these fields."""

from dataclasses import dataclass

from hfd_ros.nodes.settings import ReplaySettings, _Checked, _setting
from hfd_ros.sources.protocol import SPLITS

_SPLIT = SPLITS[0], "which part of a data set that has both: val or train", SPLITS


@dataclass(frozen=True)
class PlaybackSettings(ReplaySettings):
    split: str = _setting(*_SPLIT)
    paused: bool = _setting(False, "hold the first frame until ~/resume or ~/step is called")


@dataclass(frozen=True)
class EvaluationSettings(_Checked):
    source: str = _setting(ReplaySettings.source, "what to score on: a bag, a data set, or sim")
    camera: str = _setting("", "which camera to score; unset, the only, left or front one")
    split: str = _setting(*_SPLIT)
    frames: int = _setting(0, "stop after this many frames; 0 scores them all", limits=(0, 10**9))
    rate: float = _setting(0.0, "playback speed, where 1 is as recorded; 0 is lock-step", limits=(0, 1000))
    depth: str = _setting("hfd/depth/image", "the topic to score: 32FC1 or 16UC1, with the image's stamp and size")
    confidence: str = _setting("", "a 32FC1 topic; if set, depth counts as published only above min_confidence")
    min_confidence: float = _setting(0.0, "the threshold for the confidence topic", limits=(0, 1))
    timeout_s: float = _setting(5.0, "how long a frame's depth may take", limits=(0.01, 3600))
    start_timeout_s: float = _setting(180.0, "how long the first depth may take", limits=(0.01, 3600))
    baseline: bool = _setting(True, "score the classical fill too")
    json: str = _setting("", "write every figure to this file")
    report: str = _setting("", "write one self-contained HTML page to this file")
    overwrite: bool = _setting(False, "replace those two files if they exist")
    publish_tf: bool = _setting(True, "publish the transform from LiDAR to camera; needs tf2_ros")
