"""Which laser measured each point, for sweeps that do not say."""

import numpy as np

from hfd_ros.arrays import Float32, Int32

_MIN_BEAMS, _MAX_BEAMS = 4, 256
_BIN_DEG = 0.02
_MAX_SPREAD_DEG = 0.5
_MAX_TURN_SPREAD_DEG = 1.0  # near returns stray from their laser's mean by up to 0.75 degrees on KITTI


def beam_numbers(points_m: Float32) -> Int32:
    """(N,) for (N, 3) points in the LiDAR's frame: 0 for the lowest beam, or -1 throughout if there are no beams."""
    beams = np.full(len(points_m), -1, np.int32)
    measured = np.isfinite(points_m).all(axis=1) & points_m.any(axis=1)
    if not measured.any():
        return beams
    x, y, z = points_m[measured].T
    elevation_deg = np.degrees(np.arctan2(z, np.hypot(x, y)))
    found = _from_elevation(elevation_deg)
    if found is None:
        found = _from_scan_order(np.arctan2(y, x) % (2 * np.pi), elevation_deg)
    if found is not None:
        beams[measured] = found
    return beams


def _from_elevation(elevation_deg: Float32) -> Int32 | None:
    """Lasers that share an origin each keep to a narrow band of elevation."""
    bins = ((elevation_deg + 90) / _BIN_DEG).astype(np.intp)
    # Very near returns stray from their band and would join it to the next.
    busy = np.bincount(bins) > len(bins) / 10_000
    starts, ends = np.flatnonzero(np.diff(busy, prepend=False, append=False)).reshape(-1, 2).T
    if not _MIN_BEAMS <= len(starts) <= _MAX_BEAMS or (ends - starts).max() * _BIN_DEG > _MAX_SPREAD_DEG:
        return None
    return np.searchsorted((ends[:-1] + starts[1:]) / 2, bins).astype(np.int32)


def _from_scan_order(azimuth_rad: Float32, elevation_deg: Float32) -> Int32 | None:
    """KITTI's lasers overlap in elevation, but it stores one whole anticlockwise turn after another."""
    turn = np.cumsum(np.diff(azimuth_rad, prepend=azimuth_rad[0]) < -0.5)
    if not _MIN_BEAMS <= turn[-1] + 1 <= _MAX_BEAMS:
        return None
    mean_deg = np.bincount(turn, elevation_deg) / np.bincount(turn)
    if np.median(np.abs(elevation_deg - mean_deg[turn])) > _MAX_TURN_SPREAD_DEG:
        return None
    return np.argsort(np.argsort(mean_deg))[turn].astype(np.int32)
