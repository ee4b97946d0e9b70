"""Tells the returns that their neighbours confirm from those that hang alone in the air.

A chain of three neighbours at one depth is always a thing. Weaker evidence counts too, as far as the sweep's own
share of stray returns makes it unlikely to be chance. On a dry day that is a pair, or a line with gaps, as from a
wire that some beams miss.
"""

import math

import numba
import numpy as np

from hfd_ros.arrays import Float32, Index, Int32, Mask, UInt8
from hfd_ros.guard.grid import MAX_GATHERED, Grid, gather
from hfd_ros.guard.spacing import Spacing

NOISE, UNCONFIRMED, CONFIRMED = range(3)

# A return's neighbours lie within this many steps along its ring, and this many gaps across the rings.
_STEPS, _GAPS = 2.6, 1.6
# They are at one depth within the range's noise, plus what a surface 14 degrees off the line of sight adds.
_RANGE_NOISE_M, _MAX_SLOPE, _MAX_DEPTH_SHARE = np.float32(0.04), 4.0, np.float32(0.05)
_VOTES = 2  # agreeing neighbours that confirm a return
# The stray returns that a neighbourhood may be expected to hold, for a pair to count, and a line of three.
_STRAYS_FOR_PAIRS, _STRAYS_FOR_LINES = 0.05, 0.7
_LINE_GAPS, _LINE_RAD, _LINE_STEPS = (
    4.0,
    0.07,
    1.0,
)  # such a line's greatest length, as the larger of two, and its width
# A return hangs in the air if no confirmed one around it is within this ratio of its depth.
# Where returns are far apart, small things are often hit once, so the ratio falls with the step, in radians.
_APART, _MIN_APART, _APART_PER_RAD = 0.85, 0.5, 28.0
_WITNESSES, _MAX_DOUBLINGS = 4, 4  # "around" doubles until it holds so many confirmed returns


def neighbourhood(spacing: Spacing) -> tuple[float, float]:
    """The reach in pixels along the image's rows and along its columns."""
    along = _STEPS * spacing.step_px
    across = max(_GAPS * spacing.gap_px, along)
    return (along, across) if spacing.upright else (across, along)


def classify(grid: Grid, spacing: Spacing, focal_px: float) -> UInt8:
    """NOISE, UNCONFIRMED or CONFIRMED for each return of the grid."""
    (reach_u, reach_v), slope = neighbourhood(spacing), np.float32(_MAX_SLOPE / focal_px)
    votes = _votes_in_line(grid.u, grid.v, grid.depth_m, np.float32(min(reach_u, reach_v)), slope)
    rest = _recount(grid, np.flatnonzero(votes < _VOTES), reach_u, reach_v, slope, votes)
    if len(rest) == len(votes):  # with no surface anywhere, nothing can be said to hang in front of one
        return np.full(len(votes), UNCONFIRMED, np.uint8)
    apart = min(max(1 - _APART_PER_RAD * spacing.step_px / focal_px, _MIN_APART), _APART)
    stray = _hang_in_the_air(grid, rest, reach_u, reach_v, apart, votes)

    neighbours = 4 * reach_u * reach_v / (spacing.step_px * spacing.gap_px)
    expected = neighbours * np.count_nonzero(stray) / len(votes)
    if expected < _STRAYS_FOR_PAIRS:
        votes[rest] *= _VOTES
    if 0 < expected < _STRAYS_FOR_LINES:
        farthest = max(_LINE_GAPS * spacing.gap_px, _LINE_RAD * focal_px)
        reach = min(math.sqrt(reach_u * reach_v * _STRAYS_FOR_LINES / expected), farthest)
        votes[rest[stray]] += _VOTES * _lie_on_lines(grid, rest[stray], reach, _LINE_STEPS * spacing.step_px, slope)

    kinds = np.full(len(votes), CONFIRMED, np.uint8)
    kinds[rest] = np.where(votes[rest] >= _VOTES, CONFIRMED, np.where(stray, NOISE, UNCONFIRMED))
    return kinds


