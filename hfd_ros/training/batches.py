"""Training batches, streamed from the sample cache. Each is a function of the recipe and its step alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from hfd_ros.model.inputs import Inputs, layout, load
from hfd_ros.training.augment import augment, is_dense
from hfd_ros.training.cache import Kind, SampleSet
from hfd_ros.training.recipe import Recipe
from hfd_ros.training.sample import Sample

CROPS_PER_LOAD = 8  # decoding a sample takes longer than cutting this many crops from it


class Batches(Dataset[list[Tensor]]):
    """Item `step` holds a batch of each field of `Inputs`, then of true depth, then of whether that is dense."""

    def __init__(self, sets: Sequence[SampleSet], recipe: Recipe, cell_px: int) -> None:
        self._sets, self._recipe, self._cell_px = sets, recipe, cell_px
        # A long drive repeats itself, so it counts by the root of its length.
        totals: dict[Kind, float] = defaultdict(float)
        for one in sets:
            totals[one.kind] += len(one.files) ** 0.5
        shares = np.array([getattr(recipe.mix, one.kind) * len(one.files) ** 0.5 / totals[one.kind] for one in sets])
        self._shares = shares / shares.sum()

    def __len__(self) -> int:
        return -(-self._recipe.steps // self._recipe.echo)

    def __getitem__(self, step: int) -> list[Tensor]:
        recipe, cell = self._recipe, self._cell_px
        height, width = recipe.crop_px
        fields = [*layout(height, width, cell), ((1, height, width), "float32"), ((), "float32")]
        batch = [torch.empty((recipe.batch, *shape), dtype=getattr(torch, dtype)) for shape, dtype in fields]
        *arrays, truths, dense = (tensor.numpy() for tensor in batch)
        rng = np.random.default_rng([recipe.seed, step])
        # Workers take the steps in turn. Each keeps its samples for a while, and replaces a few at every step.
        turn, worker = divmod(step, max(recipe.workers, 1))
        for slot in range(recipe.batch):
            sample = self._draw(worker, slot, (turn + slot) // CROPS_PER_LOAD)
            rgb, sparse_m, truths[slot, 0], focal_px = augment(sample, recipe.crop_px, rng)
            inputs = Inputs(*(array[slot] for array in arrays))
            inputs.scalars[:] = focal_px, 0
            load(rgb, sparse_m, inputs)
            dense[slot] = is_dense(truths[slot, 0])
        return batch

    @cached_property
    def _draw(self) -> Callable[[int, int, int], Sample]:
        @lru_cache(2 * self._recipe.batch)
        def draw(*key: int) -> Sample:
            rng = np.random.default_rng([self._recipe.seed, *key, 1])
            files = self._sets[rng.choice(len(self._sets), p=self._shares)].files
            return Sample.load(files[int(rng.integers(len(files)))])

        return draw


def single_threaded(_worker: int = 0) -> None:
    """For worker processes, which already fill the cores between them."""
    cv2.setNumThreads(0)
