"""How the C library hands out memory."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def reuse_large_buffers() -> None:
    """glibc returns each freed image and cloud to the kernel, and faulting one in again costs more than filling it.

    This holds for the whole process, so only programs call it.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 256 << 20), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def expect_buffers(total_bytes: int) -> None:
    """What a library may do instead: glibc keeps twice the largest block that it has seen freed, up to 32 MB."""
    bytes(min(total_bytes, 31 << 20))


def return_free_memory() -> None:
    """For after rare, large work such as compiling: glibc does not hand back by itself the blocks that it left free."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
