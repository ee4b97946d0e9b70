"""The tuned CPU path: OpenVINO, with the trunk in low precision."""

from functools import cache
from typing import Any

import numpy as np

from hfd_ros.backends.cell_maps import CellMaps
from hfd_ros.backends.cpu_precision import lower_precision
from hfd_ros.backends.interface import DEPTH, Maps, Runner, Window
from hfd_ros.backends.openvino_library import ov
from hfd_ros.model.card import GRAPH, Model
from hfd_ros.model.inputs import Inputs, allocate


@cache
def _core() -> Any:
    """One for the process. Each swaps the signal stack, and two freed out of order leave a dangling one."""
    return ov.Core()


def start(model: Model) -> "OpenVinoBackend":
    return OpenVinoBackend(model)


class OpenVinoBackend:
    skips_rows = True

    def __init__(self, model: Model) -> None:
        self._core = _core()
        self._graph = self._core.read_model(model.folder / GRAPH)
        self._graph.remove_result(self._graph.get_results()[DEPTH])  # `CellMaps` makes it sooner from the other two
        lower_precision(self._graph, "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"))
        self._cell_px = model.card.architecture.cell_px

    def runner(self, height: int, width: int) -> "_Runner":
        inputs = allocate(height, width, self._cell_px)
        # glibc hands freed memory back to the kernel, and faulting it in again takes a third of a frame's time. It
        # keeps twice the largest block that it has seen freed, so show it one as large as all of a frame's maps.
        np.empty(min(32 * height * width, 31 << 20), np.uint8)
        # Static shapes let OpenVINO fuse the arithmetic on depth, which halves the time.
        graph = self._graph.clone()
        graph.reshape({name: [1, *array.shape] for name, array in inputs._asdict().items()})
        # The hint keeps the types as the graph has them; without it, depth too would be rounded to bfloat16.
        compiled = self._core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        return _Runner(compiled.create_infer_request(), inputs, height, width, self._cell_px)


class _Runner(Runner):
    def __init__(self, request: Any, inputs: Inputs, height: int, width: int, cell_px: int) -> None:
        self.inputs = inputs
        self._request, self._height, self._width, self._cell_px = request, height, width, cell_px
        for name, array in self.inputs._asdict().items():
            request.set_tensor(name, ov.Tensor(array[None], shared_memory=True))

    def run(self, window: Window) -> Maps:
        # Each result keeps outputs of its own, so that only the maps that are read need to be put in order.
        cell = self._cell_px
        cells = np.empty((2, 1, self._height // cell, self._width // cell, cell * cell), np.float32)
        for index, output in enumerate(cells):
            self._request.set_output_tensor(index, ov.Tensor(output, shared_memory=True))
        self._request.infer(share_outputs=True)
        return CellMaps(cells[0, 0], cells[1, 0], self.inputs.scalars[1], cell, window)
