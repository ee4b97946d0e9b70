"""Whole runs of a tiny student. Most take the weights where they would be written, since the export is slow."""

import json
import os
import resource
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hfd_ros import DepthCompleter, HfdError
from hfd_ros.backends.framing import Framer
from hfd_ros.backends.torch_backend import TorchBackend
from hfd_ros.cli import main
from hfd_ros.geometry.projection import project
from hfd_ros.model.card import open_model
from hfd_ros.model.student import Student
from hfd_ros.model.weights import load_student
from hfd_ros.sources.bag.writer import new_bag
from hfd_ros.sources.settings import BagSettings
from hfd_ros.sources.sim import SimSource
from hfd_ros.sources.sim.lidar import Lidar
from hfd_ros.training import save, trainer
from hfd_ros.training.checkpoint import read_checkpoint
from hfd_ros.training.data import loader
from hfd_ros.training.data.cache import SampleSet
from hfd_ros.training.data.split import HeldOut, split
from hfd_ros.training.recipe import Recipe
from hfd_ros.training.settings import TrainingSettings
from hfd_ros.training.validation import score, validate

TINY = {"cell_px": 8, "widths": [16, 16, 16], "depths": [1, 1, 1], "patch_width": 16, "detail_levels": 1}
RECIPE = {
    "start_from": None,
    "architecture": TINY,
    "teacher": "none",
    "learning_rate": 3e-3,
    "steps": 12,
    "checkpoint_steps": 4,
    "batch": 2,
    "crop_px": [64, 64],
    "workers": 0,
}
DRIVE = {"frames": 5, "width": 160, "height": 96, "lidar": Lidar(32, top_deg=22.5, bottom_deg=-22.5)}


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Here and in child processes alike, since sums depend on the number of threads."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


class Job:
    def __init__(self, samples, folder):
        self.samples, self.out, self._recipe = samples, folder / "model", folder / "recipe.yaml"
        self.checkpoint, self._cache = folder / "model.run/checkpoint.safetensors", str(folder / "cache")

    def command(self, source=None, **keys):
        self._recipe.write_text(json.dumps(RECIPE | keys))
        options = "--recipe", self._recipe, "--out", self.out, "--cache", self._cache
        return ["train", *map(str, (source or self.samples, *options))]

    def train(self, watch=lambda _: True, **keys):
        self.command(**keys)
        settings = TrainingSettings((str(self.samples),), str(self.out), recipe=str(self._recipe), cache=self._cache)
        return trainer.train_model(settings, BagSettings(), watch)


@pytest.fixture
def job(samples, tmp_path):
    return Job(samples, tmp_path)


@pytest.fixture
def models(monkeypatch):
    """What each finished run would have written, and its last checkpoint's tensors."""
    found = []

    def keep(student, _ranges, folder, licence, trained_on, training):
        state = read_checkpoint(folder.parents[1] / "model.run/checkpoint.safetensors")[1]
        found.append(SimpleNamespace(weights=student.state_dict(), state=state, trained_on=trained_on, **training))

    monkeypatch.setattr(save, "write_model", keep)
    return found


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def curves(job):
    return EventAccumulator(str(job.checkpoint.parent)).Reload()


def test_hfd_train_writes_a_better_model_that_every_backend_loads(job, capsys):
    command = job.command(steps=120, checkpoint_steps=40, batch=8, echo=2)
    assert main(command) == 0
    before, after = (float(line.split()[2]) for line in capsys.readouterr().out.splitlines()[:2])
    assert after < 0.9 * before
    card = json.loads((job.out / "card.json").read_text())
    assert card["trained_on"].startswith(job.samples.name)
    assert card["training"]["recipe"]["steps"] == 120
    assert str(job.out.parents[1]).encode() not in b"".join(file.read_bytes() for file in job.out.iterdir())
    for backend in ("openvino", "torch"):
        assert DepthCompleter(job.out, backend).model.card.architecture.cell_px == 8
    stored, _ = validate(load_student(open_model(str(job.out))), HeldOut("", sorted(job.samples.iterdir())[-2:]))
    assert stored["rmse_mm"] == pytest.approx(card["training"]["validation"]["rmse_mm"], abs=0.06)
    assert [point.step for point in curves(job).Scalars("validation/relative_rmse")] == [0, 40, 80, 120]
    assert curves(job).Images(job.samples.name)[-1].height == 3 * 96
    assert not job.checkpoint.exists()

    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err


def test_a_killed_run_resumes_and_reaches_the_same_weights(job, models, capsys):
    command = job.command(steps=40, workers=1)
    with subprocess.Popen([sys.executable, "-m", "hfd_ros", *command], stderr=subprocess.DEVNULL) as process:
        while not job.checkpoint.exists():
            assert process.poll() is None
            time.sleep(0.005)
        assert main(command) == 1
        process.kill()
    assert "another run is using" in capsys.readouterr().err
    time.sleep(1)  # TensorBoard orders its files by the second in their names; a real start takes longer than that
    assert main(command) == 0
    assert "resuming after step" in capsys.readouterr().err
    assert [point.step for point in curves(job).Scalars("loss/total")] == list(range(1, 41))
    assert main(command) == 0
    assert "resuming" not in capsys.readouterr().err
    assert same(models[0].state, models[1].state)
    assert same(models[0].weights, models[1].weights)


