"""A whole training run, from sources to a model folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from hfd_ros.errors import HfdError
from hfd_ros.files import new_folder
from hfd_ros.model.card import CARD, open_model
from hfd_ros.model.save import write_model
from hfd_ros.model.student import Student
from hfd_ros.model.weights import load_student
from hfd_ros.training.cache import SampleSet, sample_set
from hfd_ros.training.recipe import Recipe
from hfd_ros.training.trainer import train, validate

HELD_OUT_SHARE = 0.1


def train_model(
    sources: Sequence[str], validation: str | None, recipe: Recipe, cache: Path, out: Path, overwrite: bool = False
) -> tuple[dict[str, float], dict[str, float]]:
    """Writes the model to `out`, and returns its validation errors before and after."""
    if validation in sources:
        raise HfdError(f"{validation} is given for both training and validation; give it once")
    if overwrite and out.is_dir() and any(out.iterdir()) and not (out / CARD).is_file():
        raise HfdError(f"{out} is not a model folder, so it is not replaced; name another with --out")
    torch.manual_seed(recipe.seed)
    trained_on = recipe.trained_on or ", ".join(Path(source).name for source in sources)
    if recipe.start_from:
        parent = open_model(recipe.start_from)
        student, licence = load_student(parent), parent.card.licence
        trained_on = f"{parent.card.trained_on} Then fine-tuned on {trained_on}"
    else:
        student, licence = Student(recipe.architecture), "that of its training data"

    with new_folder(out, overwrite) as draft:
        sets = [sample_set(source, cache, recipe.simulated_scenes, recipe.seed) for source in sources]
        if validation:
            held_out = sample_set(validation, cache, recipe.simulated_scenes, recipe.seed).files
        else:
            sets[0], held_out = _split(sets[0])
        before = validate(student, held_out)
        train(student, sets, recipe)
        after = validate(student, held_out)
        settings = recipe.model_dump(mode="json", exclude={"architecture", "licence", "trained_on", "start_from"})
        write_model(student, draft, recipe.licence or licence, trained_on, {"recipe": settings, "validation": after})
    return before, after


def _split(whole: SampleSet) -> tuple[SampleSet, Sequence[Path]]:
    """The end of a recording is held out, since neighbouring frames are nearly the same."""
    count = max(round(HELD_OUT_SHARE * len(whole.files)), 1)
    if count == len(whole.files):
        raise HfdError("the first source has a single view, so none can be held out; give --validate")
    return replace(whole, files=whole.files[:-count]), whole.files[-count:]
