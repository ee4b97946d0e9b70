"""What a backend provides."""

from typing import NamedTuple, Protocol

from hfd_ros.arrays import Float32, UInt8
from hfd_ros.model.inputs import Inputs, load

DEPTH, DENSE, CONFIDENCE = range(3)


class Maps(Protocol):
    """A frame's three (H, W) outputs. They outlive later frames, and may stay on a device until asked for."""

    def __getitem__(self, index: int, /) -> Float32: ...


class Window(NamedTuple):
    """The image's size, and the row of it at which the network's input starts."""

    height: int
    width: int
    top: int


class Runner(Protocol):
    """The network at one input size."""

    inputs: Inputs

    def load(self, rgb: UInt8, sparse_m: Float32) -> None:
        load(rgb, sparse_m, self.inputs)

    def run(self, window: Window) -> Maps: ...


class Backend(Protocol):
    @property
    def skips_rows(self) -> bool:
        """Whether a new input height is cheap enough to leave out the rows that have no returns."""

    def runner(self, height: int, width: int) -> Runner:
        """For sides that are multiples of 32."""
