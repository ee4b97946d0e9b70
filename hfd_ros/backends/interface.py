"""What a backend provides."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from hfd_ros.arrays import Float32, Index, UInt8
from hfd_ros.model.inputs import Inputs, load

DEPTH, DENSE, CONFIDENCE = range(3)


class Maps(Protocol):
    """A frame's three (H, W) outputs. They outlive later frames, and may stay on a device until asked for."""

    def __getitem__(self, index: int, /) -> Float32:
        """A contiguous map, which the caller may change."""

    def dense_at(self, pixels: Index) -> Float32:
        """A few pixels of the flattened dense map, in rows that have returns, without fetching the rest."""


@dataclass
class HostMaps:
    maps: Float32  # (3, H, W)

    def __getitem__(self, index: int, /) -> Float32:
        return np.asarray(self.maps[index])

    def dense_at(self, pixels: Index) -> Float32:
        return self[DENSE].take(pixels)


class Window(NamedTuple):
    """The image's size, and the row of it at which the network's input starts."""

    height: int
    width: int
    top: int


class Runner(Protocol):
    """The network at one input size."""

    inputs: Inputs

    def load(self, rgb: UInt8, uvz: Float32, top: int) -> None:
        load(rgb, uvz, self.inputs, top)

    def run(self, window: Window) -> Maps: ...


class Backend(Protocol):
    @property
    def skips_rows(self) -> bool:
        """Whether a new input height is cheap enough to leave out the rows that have no returns."""

    def runner(self, height: int, width: int) -> Runner:
        """For sides that are multiples of 32."""
