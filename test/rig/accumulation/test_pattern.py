import numpy as np
import pytest

from hfd_ros.geometry.pose import rotation_matrix
from hfd_ros.geometry.scan import Scan
from hfd_ros.rig.accumulation.pattern import ScanPattern
from hfd_ros.sources.sim.lidar import directions_at
from hfd_ros.sources.sim.rosettes import ROSETTES, rosette_rays


def verdict(rays_of, change=lambda points_m: points_m, rings=None):
    """On things at random ranges, which are others in each sweep. A tenth of the echoes are lost."""
    pattern, rng = ScanPattern(), np.random.default_rng(0)
    for number in range(4):
        rays = rays_of(number)
        ranges_m = rng.uniform(3, 30, 100)[np.intp(15 * np.arctan2(rays[:, 1], rays[:, 0]))]
        heard = rng.random(len(rays)) > 0.1
        points_m = np.float32(change((rays * ranges_m[:, None])[heard]))
        pattern.observe(Scan(points_m, rings=None if rings is None else np.flatnonzero(heard) % rings))
    return pattern.accumulates


def spinning(number):
    """Each turn starts at another azimuth."""
    return directions_at(np.arange(-180, 180, 0.5) + 0.19 * number, np.linspace(-15, 15, 16)[:, None])


@pytest.mark.parametrize("name", ROSETTES)
def test_a_livox_does_not_repeat(name):
    assert verdict(lambda number: rosette_rays(name, number)) is True


def test_second_echoes_and_numbered_lasers_do_not_hide_that():
    assert verdict(lambda number: rosette_rays("mid70", number), lambda points_m: np.repeat(points_m, 2, 0)) is True
    assert verdict(lambda number: rosette_rays("avia", number), rings=6) is True


@pytest.mark.parametrize(
    "change",
    [
        lambda points_m: points_m,
        lambda points_m: points_m @ rotation_matrix(np.array([0.1, 0.4, 0])),
        lambda points_m: points_m + np.array([1, 0, 1.7]),
        lambda points_m: np.random.default_rng(0).permutation(points_m) + np.array([1, 0, 1.7]),
    ],
    ids=["as measured", "tilted", "in base_link", "out of order"],
)
def test_rings_repeat_in_any_frame(change):
    assert verdict(spinning, change) is False


def test_a_fixed_pattern_without_rings_repeats():
    assert verdict(lambda number: rosette_rays("mid70", 0)) is False


def test_a_covered_lidar_decides_nothing():
    assert verdict(spinning, lambda points_m: points_m[:50]) is None
