"""A training run's settings. The defaults fine-tune the shipped model; a recipe file overrides any of them."""

# ruff: noqa: RUF009  # the default sections are frozen, so recipes can share them

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hfd_ros.errors import HfdError
from hfd_ros.io.yaml_file import read_mapping
from hfd_ros.model.card import SIDE_MULTIPLE_PX, Architecture
from hfd_ros.settings import NOT_NEGATIVE, POSITIVE, Settings, setting, settings_from
from hfd_ros.training.loss_settings import Distillation, LossWeights, Photometric, Topology

_SHARE = (0, 1)


@dataclass(frozen=True)
class Mix(Settings):
    """How often each kind of source is drawn from, relative to the other kinds that are given."""

    recorded: float = setting(0.3, limits=POSITIVE)
    rgbd: float = setting(0.1, limits=POSITIVE)
    simulated: float = setting(0.6, limits=POSITIVE)


@dataclass(frozen=True)
class Augmentation(Settings):
    farthest_of: int = setting(1, "a crop is centred on the farthest of this many random returns", limits=POSITIVE)
    # Outdoors, a real LiDAR's outlines are wider than the camera's, and a little beside them.
    slip_px: float = setting(0.0, "the deviation of the image's shift against its depth", limits=NOT_NEGATIVE)
    widened_share: float = setting(0.0, "of the crops with exact depth", limits=_SHARE)
    pasted_share: float = setting(0.0, "of all crops", limits=_SHARE)
    rain_share: float = setting(0.0, "of all crops", limits=_SHARE)
    night_share: float = setting(0.01, "of all crops", limits=_SHARE)


@dataclass(frozen=True)
class Recipe(Settings):
    teacher: str = setting("auto", "or exact, none, a hub name, or a folder of a model or maps")
    max_views: int = setting(600, "labelled per recording without ground truth", limits=POSITIVE)
    loss: LossWeights = setting(LossWeights())
    thin_weight: float = setting(1.0, "the most that a pixel on or beside a thin thing counts", limits=(1, math.inf))
    distillation: Distillation = setting(Distillation())
    topology: Topology = setting(Topology())
    photometric: Photometric = setting(Photometric())
    start_from: str | None = setting("default", "a model; null starts from scratch with `architecture`")
    start_share: float = setting(0.0, "of the starting weights in those that are validated and kept", limits=_SHARE)
    architecture: Architecture = setting(Architecture())
    licence: str | None = setting(None, "unset: that of the model started from")
    trained_on: str | None = setting(None, "unset: the names of the sources")
    steps: int = setting(2000, limits=POSITIVE)
    checkpoint_steps: int = setting(250, "between checkpoints, each with a validation", limits=POSITIVE)
    batch: int = setting(8, "in each process", limits=POSITIVE)
    crop_px: tuple[int, int] = setting((128, 256), "height and width", limits=POSITIVE)
    learning_rate: float = setting(3e-4, limits=POSITIVE)
    weight_decay: float = setting(0.02, limits=NOT_NEGATIVE)
    simulated_scenes: int = setting(100, limits=POSITIVE)
    mix: Mix = setting(Mix())
    augmentation: Augmentation = setting(Augmentation())
    workers: int = setting(1, "processes that load data; the batches drawn depend on it", limits=NOT_NEGATIVE)
    echo: int = setting(1, "times that each batch is used, for a GPU that outruns the workers", limits=POSITIVE)
    compile: bool = setting(False, "with torch.compile, which pays in long runs on a GPU")
    seed: int = setting(0, limits=(0, 2**32 - 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.teacher:
            raise HfdError("teacher is empty; use auto, exact, none, a hub name or a folder")
        if self.start_share and not self.start_from:
            raise HfdError(f"start_share is {self.start_share:g}, but a run from scratch has no weights to keep; use 0")
        if any(side % SIDE_MULTIPLE_PX for side in self.crop_px):
            raise HfdError(f"crop_px is {list(self.crop_px)}; use multiples of {SIDE_MULTIPLE_PX}")

    @property
    def taught(self) -> bool:
        """Whether any term of the loss uses a teacher."""
        return self.teacher != "none" and self.loss.detail + self.loss.topology > 0

    def checkpoint_due(self, steps_done: int) -> bool:
        return steps_done % self.checkpoint_steps == 0 or steps_done == self.steps

    def as_mapping(self) -> dict[str, Any]:
        """As a file holds it, with lists for tuples."""
        return dict(json.loads(json.dumps(asdict(self))))


def load_recipe(path: Path | None, **overrides: Any) -> Recipe:
    values = read_mapping(path, "recipe") if path else {}
    try:
        return settings_from(Recipe, values | overrides, strict=True)
    except HfdError as error:
        raise HfdError(f"recipe {path or 'options'}: {error}") from error
