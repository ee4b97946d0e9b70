import numpy as np
import pytest

pytest.importorskip("rclpy")

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from hfd_ros.messages.header import stamp_ns_of
from hfd_ros.messages.image import decode_image
from hfd_ros.messages.point_cloud import decode_points
from hfd_ros.sources import open_source


def test_a_drive_loops_with_its_data_and_a_rising_clock(probe, kitti_drive):
    source = open_source(str(kitti_drive))
    camera = source.cameras[-1]
    frames = list(source.frames([camera]))
    kinds = {"image": Image, "camera_info": CameraInfo, "points": PointCloud2, "/clock": Clock}
    images, infos, sweeps, ticks = received = [probe.collect(kind, topic) for topic, kind in kinds.items()]

    with probe.start("replay_node", source=str(kitti_drive), camera=camera, loop=True, publish_tf=False) as process:
        probe.until(lambda: min(map(len, received)) > 2 * len(frames))

    assert process.returncode == 0
    shown = [[np.array_equal(decode_image(image), f.views[camera].rgb) for f in frames].index(True) for image in images]
    assert set(shown) == set(range(len(frames)))
    assert any(np.array_equal(decode_points(sweeps[0]), frame.points_m) for frame in frames)
    view = frames[0].views[camera]
    assert (images[0].header.frame_id, sweeps[0].header.frame_id) == (view.frame_id, frames[0].frame_id)
    assert infos[0].p.tolist() == view.camera.p.ravel().tolist()
    assert (np.diff([stamp_ns_of(image) for image in images]) > 0).all()
    assert (np.diff([tick.clock.sec * 10**9 + tick.clock.nanosec for tick in ticks]) > 0).all()


def test_a_missing_source_is_named(probe):
    with probe.start("replay_node", source="no/such/drive") as process:
        probe.until(lambda: process.poll() is not None)
    assert process.returncode == 1
    assert "no/such/drive" in probe.log("replay_node")
