"""A student's errors on the views that are held out."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from hfd_ros.backends.framing import Framer, NetworkOutput
from hfd_ros.backends.torch_backend import TorchBackend
from hfd_ros.compute.arrays import Float32, Mask, UInt8
from hfd_ros.errors import HfdError
from hfd_ros.evaluation.metrics import Metrics, depth_errors, mean_over_frames
from hfd_ros.geometry.projection import rasterize
from hfd_ros.io.pictures import colorize_depth, overlay_sweep
from hfd_ros.model.student import Student
from hfd_ros.settings import CompleterSettings
from hfd_ros.training.data.augment import augment
from hfd_ros.training.data.split import HeldOut
from hfd_ros.training.data.thinning import thinned, without
from hfd_ros.training.sample import Sample

MAX_VIEWS = 40  # of each source


def as_stored(student: Student) -> Student:
    """A copy with the float16 rounding of a model folder."""
    stored = copy.deepcopy(student)
    stored.trunk.half().float()
    return stored


def averaged(student: Student, start: Student, share: float) -> Student:
    """A copy with that share of the start's weights, which keeps what fine-tuning forgets (Wortsman et al. 2022)."""
    mean = copy.deepcopy(student)
    for weights, first in zip(mean.parameters(), start.parameters(), strict=True):
        weights.detach().lerp_(first.detach(), share)
    return mean


def validate(student: Student, held_out: HeldOut) -> tuple[Metrics, UInt8]:
    """RMSE and MAE, per view and then averaged, over the labels within the LiDAR's range; and the first's picture."""
    framer = Framer(TorchBackend(student, student.doubt.device), CompleterSettings.min_confidence)
    rows, picture = [], None
    for sample, sparse_m in _views(held_out.files):
        farthest_m = np.max(sparse_m, where=np.isfinite(sparse_m), initial=0)
        if (known := (sample.truth_m > 0) & (sample.truth_m <= farthest_m)).any():
            result = framer.complete(sample.rgb, sparse_m, sample.intrinsics)
            rows.append(depth_errors(result.dense[known], sample.truth_m[known]))
            picture = _picture(sample, sparse_m, result, known) if picture is None else picture
    if picture is None:
        raise HfdError(
            f"none of the {len(held_out.files)} validation views of {held_out.name} has a label within the LiDAR's "
            "range; check it with hfd doctor, or name other data with --validate"
        )
    mean = mean_over_frames(rows)
    return {name: mean[name] for name in ("rmse_mm", "mae_mm")}, picture


def score(errors: Sequence[Metrics], start: Sequence[Metrics]) -> float:
    """Each source's RMSE relative to its start, averaged, so that a room counts as much as a road. Lower is better."""
    pairs = zip(errors, start, strict=True)
    # The millimetre keeps a source that starts without any error from dividing by zero.
    return fmean(max(now["rmse_mm"], 1) / max(then["rmse_mm"], 1) for now, then in pairs)


def _views(files: Sequence[Path]) -> Iterator[tuple[Sample, Float32]]:
    """Evenly spaced samples, each with its input."""
    for file in files[:: -(-len(files) // MAX_VIEWS)]:
        sample = Sample.load(file)
        returns, rng = sample.returns[:, :3], np.random.default_rng(0)
        if sample.self_labelled:
            returns = thinned(sample.returns, rng, always=True)
            sample = replace(sample, truth_m=without(sample.truth_m, returns))
        elif not len(returns):
            rgb, returns, truth_m, *_ = augment(sample, sample.truth_m.shape, rng)
            sample = replace(sample, rgb=rgb, truth_m=truth_m)
        yield sample, rasterize(returns, *sample.truth_m.shape)


def _picture(sample: Sample, sparse_m: Float32, result: NetworkOutput, known: Mask) -> UInt8:
    """From the top: the image with its returns, the depth that would be published, and the labels."""
    near_m, far_m = 0.9 * float(sample.truth_m[known].min()), 1.1 * float(sample.truth_m[known].max())
    depths = (colorize_depth(depth_m, near_m, far_m) for depth_m in (result.depth, sample.truth_m))
    return np.vstack([overlay_sweep(sample.rgb, sparse_m, near_m, far_m), *depths])
