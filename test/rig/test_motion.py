from types import SimpleNamespace

import numpy as np
import pytest

from hfd_ros.geometry.camera import Camera
from hfd_ros.geometry.pose import inverse, matrix_from_pose
from hfd_ros.geometry.projection import project_points
from hfd_ros.messages.header import encode_header
from hfd_ros.messages.point_cloud import decode_scan
from hfd_ros.messages.transform import encode_transform
from hfd_ros.rig.motion import Motion
from hfd_ros.rig.tf_tree import TfTree
from hfd_ros.sources.bag.types import make_message as make

STAMP_S = 1_700_000_000
CAMERA = Camera.pinhole(1216, 352, np.array([[720.0, 0, 608], [0, 720, 176], [0, 0, 1]]))
CAMERA_FROM_LIDAR = matrix_from_pose([0, 0, 0, 0.5, -0.5, 0.5, 0.5])
POLE_M = np.array([10, 1, 0.5, 1])


def ns(time_s):
    return STAMP_S * 10**9 + round(time_s * 1e9)


def odom_from_lidar(time_s):
    """5 m/s, turning at 1 rad/s."""
    return matrix_from_pose(
        [5 * np.sin(time_s), 5 - 5 * np.cos(time_s), 0, 0, 0, np.sin(time_s / 2), np.cos(time_s / 2)]
    )


def add(tree, time_s, parent="odom", child="lidar", static=False):
    link = encode_transform(make, encode_header(make, ns(time_s), parent), child, odom_from_lidar(time_s))
    tree.add(SimpleNamespace(transforms=[link]), static)


def tree_until(end_s, **link):
    tree = TfTree()
    for time_s in np.arange(end_s, -0.3, -0.02)[::-1]:
        add(tree, time_s, **link)
    return tree


def pole_cloud(field, code, ticks, start_s):
    """The pole as measured at 50 moments of one sweep, after a beam with no return whose time is left at zero."""
    times_s = start_s + np.linspace(0, 0.1, 50)
    points = np.zeros(51, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("ring", "u2"), (field, code)])
    seen_m = np.array([inverse(odom_from_lidar(time_s)) @ POLE_M for time_s in times_s])
    points["x"][1:], points["y"][1:], points["z"][1:], points[field][1:] = *seen_m.T[:3], ticks(times_s)
    datatypes = {"u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
    fields = [
        SimpleNamespace(name=name, offset=at, datatype=datatypes[kind.str[1:]])
        for name, (kind, at) in points.dtype.fields.items()
    ]
    layout = {"height": 1, "width": 51, "point_step": points.itemsize, "row_step": 0, "is_bigendian": False}
    return SimpleNamespace(header=encode_header(make, ns(0), "lidar"), fields=fields, data=points.tobytes(), **layout)


def worst_error_px(cloud, motion, image_s=0.12):
    points_m = motion.deskewed("lidar", ns(0), decode_scan(cloud))
    seen = project_points(points_m, CAMERA_FROM_LIDAR @ motion.shift("lidar", ns(0), ns(image_s)), CAMERA)[0]
    true = project_points(np.float32([POLE_M[:3]]), CAMERA_FROM_LIDAR @ inverse(odom_from_lidar(image_s)), CAMERA)[0]
    assert len(seen) == 50
    return np.linalg.norm(seen[:, :2] - true[:, :2], axis=1).max()


@pytest.mark.parametrize("tf_end_s", [0.2, 0.08], ids=["tf covers it", "tf lags"])
@pytest.mark.parametrize(
    "times",
    [
        ("t", "u4", lambda s: s * 1e9, 0),
        ("offset_time", "u4", lambda s: s * 1e9, 0),
        ("time", "f4", lambda s: s, 0),
        ("time", "f4", lambda s: s, -0.1),
        ("time", "f4", lambda s: s * 1e3, 0),
        ("time", "i4", lambda s: s * 1e6, -0.05),
        ("timestamp", "f8", lambda s: STAMP_S + s, -0.1),
        ("timestamp", "f8", lambda s: (STAMP_S + s) * 1e9, 0),
        ("timestamp", "f8", lambda s: s, 0),
    ],
    ids=lambda times: f"{times[0]} {times[1]} from {times[3]}",
)
def test_a_pole_seen_while_turning_lands_within_a_pixel(times, tf_end_s):
    assert worst_error_px(pole_cloud(*times), Motion(tree_until(tf_end_s))) < 1


@pytest.mark.parametrize(
    "times",
    [
        ("intensity", "f4", lambda s: s),
        ("time", "f4", lambda s: 0),
        ("time", "f4", lambda s: np.where(s > 0.05, np.nan, s)),
        ("timestamp", "f8", lambda s: STAMP_S + 37 + s),
        ("timestamp", "f4", lambda s: STAMP_S + s),
    ],
    ids=["absent", "constant", "NaN", "another clock", "too coarse"],
)
def test_without_usable_times_the_sweep_is_moved_as_a_whole(times):
    cloud = pole_cloud(*times, 0)
    assert decode_scan(cloud).times_s is None
    assert 50 < worst_error_px(cloud, Motion(tree_until(0.2))) < 100


def test_a_sweep_takes_a_few_lookups():
    tree, lookups = tree_until(0.2), []
    pose_at, tree.pose_at = tree.pose_at, lambda *query: lookups.append(query) or pose_at(*query)
    worst_error_px(pole_cloud("time", "f4", lambda s: s, 0), Motion(tree))
    assert 2 < len(lookups) <= 8


@pytest.mark.parametrize(
    ("link", "odom_frame", "known"),
    [
        ({}, "auto", True),
        ({"parent": "robot1/odom"}, "auto", True),
        ({"parent": "world"}, "auto", True),
        ({"parent": "base_link"}, "auto", False),
        ({"parent": "base_link"}, "base_link", True),
        ({"static": True}, "auto", False),
        ({}, "none", False),
        ({}, "elsewhere", False),
    ],
)
def test_motion_is_known_only_from_a_frame_that_stands_still(link, odom_frame, known):
    assert (Motion(tree_until(0.2, **link), odom_frame).shift("lidar", ns(0), ns(0.1)) is not None) == known


def test_odometry_that_has_stopped_is_not_carried_on_for_long():
    motion = Motion(tree_until(0))
    assert motion.shift("lidar", ns(0), ns(0.19)) is not None
    assert motion.shift("lidar", ns(0), ns(0.21)) is None


def test_tf_starts_over_with_a_bag_but_not_for_one_late_message():
    tree = tree_until(30)
    add(tree, 0)
    add(tree, 30.02)
    assert tree.pose_at("odom", "lidar", ns(29)) is not None
    add(tree, 0)
    add(tree, 0.02)
    assert tree.newest_ns("odom", "lidar") == ns(0.02)
    assert tree.pose_at("odom", "lidar", ns(29)) is None
