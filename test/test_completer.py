import logging
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter, minimum_filter

from hfd_ros import DepthCompleter, HfdError, completer
from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.cloud import colored_cloud
from hfd_ros.geometry.projection import back_project, project
from hfd_ros.sources.sim import SimSource

K = np.array([[500.0, 0, 160], [0, 500, 128], [0, 0, 1]])
GREY = np.full((256, 320, 3), 120, np.uint8)


@pytest.fixture(scope="module", params=["default", "lite", "open"])
def shipped(request):
    return DepthCompleter(request.param, "openvino")


@pytest.fixture(scope="module")
def default():
    return DepthCompleter(backend="openvino")


def lines(depth, gap=6):
    sparse = np.zeros(GREY.shape[:2], np.float32)
    sparse[2::gap, ::2] = np.broadcast_to(depth, sparse.shape)[2::gap, ::2]
    return sparse


def test_a_street_is_completed_and_its_sky_left_out(shipped):
    frame = next(SimSource(frames=1).frames(["front"]))
    view = frame.views["front"]
    result = shipped.complete(view.rgb, project(frame.points_m, view.camera_from_lidar, view.camera), view.camera.k)
    shown, near = np.isfinite(result.depth), view.truth_m < 60
    most_wrong = 0.025 if shipped.settings.model == "lite" else 0.015
    assert (abs(result.depth[shown] / view.truth_m[shown] - 1) > 0.1).mean() < most_wrong
    # Nearly all of those are outlines drawn a pixel wide, as a LiDAR's beam finds them.
    nearest, farthest = minimum_filter(view.truth_m, 3), maximum_filter(view.truth_m, 3)
    assert ((result.depth < 0.9 * nearest) | (result.depth > 1.1 * farthest))[shown].mean() < 0.003
    assert shown[200:][near[200:]].mean() > 0.93
    assert shown[np.isinf(view.truth_m)].mean() < 0.01
    np.testing.assert_array_equal(shown, result.confidence > shipped.settings.min_confidence)
    np.testing.assert_array_equal(result.depth[shown], result.dense[shown])


@pytest.mark.parametrize("gap", [4, 12, 24])
def test_a_plane_shows_no_rings(shipped, gap):
    ground = 1 / (0.04 + 0.0012 * np.arange(256.0))[:, None]
    dense = shipped.complete(GREY, lines(ground, gap), K).dense
    assert np.percentile(abs(dense / ground - 1)[26:230], 99) < 0.02


def test_a_box_hides_the_wall_that_a_higher_lidar_sees(shipped):
    """The box is at 5 m, the wall at 20 m, and the LiDAR 0.5 m above the camera."""
    down, across = np.meshgrid(np.arange(-0.4, 0.4, 0.007), np.arange(-0.4, 0.4, 0.0035))
    on_box = (abs(5 * across) < 0.8) & (abs(5 * down - 0.5) < 0.7)
    points = np.stack([across, down, np.ones_like(down)], -1) * np.where(on_box, 5, 20)[..., None] - [0, 0.5, 0]
    sparse = project(points.reshape(-1, 3).astype(np.float32), np.eye(4), Camera.pinhole(320, 256, K))
    rgb = GREY.copy()
    rgb[58:198, 80:240] = 170, 60, 40
    inside = np.s_[66:190, 88:232]
    assert (sparse[inside] > 19).sum() > 300
    depth = shipped.complete(rgb, sparse, K).depth
    assert np.isfinite(depth[inside]).mean() > 0.9
    assert np.nanmax(abs(depth[inside] - 5)) < 0.5
    z = colored_cloud(depth, rgb, K)["z"]
    assert not ((z > 6) & (z < 19)).any()


def test_a_ceiling_is_published_and_rows_without_returns_are_not(default):
    sparse = lines(4.0)
    sparse[60:] = 0
    depth = default.complete(GREY, sparse, K).depth
    assert np.isfinite(depth[4:56]).mean() > 0.95
    assert np.isnan(depth[68:]).all()


def test_no_returns_give_no_depth(default):
    result = default.complete(GREY, np.full((256, 320), np.nan), K)
    assert np.isnan(result.depth).all()
    assert np.isnan(result.dense).all()
    assert not result.confidence.any()


@settings(max_examples=8)
@given(height=st.integers(1, 70), width=st.integers(1, 70), seed=st.integers(0, 99))
def test_any_size_and_any_returns_give_finite_maps(default, height, width, seed):
    rng = np.random.default_rng(seed)
    sparse = np.exp(rng.uniform(-4, 9, (height, width))) * (rng.random((height, width)) < rng.random() ** 4)
    sparse[rng.integers(height), rng.integers(width)] = 7
    result = default.complete(rng.integers(0, 256, (height, width, 3), np.uint8), sparse, K)
    for image in (result.depth, result.dense, result.confidence):
        assert (image.shape, image.dtype, image.flags.c_contiguous) == ((height, width), np.float32, True)
    assert ((result.dense > 0) & np.isfinite(result.dense)).all()
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()


