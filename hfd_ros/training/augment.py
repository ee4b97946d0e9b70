"""Turns one sample into many: random crops, colours, depth ranges and LiDAR patterns."""

import cv2
import numpy as np
from numpy.random import Generator

from hfd_ros.arrays import Float32, UInt8
from hfd_ros.training.sample import Sample

MIN_RETURNS = 40  # thinning that would leave fewer in a crop is skipped


def augment(sample: Sample, size: tuple[int, int], rng: Generator) -> tuple[UInt8, Float32, Float32, float]:
    """A crop of (height, width): its image, sparse depth, true depth and focal length in pixels."""
    has_lidar = len(sample.returns) > 0
    zoom, transform = _random_crop(sample, size, rng, upright=has_lidar)
    rgb = cv2.warpAffine(sample.rgb, transform, size[::-1], flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    truth_m = np.asarray(cv2.warpAffine(sample.truth_m, transform, size[::-1], flags=cv2.INTER_NEAREST), np.float32)
    if not has_lidar:
        truth_m = _deepened(truth_m, rng)
    if not has_lidar or (rng.random() < 0.25 and is_dense(truth_m)):
        sparse_m = _drawn_from(truth_m, rng)
    else:
        sparse_m = _thinned(sample.returns, transform, size, rng)
    scale = np.float32(np.exp(rng.normal(0, 0.15 if has_lidar else 0.6)))
    return _recoloured(rgb, rng), sparse_m * scale, truth_m * scale, zoom * float(sample.intrinsics[0, 0])


def is_dense(truth_m: Float32) -> bool:
    return bool(np.count_nonzero(truth_m[::4, ::4]) > 0.8 * truth_m[::4, ::4].size)


def _random_crop(sample: Sample, size: tuple[int, int], rng: Generator, upright: bool) -> tuple[float, Float32]:
    """The zoom, and the (2, 3) map from the sample's pixels to the crop's. Most keep the scale, which is exact."""
    whole, crop = np.array(sample.truth_m.shape[::-1]), np.array(size[::-1])
    zoom = 1.0 if rng.random() < 0.7 else max(float(np.exp(rng.uniform(-0.4, 0.3))), (crop / whole).max())
    centre = sample.returns[rng.integers(len(sample.returns)), :2] if len(sample.returns) else rng.random(2) * whole
    corner = np.rint(np.clip(centre * zoom - crop * rng.uniform(0.2, 0.8, 2), 0, np.maximum(whole * zoom - crop, 0)))
    transform = np.c_[np.eye(2) * zoom, -corner].astype(np.float32)
    for axis in range(1 if upright else 2):
        if rng.random() < 0.5:
            transform[axis] *= -1
            transform[axis, 2] += crop[axis] - 1
    return zoom, transform


def _deepened(truth_m: Float32, rng: Generator) -> Float32:
    """A shallow scene stretched by a shift of inverse depth, which keeps planes flat."""
    finite = np.isfinite(truth_m)
    shift = np.float32(rng.uniform(0, 0.85) / np.max(truth_m, where=finite, initial=1e-3))
    return np.divide(truth_m, 1 - shift * np.where(finite, truth_m, 0), dtype=np.float32)


def _thinned(returns: Float32, transform: Float32, size: tuple[int, int], rng: Generator) -> Float32:
    """The LiDAR's own returns: all, every nth beam, or a random share."""
    u, v = (np.rint(returns[:, axis] * transform[axis, axis] + transform[axis, 2]).astype(np.int32) for axis in (0, 1))
    kept = np.flatnonzero((u >= 0) & (u < size[1]) & (v >= 0) & (v < size[0]))
    choice = rng.random()
    if choice < 0.3:
        stride = rng.choice([2, 3, 4, 4, 4, 8])
        fewer = kept[returns[kept, 3].astype(np.int32) % stride == rng.integers(stride)]
    else:
        fewer = kept[rng.random(len(kept)) < np.exp(rng.uniform(-3, -0.3))] if choice < 0.5 else kept
    kept = fewer if len(fewer) >= MIN_RETURNS else kept
    sparse_m = np.zeros(size, np.float32)
    sparse_m[v[kept], u[kept]] = returns[kept, 2]
    return sparse_m


def _drawn_from(truth_m: Float32, rng: Generator) -> Float32:
    """Scattered points or scan lines, as a sensor at the camera's own position would measure them."""
    height, width = truth_m.shape
    if rng.random() < 0.5:
        count = int(truth_m.size * np.exp(rng.uniform(np.log(6e-4), np.log(0.02)) if rng.random() < 0.5 else -6.5))
        u, v = rng.integers(width, size=count), rng.integers(height, size=count)
    else:
        gap, step = np.exp(rng.uniform(np.log(6), np.log(36))), rng.uniform(1.5, 5)
        rows = np.arange(-height - rng.uniform(0, gap), 2 * height, gap)[:, None]
        x = np.arange(0, width, step) + rng.uniform(0, step, rows.shape) * rng.integers(2)
        off_centre = x - rng.uniform(0, width)
        bend = (rows - height / 2) * rng.uniform(0, 1.5e-6) * off_centre**2
        y = rows + (rng.normal(0, 0.03) * off_centre + bend) * rng.integers(2)
        inside = (x < width) & (y >= 0) & (y < height)
        u, v = x[inside].astype(np.int32), y[inside].astype(np.int32)
    sparse_m = np.zeros_like(truth_m)
    sparse_m[v, u] = truth_m[v, u] * (1 + rng.normal(0, rng.choice([0, 0, 0.002]), len(u)))
    return sparse_m


def _recoloured(rgb: cv2.typing.MatLike, rng: Generator) -> UInt8:
    choice = rng.random()
    if choice < 0.08:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    elif choice < 0.25:
        rgb = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.2))
    gain = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.04, 3))
    if rng.random() < 0.01:
        gain *= 0.03  # at night the returns alone must do
    table = np.clip(255 * (levels * gain + rng.normal(0, 0.03)), 0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table[None]), np.uint8)
