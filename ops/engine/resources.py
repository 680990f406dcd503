"""What this machine can give a job: cores and memory."""

import ctypes
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from ..errors import WarpmillError

CACHE_LINE = 64
_SMALL = 2**16


@cache
def core_count() -> int:
    """The cores that this process may run on."""
    return os.process_cpu_count() or 1


@cache
def memory_limit() -> float:
    """Bytes: the least of the machine's memory, its container's and the address-space limit."""
    limits = [float("inf")]
    if os.name == "posix":
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_space != resource.RLIM_INFINITY:
            limits.append(address_space)
        with suppress(OSError, ValueError):  # no container, or "max"
            limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def require_memory(nbytes: int) -> None:
    """Refuse now what the system would grant lazily, and later kill the process for."""
    if nbytes > memory_limit():
        raise WarpmillError(
            f"this needs {nbytes / 1e9:,.1f} GB of memory, and {memory_limit() / 1e9:,.1f} GB"
            " is all there is"
        )


def address(array: np.ndarray) -> int:
    """`array.ctypes.data`, several times quicker: NumPy's ABI puts it right after the header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def allocate(shape: tuple[int, ...], dtype: np.dtype, nbytes: int) -> np.ndarray:
    """An empty array. A large one starts on a cache line, so that no vector store is split."""
    if nbytes < _SMALL:
        return np.empty(shape, dtype)
    require_memory(nbytes)
    memory = np.empty(nbytes + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -address(memory) % CACHE_LINE)
