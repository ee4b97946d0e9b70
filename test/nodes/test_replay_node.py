import numpy as np
import pytest

pytest.importorskip("rclpy")

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_srvs.srv import Trigger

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


def test_ddad_is_paused_stepped_and_resumed_in_ros_time(probe, shared_data):
    stamps_ns = probe.collect(CameraInfo, "camera_info", stamp_ns_of)
    step, resume, pause = (probe.node.create_client(Trigger, f"replay_node/{n}") for n in ("step", "resume", "pause"))
    source = str(shared_data / "ddad_scenes")
    with probe.start("replay_node", source=source, paused=True, rate=100, publish_tf=False) as process:
        probe.until(lambda: step.service_is_ready() and resume.service_is_ready())
        # A reply is lost until the node has discovered the probe, and so would a frame be.
        replies = []
        probe.until(lambda: any(r.done() for r in replies), lambda: replies.append(pause.call_async(Trigger.Request())))
        for count in (1, 2):
            assert len(stamps_ns) == count - 1
            step.call_async(Trigger.Request())
            probe.until(lambda count=count: len(stamps_ns) >= count)
        assert (len(stamps_ns), process.poll()) == (2, None)
        resume.call_async(Trigger.Request())
        probe.until(lambda: process.poll() is not None and stamps_ns[-1] > 6e9)
    assert process.returncode == 0
    assert stamps_ns[0] == 10**9
    assert (np.diff(stamps_ns) > 0).all()
