"""DepthCompleter: the one path to the network, for nodes, commands and users' programs alike."""

import importlib
import logging
import threading
from contextlib import nullcontext
from dataclasses import replace

from numpy.typing import ArrayLike

from hfd_ros.backends.nvidia import require_driver
from hfd_ros.errors import HfdError
from hfd_ros.extras import needs_extra
from hfd_ros.framing import Completion, Framer
from hfd_ros.model.card import PROBE, Model, open_model
from hfd_ros.model.probe import check_probe
from hfd_ros.settings import BACKENDS, CompleterSettings

log = logging.getLogger("hfd_ros")


class DepthCompleter:
    """Dense metric depth from an image and the LiDAR returns projected into it.

    `model` is a shipped model's name or a model folder. `backend="auto"` takes the fastest that works
    here; one asked for by name either works or raises `HfdError`. Threads may share a completer.
    """

    def __init__(
        self,
        model: str = CompleterSettings.model,
        backend: str = CompleterSettings.backend,
        min_confidence: float = CompleterSettings.min_confidence,
    ) -> None:
        self.settings = CompleterSettings(str(model), backend, min_confidence)
        self.model = open_model(self.settings.model)
        self.backend, self.framer = _first_working(self.model, self.settings)
        self._lock = threading.Lock()

    @property
    def min_confidence(self) -> float:
        """The confidence above which `depth` is given. It may be changed between frames."""
        return self.settings.min_confidence

    @min_confidence.setter
    def min_confidence(self, value: float) -> None:
        self.settings = replace(self.settings, min_confidence=value)
        self.framer.min_confidence = value

    def complete(self, rgb: ArrayLike, sparse_depth: ArrayLike, intrinsics: ArrayLike) -> Completion:
        """From (H, W, 3) uint8, (H, W) metres with 0 or NaN for no return, and (3, 3) intrinsics."""
        with self._lock:
            return self.framer.complete(rgb, sparse_depth, intrinsics)

    def warm_up(self, height: int, width: int) -> None:
        """Do now the compiling that the first frame of this size would wait for."""
        with self._lock:
            self.framer.warm_up(height, width)


def _first_working(model: Model, settings: CompleterSettings) -> tuple[str, Framer]:
    failures: list[str] = []
    for name in BACKENDS if settings.backend == "auto" else [settings.backend]:
        try:
            framer = _start(name, model, settings.min_confidence)
        except Exception as error:  # each runtime raises types of its own
            cause = str(error) if isinstance(error, HfdError) else f"{type(error).__name__}: {str(error).strip()}"
            failures.append(f"{name}: {cause}")
            continue
        log.info("using the %s backend%s", name, f" (not {'; not '.join(failures)})" if failures else "")
        return name, framer
    raise HfdError(f"cannot start the backend. {'; '.join(failures)}")


def _start(name: str, model: Model, min_confidence: float) -> Framer:
    if name in ("tensorrt", "cuda"):
        require_driver()
    with needs_extra({"torch": "cuda"}.get(name, name)) if name != "openvino" else nullcontext():
        backend = importlib.import_module(f"hfd_ros.backends.{name}_backend").start(model)
    framer = Framer(backend, min_confidence)
    check_probe(model.folder / PROBE, lambda *frame: framer.complete(*frame).dense)
    return framer
