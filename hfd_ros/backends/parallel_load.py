"""The steps of `model.inputs.load` on several cores: one takes longer to move a frame than a GPU to complete it.

These are Numba's threads, since waking Python's takes as long as the work.
"""

import threading
from collections.abc import Callable

import numba

from hfd_ros.arrays import Float32, UInt8
from hfd_ros.model.inputs import RELATIONS, Inputs, load_returns, load_strip, relate_returns

MAX_THREADS = 8
_one_at_a_time = threading.Lock()  # Numba's simplest thread pool aborts if it is entered twice


def load_in_parallel(rgb: UInt8, uvz: Float32, inputs: Inputs, top: int, pixels_ready: Callable[[], None]) -> None:
    """Calls `pixels_ready` as soon as `inputs.image` and `inputs.sparse` are filled."""
    with _one_at_a_time:
        allowed = numba.get_num_threads()
        threads = min(allowed, MAX_THREADS)
        numba.set_num_threads(threads)
        try:
            _load_strips(rgb, threads, *inputs)
            load_returns(rgb, uvz, inputs, top)
            pixels_ready()
            _relate(*inputs)
        finally:
            numba.set_num_threads(allowed)


# A parallel loop cannot take a tuple of arrays, so each of these is given the fields one by one.
@numba.njit(cache=True, nogil=True, parallel=True)
def _load_strips(rgb, strips, a, b, c, d, e, f, g, h):  # type: ignore[no-untyped-def]
    for strip in numba.prange(strips):
        load_strip(rgb, Inputs(a, b, c, d, e, f, g, h), strip, strips)


@numba.njit(cache=True, nogil=True, parallel=True)
def _relate(a, b, c, d, e, f, g, h):  # type: ignore[no-untyped-def]
    for relation in numba.prange(RELATIONS):
        relate_returns(Inputs(a, b, c, d, e, f, g, h), relation)