@numba.njit(cache=True, nogil=True, inline="always")
def _agree(a_m: np.float32, b_m: np.float32, apart_px: np.float32, slope: np.float32) -> bool:
    return bool(abs(a_m - b_m) <= _RANGE_NOISE_M + min(a_m, b_m) * min(slope * apart_px, _MAX_DEPTH_SHARE))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _votes_in_line(u: Float32, v: Float32, depth_m: Float32, reach: np.float32, slope: np.float32) -> Int32:
    """Counts the agreeing neighbours among the next few in the grid's order, which settles most returns at once."""
    votes, agreed = np.zeros(len(u), np.int32), np.empty(len(u), np.int32)
    for shift in range(1, 5):
        next_u, next_v, next_m, next_votes = u[shift:], v[shift:], depth_m[shift:], votes[shift:]
        for i in range(len(next_u)):
            apart = max(abs(next_u[i] - u[i]), abs(next_v[i] - v[i]))
            agreed[i] = (apart > np.float32(0)) & (apart <= reach) & _agree(depth_m[i], next_m[i], apart, slope)
            votes[i] += agreed[i]
        for i in range(len(next_u)):
            next_votes[i] += agreed[i]
    return votes


@numba.njit(cache=True, nogil=True)
def _recount(grid: Grid, which: Index, reach_u: float, reach_v: float, slope: np.float32, votes: Int32) -> Index:
    """Counts the votes of these returns in their whole neighbourhoods. Gives the ones still unconfirmed."""
    u, v, depth_m = grid.u, grid.v, grid.depth_m
    found, partners = np.empty(MAX_GATHERED, np.int32), np.empty(len(which), np.int32)
    for k, i in enumerate(which):
        count = partner = 0
        for at in range(gather(grid, i, reach_u, reach_v, found)):
            j = np.uint32(found[at])
            agreed = _agree(depth_m[i], depth_m[j], max(abs(u[j] - u[i]), abs(v[j] - v[i])), slope)
            count, partner = count + agreed, found[at] if agreed else partner
        votes[i], partners[k] = count, partner
    rest, left = np.empty(len(which), np.int64), 0
    for k, i in enumerate(which):
        if votes[i] == 1 and votes[partners[k]] >= _VOTES:  # the end of a chain
            votes[i] = _VOTES
        rest[left] = i
        left += votes[i] < _VOTES
    return rest[:left]


@numba.njit(cache=True, nogil=True)
def _lie_on_lines(grid: Grid, which: Index, reach: float, width_px: float, slope: np.float32) -> Mask:
    """Whether each is in line with two others at its depth."""
    u, v, depth_m = grid.u, grid.v, grid.depth_m
    found, lined = np.empty(MAX_GATHERED, np.int32), np.zeros(len(which), np.bool_)
    for k, i in enumerate(which):
        count = 0
        for at in range(gather(grid, i, reach, reach, found)):
            du, dv = u[found[at]] - u[i], v[found[at]] - v[i]
            if not lined[k] and _agree(depth_m[i], depth_m[found[at]], max(abs(du), abs(dv)), slope):
                for other in found[:count]:
                    eu, ev = u[other] - u[i], v[other] - v[i]
                    longest = max(du**2 + dv**2, eu**2 + ev**2, (du - eu) ** 2 + (dv - ev) ** 2)
                    lined[k] |= (du != eu or dv != ev) and (du * ev - dv * eu) ** 2 <= width_px**2 * longest
                found[count], count = found[at], count + 1
    return lined


@numba.njit(cache=True, nogil=True)
def _hang_in_the_air(grid: Grid, which: Index, reach_u: float, reach_v: float, apart: float, votes: Int32) -> Mask:
    """Whether each is near no surface. One that lies behind all those around it is seen through a gap, and is not."""
    depth_m, found, hanging = grid.depth_m, np.empty(MAX_GATHERED, np.int32), np.zeros(len(which), np.bool_)
    for k, i in enumerate(which):
        behind = level = ahead = 0
        for doubling in range(_MAX_DOUBLINGS + 1):
            behind = ahead = 0
            for at in range(gather(grid, i, reach_u * (1 << doubling), reach_v * (1 << doubling), found)):
                j = np.uint32(found[at])
                farther, nearer = depth_m[i] < apart * depth_m[j], depth_m[j] < apart * depth_m[i]
                solid = votes[j] >= _VOTES
                behind, ahead, level = (
                    behind + (solid & farther),
                    ahead + (solid & nearer),
                    level + (solid & (farther == nearer)),
                )
            if level or behind + ahead >= _WITNESSES:
                break
        hanging[k] = not level and (behind > 0 or not ahead)
    return hanging
