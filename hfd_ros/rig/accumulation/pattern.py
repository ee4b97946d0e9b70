"""Whether a LiDAR's rays point somewhere new in every sweep, judged by its first few."""

import numpy as np

from hfd_ros.compute.arrays import Float64
from hfd_ros.geometry.beams import beam_numbers
from hfd_ros.geometry.scan import Scan

_MIN_RETURNS, _MAX_RETURNS = 200, 300_000  # a denser sweep has nothing to gain
_LASERS = 6  # the most that a rosette has
_SAMPLES, _PAIRS = 64, 3  # returns of each sweep, and pairs of sweeps
# Of rays that are farther from the last sweep's than from their own neighbours: a half at random, a tenth for rings.
_MIN_NEW_SHARE = 0.25
_SAME_RAY_RAD = 2e-4  # one ray may have two echoes
_MAX_STEP_RAD = 0.1  # from one return to the next
_JUMP, _MIN_JUMPS = 0.2, 20  # of the range, as a share


class ScanPattern:
    def __init__(self, accumulates: bool | None = None) -> None:
        self.accumulates = accumulates  # None until it is known
        self._last: Float64 | None = None
        self._new_shares: list[float] = []

    def observe(self, scan: Scan) -> None:
        if self.accumulates is not None or len(scan.points_m) < _MIN_RETURNS:
            return
        numbered = scan.rings is not None and len(np.unique(scan.rings)) > _LASERS
        ruled_out = numbered or len(scan.points_m) > _MAX_RETURNS or beam_numbers(scan.points_m).max() >= 0
        rays = None if ruled_out else _rays(scan.points_m.astype(np.float64))
        if rays is not None and self._last is not None:
            self._new_shares.append(_new_share(rays, self._last))
        if rays is None or len(self._new_shares) == _PAIRS:
            self.accumulates = rays is not None and bool(np.mean(self._new_shares) > _MIN_NEW_SHARE)
        self._last = rays if self.accumulates is None else None


def _rays(points_m: Float64) -> Float64 | None:
    """None unless the points are in the order and the frame of their measurement. In any other, rings seem random too.

    Seen from elsewhere than the LiDAR, the direction jumps where the range does.
    """
    ranges_m = np.linalg.norm(points_m, axis=1)
    rays: Float64 = points_m / ranges_m[:, None]
    # From each ray to the nearest of those just before it, which is the same laser's or the next one's.
    cosines = np.array([np.einsum("ij,ij->i", rays[_LASERS:], rays[_LASERS - k : -k]) for k in range(1, _LASERS + 1)])
    steps_rad = np.arccos(_but_own(cosines).max(axis=0))
    before = np.arange(_LASERS - 1, len(rays) - 1) - _but_own(cosines).argmax(axis=0)
    at_jumps_rad = steps_rad[np.abs(np.log(ranges_m[_LASERS:] / ranges_m[before])) > _JUMP]
    usual_rad = np.median(steps_rad)
    # Rays without an echo make many of the steps at jumps long in any frame.
    displaced = len(at_jumps_rad) > _MIN_JUMPS and np.quantile(at_jumps_rad, 0.2) > 1.5 * usual_rad
    return None if displaced or usual_rad > _MAX_STEP_RAD else rays


def _but_own(cosines: Float64) -> Float64:
    return np.where(cosines < np.cos(_SAME_RAY_RAD), cosines, -1.0)


def _new_share(rays: Float64, last: Float64) -> float:
    new = 0
    for ray in rays[np.random.default_rng(0).integers(len(rays), size=_SAMPLES)]:
        new += (last @ ray).max() < _but_own(rays @ ray).max()
    return new / _SAMPLES
