"""How a source is scored: which input a method gets, at which size, and how far the truth counts."""

import re
from dataclasses import dataclass

from hfd_ros.errors import HfdError

PATTERN_HELP = "beams:N, points:N, or share:S of the returns (0 to 1)"
SPLITS = ("val", "train")


@dataclass(frozen=True)
class Pattern:
    """Which of the available measurements are the input."""

    kind: str  # beams, points or share
    amount: float

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        match = re.fullmatch(r"(beams|points):([1-9]\d{0,7})|(share):(0?\.\d*[1-9]\d*|1|1\.0+)", text.strip())
        if not match:
            raise HfdError(f"the input is {text!r}; use {PATTERN_HELP}, such as beams:16")
        return cls(match[1] or match[3], float(match[2] or match[4]))

    def __str__(self) -> str:
        return f"{100 * self.amount:g}% of the returns" if self.kind == "share" else f"{self.amount:.0f} {self.kind}"


@dataclass(frozen=True)
class Protocol:
    name: str
    pattern: Pattern | None = None  # None is the whole sweep
    samples_truth: bool = False  # the set has no LiDAR, so the input is drawn from its truth
    projected: bool = False  # the sweep is given as a depth map, in which no beams can be told apart
    size: tuple[int, int] | None = None  # (width, height) that images are scaled to
    max_depth_m: float = float("inf")
