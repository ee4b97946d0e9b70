import numpy as np
import pytest

from hfd_ros.guard.grid import sort_into_grid
from hfd_ros.guard.spacing import measure_spacing


def spacing_of(step_px, gap_px, roll_deg=0, copies=1):
    along, across = np.meshgrid(step_px * np.arange(-100, 100), gap_px * np.arange(-8, 8))
    turned = (along + 1j * across).ravel() * np.exp(1j * np.radians(roll_deg)) + 2000 + 2000j
    uvz = np.c_[turned.real, turned.imag, np.ones(len(turned))].astype(np.float32)
    return measure_spacing(sort_into_grid(np.tile(uvz, (copies, 1))))


@pytest.mark.parametrize(("step_px", "gap_px"), [(0.6, 1.4), (2.2, 4.6), (2.2, 19), (9, 62)])
@pytest.mark.parametrize("roll_deg", [0, 20, -40, 70, 90, 180])
def test_rings_are_measured_at_any_scale_and_angle(step_px, gap_px, roll_deg):
    spacing = spacing_of(step_px, gap_px, roll_deg)
    assert spacing[:2] == pytest.approx((step_px, gap_px), rel=0.06)
    assert spacing.upright == (roll_deg not in (70, 90))


def test_two_echoes_of_each_ray_keep_the_gap():
    assert spacing_of(3, 20, copies=2).gap_px == pytest.approx(20)


def test_a_single_return_measures_its_own_pixel():
    assert measure_spacing(sort_into_grid(np.float32([[3, 4, 5]])))[:2] == (0.5, 0.5)
