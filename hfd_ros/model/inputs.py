"""What the student is given. Training and every backend prepare it here.

The network works on square *cells* of pixels. Returns are collected in *bins* of the same size, on a
grid shifted by half a cell, so that the four bins around a cell's centre are its four quadrants.
"""

from typing import NamedTuple

import cv2
import numba
import numpy as np

from hfd_ros.arrays import Float32, Int32, UInt8
from hfd_ros.geometry.visibility import drop_hidden

MIN_DEPTH_M, MAX_DEPTH_M = 0.01, 10_000.0  # anything else, NaN included, is no return
WINDOWS = 3  # of 4, 10 and 28 bins a side
NOWHERE_PX = 1e5  # the position of a return that does not exist

# A bin's key is its depth's bits with the pixel's place in the lowest six: one `min` picks both.
_EMPTY = np.int32(0x7F000000)
_MIN_BITS, _MAX_BITS = np.array([MIN_DEPTH_M, MAX_DEPTH_M], np.float32).view(np.int32)
# Likewise a neighbour's key is its distance in bins above the index of its bin.
_INDEX_BITS = 21
_STEP = np.int32(1 << _INDEX_BITS)
_FARTHEST = np.int32(1000 << _INDEX_BITS)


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


def load(rgb: UInt8, sparse_m: Float32, inputs: Inputs) -> None:
    """Fill in all but the scalars, from a contiguous image and sparse depth that may be smaller than the inputs."""
    copy_pixels(rgb, sparse_m, inputs)
    describe_returns(rgb, sparse_m, inputs)


def copy_pixels(rgb: UInt8, sparse_m: Float32, inputs: Inputs) -> None:
    """The half of `load` that fills `image` and `sparse`. The halves may run at the same time."""
    canvas = inputs.image.reshape(len(inputs.image), -1, 3)
    below, right = len(canvas) - len(rgb), canvas.shape[1] - rgb.shape[1]
    cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_REPLICATE, canvas)
    _copy_by_cell(sparse_m, inputs.sparse)


@numba.njit(cache=True, nogil=True)
def describe_returns(rgb: UInt8, sparse_m: Float32, inputs: Inputs) -> None:
    """The other half of `load`."""
    _, h, w = inputs.neighbours.shape
    cell_px = len(inputs.image) // h
    _unpack(_bin_returns(sparse_m, h + 1, w + 1, cell_px), cell_px, inputs.returns)
    nearness = inputs.returns[0, :-1].reshape(h + 1, w + 1)
    _find_neighbours(drop_hidden(nearness, cell_px), inputs.neighbours)
    # Hidden returns stay among the extremes, so the network can still choose one that shows through a real gap.
    _find_extremes(nearness, inputs.extremes)
    _sample_colours(rgb, inputs, cell_px)


@numba.njit(cache=True, nogil=True)
def occupied_rows(sparse_m: Float32) -> tuple[int, int]:
    """The first row that holds a return and the one after the last; equal if there is none."""
    bits = sparse_m.view(np.int32)
    first, stop = 0, len(bits)
    while first < stop and not _count_returns(bits[first]):
        first += 1
    while first < stop and not _count_returns(bits[stop - 1]):
        stop -= 1
    return first, stop


@numba.njit(cache=True, nogil=True, inline="always")
def _is_return(bits: np.int32) -> bool:
    return bool((bits >= _MIN_BITS) & (bits <= _MAX_BITS))


@numba.njit(cache=True, nogil=True)
def _count_returns(row: Int32) -> int:
    count = 0
    for u in range(len(row)):
        count += _is_return(row[u])
    return count


