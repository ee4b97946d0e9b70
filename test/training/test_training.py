import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hfd_ros import DepthCompleter, HfdError
from hfd_ros.cli import main
from hfd_ros.model.card import Architecture
from hfd_ros.model.student import Student
from hfd_ros.model.wavelets import filter_bank
from hfd_ros.training.augment import augment
from hfd_ros.training.batches import Batches
from hfd_ros.training.cache import sample_set
from hfd_ros.training.losses import detail_loss
from hfd_ros.training.recipe import Recipe, load_recipe
from hfd_ros.training.sample import Sample
from hfd_ros.training.trainer import train

TINY = Architecture(8, (16, 16, 16), (1, 1, 1), 16, 1)


def blocks(seed, lidar=True):
    """Coloured squares, each at its own depth."""
    rng = np.random.default_rng(seed)
    shade = rng.integers(0, 256, (4, 6)).repeat(24, 0).repeat(24, 1)
    truth = (4 + shade / 16).astype(np.float32)
    v, u = np.mgrid[2:96:6, 0:144:2].reshape(2, -1)
    returns = np.stack([u, v, truth[v, u], v // 6], 1).astype(np.float32)
    rgb = np.dstack([shade, 255 - shade, shade // 2]).astype(np.uint8)
    return Sample(rgb, np.diag([200.0, 200, 1]), returns if lidar else returns[:0], truth)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    for seed in range(20):
        blocks(seed).save(folder / f"{seed:06d}.npz")
    return folder


def test_hfd_train_writes_a_better_model_that_every_backend_loads(samples, tmp_path, capsys):
    recipe, out = tmp_path / "recipe.yaml", tmp_path / "model"
    recipe.write_text(
        "start_from: null\nlearning_rate: 3e-3\ncrop_px: [64, 64]\nworkers: 0\necho: 2\n"
        "architecture: {cell_px: 8, widths: [16, 16, 16], depths: [1, 1, 1], patch_width: 16, detail_levels: 1}\n"
    )
    command = ["train", str(samples), "--recipe", str(recipe), "--steps", "120", "--out", str(out)]
    assert main(command) == 0
    before, after = (float(line.split()[2]) for line in capsys.readouterr().out.splitlines()[:2])
    assert after < 0.9 * before
    card = json.loads((out / "card.json").read_text())
    assert (card["trained_on"], card["training"]["recipe"]["steps"]) == (samples.name, 120)
    assert str(tmp_path.parent).encode() not in b"".join(file.read_bytes() for file in out.iterdir())
    for backend in ("openvino", "torch"):
        assert DepthCompleter(out, backend).model.card.architecture == TINY

    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err


def test_only_a_model_folder_is_overwritten(samples, capsys):
    assert main(["train", str(samples), "--out", str(samples), "--overwrite"]) == 1
    assert "not a model folder" in capsys.readouterr().err
    assert len(list(samples.iterdir())) == 20


def test_a_run_is_repeatable(samples, tmp_path):
    recipe, results = Recipe(steps=4, batch=2, crop_px=(64, 64), workers=0), []
    for _ in range(2):
        torch.manual_seed(0)
        student = Student(TINY)
        train(student, [sample_set(str(samples), tmp_path, 1, 0)], recipe)
        results.append(torch.cat([parameter.flatten() for parameter in student.parameters()]))
    assert torch.equal(*results)


def test_a_batch_depends_only_on_its_step(samples, tmp_path):
    first, second = (Batches([sample_set(str(samples), tmp_path, 1, 0)], Recipe(crop_px=(64, 64)), 4) for _ in "ab")
    assert not torch.equal(first[3][0], first[4][0])
    assert all(torch.equal(a, b) for a, b in zip(first[17], second[17], strict=True))


def test_a_loss_that_is_not_finite_stops_the_run(samples, tmp_path):
    student = Student(TINY)
    student.doubt.data.fill_(torch.nan)
    with pytest.raises(HfdError, match="the loss is"):
        train(student, [sample_set(str(samples), tmp_path, 1, 0)], Recipe(steps=2, crop_px=(64, 64), workers=0))


def test_a_recording_is_labelled_once(shared_data, tmp_path):
    drive = str(shared_data / "kitti_raw/2011_09_26/2011_09_26_drive_0013_sync")
    first = sample_set(drive, tmp_path, 1, 0)
    written = [file.stat().st_mtime_ns for file in first.files]
    assert (first.kind, len(written)) == ("recorded", 10)
    assert [file.stat().st_mtime_ns for file in sample_set(drive, tmp_path, 1, 0).files] == written


@given(seed=st.integers(0, 10_000), lidar=st.booleans())
def test_augmented_returns_stay_on_their_surfaces(seed, lidar):
    rgb, sparse, truth, focal_px = augment(blocks(seed, lidar), (64, 96), np.random.default_rng(seed))
    assert (rgb.shape, sparse.shape, truth.shape) == ((64, 96, 3), (64, 96), (64, 96))
    assert (truth > 0).mean() > 0.95
    assert 130 < focal_px < 280
    both = (sparse > 0) & (truth > 0)
    assert np.median(abs(sparse[both] / truth[both] - 1)) < 0.005


def test_the_detail_loss_sees_blur_but_no_slow_error():
    teacher = torch.from_numpy(blocks(0).truth_m).log()[None, None]
    ramp = torch.linspace(0, 0.5, 144) + torch.linspace(1, 1.2, 96)[:, None]
    blurred = torch.nn.functional.avg_pool2d(teacher, 5, 1, 2, count_include_pad=False)
    assert detail_loss(teacher + ramp, teacher, filter_bank()) < 0.05 * detail_loss(blurred, teacher, filter_bank())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("stpes: 5", "stpes"),
        ("loss: {edges: 1}", "loss.edges"),
        ("architecture: {width: 3}", "architecture.width"),
        ("architecture: {cell_px: 5}", "cell_px is 5"),
        ("crop_px: [100, 256]", "100"),
        ("- a list", "mapping"),
        ("", "mapping"),
        ("steps: [", "YAML"),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, text, named):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(HfdError, match=named):
        load_recipe(tmp_path / "recipe.yaml")


@pytest.mark.parametrize("name", ["default", "lite", "open"])
def test_each_shipped_model_came_from_its_recipe(request, name):
    recipe, card = load_recipe(request.config.rootpath / f"config/recipes/{name}.yaml"), DepthCompleter(name).model.card
    assert card.training["recipe"].items() <= recipe.model_dump(mode="json").items()
    assert (card.architecture, card.licence) == (recipe.architecture, recipe.licence)
    assert card.trained_on.endswith(recipe.trained_on)
