"""Vehicles and people, standing at the builder's origin and facing along x."""

import numpy as np

from hfd_ros.sources.sim.materials import pick
from hfd_ros.sources.sim.shapes import Builder, circle, xyz

_SIDES = np.array([-1, 1])


def vehicle(b: Builder, small: bool) -> None:
    """A car or van; unless `small`, sometimes a lorry."""
    rng, materials = b.rng, b.materials
    colour = materials.colour(*pick(rng, (0.004, 0.03, 0.3), (0.15, 0.7, 0), (0.02, 0.45, 0.7)))
    paint, black, glass = (
        materials.add(colour, grain=0.05, gloss=0.9),
        materials.add(0.012),
        materials.glass(clear=True),
    )
    # Length, width, height, and where the cabin's foot and roof begin and end, as shares of the length.
    saloon, estate = (4.6, 1.8, 1.43, -0.36, -0.2, 0.07, 0.25), (4.2, 1.76, 1.5, -0.48, -0.38, 0.07, 0.27)
    tall, van = (4.6, 1.9, 1.72, -0.49, -0.42, 0.1, 0.25), (5.3, 2.0, 2.2, -0.495, -0.48, 0.24, 0.38)
    lorry = (9.0, 2.45, 3.0, -0.495, -0.49, 0.47, 0.495)
    kind = pick(rng, *[saloon, estate] * 4, tall, tall, tall, van, *([] if small else [van, lorry]))
    length, width, height = np.array(kind[:3]) * rng.uniform(0.93, 1.07, 3)
    waist, wheel = 0.5 + 0.3 * height, 0.13 * height + 0.14

    stations = np.array([-0.5, -0.5, -0.485, -0.4, kind[6] - 0.03, max(0.43, kind[6]), 0.496, 0.5, 0.5])[:, None]
    tops = np.array([0.6, 0.7, 0.98, 1, 1, 0.9, 0.74, 0.55, 0.5])[:, None] * waist
    widths = np.array([0, 0.85, 0.95, 1, 1, 0.96, 0.85, 0.7, 0])[:, None] * width / 2
    across = np.array([0, 0.94, 1, 0.99, 0.9, 0.5, -0.5, -0.9, -0.99, -1, -0.94, 0])
    up = np.array([0, 0, 0.3, 0.75, 0.98, 1.03, 1.03, 0.98, 0.75, 0.3, 0, 0])
    b.grids(xyz(stations * length, widths * across, 0.22 + (tops - 0.22) * up), paint, smooth=True)

    ends, sides = np.array([0, 0, 1, 1, 0]), np.array([-1, 1, 1, -1, -1]) * width
    foot = xyz(np.array([kind[3], kind[6]])[ends] * length, 0.45 * sides, waist - 0.04)
    roof = xyz(np.array(kind[4:6])[ends] * length, (0.36 if height < 2 else 0.44) * sides, height - 0.05)
    b.grids(np.stack([foot, roof]), glass)
    pillars = [np.vstack([ring[:4], (ring[1:4:2] + ring[2::2]) / 2]) for ring in (foot, roof)]
    b.tubes(np.stack(pillars, 1), (0.06, 0.04), paint, 5)
    b.blobs(roof[:4].mean(0), (*(roof[2, :2] - roof[0, :2]) / 2 + 0.07, 0.065), paint, 8, roundness=0.3)
    b.boxes(xyz(np.array([[-0.22], [0.02]]) * length, 0.38 * _SIDES, waist), (0.15, 0.34, 0.6), black)  # seats
    b.boxes(xyz(foot[2, 0] - 0.3, (width / 2 + 0.07) * _SIDES, waist + 0.08), (0.1, 0.2, 0.13), paint)  # mirrors
    if height > 2 and rng.random() < 0.7:
        cargo = materials.patterned(5, ("text", "patches", "stripes"))
        b.boxes((-0.11 * length, 0, 0.55 * height + 0.45), (0.785 * length, width + 0.04, 1.1 * height - 0.8), cargo)

    axles = xyz(np.array([[-0.3], [0.31]]) * length, (width / 2 - 0.1) * _SIDES, wheel).reshape(4, 1, 1, 3)
    disc = circle(12)[:, [0, 2, 1]] * wheel
    b.grids(axles + disc * [[[0]], [[1]], [[1]], [[0]]] + xyz(0, [[-0.12], [-0.12], [0.12], [0.12]], 0), black)
    b.grids(axles + disc * [[[0]], [[0.62]]] + np.sign(axles) * (0, 0.125, 0), materials.add(0.05, 0.5, "speckle", 3))
    b.boxes(xyz(0.49 * length * _SIDES, 0, 0.32), (0.13, 0.75 * width, 0.2), black)
    b.boxes(xyz(0.5 * length * _SIDES, 0, 0.55), (0.04, 0.5, 0.11), materials.add(0.6, 0.0, "text", 1.6))
    for x, z, lamp in ((-0.485, 0.83, (0.45, 0.01, 0.01)), (0.475, 0.68, (0.7, 0.7, 0.7))):
        b.boxes(xyz(x * length, 0.34 * width * _SIDES, z * waist), (0.16, 0.34, 0.13), materials.add(lamp, glow=0.4))


