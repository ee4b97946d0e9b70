import json

import numpy as np
import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Image

from hfd_ros.cli import main
from hfd_ros.geometry.pose import pose_from_matrix
from hfd_ros.messages.image import decode_depth, encode_image
from hfd_ros.nodes.ros_messages import make_message
from hfd_ros.sources.stills import CAMERA_FROM_LIDAR


@pytest.fixture(scope="module")
def suite(shared_data):
    return str(shared_data / "suites/kitti")


def score(probe, **parameters):
    path = probe.folder / "ros.json"
    with probe.start("evaluation_node", json=str(path), publish_tf=False, **parameters) as process:
        probe.until(lambda: process.poll() is not None)
    assert process.returncode == 0, probe.log("evaluation_node")
    return json.loads(path.read_text())


def test_lock_step_agrees_with_the_offline_route(probe, suite):
    assert main(["evaluate", suite, "--min-confidence", "0.8", "--json", str(probe.folder / "offline.json")]) == 0
    offline = json.loads((probe.folder / "offline.json").read_text())
    errors = probe.collect(Image, "evaluation/error", lambda image: (image.encoding, image.width))
    rig = {"sync": "camera", "extrinsic": pose_from_matrix(CAMERA_FROM_LIDAR)}
    with probe.start("completion_node", **rig):
        report = probe.folder / "report.html"
        topics = {"depth": "hfd/depth/dense", "confidence": "hfd/depth/confidence"}
        result = score(probe, source=suite, **topics, min_confidence=0.8, report=str(report))
    assert (result["frames"], result["protocol"], result["ros"]["dropped"]) == (6, offline["protocol"], 0)
    for key in ("rmse_mm", "mae_mm", "imae_per_km", "coverage", "published_mae_mm", "returns_kept"):
        assert result["metrics"][key] == pytest.approx(offline["metrics"][key], rel=1e-3)
    assert set(errors) == {("rgb8", 1216)}
    assert "Worst frames" in report.read_text("utf-8")


def test_another_nodes_depth_is_scored_and_its_drops_are_counted(probe, suite):
    """The other node is the truth plus 0.5 m, in millimetres, and never answers for the third frame."""
    depth, seen = probe.node.create_publisher(Image, "theirs", 10), []

    def answer(truth):
        truth_m = decode_depth(truth)
        if (key := float(truth_m.sum())) not in seen:
            seen.append(key)
        if seen.index(key) != 2:
            depth_mm = np.where((truth_m > 0) & (truth_m < 60), np.rint(1000 * truth_m) + 500, 0).astype(np.uint16)
            depth.publish(encode_image(make_message, truth.header, depth_mm))

    probe.node.create_subscription(Image, "truth/image", answer, 10)
    result = score(probe, source=suite, depth="theirs", rate=0.5, frames=4, timeout_s=3, baseline=False)
    assert (result["frames"], result["ros"]["played"], result["ros"]["dropped"]) == (3, 4, 1)
    assert "was dropped" in result["left_out_causes"][0]
    assert result["metrics"]["published_mae_mm"] == pytest.approx(500, abs=0.5)
    assert result["methods"][0]["latency_ms"]["p50"] > 0


def test_a_silent_topic_is_named_and_nothing_is_written(probe, suite):
    path = probe.folder / "ros.json"
    with probe.start("evaluation_node", source=suite, json=str(path), publish_tf=False, start_timeout_s=0.1) as process:
        probe.until(lambda: process.poll() is not None)
    assert process.returncode == 1
    assert f"came on {probe.namespace}/hfd/depth/image" in probe.log("evaluation_node")
    assert not path.exists()
