"""One static transform for sources whose camera moves against the LiDAR from frame to frame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from hfd_ros.sources.frame import Frame


def steadily_mounted(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Frames of one camera, with each sweep moved so that the first frame's extrinsic holds for them all."""
    mount = None
    for frame in frames:
        ((name, view),) = frame.views.items()
        mount = view.mount if mount is None else mount
        if np.allclose(view.mount, mount):
            yield frame
            continue
        new_from_old, pose = np.linalg.inv(mount) @ view.camera_from_lidar, frame.world_from_lidar
        yield replace(
            frame,
            points_m=(frame.points_m @ new_from_old[:3, :3].T + new_from_old[:3, 3]).astype(np.float32),
            views={name: replace(view, camera_from_lidar=mount, shift=None)},
            world_from_lidar=None if pose is None else pose @ np.linalg.inv(new_from_old),
        )
