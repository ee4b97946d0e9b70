"""Random shapes afloat at all depths, so that a model cannot rely on the layout of streets and rooms."""

import numpy as np
from numpy.random import Generator

from hfd_ros.sources.sim import furniture, plants, traffic
from hfd_ros.sources.sim.lidar import directions_at
from hfd_ros.sources.sim.materials import log_uniform, pick
from hfd_ros.sources.sim.scene import Scene
from hfd_ros.sources.sim.shapes import Builder, xyz


def clutter(rng: Generator, nearest_m: float, farthest_m: float, walled: bool) -> Scene:
    """To be seen from near the origin, looking roughly along x."""
    b = Builder(rng)
    extent = 3 * farthest_m
    if not walled or rng.random() < 0.6:
        with b.at((0, 0, -min(nearest_m * rng.uniform(0.4, 1), 2.5)), 0, *rng.normal(0, 0.03, 2)):
            b.grids(xyz([[-extent], [extent]], [-extent, extent], 0), b.materials.patterned(2 * nearest_m, plain=0.1))
    if walled:
        for yaw in np.arange(8) * np.pi / 4:
            with b.at((0, 0, 0), yaw), b.at((farthest_m * rng.uniform(0.8, 1.2), 0, 0), *rng.normal(0, 0.15, 2)):
                b.grids(xyz(0, [[-extent], [extent]], [-extent, extent]), b.materials.patterned(farthest_m / 3))
    for _ in range(rng.integers(60, 170)):
        distance_m = nearest_m * (farthest_m / nearest_m) ** rng.random() ** 0.65
        position = directions_at(rng.uniform(-70, 70), rng.normal(-5, 15))[0] * distance_m
        yaw, pitch, roll = rng.uniform(-np.pi, np.pi, 3) * pick(rng, (1, 0, 0), (1, 1, 1))
        with b.at(position, yaw, pitch, roll, scale=distance_m * log_uniform(rng, 0.06, 0.35)):
            kind = rng.random()
            if kind < 0.05:
                plants.bush(b, rng.uniform(0.08, 0.2), b.materials.foliage(b.scale), 0.5, 0.6)
            elif kind < 0.1:
                traffic.wheel(b, 0.5, b.materials.paint(), b.materials.paint())
            elif kind < 0.16:
                b.rods((0, 0, -3), (0, 0, 3), log_uniform(rng, 0.008, 0.1), b.materials.patterned(b.scale), 8)
            else:
                (furniture.chair if kind < 0.2 else furniture.ornament)(b)
    return Scene(b)
