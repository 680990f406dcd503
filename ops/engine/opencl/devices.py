"""Finding and choosing OpenCL devices."""

import os
import threading
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from ...errors import WarpmillError

if TYPE_CHECKING:
    from .session import Session

_opening = threading.Lock()
_sessions: dict[int, Session] = {}


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    platform: str
    kind: str  # GPU, CPU or other
    memory: int
    max_buffer: int
    has_f64: bool
    handle: Any = field(repr=False, compare=False)


@cache
def list_devices() -> list[Device]:
    """Every device once, GPUs first."""
    # Drivers keep their own caches, and PyOpenCL's fails where the home folder is read-only.
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
    try:
        import pyopencl as cl
    except ImportError as error:
        raise WarpmillError(
            "OpenCL needs PyOpenCL: in warpmill's folder, run `pip install '.[opencl]'`"
        ) from error

    def or_none(find: Any) -> list[Any]:
        try:
            return find()
        except cl.Error:  # how OpenCL says that there are none
            return []

    # A driver that is registered twice lists its platform twice.
    platforms = {(each.name, each.version): each for each in or_none(cl.get_platforms)}
    handles = [handle for each in platforms.values() for handle in or_none(each.get_devices)]
    if not handles:
        raise WarpmillError(
            "no OpenCL device was found: install your GPU's driver, or PoCL to run on the CPU"
            " (Debian's pocl-opencl-icd, or `pip install 'pyopencl[pocl]'`)"
        )

    def kind(handle: Any) -> str:
        return next(
            (k for k in ("GPU", "CPU") if handle.type & getattr(cl.device_type, k)), "other"
        )

    handles.sort(key=lambda handle: (kind(handle) != "GPU", -handle.max_compute_units))
    return [
        Device(
            index,
            handle.name.strip(),
            handle.platform.name.strip(),
            kind(handle),
            handle.global_mem_size,
            handle.max_mem_alloc_size,
            "cl_khr_fp64" in handle.extensions.split(),
            handle,
        )
        for index, handle in enumerate(handles)
    ]


def choose(devices: list[Device], wanted: int | str | None) -> Device:
    """By index, or by part of a name; by default the first."""
    if wanted is None:
        return devices[0]
    text = str(wanted).casefold()
    matches = [each for each in devices if text == str(each.index)]
    if not matches and not (text.isdecimal() and len(text) < 3):  # 4090 is a name
        matches = [each for each in devices if text in f"{each.name} {each.platform}".casefold()]
    if not matches:
        known = ", ".join(f"{each.index} ({each.name})" for each in devices)
        raise WarpmillError(f"no OpenCL device matches {wanted!r}: there are {known}")
    return matches[0]


def open_device(wanted: int | str | None = None) -> Session:
    device = choose(list_devices(), wanted)
    from .session import Session

    with _opening:
        if device.index not in _sessions:
            _sessions[device.index] = Session(device)
    return _sessions[device.index]
