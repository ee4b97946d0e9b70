"""A simulated yard with one thing in it, under each kind of scan pattern."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from hfd_ros.geometry.camera import Camera
from hfd_ros.sources.sim.lidar import Lidar, camera_pose, directions_at
from hfd_ros.sources.sim.render import look, pixel_grid
from hfd_ros.sources.sim.scene import Scene
from hfd_ros.sources.sim.shapes import Builder, pose

CAMERA = Camera.pinhole(416, 256, np.array([[420.0, 0, 207.5], [0, 420, 110], [0, 0, 1]]))
WORLD_FROM_CAMERA = camera_pose((0, 0, 1.3))
GROUND, WALL, THING = range(3)


class Pattern(NamedTuple):
    rays: np.ndarray
    near_deg: tuple[float, float]  # in azimuth and elevation, within which two rays are certainly neighbours
    hole_deg: tuple[float, float]  # the width and height of a thing whose echoes are certainly missed


def rings(elevations_deg, step_deg):
    stagger = np.random.default_rng(0).uniform(0, step_deg, (len(elevations_deg), 1))
    gap_deg = np.median(np.diff(elevations_deg))
    rays = directions_at(np.arange(-30, 30, step_deg) + stagger, elevations_deg[:, None])
    return Pattern(rays, (2.1 * step_deg, 1.1 * gap_deg), (7 * step_deg, max(2.2 * gap_deg, 7 * step_deg)))


def on_its_side(pattern):
    return Pattern(pattern.rays[:, [0, 2, 1]], pattern.near_deg[::-1], pattern.hole_deg[::-1])


def merged(pattern):
    """The second is rolled a little, so that their rings cross."""
    rays = np.r_[pattern.rays, pattern.rays @ pose((0, 0, 0), 0.001, 0.01, 0.04)[:3, :3].T]
    return Pattern(rays, (pattern.near_deg[0], 0.4), pattern.hole_deg)


def rosette():
    t = 0.02 * np.arange(14_000)
    petals = 11 * (np.exp(1j * t) + np.exp(-0.641j * t))
    return Pattern(directions_at(petals.real, 0.7 * petals.imag), (0.25, 0.25), (5, 6))


def scattered():
    azimuths, elevations = np.random.default_rng(0).uniform(-1, 1, (2, 5000)) * [[28], [20]]
    return Pattern(directions_at(azimuths, elevations), (0.8, 0.8), (4, 6))


PATTERNS = {
    "8 rings": rings(np.linspace(-13, 8, 8), 0.33),
    "16 rings": rings(np.linspace(-15, 15, 16), 0.2),
    "32 rings, on its side": on_its_side(rings(np.linspace(-22.5, 22.5, 32), 0.2)),
    "40 uneven rings": rings(np.r_[-14:-6, -6 : 2 : 1 / 3, 2:10], 0.2)._replace(hole_deg=(1.4, 2.5)),
    "64 rings": rings(np.linspace(-16, 6, 64), 0.17),
    "128 rings": rings(np.linspace(-22.5, 22.5, 128), 0.35),
    "two LiDARs": merged(rings(np.linspace(-15, 15, 16), 0.2)),
    "rosette": rosette(),
    "scattered": scattered(),
}


@dataclass
class Yard:
    rgb: np.ndarray
    truth_m: np.ndarray
    seen: np.ndarray  # (H, W): GROUND, WALL or THING
    points_m: np.ndarray  # in the optical frame
    hit: np.ndarray  # (N,) what each return came from
    angles_deg: np.ndarray  # (N, 2) of each return's ray


@pytest.fixture(params=PATTERNS)
def pattern(request):
    return PATTERNS[request.param]


@pytest.fixture(scope="session")
def camera():
    return CAMERA


@pytest.fixture(scope="session")
def yard():
    """`place(builder, material)` adds the thing, with x ahead of the camera and z up from the ground."""

    def make(pattern, place, seed, offset_m=(-0.1, 0.02, 0.04)):
        rng = np.random.default_rng(seed)
        builder = Builder(rng)
        for _ in range(3):
            builder.materials.add(builder.materials.colour())
        builder.boxes((20, 0, -0.5), (60, 80, 1), GROUND)
        builder.boxes((26, 0, 15), (1, 80, 30), WALL)
        place(builder, THING)
        scene, lidar = Scene(builder), Lidar(offset_m=offset_m, dropout=0, noise_m=0.008)
        world_from_lidar = pose(np.add(offset_m, (0, 0, 1.3)))
        points_m, ray = lidar.scan(scene, world_from_lidar, pattern.rays, rng)
        hit = scene.material_of[scene.cast(world_from_lidar[:3, 3], pattern.rays[ray]).triangle]
        x, y, z = pattern.rays[ray].T
        hits = look(scene, CAMERA, WORLD_FROM_CAMERA, pixel_grid(CAMERA.width, CAMERA.height)).hits
        seen = scene.material_of[hits.triangle].reshape(CAMERA.height, CAMERA.width)
        rgb = (rng.uniform(30, 220, (3, 3))[seen] + rng.normal(0, 3, (*seen.shape, 3))).astype(np.uint8)
        optical_m = points_m @ lidar.camera_from_lidar[:3, :3].T + lidar.camera_from_lidar[:3, 3]
        angles_deg = np.degrees(np.c_[np.arctan2(y, x), np.arcsin(z)])
        return Yard(rgb, hits.distance.reshape(seen.shape), seen, optical_m.astype(np.float32), hit, angles_deg)

    return make
