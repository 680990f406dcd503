"""Memory with a forbidden page on each side, so that a stray read or write kills the process."""

import ctypes
import mmap

import numpy as np

SIDES = ("start", "end")
_PROT_NONE = 0


def guarded_bytes(count, side):
    """Bytes whose `side` touches a guard page. One buffer seldom fills its pages, so try both."""
    page = mmap.PAGESIZE
    room = -(-count // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    protect = ctypes.CDLL(None, use_errno=True).mprotect
    for offset in (0, page + room):
        if protect(ctypes.c_void_p(memory.ctypes.data + offset), ctypes.c_size_t(page), _PROT_NONE):
            raise OSError(ctypes.get_errno(), "mprotect failed")
    first = page if side == "start" else page + room - count
    return memory[first : first + count]
