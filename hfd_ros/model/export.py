"""The student as an ONNX graph, with its mixed precision written into the graph."""

import logging
import warnings

import onnx
import torch

from hfd_ros.model.card import SIDE_MULTIPLE_PX
from hfd_ros.model.inputs import Inputs, allocate
from hfd_ros.model.student import Student

OUTPUTS = ("depth", "dense", "confidence")
OPSET = 18


def to_onnx(student: Student, size: tuple[int, int] | None = None) -> onnx.ModelProto:
    """A float16 trunk between float32 depth, for one (height, width) in multiples of 32, or for any."""
    mixed = Student(student.architecture).eval().lower_precision(torch.float16)
    mixed.load_state_dict(student.state_dict())
    example = allocate(*size or (5 * SIDE_MULTIPLE_PX, 7 * SIDE_MULTIPLE_PX), student.architecture.cell_px)
    free = torch.export.Dim.DYNAMIC
    image, slots, grid = {1: free, 2: free}, {2: free}, {2: free, 3: free}
    exporter_log = logging.getLogger("torch.onnx")
    exporter_log.setLevel(logging.ERROR)  # it warns of every optional package that is not installed
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            mixed,
            tuple(torch.from_numpy(array)[None] for array in example),
            input_names=Inputs._fields,
            output_names=OUTPUTS,
            dynamic_shapes=None if size else ((image, image, slots, slots, grid, grid, grid, None),),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter notes the source file of every node, which would publish this machine's paths.
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        item.ClearField("metadata_props")
    return model
