"""The network's outputs, which come cell by cell, as images."""

from dataclasses import dataclass

import numba
import numpy as np

from hfd_ros.arrays import Float32, Index
from hfd_ros.backends.interface import CONFIDENCE, DENSE, DEPTH, Window


@dataclass
class CellMaps:
    """Only the maps that are read are put in order."""

    dense: Float32  # (h, w, cell_px**2)
    confidence: Float32
    min_confidence: np.float32
    cell_px: int
    window: Window

    def __getitem__(self, index: int, /) -> Float32:
        (height, width, top), (h, w, _), cell = self.window, self.dense.shape, self.cell_px
        bottom = top + h * cell
        image = np.empty((max(height, bottom), w * cell), np.float32)
        if index == DEPTH:
            _unfold(self.dense, self.confidence, self.min_confidence, image[top:bottom])
        else:  # neither map is negative, so every pixel passes
            cells = self.confidence if index == CONFIDENCE else self.dense
            _unfold(cells, cells, np.float32(-1), image[top:bottom])
        for skipped, edge in ((slice(0, top), top), (slice(bottom, None), bottom - 1)):
            image[skipped] = {DEPTH: np.nan, DENSE: image[edge], CONFIDENCE: 0}[index]
        return np.ascontiguousarray(image[:height, :width])

    def dense_at(self, pixels: Index) -> Float32:
        return _pick(self.dense, pixels, self.window.width, self.window.top, self.cell_px)


@numba.njit(cache=True, nogil=True)
def _unfold(cells: Float32, gate: Float32, threshold: np.float32, image: Float32) -> None:
    """Cells into rows of pixels, with NaN where `gate` is not above the threshold."""
    h, w, area = cells.shape
    cell_px, gated = len(image) // h, np.empty(w * area, np.float32)
    # As complex numbers, four depths move in one instruction.
    quads, per_row = gated.view(np.complex128), cell_px // 4
    for i in range(h):
        values, gates = cells[i].reshape(-1), gate[i].reshape(-1)
        for k in range(len(gated)):
            gated[k] = values[k] if gates[k] > threshold else np.float32(np.nan)
        for down in range(cell_px):
            row = image[i * cell_px + down].view(np.complex128)
            for part in range(per_row):
                source, target = quads[down * per_row + part :], row[part:]
                for j in range(w):
                    target[np.uint32(j * per_row)] = source[np.uint32(j * cell_px * per_row)]


@numba.njit(cache=True, nogil=True)
def _pick(cells: Float32, pixels: Index, width: int, top: int, cell_px: int) -> Float32:
    values = np.empty(len(pixels), np.float32)
    for k, pixel in enumerate(pixels):
        v, u = pixel // width - top, pixel % width
        values[k] = cells[v // cell_px, u // cell_px, v % cell_px * cell_px + u % cell_px]
    return values
