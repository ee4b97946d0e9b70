"""Training labels without ground truth: what the camera sees of a sweep and of its neighbours."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from hfd_ros import pipeline
from hfd_ros.compute.arrays import Float32, Mask
from hfd_ros.geometry.beams import beam_numbers
from hfd_ros.geometry.pose import rigid
from hfd_ros.geometry.projection import rasterize
from hfd_ros.geometry.turning import Turn
from hfd_ros.guard.grid import sort_into_grid
from hfd_ros.guard.spacing import Spacing, measure_spacing
from hfd_ros.model.scale import ScaleChooser, shrink
from hfd_ros.rig.frame import Frame, View
from hfd_ros.sources.source import Source
from hfd_ros.training.data import stereo
from hfd_ros.training.data.merging import Aligned, align, merge
from hfd_ros.training.data.occlusion import occluded
from hfd_ros.training.data.poses import close_in_time, with_poses
from hfd_ros.training.data.selection import MIN_TRAVEL_M, Window, spread_out
from hfd_ros.training.sample import Neighbour, Sample

NEIGHBOURS = 5  # sweeps merged from before a frame, and from after it
THREADS = min(os.cpu_count() or 1, 4)  # more would only wait for the reader and the odometry


def label(source: Source, cameras: Sequence[str] | None = None, max_views: int | None = None) -> Iterator[Sample]:
    """Samples of these cameras (all, by default) in time order, holding a dozen or so frames at once.

    Each is at the scale at which inference would work on its image.
    Without ground truth, `max_views` of them are chosen. With it, or with no limit, every frame is labelled.
    """
    cameras = cameras or source.cameras
    frames = source.frames(cameras)
    first = next(frames, None)
    if first is None:
        return
    frames = chain([first], frames)
    windows: Iterator[Window]
    if all(view.truth_m is not None for view in first.views.values()):
        windows = ((frame, []) for frame in frames)
    else:
        windows = _windows(with_poses(frames))
        if max_views:
            windows = spread_out(windows, len(source), max(max_views // len(cameras), 1))
    scales = ScaleChooser()
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[Sample]] = deque()
        for frame, neighbours in windows:
            for name, view in frame.views.items():
                prepared = pipeline.prepare(view, frame.points_m)
                scale = scales.choose(name, *prepared.turn.size, _spacing(prepared).pitch_px)
                pending.append(pool.submit(_sample, frame, name, neighbours, scale))
            while len(pending) > THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _sample(frame: Frame, name: str, neighbours: list[Frame], scale: int) -> Sample:
    view, body = _at_scale(frame.views[name], scale)
    prepared = pipeline.project(view, body, frame.points_m)
    uvz, turn, truth_m, seen_from = prepared.returns, prepared.turn, view.truth_m, []
    returns = np.c_[uvz, beam_numbers(frame.points_m, frame.rings)[prepared.indices]].astype(np.float32)
    if truth_m is None:
        own_m = prepared.sparse_depth_m
        truth_m = rasterize(uvz[~occluded(uvz, view, _spacing(prepared))], *own_m.shape)
        if aligned := align(frame, view, neighbours, own_m):
            others = [_at_scale(other, scale)[0] for key, other in frame.views.items() if key != name]
            disparity = stereo.match(view, others, own_m)
            truth_m = merge(own_m, truth_m, [each.depth_m for each in aligned], disparity)
            seen_from = _photometric_neighbours(frame, name, aligned, scale, turn)
        if body is not None:
            truth_m[body] = 0
    upright = turn.image(view.rgb), turn.intrinsics(view.camera.intrinsics), turn.returns(returns), turn.image(truth_m)
    return Sample(*upright, f"{name}/{view.stamp_ns}", tuple(seen_from))


def _spacing(prepared: pipeline.Prepared) -> Spacing:
    return measure_spacing(sort_into_grid(prepared.returns))


def _at_scale(view: View, scale: int) -> tuple[View, Mask | None]:
    """The view and its body, rectified and then shrunk as inference shrinks them."""
    view, body = pipeline.rectify(view)
    view = view.as_pinhole(view.frame_id)
    if scale == 1:
        return view, body
    truth_m = None if view.truth_m is None else _shrink_truth(view.truth_m, scale)
    view = replace(view, rgb=shrink(view.rgb, scale), camera=view.camera.binned(scale, scale), truth_m=truth_m)
    return view, None if body is None else shrink(body * np.uint8(255), scale) > 0


def _shrink_truth(truth_m: Float32, scale: int) -> Float32:
    """Of each square, the known depth nearest to its centre. A mean would invent surfaces at edges."""
    height, width, centre = truth_m.shape[0] // scale, truth_m.shape[1] // scale, (scale - 1) / 2
    shrunk_m = np.zeros((height, width), np.float32)
    for row, column in sorted(np.ndindex(scale, scale), key=lambda at: np.hypot(at[0] - centre, at[1] - centre)):
        np.copyto(shrunk_m, truth_m[row::scale, column::scale][:height, :width], where=~(shrunk_m > 0))
    return shrunk_m


def _photometric_neighbours(frame: Frame, name: str, aligned: list[Aligned], scale: int, turn: Turn) -> list[Neighbour]:
    """The nearest earlier and the nearest later image that is far enough away to show parallax."""
    view = frame.views[name]
    found: dict[bool, Neighbour] = {}
    for other, own_from_other, _ in aligned:
        seen, later = other.views[name], other.stamp_ns > frame.stamp_ns
        seen_from_view = seen.rectified_from_lidar @ np.linalg.inv(view.rectified_from_lidar @ own_from_other)
        usable = np.linalg.norm(seen_from_view[:3, 3]) >= MIN_TRAVEL_M and seen.rgb.shape == view.rgb.shape
        if usable and later not in found:
            seen, _ = _at_scale(seen, scale)
            pixels_from_view = turn.new_from_old_pixels @ seen.camera.intrinsics @ seen_from_view[:3]
            found[later] = Neighbour(turn.image(seen.rgb), pixels_from_view @ rigid(turn.rotation.T, (0, 0, 0)))
    return list(found.values())


def _windows(frames: Iterable[Frame]) -> Iterator[Window]:
    window: deque[Frame | None] = deque(repeat(None, 2 * NEIGHBOURS), 2 * NEIGHBOURS + 1)
    for newest in chain(frames, repeat(None, NEIGHBOURS)):
        window.append(newest)
        if frame := window[NEIGHBOURS]:
            others = (window[NEIGHBOURS + sign * step] for step in range(1, NEIGHBOURS + 1) for sign in (1, -1))
            yield frame, [other for other in others if other and close_in_time(frame, other)]