def person(b: Builder) -> None:
    rng, materials = b.rng, b.materials
    top, stride = materials.patterned(0.6, plain=0.6), rng.uniform(-0.3, 0.3) * _SIDES[:, None]
    legs = xyz(stride * [0, 0.7, 1], _SIDES[:, None] * 0.1, [0.98, 0.5, 0])
    b.tubes(legs, (0.1, 0.07, 0.05), materials.paint(0.01, 0.25))
    b.tubes(
        xyz(-stride * [0, 0.3, 0.8], _SIDES[:, None] * [0.18, 0.25, 0.26], [1.45, 1.15, 0.82]), (0.06, 0.05, 0.035), top
    )
    b.blobs((0, 0, 1.2), (0.13, 0.2, 0.33), top, roundness=0.7)
    b.blobs((0.01, 0, 1.62), (0.095, 0.08, 0.125), materials.add(np.array([0.6, 0.38, 0.28]) * rng.uniform(0.15, 1)))
    b.blobs((-0.015, 0, 1.66), (0.1, 0.088, 0.1), materials.paint(0.005, 0.1))


def wheel(b: Builder, radius_m: float, tyre: int, spoke: int) -> None:
    """A spoked wheel about the y axis."""
    rim = circle(24)[:, [0, 2, 1]] * radius_m
    b.tubes(rim, radius_m * b.rng.uniform(0.05, 0.11), tyre)
    b.rods((0, 0, 0), rim[1 :: pick(b.rng, 1, 2, 4)], radius_m * b.rng.uniform(0.004, 0.015), spoke, 3)


def bicycle(b: Builder) -> None:
    frame, black, steel = b.materials.paint(), b.materials.add(0.015), b.materials.add(0.4, gloss=0.8)
    # Rear hub, crank, seat, head, front hub, stem and saddle.
    joints = xyz([-0.52, -0.1, -0.25, 0.36, 0.54, 0.31, -0.3], 0, [0.35, 0.28, 0.78, 0.82, 0.35, 1.02, 0.95])
    b.rods(joints[[0, 0, 1, 1, 2, 4]], joints[[1, 2, 6, 3, 3, 5]], 0.018, frame, 6)
    b.tubes(joints[5] + xyz([-0.1, 0, 0, -0.1], [-0.3, -0.15, 0.15, 0.3], 0), 0.014, black)
    b.blobs(joints[[6, 1]], [(0.14, 0.07, 0.035), (0.1, 0.02, 0.1)], black)
    for hub in joints[[0, 4]]:
        with b.at(hub):
            wheel(b, 0.33, black, steel)
