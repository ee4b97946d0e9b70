"""The trainer. It runs in one process, or in each of those that torchrun started."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from datetime import timedelta
from itertools import chain
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import Tensor
from tqdm import tqdm

from hfd_ros.backends.torch_backend import best_device, full_float32
from hfd_ros.errors import HfdError
from hfd_ros.io.files import new_folder
from hfd_ros.model.card import open_model
from hfd_ros.model.student import Student
from hfd_ros.model.weights import load_student
from hfd_ros.sources.settings import BagSettings
from hfd_ros.training.checkpoint import Checkpoint, DivergedError, origin_of, run_folder
from hfd_ros.training.cuda_graph import GraphedStep
from hfd_ros.training.data.batches import Batches
from hfd_ros.training.data.cache import SampleSet
from hfd_ros.training.data.loader import load_batches
from hfd_ros.training.data.split import HeldOut, training_data
from hfd_ros.training.losses import Objective
from hfd_ros.training.optimiser import Optimiser, learning_rate
from hfd_ros.training.progress import Progress, summary, tensorboard_log
from hfd_ros.training.recipe import Recipe, load_recipe
from hfd_ros.training.save import check_output, write_best_model
from hfd_ros.training.settings import TrainingSettings
from hfd_ros.training.teachers.choice import TeacherChoice
from hfd_ros.training.validation import as_stored, averaged, validate

# Told of the progress from step 0, or from the step resumed. It returns false to stop the run.
Watcher = Callable[[Progress], bool]

GPU_REPORT_STEPS = 50  # reading the loss makes the host wait for the GPU

_log = logging.getLogger("hfd_ros")


def train_model(settings: TrainingSettings, bag: BagSettings, watch: Watcher = lambda _: True) -> list[str]:
    """From sources to a model folder. Returns the outcome as lines for the user; none in any process but the first."""
    recipe = load_recipe(Path(settings.recipe) if settings.recipe else None, **settings.overrides)
    parent = open_model(recipe.start_from) if recipe.start_from else None
    torch.manual_seed(recipe.seed)
    student = load_student(parent) if parent else Student(recipe.architecture)
    out, accelerator = Path(settings.out).expanduser(), new_accelerator()
    folder, is_main = Path(f"{out.resolve()}.run"), accelerator.is_main_process
    with ExitStack() as stack:
        stack.callback(accelerator.state.destroy_process_group)
        if is_main:
            check_output(out, settings, recipe, parent)
            stack.enter_context(run_folder(folder))
        with accelerator.main_process_first():  # the others then find the labels in the cache
            sets, held_out = training_data(settings, bag, recipe, TeacherChoice(folder, is_main))
        trainer = Trainer(student, sets, recipe, accelerator)
        origin = origin_of(recipe, parent, sets, held_out, accelerator.num_processes)
        checkpoint = Checkpoint(folder, origin, trainer.optimiser.state(), as_stored(student))
        trainer.fit(held_out, checkpoint, watch)
        if not is_main:
            return []
        if (step := checkpoint.notes.step) < recipe.steps:
            return [f"stopped after step {step} of {recipe.steps}; start the same run again to resume"]
        with new_folder(out, settings.overwrite) as draft:
            write_best_model(checkpoint, draft, parent, settings.sources, sets)
        checkpoint.path.unlink()
    return [*summary(checkpoint.notes, held_out), f"wrote {out}; for its curves, run tensorboard --logdir {folder}"]


def train(student: Student, sets: Sequence[SampleSet], recipe: Recipe) -> None:
    """Trains in place, with no validation and no files."""
    for _ in Trainer(student, sets, recipe, new_accelerator()).steps():
        pass


def new_accelerator() -> Accelerator:
    # The other processes wait while the first labels a long recording.
    group = InitProcessGroupKwargs(backend=None, timeout=timedelta(days=1))
    # A loss that is switched off can leave parameters without a gradient.
    sharing = DistributedDataParallelKwargs(find_unused_parameters=True)
    # The objective has its own autocast: depth and the losses must stay in float32.
    return Accelerator(cpu=best_device().type == "cpu", mixed_precision="no", kwargs_handlers=[group, sharing])


class Trainer:
    def __init__(self, student: Student, sets: Sequence[SampleSet], recipe: Recipe, accelerator: Accelerator) -> None:
        self._student, self._recipe, self._accelerator = student, recipe, accelerator
        self._batches = Batches(sets, recipe, student.architecture.cell_px)
        self._on_gpu = accelerator.device.type == "cuda"
        # A CUDA graph cannot be captured on the default stream.
        self._stream = torch.cuda.stream(torch.cuda.Stream()) if self._on_gpu else nullcontext()  # type: ignore[no-untyped-call]
        with self._stream:
            objective = Objective(student, recipe).to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.optimiser = Optimiser(objective, recipe.weight_decay)
            shared = accelerator.prepare_model(objective)
            self._start = as_stored(student)
        self._objective: Callable[..., dict[str, Tensor]] = torch.compile(shared) if recipe.compile else shared
        graphed = self._on_gpu and objective.capturable and accelerator.num_processes == 1
        self._step = GraphedStep(self.step) if graphed else self.step
        self._synchronise()

    def fit(self, held_out: Sequence[HeldOut], checkpoint: Checkpoint, watch: Watcher) -> None:
        """From the checkpoint's step to the last, or until stopped. The first process alone validates and writes."""
        recipe, accelerator, start = self._recipe, self._accelerator, checkpoint.notes.step
        if accelerator.gather(torch.tensor([start], device=accelerator.device)).unique().numel() > 1:
            raise HfdError(f"the machines see different files at {checkpoint.path}; put --out on a shared file system")
        if not accelerator.is_main_process:
            for _ in self.steps(start):
                pass
            return
        if start:
            _log.info("resuming after step %d of %d from %s", start, recipe.steps, checkpoint.path)
        with checkpoint.named_on_failure(), tensorboard_log(checkpoint.path.parent, start) as log:
            for done, losses in chain([(start, {})], self.steps(start)):
                progress = Progress(done, recipe.steps, {f"loss/{name}": value for name, value in losses.items()})
                # A stop does not validate, so the run chooses among the same weights however often it is stopped.
                if due := (recipe.checkpoint_due(done) and done > start) or done == 0:
                    progress = self._validated(progress, held_out, checkpoint)
                log(progress)
                stopping = not watch(progress)
                if (due or stopping) and done > start:
                    checkpoint.save(done)
                if stopping:
                    return

    def steps(self, start: int = 0) -> Iterator[tuple[int, dict[str, float]]]:
        """Takes the steps after the first `start`. Now and then, yields how many are done and the last one's loss."""
        recipe, accelerator = self._recipe, self._accelerator
        self._synchronise()
        batches = load_batches(self._batches, recipe, start, accelerator.process_index, accelerator.device)
        quiet = not accelerator.is_main_process
        bar = tqdm(batches, "training", recipe.steps, initial=start, mininterval=1, smoothing=0.05, disable=quiet)
        with self._stream, bar:
            for done, batch in enumerate(bar, start + 1):
                self.optimiser.rate.fill_(learning_rate(done - 1, recipe))
                terms = self._step(batch)
                if not self._on_gpu or done % GPU_REPORT_STEPS == 0 or recipe.checkpoint_due(done):
                    means = accelerator.reduce(torch.stack(list(terms.values())), "mean")
                    losses = dict(zip(terms, means.tolist(), strict=True))
                    if bad := [f"{value} in {name}" for name, value in losses.items() if not math.isfinite(value)]:
                        raise DivergedError(f"the loss is {', '.join(bad)} at step {done}", recipe)
                    bar.set_postfix(loss=(total := sum(losses.values())), refresh=False)
                    yield done, {"total": total, **losses}

    def step(self, batch: Sequence[Tensor]) -> dict[str, Tensor]:
        """One update, at the optimiser's `rate`. Returns the terms of the loss before it."""
        self.optimiser.zero_grad()
        with full_float32(tune=True):
            terms = self._objective(*batch)
            self._accelerator.backward(torch.stack(list(terms.values())).sum())
        self.optimiser.step()
        return {name: term.detach() for name, term in terms.items()}

    def _validated(self, progress: Progress, held_out: Sequence[HeldOut], checkpoint: Checkpoint) -> Progress:
        candidate = as_stored(averaged(self._student, self._start, self._recipe.start_share))
        figures, errors, pictures = dict(progress.figures), [], {}
        for source in held_out:
            row, pictures[source.name] = validate(candidate, source)
            errors.append(row)
            figures |= {f"validation/{source.name}/{key}": value for key, value in row.items()}
        figures["validation/relative_rmse"] = checkpoint.keep_if_best(candidate, progress.step, tuple(errors))
        return Progress(progress.step, progress.steps, figures, pictures)

    def _synchronise(self) -> None:
        """Until the first step the caller works on the default stream, and neither stream waits for the other."""
        if self._on_gpu:
            torch.cuda.synchronize()
