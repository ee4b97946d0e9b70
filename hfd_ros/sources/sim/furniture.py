"""Things found indoors, standing at the builder's origin with their backs towards +y."""

import numpy as np

from hfd_ros.sources.sim import plants, traffic
from hfd_ros.sources.sim.materials import log_uniform, pick
from hfd_ros.sources.sim.shapes import Builder, circle, xyz

_CORNERS = xyz([-0.5, -0.5, 0.5, 0.5], [-0.5, 0.5, 0.5, -0.5], 0)


def _timber(b: Builder) -> int:
    colour = np.array([1, 0.6, 0.3]) ** b.rng.uniform(0.5, 1.4) * b.rng.uniform(0.08, 0.65)
    return b.materials.paint() if b.rng.random() < 0.5 else b.materials.add(colour, colour / 2, "wood", 1, gloss=0.15)


def ornament(b: Builder) -> None:
    """A random shape about one unit across: solid, holed or thin."""
    rng, finish = b.rng, b.materials.patterned(b.scale)
    kind, size = rng.integers(10), rng.uniform(0.3, 1, 3)
    if kind < 2:
        b.boxes((0, 0, size[2] / 2), size * pick(rng, (1, 1, 1), (1, 0.08, 1)), finish)
    elif kind < 4:  # a vase, bottle or tin
        radii = np.interp(np.linspace(0, 3, 9), range(4), rng.uniform(0.08, 0.4, 4) if kind == 2 else [size[0] / 3] * 4)
        b.lathe(np.r_[radii, radii[-1] * 0.95, 0], np.r_[np.linspace(0, 1, 9), 1, 0.9] * (size[2] + 0.3), finish, 18)
    elif kind == 4:
        b.blobs((0, 0, size[2] / 2), size / 2, finish, 20, rough=pick(rng, 0, 0.1, 0.3), roundness=rng.uniform(0.4, 1))
    elif kind == 5:  # a hose or cable
        t = np.linspace(0, 1, 24)[:, None]
        b.tubes(
            0.45 * np.sin(t * rng.uniform(2, 9, 3) + rng.uniform(0, 6, 3)) + (0, 0, 0.45),
            log_uniform(rng, 0.006, 0.08),
            finish,
        )
    elif kind == 6:  # a lattice
        bars, thickness = np.linspace(0, 1, rng.integers(2, 9)), log_uniform(rng, 0.01, 0.08)
        b.boxes(xyz(bars - 0.5, 0, 0.5), (thickness, 0.03, 1), finish)
        b.boxes(xyz(0, 0, bars[:: rng.integers(1, 4)]), (1, 0.035, thickness), finish)
    elif kind == 7:  # a plate with a hole
        outline = circle(pick(rng, 3, 4, 5, 20))[:, [0, 2, 1]] * size
        b.grids(outline * [[[0.6]], [[rng.uniform(0.15, 0.52)]]] + (0, 0, 0.5 * size[2]), finish)
    elif kind == 8:
        b.rods(
            rng.normal(0, 0.08, (7, 3)), rng.normal((0, 0, 0.8), 0.25, (7, 3)), log_uniform(rng, 0.005, 0.04), finish
        )
    else:
        plants.house_plant(b)


def _litter(b: Builder, width: float, depth: float, z: float, count: int, largest: float) -> None:
    for x, y, yaw in b.rng.uniform(-0.42, 0.42, (count, 3)):
        with b.at((x * width, y * depth, z), 7 * yaw, scale=largest * b.rng.uniform(0.35, 1)):
            ornament(b)


def _legs(b: Builder, width: float, depth: float, height: float, material: int) -> None:
    feet = _CORNERS * (width, depth, 0)
    b.rods(
        feet * b.rng.uniform(1, 1.15), feet + xyz(0, 0, height), b.rng.uniform(0.01, 0.033), material, pick(b.rng, 4, 8)
    )


def table(b: Builder) -> None:
    (width, depth, height), wood = b.rng.uniform((0.7, 0.5, 0.45), (2, 1, 0.95)), _timber(b)
    b.boxes((0, 0, height), (width, depth, b.rng.uniform(0.02, 0.07)), pick(b.rng, wood, b.materials.patterned(1)))
    _legs(b, width - 0.1, depth - 0.1, height, wood)
    _litter(b, width, depth, height + 0.01, int(b.rng.integers(2, 12)), 0.45)


def chair(b: Builder) -> None:
    rng, wood = b.rng, _timber(b)
    cover = pick(rng, wood, b.materials.patterned(0.4))
    _legs(b, 0.4, 0.4, 0.45, wood)
    b.blobs(
        [(0, 0, 0.46), (0, 0.26, 0.87)],
        [(0.24, 0.24, 0.03), (0.24, 0.025, rng.uniform(0.04, 0.2))],
        cover,
        16,
        roundness=0.35,
    )
    slats = np.linspace(-0.2, 0.2, rng.integers(2, 8))
    b.rods(xyz(slats, 0.2, 0.45), xyz(slats, 0.26, 0.87), rng.uniform(0.008, 0.02), wood)
    b.tubes((_CORNERS * 0.42 + (0, 0, 0.2))[[[0, 1], [2, 3]]], 0.01, wood)


