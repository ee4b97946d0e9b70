"""Replays a network as a CUDA graph: what the cuda and tensorrt backends share."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hfd_ros.arrays import Float32, Index, UInt8
from hfd_ros.backends.interface import DENSE, DEPTH, HostMaps, Maps, Runner, Window
from hfd_ros.backends.parallel_load import load_in_parallel
from hfd_ros.errors import HfdError
from hfd_ros.model.inputs import Inputs, layout

Network = Callable[[Sequence[Tensor]], Tensor]  # a batch of one of each input -> (3, H, W) maps

ALIGNMENT_BYTES = 256  # what TensorRT asks of an address
# Results that a caller may hold before further ones are copied out, which bounds pinned and device memory.
MAX_LENT = 4


def require_gpu() -> torch.device:
    if not torch.cuda.is_available():
        raise HfdError(f"torch {torch.__version__} sees no GPU (it was built for CUDA {torch.version.cuda})")
    return torch.device("cuda", torch.cuda.current_device())


@contextmanager
def naming_out_of_memory(height: int, width: int) -> Iterator[None]:
    try:
        yield
    except torch.cuda.OutOfMemoryError as error:
        raise HfdError(f"the GPU is out of memory at {width}x{height}; free some, or use smaller images") from error


class GraphRunner(Runner):
    """Only the trusted depth is downloaded with each frame. The other maps come when they are read."""

    def __init__(self, network: Network, height: int, width: int, cell_px: int, stream: torch.cuda.Stream) -> None:
        self._network, self._stream = network, stream  # the graph points into whatever the network owns
        self._slots: list[_Slot] = []
        self._downloaded = torch.cuda.Event()  # type: ignore[no-untyped-call]
        with naming_out_of_memory(height, width), torch.no_grad(), torch.cuda.stream(stream):
            host, fields = _packed(height, width, cell_px, torch.device("cpu"))
            device, on_device = _packed(height, width, cell_px, stream.device)
            self.inputs = Inputs(*(field[0].numpy() for field in fields))
            # The image and the sparse depth lead the block. They are most of it, and are sent ahead.
            ahead = fields[2].data_ptr() - host.data_ptr()
            self._sent_ahead = device[:ahead], host[:ahead]
            network(on_device)  # compiles and tunes, which a capture cannot
            stream.synchronize()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                device[ahead:].copy_(host[ahead:], non_blocking=True)
                self._maps = network(on_device)

    def load(self, rgb: UInt8, uvz: Float32, top: int) -> None:
        load_in_parallel(rgb, uvz, self.inputs, top, self._send_ahead)

    def _send_ahead(self) -> None:
        device, host = self._sent_ahead
        with torch.cuda.stream(self._stream):
            device.copy_(host, non_blocking=True)

    def run(self, window: Window) -> Maps:
        height, width = window.height, window.width
        with naming_out_of_memory(height, width), torch.cuda.stream(self._stream):
            self._graph.replay()
            maps, slot = self._maps[:, :height, :width], self._free_slot()
            if slot is None:
                return HostMaps(maps.contiguous().cpu().numpy())
            depth = slot.host[: height * width].view(height, width).copy_(maps[DEPTH], non_blocking=True).numpy()
            self._downloaded.record(self._stream)
            slot.borrower = weakref.ref(depth)
            result = _DeviceMaps(depth, slot.device[: maps.numel()].view(maps.shape).copy_(maps), self._stream)
        self._downloaded.synchronize()
        return result

    def _free_slot(self) -> "_Slot | None":
        for slot in self._slots:
            if slot.borrower() is None:
                return slot
        if len(self._slots) == MAX_LENT:
            return None
        host = torch.empty(self._maps[DEPTH].numel(), pin_memory=True)
        self._slots.append(_Slot(host, self._maps.new_empty(self._maps.numel()), lambda: None))
        return self._slots[-1]


@dataclass
class _Slot:
    """Room for one result. It is free once the depth array, and so every view of it and its result, is gone."""

    host: Tensor
    device: Tensor
    borrower: Callable[[], Float32 | None]


@dataclass
class _DeviceMaps:
    depth: Float32
    maps: Tensor
    stream: torch.cuda.Stream

    def __getitem__(self, index: int, /) -> Float32:
        if index == DEPTH:
            return self.depth
        image = np.empty_like(self.depth)
        with torch.cuda.stream(self.stream):
            torch.from_numpy(image).copy_(self.maps[index])
        return image

    def dense_at(self, pixels: Index) -> Float32:
        with torch.cuda.stream(self.stream):
            return self.maps[DENSE].take(torch.from_numpy(pixels).to(self.maps.device)).cpu().numpy()


def _packed(height: int, width: int, cell_px: int, device: torch.device) -> tuple[Tensor, list[Tensor]]:
    """One block of bytes, and in it a batch of one of each input."""
    fields = [(shape, getattr(torch, dtype)) for shape, dtype in layout(height, width, cell_px)]
    sizes = [int(np.prod(shape)) * dtype.itemsize for shape, dtype in fields]
    rooms = [-(-size // ALIGNMENT_BYTES) * ALIGNMENT_BYTES for size in sizes]
    block = torch.zeros(sum(rooms), dtype=torch.uint8, device=device, pin_memory=device.type == "cpu")
    parts = zip(torch.split(block, rooms), sizes, fields, strict=True)
    return block, [part[:size].view(dtype).view(1, *shape) for part, size, (shape, dtype) in parts]
