"""The messages that the node's benchmarks send, and the node's memory."""

import itertools
import re
from pathlib import Path

import cv2
import numpy as np

from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.pose import pose_from_matrix
from hfd_ros.messages.camera_info import encode_camera_info
from hfd_ros.messages.header import encode_header
from hfd_ros.messages.image import encode_image
from hfd_ros.messages.point_cloud import encode_points
from hfd_ros.nodes.ros_messages import make_message
from hfd_ros.sources import open_source

WIDTH, HEIGHT, POINTS, SWEEP_HZ = 1216, 352, 120_000, 10
SCENES = 20


def load(spec):
    """Messages for the first frames of a source, at the benchmark's sizes, and the extrinsic."""
    source = open_source(spec)
    name, scenes = source.cameras[0], []
    for frame in itertools.islice(source.frames([name]), SCENES):
        view = frame.views[name]
        scale = max(WIDTH / view.camera.width, HEIGHT / view.camera.height, 1)
        rgb = cv2.resize(view.camera.rectify(view.rgb), None, fx=scale, fy=scale)
        height, width = rgb.shape[:2]
        left, top = (width - WIDTH) // 2, height - HEIGHT
        camera = Camera.pinhole(view.camera.width, view.camera.height, view.camera.intrinsics)
        camera = camera.fitted(width, height).cropped(left, top, WIDTH, HEIGHT)
        points_m = frame.points_m[np.linspace(0, len(frame.points_m) - 1, POINTS).astype(int)]
        header = encode_header(make_message, 0, view.frame_id)
        scenes.append(
            (
                encode_image(make_message, header, rgb[top:, left : left + WIDTH]),
                encode_camera_info(make_message, header, camera),
                encode_points(make_message, encode_header(make_message, 0, frame.frame_id), points_m),
            )
        )
    return scenes, pose_from_matrix(view.camera.rectified_from_camera @ view.camera_from_lidar)


def memory_mb(process, key):
    """VmRSS for the present, VmHWM for the peak."""
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6
