"""The part of loading a frame that touches its pixels and its returns."""

import numba
import numpy as np

from hfd_ros.arrays import Float32, UInt8

# Positive floats order as their bits do. A return's key is its depth's bits with the pixel's place in its bin as the
# lowest six, so one `min` picks both.
_EMPTY = np.int32(0x7F000000)


@numba.njit(cache=True, nogil=True)
def copy_cell_row(rgb: UInt8, i: int, image: UInt8, colours: UInt8) -> None:
    """Row `i` of cells; threads can share the rows. Beyond the frame, the image repeats its border."""
    (height, width, _), (_, h, w) = rgb.shape, colours.shape
    cell_px = len(image) // h
    for v in range(i * cell_px, (i + 1) * cell_px):
        pixels, target = rgb[min(v, height - 1)].reshape(-1), image[v]
        for u in range(3 * width):
            target[u] = pixels[u]
        for u in range(3 * width, len(target)):
            target[u] = target[u - 3]
    centres = image[i * cell_px + cell_px // 2, 3 * (cell_px // 2) :]
    for j in range(w):
        at = np.uint32(3 * cell_px * j)
        colours[0, i, j], colours[1, i, j], colours[2, i, j] = centres[at], centres[at + 1], centres[at + 2]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def bin_returns(rgb: UInt8, uvz: Float32, top: int, cells: Float32, returns: Float32, colours: UInt8) -> None:
    """Each pixel's nearest return into the empty `cells`, and the nearness, position and colour of each bin's.

    `rgb` and the outputs begin at row `top` of the image that the (N, 3) columns, rows and depths lie in.
    """
    h, w, area = cells.shape
    shift = 2 if area == 16 else 3
    within, half = (1 << shift) - 1, 1 << (shift - 1)
    keys, bits, by_cell = np.full((h + 1) * (w + 1), _EMPTY, np.int32), uvz.view(np.int32), cells.reshape(-1)
    for k in range(len(uvz)):
        u, v, depth_m = int(np.rint(uvz[k, 0])), int(np.rint(uvz[k, 1])) - top, uvz[k, 2]
        at = np.uint32(((v >> shift) * w + (u >> shift)) * area + ((v & within) << shift) + (u & within))
        by_cell[at] = min(by_cell[at], depth_m) if by_cell[at] else depth_m
        u, v = u + half, v + half
        at = np.uint32((v >> shift) * (w + 1) + (u >> shift))
        keys[at] = min(keys[at], np.int32((bits[k, 2] & -64) | (v & within) << 3 | (u & within)))
    pixels, width = rgb.reshape(-1), rgb.shape[1]
    for i in range(h + 1):
        start = i * (w + 1)
        row, nearness, us, vs = keys[start:], returns[0, start:], returns[1, start:], returns[2, start:]
        depths_m, red, green, blue = row.view(np.float32), colours[0, start:], colours[1, start:], colours[2, start:]
        for j in range(w + 1):
            nearness[j] = np.float32(1) / depths_m[j] if row[j] < _EMPTY else np.float32(0)
            us[j] = np.int32((j << shift) - half + (row[j] & 7))
            vs[j] = np.int32((i << shift) - half + ((row[j] >> 3) & 7))
        for j in range(w + 1):
            # An empty bin's position may lie outside the image; its colour is never used.
            at = np.uint32(3 * (int(vs[j]) * width + int(us[j])) * (row[j] < _EMPTY))
            red[j], green[j], blue[j] = pixels[at], pixels[at + 1], pixels[at + 2]
