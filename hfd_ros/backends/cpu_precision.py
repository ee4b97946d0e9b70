"""Rewrites the float16 part of a model's graph in the fastest types that this processor has."""

import json
import platform
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfd_ros.backends.cpu_float import streamline
from hfd_ros.backends.openvino_library import ov
from hfd_ros.model.card import RANGES_KEY, Ranges

ops = ov.opset13
# Seven bits: without VNNI, two products of a byte and a weight are added in 16 bits, and eight would overflow that.
_WEIGHT_STEPS = 63


def lower_precision(graph: Any, has_bfloat16: bool) -> None:
    """Bytes on x86 if the model says what ranges they must span; else bfloat16, if there is any."""
    key = ["framework", RANGES_KEY]
    ranges = json.loads(graph.get_rt_info(key).astype(str)) if graph.has_rt_info(key) else {}
    if ranges and platform.machine() == "x86_64":
        _to_bytes(graph, ranges, has_bfloat16)
    elif has_bfloat16:
        _replace_half(graph, ov.Type.bf16)


def _replace_half(graph: Any, element: Any) -> None:
    for node in graph.get_ordered_ops():
        if node.get_output_size() == 1 and node.get_output_element_type(0) == ov.Type.f16:
            if node.get_type_name() == "Convert":
                node.output(0).replace(ops.convert(node.input_value(0), element).output(0))
            elif node.get_type_name() == "Constant":
                node.output(0).replace(ops.constant(node.data.astype(np.float32), element).output(0))
    graph.validate_nodes_and_infer_types()


def _to_bytes(graph: Any, ranges: Ranges, has_bfloat16: bool) -> None:
    """Marks the rounding; OpenVINO then moves it into the layer before, and picks its integer kernels.

    A convolution without a range stays in floating point.
    """
    layers = [
        (node, node.input_value(1).get_node())
        for node in graph.get_ordered_ops()
        if node.get_type_name() == "Convolution" and node.get_output_element_type(0) == ov.Type.f16
    ]
    _replace_half(graph, ov.Type.f32)
    rounded: dict[Any, Any] = {}
    for layer, constant in layers:
        source, weights = layer.input_value(0), constant.data.astype(np.float32)
        if span := ranges.get(constant.get_friendly_name()):
            if source not in rounded:
                low, high = span
                limits = _float(low), _float(high * 127 / 128 if low else high)  # which puts zero on a step
                rounded[source] = ops.fake_quantize(source, *limits, *limits, 256)
            step = np.abs(weights).max((1, 2, 3), keepdims=True, initial=1e-9) / _WEIGHT_STEPS
            stored = ops.constant(np.rint(weights / step).astype(np.int8))
            layer.set_arguments([rounded[source], ops.multiply(ops.convert(stored, ov.Type.f32), _float(step))])
        elif has_bfloat16:
            readers = layer.output(0).get_target_inputs()
            layer.set_arguments([ops.convert(source, ov.Type.bf16), ops.constant(weights, ov.Type.bf16)])
            widened = ops.convert(layer, ov.Type.f32)
            for reader in readers:
                reader.replace_source_output(widened.output(0))
        else:
            streamline(layer, weights)
    graph.validate_nodes_and_infer_types()


def _float(values: ArrayLike) -> Any:
    return ops.constant(np.asarray(values, np.float32))
