"""The transforms of /tf and /tf_static, without tf2."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np
from scipy.spatial.transform import Rotation

from hfd_ros.arrays import Float64
from hfd_ros.messages.header import NS_PER_S, Message, stamp_ns_of
from hfd_ros.messages.transform import decode_transform

_HISTORY_NS = 10 * NS_PER_S
_MAX_GAP_NS = NS_PER_S  # motion is not interpolated across a longer silence
_STAMP = itemgetter(0)


@dataclass
class _Link:
    parent: str
    static: bool
    history: list[tuple[int, Message]] = field(default_factory=list)  # by stamp; decoded only when looked up

    def covers(self, stamp_ns: int) -> bool:
        (before_ns, _), (after_ns, _) = self._around(stamp_ns)
        return self.static or (before_ns <= stamp_ns <= after_ns <= before_ns + _MAX_GAP_NS)

    def parent_from_child(self, stamp_ns: int) -> Float64:
        """Interpolated; outside the history, the nearest one."""
        (before_ns, before), (after_ns, after) = self._around(stamp_ns)
        pose = decode_transform(before)
        if after_ns > before_ns:
            share, end = (stamp_ns - before_ns) / (after_ns - before_ns), decode_transform(after)
            turn = Rotation.from_matrix(pose[:3, :3].T @ end[:3, :3]).as_rotvec()
            pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
            pose[:3, 3] += share * (end[:3, 3] - pose[:3, 3])
        return pose

    def _around(self, stamp_ns: int) -> tuple[tuple[int, Message], tuple[int, Message]]:
        index = bisect_left(self.history, stamp_ns, key=_STAMP)
        after = self.history[min(index, len(self.history) - 1)]
        return after if after[0] == stamp_ns else self.history[max(index - 1, 0)], after


class TfTree:
    """Holds ten seconds of each moving link. ROS 1's leading slashes in frame names are ignored."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    def add(self, message: Message, static: bool) -> None:
        """Take in a TFMessage."""
        for transform in message.transforms:
            parent, child = transform.header.frame_id.lstrip("/"), transform.child_frame_id.lstrip("/")
            link, stamp_ns = self._links.get(child), stamp_ns_of(transform)
            if (
                static
                or not link
                or link.static
                or link.parent != parent
                or stamp_ns < link.history[-1][0] - _HISTORY_NS
            ):
                link = self._links[child] = _Link(parent, static)
            insort(link.history, (stamp_ns, transform), key=_STAMP)
            del link.history[: bisect_left(link.history, stamp_ns - _HISTORY_NS, key=_STAMP)]

    @property
    def frames(self) -> list[str]:
        return sorted({*self._links, *(link.parent for link in self._links.values())})

    def lookup(self, target: str, source: str, stamp_ns: int) -> Float64 | None:
        """(4, 4) target from source; None if nothing connects them."""
        up_target, up_source = self._ancestry(target), self._ancestry(source)
        common = next((frame for frame in up_source if frame in up_target), None)
        if common is None:
            return None
        from_target, from_source = (self._chain(up[: up.index(common)], stamp_ns) for up in (up_target, up_source))
        return np.asarray(np.linalg.inv(from_target) @ from_source, np.float64)

    def world_from(self, frame: str, stamp_ns: int) -> Float64 | None:
        """The frame's pose in `odom`, which never jumps (REP 105), or else in the tree's root; None if unknown."""
        up = self._ancestry(frame)
        world = next((name for name in up if "odom" in name.rpartition("/")[2]), up[-1])
        below = up[: up.index(world)]
        links = [self._links[child] for child in below]
        # A tree that ends at the robot's base may have moving joints, but does not know how the robot moves.
        if "base" in world or all(link.static for link in links) or not all(link.covers(stamp_ns) for link in links):
            return None
        return self._chain(below, stamp_ns)

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame.lstrip("/")]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def _chain(self, children: list[str], stamp_ns: int) -> Float64:
        pose = np.eye(4)
        for child in children:
            pose = self._links[child].parent_from_child(stamp_ns) @ pose
        return pose
