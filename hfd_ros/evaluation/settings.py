"""What a user may change about a protocol. Options and ROS parameters are derived from these fields."""

from dataclasses import dataclass, field

from hfd_ros.errors import HfdError
from hfd_ros.sources.protocol import PATTERN_HELP, Pattern


@dataclass(frozen=True)
class CaseSettings:
    input: str = field(
        default="", metadata={"help": f"{PATTERN_HELP}, in place of the protocol's own input", "metavar": "PATTERN"}
    )
    seed: int = field(default=0, metadata={"help": "decides which beams or points are drawn", "metavar": "N"})

    def __post_init__(self) -> None:
        _ = self.pattern
        if self.seed < 0:
            raise HfdError(f"seed is {self.seed}; use 0 or more")

    @property
    def pattern(self) -> Pattern | None:
        return Pattern.parse(self.input) if self.input else None
