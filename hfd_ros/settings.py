"""The completer's settings. ROS parameters and command-line options are derived from these fields."""

from dataclasses import dataclass, field

from hfd_ros.errors import HfdError

BACKENDS = ("tensorrt", "cuda", "openvino", "torch")  # fastest first


@dataclass(frozen=True)
class CompleterSettings:
    model: str = field(default="default", metadata={"help": "default, lite, open, or a model folder"})
    backend: str = field(default="auto", metadata={"help": f"auto (the fastest that works), {', '.join(BACKENDS)}"})
    min_confidence: float = field(default=0.9, metadata={"help": "depth of lower confidence (0 to 1) is withheld"})

    def __post_init__(self) -> None:
        if self.backend not in ("auto", *BACKENDS):
            raise HfdError(f"backend is {self.backend!r}; use auto, {', '.join(BACKENDS)}")
        if not 0 <= self.min_confidence <= 1:
            raise HfdError(f"min_confidence is {self.min_confidence}; use a value from 0 to 1")