def test_a_run_stopped_between_checkpoints_resumes_with_its_echoes(job, models, monkeypatch):
    monkeypatch.setattr(loader, "ECHO_GAP", 2)
    job.train(echo=2)
    for step in (1, 9):
        assert f"stopped after step {step} of 12" in job.train(lambda now, step=step: now.step < step, echo=2)[0]
    job.train(echo=2)
    assert same(models[0].state, models[1].state)


def test_training_in_place_takes_the_steps_of_a_whole_run(job, models):
    job.train()
    recipe = Recipe(**RECIPE)
    torch.manual_seed(recipe.seed)
    student = Student(recipe.architecture)
    trainer.train(student, [split(SampleSet("recorded", sorted(job.samples.iterdir())), "")[0]], recipe)
    assert all(torch.equal(models[0].state[f"weights/student.{name}"], now) for name, now in student.named_parameters())


def test_two_processes_share_their_gradients(job, models, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import os, sys, safetensors.torch\n"
        "from hfd_ros.cli import main\n"
        "from hfd_ros.training import save, trainer\n"
        "student = trainer.load_student(trainer.open_model('lite'))\n"
        "trainer.load_student, save.write_model = lambda _: student, lambda *_: None\n"
        "status = main(sys.argv[1:])\n"
        "weights = {f'weights/student.{name}': now.contiguous() for name, now in student.named_parameters()}\n"
        "safetensors.torch.save_file(weights, os.environ['RANK'])\n"
        "sys.exit(status)\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    command = job.command(start_from="lite")
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *group, script, *command],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout.count("wrote")) == (0, 1), done.stderr
    first, second = (load_file(tmp_path / rank) for rank in "01")
    assert same(first, second)
    assert main(command) == 0
    assert not same(first, {name: models[0].state[name] for name in first})  # the second had batches of its own


def test_the_best_weights_are_kept_and_not_the_last(job, models, monkeypatch):
    rmses, seen = iter([100.0, 95, 80, 90]), []

    def scripted(student, held_out):
        seen.append({name: weights.clone() for name, weights in student.state_dict().items()})
        return {"rmse_mm": next(rmses), "mae_mm": 1.0}, validate(student, held_out)[1]

    monkeypatch.setattr(trainer, "validate", scripted)
    job.train(lambda now: now.step < 9)
    assert "step 8 of 12" in job.train()[2]
    assert (models[0].step, models[0].validation["rmse_mm"]) == (8, 80)
    assert same(models[0].weights, seen[2])
    assert not same(seen[2], seen[3])


def test_the_model_keeps_its_share_of_the_starting_weights_across_a_stop(job, models, monkeypatch):
    rmses, picture = iter([100.0, 90, 80]), np.zeros((2, 2, 3), np.uint8)
    monkeypatch.setattr(trainer, "validate", lambda *_: ({"rmse_mm": next(rmses), "mae_mm": 1.0}, picture))
    for last in (5, 99):
        job.train(lambda now, last=last: now.step < last, start_from="lite", start_share=0.25, steps=8)
    for name, first in load_student(open_model("lite")).state_dict().items():
        trained = models[0].state[f"weights/student.{name}"]
        assert not torch.equal(first, trained)
        torch.testing.assert_close(models[0].weights[name], 0.25 * first + 0.75 * trained, rtol=1e-3, atol=1e-7)


def test_a_run_that_only_does_harm_hands_back_the_starting_weights(job, models):
    lines, lite = job.train(start_from="lite", learning_rate=0.5, steps=4), open_model("lite")
    assert lines[0].split()[1:] == lines[1].split()[1:]
    assert "the starting weights, unchanged" in lines[2]
    assert same(models[0].weights, load_student(lite).state_dict())
    assert models[0].trained_on == lite.card.trained_on


def test_each_validation_source_counts_by_its_own_start(job, models, blocks, tmp_path, capsys):
    start = [{"rmse_mm": 4000}, {"rmse_mm": 100}]
    assert score([{"rmse_mm": 3600}, {"rmse_mm": 130}], start) == pytest.approx(1.1)
    road, room = str(tmp_path / "road"), str(tmp_path / "room")
    for seed, folder in enumerate((road, room), 30):
        blocks(seed).save(Path(folder, "0.npz"))
    assert main([*job.command(), "--validate", road, "--validate", room]) == 0
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[:4]] == ["road", "road", "room", "room"]
    assert main([*job.command(), "--validate", f"{job.samples}/"]) == 1
    assert "both training and validation" in capsys.readouterr().err


