"""The reference: eager PyTorch in float32, on the GPU if there is one."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from hfd_ros.backends.interface import HostMaps, Maps, Runner, Window
from hfd_ros.model.card import Model
from hfd_ros.model.inputs import Inputs, allocate
from hfd_ros.model.student import Student, to_pixels
from hfd_ros.model.weights import load_student


def start(model: Model) -> "TorchBackend":
    return TorchBackend(load_student(model), best_device())


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def full_float32(*, tune: bool = False) -> AbstractContextManager[None]:
    """Keeps cuDNN from rounding float32 to TF32, whose steps are 6 cm at 64 m."""
    flags: AbstractContextManager[None] = torch.backends.cudnn.flags(enabled=True, benchmark=tune, allow_tf32=False)
    return flags


class TorchBackend:
    skips_rows = False

    def __init__(self, student: Student, device: str | torch.device) -> None:
        self._student, self._device = student.to(device), torch.device(device)

    def runner(self, height: int, width: int) -> "_Runner":
        return _Runner(self._student, self._device, allocate(height, width, self._student.architecture.cell_px))


@dataclass
class _Runner(Runner):
    student: Student
    device: torch.device
    inputs: Inputs

    def run(self, window: Window) -> Maps:
        with torch.no_grad(), full_float32():
            cells = self.student(*(torch.from_numpy(array)[None].to(self.device) for array in self.inputs))
        maps = to_pixels(torch.cat(cells), self.student.architecture.cell_px)
        return HostMaps(maps[:, : window.height, : window.width].contiguous().cpu().numpy())