@numba.njit(cache=True, nogil=True)
def _copy_by_cell(sparse_m: Float32, cells: Float32) -> None:
    (height, width), (h, w, area) = sparse_m.shape, cells.shape
    cell_px = 4 if area == 16 else 8
    bits, line = sparse_m.view(np.int32), np.zeros(w * cell_px, np.int32)
    # As complex numbers, four pixels move in one instruction.
    quads, out, per_cell = line.view(np.complex128), cells.reshape(h, -1).view(np.complex128), cell_px // 4
    for v in range(h * cell_px):
        row = bits[min(v, height - 1)]
        for u in range(width):
            line[u] = row[u] if _is_return(row[u]) & (v < height) else np.int32(0)
        for part in range(per_cell):
            source, target = quads[part:], out[v // cell_px, v % cell_px * per_cell + part :]
            for j in range(w):
                target[np.uint32(j * cell_px * per_cell)] = source[np.uint32(j * per_cell)]


@numba.njit(cache=True, nogil=True)
def _bin_returns(sparse_m: Float32, rows: int, columns: int, cell_px: int) -> Int32:
    """The key of the nearest return in each of (rows, columns) bins."""
    height, width = sparse_m.shape
    bits, half = sparse_m.view(np.int32), cell_px // 2
    keys = np.empty((rows, columns), np.int32)
    line = np.empty(columns * cell_px, np.int32)
    inside = line[half : half + width]
    for i in range(rows):
        line[:] = _EMPTY
        top = i * cell_px - half
        for v in range(max(top, 0), min(top + cell_px, height)):
            row, place = bits[v], np.int32((v - top) << 3)
            for u in range(width):
                key = np.int32((row[u] & np.int32(-64)) | place)
                inside[u] = min(inside[u], key if _is_return(row[u]) else _EMPTY)
        for u in range(len(line)):
            line[u] |= np.int32(u & (cell_px - 1))
        for j in range(columns * (cell_px // 4)):
            line[j] = min(line[4 * j], line[4 * j + 1], line[4 * j + 2], line[4 * j + 3])
        for j in range(columns):
            keys[i, j] = line[j] if cell_px == 4 else min(line[2 * j], line[2 * j + 1])
    return keys


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _unpack(keys: Int32, cell_px: int, returns: Float32) -> None:
    rows, columns = keys.shape
    depths_m, half = keys.view(np.float32), cell_px // 2
    for i in range(rows):
        span = slice(i * columns, (i + 1) * columns)
        nearness, us, vs = returns[0, span], returns[1, span], returns[2, span]
        for j in range(columns):
            key = keys[i, j]
            nearness[j] = np.float32(1) / depths_m[i, j] if key < _EMPTY else np.float32(0)
            us[j] = np.int32(j * cell_px - half + (key & 7))
            vs[j] = np.int32(i * cell_px - half + ((key >> 3) & 7))
    returns[0, -1], returns[1, -1], returns[2, -1] = 0, NOWHERE_PX, NOWHERE_PX


@numba.njit(cache=True, nogil=True)
def _find_neighbours(nearness: Float32, neighbours: Int32) -> None:
    """City-block nearest neighbours per quadrant: along each row, then from row to row."""
    rows, columns = nearness.shape
    none = np.int32(_FARTHEST | (rows * columns))
    own = np.empty(columns, np.int32)
    beside = np.empty((2, rows, columns), np.int32)
    for i in range(rows):
        for j in range(columns):
            own[j] = np.int32(i * columns + j) if nearness[i, j] > 0 else none
        left, right = none, none
        for j in range(columns - 1):
            k = columns - 1 - j
            left, right = min(np.int32(left + _STEP), own[j]), min(np.int32(right + _STEP), own[k])
            beside[0, i, j], beside[1, i, k - 1] = left, right
    best = np.empty(columns - 1, np.int32)
    for quadrant in range(4):
        best[:] = none
        for step in range(rows - 1):
            i = step if quadrant < 2 else rows - 2 - step
            row, found = beside[quadrant % 2, i + quadrant // 2], neighbours[quadrant, i]
            for j in range(columns - 1):
                best[j] = min(np.int32(best[j] + _STEP), row[j])
                found[j] = best[j] & (_STEP - 1)


@numba.njit(cache=True, nogil=True)
def _find_extremes(nearness: Float32, extremes: Float32) -> None:
    """Maxima over windows that triple in reach. Positive floats order as their bits do, which is faster."""
    rows, columns = nearness.shape
    bits, out = nearness.view(np.int32), extremes.view(np.int32)
    margin = 3 ** (WINDOWS - 1)
    grid = np.empty((rows - 1, columns - 1 + 2 * margin), np.int32)
    across = np.empty((rows - 1, columns - 1), np.int32)
    for kind in range(2):
        # Mirrored, the farthest return has the largest value, while "none" stays 0.
        mirror = np.int32(kind * 0x7FFFFFFF)
        for i in range(rows - 1):
            upper, lower, row = bits[i], bits[i + 1], grid[i, margin:]
            for j in range(columns - 1):
                row[j] = max(
                    _mirrored(upper[j], mirror),
                    _mirrored(upper[j + 1], mirror),
                    _mirrored(lower[j], mirror),
                    _mirrored(lower[j + 1], mirror),
                )
        for window in range(WINDOWS):
            step = 3**window
            for i in range(rows - 1):
                grid[i, :margin], grid[i, -margin:] = grid[i, margin], grid[i, -margin - 1]
                left, middle, right = grid[i, margin - step :], grid[i, margin:], grid[i, margin + step :]
                for j in range(columns - 1):
                    across[i, j] = max(left[j], middle[j], right[j])
            for i in range(rows - 1):
                upper, lower = across[max(i - step, 0)], across[min(i + step, rows - 2)]
                row, found = grid[i, margin:], out[kind * WINDOWS + window, i]
                for j in range(columns - 1):
                    row[j] = max(upper[j], across[i, j], lower[j])
                    found[j] = _mirrored(row[j], mirror)


@numba.njit(cache=True, nogil=True, inline="always")
def _mirrored(bits: np.int32, mirror: np.int32) -> np.int32:
    return np.int32(bits ^ mirror) if bits else np.int32(0)


@numba.njit(cache=True, nogil=True)
def _sample_colours(rgb: UInt8, inputs: Inputs, cell_px: int) -> None:
    returns, colours, cells = inputs.returns, inputs.return_colours, inputs.cell_colours
    pixels, (height, width, _) = rgb.reshape(-1), rgb.shape
    for slot in range(returns.shape[1]):
        # An empty bin's position may lie outside the image; its colour is never used.
        at = np.uint32(3 * (int(returns[2, slot]) * width + int(returns[1, slot])) * (returns[0, slot] > 0))
        colours[0, slot], colours[1, slot], colours[2, slot] = pixels[at], pixels[at + 1], pixels[at + 2]
    for i in range(cells.shape[1]):
        row = pixels[3 * width * min(i * cell_px + cell_px // 2, height - 1) :]
        for j in range(cells.shape[2]):
            at = np.uint32(3 * min(j * cell_px + cell_px // 2, width - 1))
            cells[0, i, j], cells[1, i, j], cells[2, i, j] = row[at], row[at + 1], row[at + 2]
