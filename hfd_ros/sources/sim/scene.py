"""Triangles that rays can be cast at, some of them moving."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from embreex import mesh_construction, rtcore, rtcore_scene

from hfd_ros.arrays import Float32, Int32, Mask
from hfd_ros.sources.sim.shapes import Builder

_FAR = 1e6


class Hits(NamedTuple):
    distance: Float32  # (N,) in lengths of the ray's direction; inf for a miss
    triangle: Int32  # (N,) -1 for a miss
    u: Float32  # (N,) weight of the triangle's second corner
    v: Float32  # (N,) and of its third
    normal: Float32  # (N, 3), not of unit length


class Mover(NamedTuple):
    parts: range  # in the builder
    speed_m_s: float  # along x, before the scene is bent


@cache
def _device() -> Any:
    return rtcore.EmbreeDevice()


def _index(corners_m: Float32) -> Any:
    index = rtcore_scene.EmbreeScene(_device())
    mesh_construction.TriangleMesh(index, np.ascontiguousarray(corners_m))
    return index


@numba.njit(cache=True, nogil=True, fastmath=True)
def _meets_spheres(origins: Float32, directions: Float32, spheres: Float32) -> Mask:
    meets = np.zeros(len(directions), np.bool_)
    for i in range(len(directions)):
        dx, dy, dz = directions[i, 0], directions[i, 1], directions[i, 2]
        for s in range(spheres.shape[1]):
            x, y, z = spheres[0, s] - origins[i, 0], spheres[1, s] - origins[i, 1], spheres[2, s] - origins[i, 2]
            along = max(x * dx + y * dy + z * dz, np.float32(0))
            meets[i] |= (x * x + y * y + z * z - spheres[3, s] ** 2) * (dx * dx + dy * dy + dz * dz) <= along * along
    return meets


class Scene:
    """Built straight, then deformed by `bend`. Patterns are laid on the straight shapes, so they follow both the
    road's curves and the movers, whose parts must be the builder's last."""

    def __init__(
        self, builder: Builder, movers: Sequence[Mover] = (), bend: Callable[[Float32], Float32] = np.asarray
    ) -> None:
        counts = [len(triangles) for triangles, _ in builder.parts]
        self.triangles = np.concatenate([triangles for triangles, _ in builder.parts])
        self.material_of = np.repeat(np.array([material for _, material in builder.parts], np.int32), counts)
        self.materials = np.array(builder.materials.rows, np.float32)
        starts = np.cumsum([0, *counts])
        self._movers = [
            (self.triangles[starts[m.parts.start] : starts[m.parts.stop], :, :3], m.speed_m_s) for m in movers
        ]
        self._first_moving = int(starts[movers[0].parts.start if movers else -1])
        self._bend = bend
        self._fixed = _index(bend(self.triangles[: self._first_moving, :, :3]))
        self._time_s: float | None = None
        self.set_time(0.0)

    def set_time(self, time_s: float) -> None:
        if not self._movers or time_s == self._time_s:
            return
        self._time_s = time_s
        moved = [self._bend(corners + np.array([speed * time_s, 0, 0], np.float32)) for corners, speed in self._movers]
        self._moving = _index(np.concatenate(moved))
        low, high = (np.array([[f(corners[..., k]) for corners in moved] for k in range(3)]) for f in (np.min, np.max))
        self._spheres = np.vstack([(low + high) / 2, np.linalg.norm(high - low, axis=0) / 2 + 0.05])

    def cast(self, origins_m: Any, directions: Any, reach: float = _FAR) -> Hits:
        """The first surface along (N, 3) rays from one origin or N, within `reach` lengths of each direction."""
        directions = np.asarray(directions, np.float32)
        origins_m = np.broadcast_to(np.asarray(origins_m, np.float32), directions.shape)
        hits = _run(self._fixed, origins_m, directions, np.full(len(directions), reach, np.float32))
        if self._movers:
            rays = np.flatnonzero(_meets_spheres(origins_m, directions, self._spheres))
            nearer = _run(self._moving, origins_m[rays], directions[rays], hits.distance[rays])
            won = np.flatnonzero(nearer.triangle >= 0)
            nearer.triangle[won] += self._first_moving
            for field, update in zip(hits, nearer, strict=True):
                field[rays[won]] = update[won]
        hits.distance[hits.triangle < 0] = np.inf
        return hits


def _run(index: Any, origins_m: Float32, directions: Float32, reach: Float32) -> Hits:
    found = index.run(origins_m, directions, dists=reach, output=True)
    return Hits(found["tfar"], found["primID"], found["u"], found["v"], found["Ng"])
