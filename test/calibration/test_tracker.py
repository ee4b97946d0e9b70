import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from simulated_rigs import drive, knocked

from hfd_ros.calibration.advice import advise
from hfd_ros.calibration.observation import observe
from hfd_ros.calibration.recorded import check
from hfd_ros.calibration.tracker import Tracker
from hfd_ros.compute.allocator import return_free_memory, reuse_large_buffers
from hfd_ros.geometry.pose import difference
from hfd_ros.rig.camera_options import CameraOptions
from hfd_ros.rig.checks import as_parameter
from hfd_ros.sources import open_source


def left_deg(advice, frame, truth):
    return difference(frame.view.corrected(advice.correction).camera_from_lidar, truth.view.extrinsic)[1]


def with_image(frame, rgb):
    return replace(frame, views={"cam": replace(frame.view, rgb=np.ascontiguousarray(rgb))})


def test_a_knock_is_followed_and_so_is_its_repair():
    tracker, frames = Tracker(8), drive("street", "rings")
    for degrees in ([0, 0, 0], [1, 0, 0], [0, 0, 0]):
        for count, truth in enumerate(frames[:8], 1):
            tracker.observations.append(observe(frame := knocked(truth, degrees)))
            if count % 2 == 0:
                tracker.update()
                advice = advise(tracker, frame.view, "auto", as_parameter)
                assert min(abs(left_deg(advice, frame, truth) - either) for either in (0, 1)) < 0.1
        assert left_deg(advice, frame, truth) < 0.1
        assert (advice.problem is None) == (advice.correction is None) == (not any(degrees))


@pytest.mark.parametrize(
    ("mode", "degrees", "named"),
    [
        ("monitor", [0, 1.2, 0], "much of the depth is wrong"),
        ("auto", [3, -4, 0], "no more than 3 degrees is corrected"),
    ],
)
def test_what_is_not_corrected_is_named(mode, degrees, named):
    advice = check([knocked(frame, degrees) for frame in drive("street", "rings")[:6]], mode)
    assert (advice.correction, advice.severe) == (None, mode == "auto")
    assert named in advice.problem and "give --extrinsic " in advice.problem
    assert float(advice.state.split()[0]) == pytest.approx(np.linalg.norm(degrees), abs=0.06)


@pytest.mark.parametrize("image", [lambda rgb: 0 * rgb, lambda rgb: rgb[:, ::-1]], ids=["black", "of another scene"])
def test_an_image_that_shows_nothing_of_the_sweep_changes_nothing(image):
    advice = check([with_image(frame, image(frame.view.rgb)) for frame in drive("street", "rings")[:6]], "auto")
    assert (advice.correction, advice.problem) == (None, None) and "not confirmed" in advice.state


def test_a_rig_at_rest_proves_no_more_than_its_one_view():
    found, observation = [], observe(knocked(drive("street", "rings")[0], [0.5, 0, 0]))
    for count in (1, 8):
        tracker = Tracker(8)
        tracker.observations.extend([observation] * count)
        tracker.update()
        found.append([tracker.latest.prominence, *tracker.latest.sigmas[:3]])
    np.testing.assert_allclose(*found, rtol=0.02)


def test_outlines_under_the_mask_do_not_count():
    frame, mask = drive("street", "rings")[0], np.zeros((384, 640), np.uint8)
    mask[:, :320] = 255
    masked = observe(replace(frame, views={"cam": replace(frame.view, options=CameraOptions(mask))}))
    assert masked.edges.points_m[:, 0].min() >= 0 > observe(frame).edges.points_m[:, 0].min()


@pytest.mark.parametrize("degrees", [0, 1.2])
def test_a_real_drive(shared_data, degrees):
    source = open_source(str(shared_data / "kitti_raw/2011_09_26/2011_09_26_drive_0013_sync"))
    truths = list(source.frames(source.cameras[:1]))
    frames = [knocked(frame, [degrees, 0, 0]) for frame in truths]
    advice = check(frames, "auto")
    assert (advice.correction is not None) == bool(degrees) and left_deg(advice, frames[0], truths[0]) < 0.25


def test_a_wide_search_gives_its_memory_back():
    reuse_large_buffers()  # as the node does
    tracker, frames = Tracker(8), drive("street", "rings")[:4]
    tracker.observations.extend(observe(knocked(frame, [1, 0, 0])) for frame in frames)
    tracker.confirms()
    return_free_memory()
    before_mb = resident_mb()
    tracker.update()
    assert tracker.proved and resident_mb() - before_mb < 10


def resident_mb():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000
