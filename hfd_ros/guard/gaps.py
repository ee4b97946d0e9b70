"""How long a gap between returns may be, in each part of the image, and still belong to the scan pattern.

Every so many columns, a probe lists the gaps from ring to ring. The usual gap is a median over five gaps and five
probes, so it follows beams that spread towards the edge of the scan, and ignores a hole. The limit is a multiple of
it, which is the larger the less regular the pattern is.
"""

import numba
import numpy as np

from hfd_ros.arrays import Float32, Int32, UInt8

MIN_RATIO, _MAX_RATIO = 1.45, 8.0  # of the limit to the usual gap; one missing ring doubles a gap
_PROBES, _MIN_PROBE_COLUMNS = 32, 3
_MIN_GAPS = 4  # a probe with fewer takes the sweep's gap
# A pattern is much the same along a row, so a patch that is this much sparser is a dark thing with a few echoes.
_MAX_OVER_ROW = np.float32(1.6)
_COMMON, _RARE = 0.85, 0.98  # quantiles of the gaps
# The limit rises this many times as fast as the common gaps do, beyond what rounding to rows explains.
_SPREADS, _ROUNDING = 10.0, 1.2
_BINS, _BINS_PER_RATIO = 192, 32


@numba.njit(cache=True, nogil=True, error_model="numpy")
def gap_limits(hit: UInt8, gap: float) -> tuple[Float32, int]:
    """The (probes, rows) limits in rows, and the columns to a probe. The map's rings are typically `gap` rows apart."""
    rows, columns = hit.shape
    stride = max(columns // _PROBES, _MIN_PROBE_COLUMNS)
    probes = (columns - 1) // stride + 1
    rings, gaps = np.empty((probes, rows + 1), np.int32), np.empty(probes, np.int32)
    own, usual = np.empty((probes, rows), np.float32), np.empty((probes, rows), np.float32)
    density, crossed = np.zeros(rows, np.float32), np.zeros(rows, np.float32)  # summed over the probes
    for probe in range(probes):
        ring, column = rings[probe], min(probe * stride + stride // 2, columns - 1)
        gaps[probe] = count = _list_rings(hit, column, gap, ring) - 1
        if count < _MIN_GAPS:
            own[probe].fill(gap)
            continue
        for k in range(count):
            a, b, c, d, e = _five_around(k, count)
            below = ring[1:]
            median = _median(
                below[a] - ring[a], below[b] - ring[b], below[c] - ring[c], below[d] - ring[d], below[e] - ring[e]
            )
            weight = np.float32(median) ** -4  # a mean of this power lies near the least
            for row in range(np.uint32(ring[k]), np.uint32(below[k])):
                own[probe, row], density[row], crossed[row] = median, density[row] + weight, crossed[row] + 1
        own[probe, : ring[0]].fill(own[probe, ring[0]])
        own[probe, ring[count] :].fill(own[probe, ring[count] - 1])

    histogram = np.zeros(_BINS, np.int32)
    for probe in range(probes):
        a, b, c, d, e = _five_around(probe, probes)
        for row in range(rows):
            usual[probe, row] = _median(own[a, row], own[b, row], own[c, row], own[d, row], own[e, row])
        for k in range(gaps[probe]):
            top, bottom = rings[probe, k], rings[probe, k + 1]
            histogram[min(int((bottom - top) / usual[probe, (top + bottom) // 2] * _BINS_PER_RATIO), _BINS - 1)] += 1

    ratio, most = np.float32(_ratio(histogram)), np.empty(rows, np.float32)
    for row in range(rows):
        most[row] = _MAX_OVER_ROW * np.sqrt(np.sqrt(crossed[row] / density[row])) if crossed[row] else rows
    for probe in range(probes):
        for row in range(rows):
            usual[probe, row] = ratio * min(usual[probe, row], most[row])
    return usual, stride


@numba.njit(cache=True, nogil=True)
def _list_rings(hit: UInt8, column: int, gap: float, rings: Int32) -> int:
    """Puts the first row of each ring in this column into `rings`, and counts them."""
    count = row = 0
    while row < len(hit):
        if hit[row, column]:
            rings[count], count = row, count + 1
            row += max(int(np.ceil(gap / 2)), 1)  # a slanting ring is several rows thick
        else:
            row += 1
    return count


@numba.njit(cache=True, nogil=True)
def _ratio(histogram: Int32) -> float:
    """The limit over the usual gap, from a histogram of the gaps over the usual ones.

    Holes lengthen the rare gaps first, so those may only lower the limit.
    """
    total = below = common = rare = 0
    for count in histogram:
        total += count
    for count in histogram:
        below += count
        common, rare = common + (below < _COMMON * total), rare + (below < _RARE * total)
    spread = 1 + _SPREADS * (common / _BINS_PER_RATIO - _ROUNDING)
    return min(max(min(spread, MIN_RATIO * rare / _BINS_PER_RATIO), MIN_RATIO), _MAX_RATIO)


@numba.njit(cache=True, nogil=True)
def _five_around(i: int, count: int) -> tuple[int, int, int, int, int]:
    """Indices, mirrored at the ends."""
    last = count - 1
    after, next_after = max(last - abs(last - i - 1), 0), max(last - abs(last - i - 2), 0)
    return min(abs(i - 2), last), min(abs(i - 1), last), i, after, next_after


@numba.njit(cache=True, nogil=True, inline="always")
def _median(a: float, b: float, c: float, d: float, e: float) -> float:
    low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    return max(min(low, high), min(max(low, high), e))
