"""Rings 12 px apart with a return every 3 px, on a wall at 20 m."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfd_ros.geometry.projection import list_returns, rasterize
from hfd_ros.guard.holes import fill
from hfd_ros.guard.survey import SweepSurvey

SHAPE = 240, 600


@pytest.fixture
def wall():
    sparse_m = np.zeros(SHAPE, np.float32)
    sparse_m[24:220:12, ::3] = 20
    return sparse_m


def survey(sparse_m):
    return SweepSurvey(list_returns(sparse_m), sparse_m.shape, 700.0)


def in_plain_view(sparse_m):
    kept_m = np.zeros_like(sparse_m)
    survey(sparse_m).in_plain_view().write(kept_m)
    return kept_m


def withheld(sparse_m):
    image = np.zeros_like(sparse_m)
    fill(image, survey(sparse_m).holes(), 1.0)
    return image > 0


def rain_on(sparse_m):
    rng = np.random.default_rng(0)
    wet = (sparse_m == 20) & (rng.random(SHAPE) < 0.05)
    sparse_m[wet] = rng.uniform(0.5, 4, wet.sum())


CHAINS = {"along a ring": np.s_[96, 300:309:3], "across rings": np.s_[96:132:12, 300]}
WEAKER = {
    "a pair": np.s_[96, 300:306:3],
    "a pole that every second ring misses": np.s_[96:168:24, 300],
    "a slanting wire": ([96, 108, 120], [300, 321, 342]),
}


@pytest.mark.parametrize("raining", [False, True])
@pytest.mark.parametrize("name", [*CHAINS, *WEAKER])
def test_three_neighbours_are_always_a_thing_and_less_is_on_a_dry_day(wall, name, raining):
    wall[thing := (CHAINS | WEAKER)[name]] = 8
    if raining:
        rain_on(wall)
    kept = (rasterize(survey(wall).returns, *SHAPE)[thing] == 8).tolist()
    assert set(kept) == {name in CHAINS or not raining}
    assert raining or (in_plain_view(wall)[thing] == 8).all()


@pytest.mark.parametrize("where", [(96, 300), (2, 300), ([96, 120, 96], [300, 321, 342])], ids=["wall", "sky", "three"])
def test_lone_returns_are_dropped(wall, where):
    wall[where] = 8
    assert set(survey(wall).returns[:, 2]) == {20}


def test_a_lone_return_from_behind_is_left_to_the_network(wall):
    wall[96, 300] = 50
    assert 50 in survey(wall).returns[:, 2]
    assert 50 not in in_plain_view(wall)


@pytest.mark.parametrize(("drawn_m", "beside_kept"), [(8, False), (20, True), (50, True)])
def test_only_a_measured_surface_can_hide_a_return(wall, drawn_m, beside_kept):
    wall[96:132:12, 300:330:3] = 8
    kept_m, nothing = np.zeros_like(wall), np.full_like(wall, np.nan)
    survey(wall).visible(nothing, lambda pixels: np.full(len(pixels), drawn_m, np.float32)).write(kept_m)
    assert (kept_m[108, 330] == 20) == beside_kept
    np.testing.assert_array_equal(kept_m[:, :280], wall[:, :280])
    assert (kept_m[96:132:12, 300:330:3] == 8).all()


def test_a_hole_reaches_to_the_rings_around_it_and_a_lost_return_makes_none(wall):
    wall[96, 300:321] = wall[60, 99:105] = 0
    holes = withheld(wall)
    assert holes[85:108, 300:319].all()
    holes[83:110, 292:327] = False
    assert not holes[24:217].any()
    assert holes[:20].all() and holes[222:].all()


def test_a_dark_car_with_a_few_echoes_is_no_sparser_pattern(wall):
    wall[36:210, :240] = 0
    wall[60:210:36, :240:3] = 4
    assert withheld(wall)[40:200, :230].mean() > 0.95


def test_beams_that_spread_out_leave_no_hole():
    sparse_m, rows = np.zeros(SHAPE, np.float32), np.cumsum([10, 30, 24, 18, 13, 9, *[5] * 10, 8, 12, 16, 20])
    sparse_m[rows, ::2] = 20
    assert not withheld(sparse_m)[rows[0] : rows[-1]].any()


@given(height=st.integers(1, 90), width=st.integers(1, 90), seed=st.integers(0, 999))
def test_any_returns_give_pixels_inside_the_image(height, width, seed):
    rng = np.random.default_rng(seed)
    count = int(3000 ** rng.random()) - 1
    uv = rng.random((count, 2)) ** rng.uniform(0, 3, 2) * (width - 0.001, height - 0.001) - 0.4995
    uvz = np.c_[uv, np.exp(rng.normal(2, rng.random() ** 2, count))].astype(np.float32)
    surveyed = SweepSurvey(uvz, (height, width), 10 ** rng.uniform(0, 4))
    top, bottom, left, right = surveyed.holes().T
    assert ((top >= 0) & (top <= bottom) & (bottom <= height) & (left >= 0) & (left <= right) & (right <= width)).all()
    pixels, depth_m = surveyed.in_plain_view()
    assert len(surveyed.returns) >= max(len(pixels), min(count, 1))
    assert (rasterize(uvz, height, width).take(pixels) <= depth_m).all()
    assert rasterize(uvz, height, width).take(pixels).all()


def test_unevenly_spaced_beams_leave_no_hole_and_hide_none():
    sparse_m, rows = np.zeros(SHAPE, np.float32), np.cumsum([10, 10, 10, 30] * 3 + [10, 10, 10])
    sparse_m[rows, ::2] = 20
    assert not withheld(sparse_m)[rows[0] : rows[-1]].any()
    sparse_m[80, 300:320] = 0
    assert withheld(sparse_m)[71:90, 300:320].all()