def test_the_form_of_the_arrays_does_not_matter(default):
    rgb, sparse = np.random.default_rng(0).integers(0, 256, GREY.shape, np.uint8), lines(np.linspace(3, 9, 320))
    wanted = default.complete(rgb, sparse, K).dense
    with_nan = np.asfortranarray(np.where(sparse > 0, sparse, np.nan), np.float64)
    rgb.flags.writeable = sparse.flags.writeable = False
    for frame in ((rgb, sparse, K), (rgb[..., ::-1].copy()[..., ::-1], with_nan, K.tolist())):
        np.testing.assert_array_equal(default.complete(*frame).dense, wanted)


def test_points_give_what_their_sparse_image_does(default):
    sparse = lines(np.linspace(3, 9, 320))
    points = np.r_[back_project(sparse, K), [[0, 0, -4], [np.nan, 0, 4], [50, 0, 1], [0, 0, 0]]]
    got, wanted = default.complete_points(GREY, points, K), default.complete(GREY, sparse, K)
    np.testing.assert_allclose(got.depth, wanted.depth, rtol=1e-3)
    xyz, colours = got.cloud()
    np.testing.assert_allclose(xyz, back_project(got.depth, K), atol=1e-4)
    assert (colours == 120).all()
    assert np.isnan(default.complete_points(GREY, points[-4:], K).depth).all()


@pytest.mark.parametrize(("points", "named"), [(np.ones((5, 4)), r"\(5, 4\)"), (np.ones((5, 3), int), "metres")])
def test_bad_points_are_named(default, points, named):
    with pytest.raises(HfdError, match=named):
        default.complete_points(GREY, points, K)


def test_a_threshold_of_one_withholds_the_returns_too():
    assert np.isnan(DepthCompleter("lite", "openvino", 1).complete(GREY, lines(4.0), K).depth).all()


def test_a_result_outlives_the_next_call(default):
    first = default.complete(GREY, lines(4.0), K)
    default.complete(GREY, lines(9.0), K)
    assert np.median(first.dense) == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        ((GREY / 255, lines(4.0), K), "float64"),
        ((GREY[..., 0], lines(4.0), K), r"\(256, 320\)"),
        ((GREY, lines(4.0).T, K), r"\(320, 256\)"),
        ((GREY, lines(4000).astype(np.uint16), K), "uint16.*metres"),
        ((GREY, lines(4.0), K.ravel()), "3x3"),
        ((GREY, lines(4.0), 0 * K), "focal"),
        ((np.broadcast_to(np.uint8(0), (9000, 9000, 3)), lines(4.0), K), "9000x9000"),
    ],
)
def test_bad_input_is_named(default, frame, named):
    with pytest.raises(HfdError, match=named):
        default.complete(*frame)


@pytest.fixture
def no_driver(monkeypatch):
    def refuse():
        raise HfdError("no NVIDIA GPU")

    monkeypatch.setattr(completer, "require_driver", refuse)


@pytest.mark.parametrize(("gpu", "level"), [(False, "INFO"), (True, "WARNING")])
def test_auto_says_why_it_passed_over_a_backend(no_driver, monkeypatch, caplog, gpu, level):
    monkeypatch.setattr(completer, "has_gpu", lambda: gpu)
    with caplog.at_level(logging.INFO, "hfd_ros"):
        assert DepthCompleter().backend == "openvino"
    assert [record.levelname for record in caplog.records if "not cuda: no NVIDIA GPU" in record.message] == [level]


def test_the_cpu_chosen_by_name_is_no_warning(monkeypatch, caplog):
    monkeypatch.setattr(completer, "has_gpu", lambda: True)
    with caplog.at_level(logging.WARNING, "hfd_ros"):
        DepthCompleter("lite", "openvino")
    assert not caplog.text


@pytest.mark.parametrize("backend", ["cuda", "tensorrt"])
def test_a_backend_asked_for_by_name_never_becomes_another(no_driver, backend):
    with pytest.raises(HfdError, match=f"{backend}: no NVIDIA GPU"):
        DepthCompleter(backend=backend)


def test_a_missing_runtime_names_its_extra(monkeypatch):
    monkeypatch.setattr(completer, "require_driver", lambda: None)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.delitem(sys.modules, "hfd_ros.backends.tensorrt_backend", raising=False)
    with pytest.raises(HfdError, match=r"tensorrt is not installed.*\[tensorrt\]"):
        DepthCompleter(backend="tensorrt")


def test_a_backend_that_computes_wrongly_fails_its_self_check(no_driver, monkeypatch):
    from hfd_ros.backends import openvino_backend

    run = openvino_backend._Runner.run
    monkeypatch.setattr(openvino_backend._Runner, "run", lambda *args: [1.02 * run(*args)[1]] * 3)
    with pytest.raises(HfdError, match="self-check failed"):
        DepthCompleter(backend="openvino")
    assert DepthCompleter().backend == "torch"