def shelves(b: Builder) -> None:
    rng, wood = b.rng, _timber(b)
    width, height = rng.uniform((0.6, 0.9), (1.8, 2.2))
    levels = np.linspace(0.08, height, int(height / rng.uniform(0.3, 0.5)) + 1)
    b.boxes(xyz(0, 0, levels), (width, 0.36, 0.025), wood)
    if rng.random() < 0.5:
        _legs(b, width, 0.34, height, wood)
    else:
        b.boxes(xyz([-width / 2, width / 2], 0, height / 2), (0.025, 0.37, height), wood)
    covers = [b.materials.patterned(0.3, ("text", "patches", "stripes")) for _ in range(4)]
    for z in levels:
        if rng.random() < 0.5:
            _litter(b, width, 0.2, z, int(rng.integers(4)), 0.3)
            continue
        xs = np.arange(0.05 - width / 2, width * rng.uniform(0.1, 0.47), 0.04)
        books, cover_of = (
            rng.uniform((0.03, 0.14, 0.17), (0.04, 0.28, 0.28), (len(xs), 3)),
            rng.integers(4, size=len(xs)),
        )
        for number, cover in enumerate(covers):
            b.boxes(xyz(xs, 0, z + books[:, 2] / 2)[cover_of == number], books[cover_of == number], cover)


def cabinet(b: Builder) -> None:
    (width, height), wood = b.rng.uniform((0.5, 0.5), (1.6, 1.9)), _timber(b)
    across, up = b.rng.integers(1, 4, 2)
    doors = xyz(((np.arange(across) + 0.5) / across - 0.5) * width, -0.25, (np.arange(up)[:, None] + 0.5) / up * height)
    b.boxes((0, 0, height / 2), (width, 0.5, height), wood)
    b.boxes(doors, (width / across - 0.02, 0.03, height / up - 0.02), _timber(b))
    b.boxes(doors - (0, 0.035, 0), (0.12, 0.02, 0.018), b.materials.paint())
    _litter(b, width, 0.4, height, int(b.rng.integers(5)), 0.45)


def sofa(b: Builder) -> None:
    half, cloth = b.rng.uniform(0.35, 1), b.materials.patterned(0.5)
    centres = [(0, 0, 0.26), (0, 0.33, 0.55), (-half, 0, 0.35), (half, 0, 0.35)]
    b.blobs(centres, [(half, 0.42, 0.2), (half, 0.13, 0.36), *[(0.11, 0.43, 0.3)] * 2], cloth, 16, 0.02, 0.35)
    with b.at((b.rng.uniform(-0.6, 0.6) * half, 0.1, 0.62), b.rng.normal(0, 0.3), roll=-0.4):
        b.blobs((0, 0, 0), (0.22, 0.08, 0.2), b.materials.patterned(0.5), 16, 0.06, 0.6)


def lamp(b: Builder) -> None:
    height, metal = b.rng.uniform(1, 1.8), b.materials.paint()
    b.lathe([0.15, 0.14, 0.012, 0.012, 0.012], [0, 0.02, 0.03, 0.05, height], metal)
    b.lathe(b.rng.uniform((0.14, 0.04), (0.25, 0.16)), [height - 0.1, height + 0.15], b.materials.patterned(0.5))


def ladder(b: Builder) -> None:
    height, metal = b.rng.uniform(1, 2.4), _timber(b)
    with b.at((0, -0.2, 0), roll=-0.25):
        b.boxes(xyz([-0.22, 0.22], 0, height / 2), (0.03, 0.06, height), metal)
        b.boxes(xyz(0, 0, np.arange(0.2, height, b.rng.uniform(0.1, 0.3))), (0.44, 0.05, 0.025), metal)


def pipes(b: Builder) -> None:
    """Runs that rise from the floor and turn along the wall."""
    for x, y, height, run in b.rng.uniform((-0.6, -0.1, 0.4, -2.5), (0.6, 0.25, 2.4, 2.5), (b.rng.integers(1, 6), 4)):
        radius, bend = log_uniform(b.rng, 0.01, 0.09), 0.15 * np.sign(run)
        path = xyz(
            x + np.array([0, 0, 0, 0.3 * bend, bend, 1.3 * bend, run + 2 * bend]),
            y,
            height + np.array([-height, -0.2, -0.15, -0.045, 0, 0, 0]),
        )
        b.tubes(path, radius, b.materials.paint(), 10)
        b.blobs(path[[1, 5, 6]], [1.5 * radius] * 3, b.materials.paint(), roundness=0.5)


def curtain(b: Builder) -> None:
    (width, top, hem), t = b.rng.uniform((0.6, 1.7, 0), (2, 2.5, 0.8)), np.linspace(-0.5, 0.5, 60)
    folds = 0.05 * np.sin(t * width * b.rng.uniform(10, 30) + 2 * np.sin(9 * t))
    b.grids(xyz(t * width, 0.15 + folds * [[1.3], [0.5]], [[hem], [top]]), b.materials.patterned(0.8), smooth=True)


def heap(b: Builder) -> None:
    _litter(b, 1, 0.8, 0, int(b.rng.integers(1, 6)), 0.95)


def pot_plant(b: Builder) -> None:
    with b.at((0, 0, 0), scale=b.rng.uniform(0.8, 1.7)):
        plants.house_plant(b)


AGAINST_WALLS = (shelves, shelves, shelves, cabinet, cabinet, sofa, table, ladder, pipes, pipes, curtain, pot_plant)
FREE_STANDING = (table, table, chair, chair, chair, sofa, lamp, heap, heap, pot_plant, traffic.bicycle, ladder)
