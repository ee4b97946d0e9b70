"""What the student is given. Training and every backend prepare it here.

The network works on square *cells* of pixels. Returns are collected in *bins* of the same size, on a
grid shifted by half a cell, so that the four bins around a cell's centre are its four quadrants.
"""

from typing import NamedTuple

import numba
import numpy as np

from hfd_ros.arrays import Float32, Int32, UInt8
from hfd_ros.geometry.visibility import drop_hidden
from hfd_ros.model.binning import bin_returns, copy_cell_row
from hfd_ros.model.neighbours import WINDOWS, find_extremes, find_neighbours

RELATIONS = 2
NOWHERE_PX = 1e5  # the position of a return that does not exist


class Inputs(NamedTuple):
    """For one image of H x W pixels and h x w cells. Nearness is inverse depth, in 1/m, and 0 for none."""

    image: UInt8  # (H, W * 3)
    sparse: Float32  # (h, w, cell_px**2): the depth of each pixel's return in metres, cell by cell; 0 for none
    returns: Float32  # (3, bins + 1): nearness, column, row of each bin's nearest return; the last is "none"
    return_colours: UInt8  # (3, bins + 1)
    cell_colours: UInt8  # (3, h, w)
    neighbours: Int32  # (4, h, w): the closest visible return up-left, up-right, down-left, down-right
    extremes: Float32  # (2 * WINDOWS, h, w): the nearness of the nearest, then the farthest, return per window
    scalars: Float32  # (2,): focal length in pixels, and the confidence that depth needs to be published


def layout(height: int, width: int, cell_px: int) -> list[tuple[tuple[int, ...], str]]:
    """The shape and type of each field of `Inputs`, for sides that are whole cells."""
    h, w = height // cell_px, width // cell_px
    slots = (h + 1) * (w + 1) + 1
    return [
        ((height, width * 3), "uint8"),
        ((h, w, cell_px**2), "float32"),
        ((3, slots), "float32"),
        ((3, slots), "uint8"),
        ((3, h, w), "uint8"),
        ((4, h, w), "int32"),
        ((2 * WINDOWS, h, w), "float32"),
        ((2,), "float32"),
    ]


def allocate(height: int, width: int, cell_px: int) -> Inputs:
    return Inputs(*(np.zeros(shape, dtype) for shape, dtype in layout(height, width, cell_px)))


def load(rgb: UInt8, uvz: Float32, inputs: Inputs, top: int = 0) -> None:
    """Fill in all but the scalars, from a contiguous image that may be smaller than the inputs, and its returns.

    They are (N, 3) columns, rows and depths. Their row `top` is the first of `rgb`, and none lies outside it.
    """
    load_strip(rgb, inputs, 0, 1)
    load_returns(rgb, uvz, inputs, top)
    for relation in range(RELATIONS):
        relate_returns(inputs, relation)


@numba.njit(cache=True, nogil=True)
def load_strip(rgb: UInt8, inputs: Inputs, strip: int, strips: int) -> None:
    """The first step of `load`, for one of several horizontal strips. Strips may be loaded at the same time."""
    h = len(inputs.sparse)
    for i in range(h * strip // strips, h * (strip + 1) // strips):
        copy_cell_row(rgb, i, inputs.image, inputs.cell_colours)
        inputs.sparse[i].reshape(-1)[:] = 0


def load_returns(rgb: UInt8, uvz: Float32, inputs: Inputs, top: int) -> None:
    """The second step of `load`."""
    bin_returns(rgb, uvz, top, inputs.sparse, inputs.returns, inputs.return_colours)


@numba.njit(cache=True, nogil=True)
def relate_returns(inputs: Inputs, relation: int) -> None:
    """The last step of `load`, for the neighbours (0) or the extremes (1). Both may run at the same time."""
    h, w, _ = inputs.sparse.shape
    nearness = inputs.returns[0, :-1].reshape(h + 1, w + 1)
    if relation == 0:
        inputs.returns[0, -1], inputs.returns[1, -1], inputs.returns[2, -1] = 0, NOWHERE_PX, NOWHERE_PX
        inputs.return_colours[:, -1] = 0
        find_neighbours(drop_hidden(nearness, len(inputs.image) // h), inputs.neighbours)
    else:
        # Hidden returns stay among these, so the network can still choose one that shows through a real gap.
        find_extremes(nearness, inputs.extremes)
