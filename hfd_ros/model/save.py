"""Writes a model folder that every backend loads."""

import copy
import json
import struct
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx.external_data_helper import set_external_data
from safetensors.torch import save

from hfd_ros.backends.torch_backend import TorchBackend
from hfd_ros.files import new_folder
from hfd_ros.framing import Framer
from hfd_ros.model.card import GRAPH, PROBE, WEIGHTS, Card, checksums
from hfd_ros.model.export import to_onnx
from hfd_ros.model.probe import write_probe
from hfd_ros.model.student import Student


def save_model(student: Student, folder: Path, *, licence: str, trained_on: str, training: dict[str, Any]) -> None:
    """The trunk's weights are stored in float16, and the probe is answered with them as stored."""
    stored = copy.deepcopy(student).cpu().eval()
    stored.trunk.to(torch.float16, memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    with new_folder(folder) as draft:
        weights = save(stored.state_dict())
        (draft / WEIGHTS).write_bytes(weights)
        graph = to_onnx(stored)
        _share_weights(graph, weights)
        (draft / GRAPH).write_bytes(graph.SerializeToString())
        reference = Framer(TorchBackend(stored.float(), "cpu"), student.architecture.cell_px)
        write_probe(draft / PROBE, lambda *frame: reference.complete(*frame).dense)
        Card(student.architecture, licence, trained_on, training, checksums(draft)).write(draft)


def _share_weights(graph: onnx.ModelProto, safetensors: bytes) -> None:
    """Point the graph at the bytes in the weights file, which halves the folder."""
    (header_size,) = struct.unpack_from("<Q", safetensors)
    header = json.loads(safetensors[8 : 8 + header_size])
    for tensor in graph.graph.initializer:
        if tensor.name in header:
            start, stop = (8 + header_size + offset for offset in header[tensor.name]["data_offsets"])
            if safetensors[start:stop] == tensor.raw_data:
                set_external_data(tensor, WEIGHTS, start, stop - start)
                tensor.ClearField("raw_data")