def test_a_loss_that_is_not_a_number_stops_the_run_with_the_checkpoint_whole(job, monkeypatch):
    monkeypatch.setattr(trainer, "learning_rate", lambda step, _: 1e-3 if step < 5 else float("nan"))
    with pytest.raises(HfdError, match=r"the loss is nan in .* at step 7.*learning_rate.* holds step 4"):
        job.train()
    notes, tensors = read_checkpoint(job.checkpoint)
    assert notes.step == 4
    assert all(tensor.isfinite().all() for tensor in tensors.values())
    # The loss is taken before the update, so it does not show what the last step before a checkpoint did.
    monkeypatch.setattr(trainer, "learning_rate", lambda step, _: 1e-3 if step < 7 else float("nan"))
    with pytest.raises(HfdError, match=r"not finite after step 8.* holds step 4"):
        job.train()
    assert not job.out.exists()


def test_a_failed_write_stops_the_run_with_the_checkpoint_whole(job, models):
    """A limit on the size of files cuts the write short, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(now):
        if now.step == 5:
            resource.setrlimit(resource.RLIMIT_FSIZE, (job.checkpoint.stat().st_size - 1000, limits[1]))
        return True

    try:
        with pytest.raises(HfdError, match=r"cannot write to .*File too large.* holds step 4"):
            job.train(fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(job.checkpoint.parent.glob(".partial-*"))
    job.train()
    job.train()
    assert same(models[0].state, models[1].state)


def test_the_checkpoint_of_another_run_is_neither_resumed_nor_overwritten(job, tmp_path):
    job.train(lambda now: now.step < 2)
    content = job.checkpoint.read_bytes()
    with pytest.raises(HfdError, match="steps was 12 and is 13"):
        job.train(steps=13)
    job.samples = shutil.copytree(job.samples, tmp_path / "moved")
    assert "stopped after step 2" in job.train(lambda _: False)[0]
    shutil.copy(job.samples / "000001.npz", job.samples / "000000.npz")
    with pytest.raises(HfdError, match="the training data differs"):
        job.train()
    assert job.checkpoint.read_bytes() == content


def test_a_damaged_sample_is_named_without_the_workers_traceback(tmp_path):
    (file := tmp_path / "0.npz").write_text("not a sample")
    recipe = Recipe(**RECIPE | {"workers": 1})
    with pytest.raises(HfdError, match=f"^{file} is not a readable sample"):
        trainer.train(Student(recipe.architecture), [SampleSet("recorded", [file])], recipe)


def test_only_a_model_folder_is_overwritten(samples, capsys):
    assert main(["train", str(samples), "--teacher", "none", "--out", str(samples), "--overwrite"]) == 1
    assert "not a model folder" in capsys.readouterr().err
    assert len(list(samples.iterdir())) == 20


def test_the_starting_model_is_not_overwritten(samples, tmp_path, capsys):
    start = shutil.copytree(open_model("lite").folder, tmp_path / "start")
    (recipe := tmp_path / "recipe.yaml").write_text(f"start_from: {start}")
    assert main(["train", str(samples), "--recipe", str(recipe), "--out", str(start), "--overwrite"]) == 1
    assert "holds the input" in capsys.readouterr().err


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """Five frames, with neither truth nor odometry."""
    folder = tmp_path_factory.mktemp("bag")
    with new_bag(folder) as writer:
        for frame in SimSource(**DRIVE).frames(["front"]):
            writer.write_transforms(replace(frame, world_from_lidar=None))
            writer.write_sweep("/points", frame)
            writer.write_image("", frame.views["front"], frame.views["front"].rgb)
    return folder


def test_the_anchor_holds_back_the_trust_in_the_sky_that_a_bag_teaches(job, bag, models):
    frame, trust = next(SimSource(**DRIVE).frames(["front"])), {}
    view, student = frame.views["front"], load_student(open_model("lite"))
    sparse_m = project(frame.points_m, view.camera_from_lidar, view.camera)
    for anchor in (1, 0):
        assert main(job.command(bag, start_from="lite", steps=30, checkpoint_steps=30, loss={"anchor": anchor})) == 0
        student.load_state_dict({name: models[-1].state[f"weights/student.{name}"] for name in student.state_dict()})
        confidence = Framer(TorchBackend(student, "cpu")).complete(view.rgb, sparse_m, view.camera.k).confidence
        trust[anchor] = confidence[np.isinf(view.truth_m)].mean()
    assert trust[1] < 0.85 * trust[0], trust


def test_a_bag_of_five_frames_trains(job, bag, models, capsys):
    assert main(job.command(bag)) == 0
    assert "only 5 views" in capsys.readouterr().err
    assert models[0].state["step/student.doubt"] == 12


@pytest.mark.parametrize(
    ("options", "named"),
    [(["--time-offset", "100"], ("no usable frame", "--time-offset")), (["--camera", "rear"], ("'rear'",))],
)
def test_a_bag_without_a_usable_frame_says_why(job, bag, capsys, options, named):
    assert main([*job.command(bag), *options]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert all(words in message for words in named), message
    assert not job.checkpoint.parent.exists()
