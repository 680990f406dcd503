"""An open device: its memory, its transfers and its built programs.

Kernels of all threads go through one queue, in order. Each thread copies through a queue and
pinned memory of its own, so its transfers overlap with the others' kernels.
"""

import os
import threading
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.tools import ImmediateAllocator, MemoryPool

from ...errors import WarpmillError
from ..resources import allocate
from .devices import Device

SLACK_BYTES = 256  # on both sides of an array, so that a run with one valid element fits whole
_CHUNK_BYTES = 2**22


@dataclass
class DeviceArray:
    """A C-ordered array in a device's memory."""

    session: Session
    buffer: Any
    shape: tuple[int, ...]
    dtype: np.dtype
    nbytes: int
    strides = None

    @property
    def device(self) -> Device:
        return self.session.device

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = allocate(self.shape, self.dtype, self.nbytes)
        self.session.download(self, array)
        return np.asarray(array, dtype)


class _Channel:
    """Two pinned chunks: the host fills or empties one while the other is in flight."""

    def __init__(self, context: cl.Context) -> None:
        self.queue = cl.CommandQueue(context)
        self._pinned = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, 2 * _CHUNK_BYTES)
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        self.chunks, _ = cl.enqueue_map_buffer(
            self.queue, self._pinned, access, 0, (2, _CHUNK_BYTES), np.dtype(np.uint8)
        )


class Session:
    def __init__(self, device: Device) -> None:
        self.device = device
        try:
            self.context = cl.Context([device.handle])
        except cl.Error as error:
            raise WarpmillError(f"{device.name} cannot be opened: {error}") from error
        self.queue = cl.CommandQueue(self.context)
        self.lock = threading.RLock()  # for the pool, and from setting arguments until the launch
        self._pool = MemoryPool(ImmediateAllocator(self.queue))
        self._kernels: dict[str, cl.Kernel] = {}
        self._local = threading.local()
        self._process = os.getpid()

    def kernel(self, source: str) -> cl.Kernel:
        with self.lock:
            if source not in self._kernels:
                options = ["-cl-std=CL1.2"]
                exact = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
                if self.device.handle.single_fp_config & exact:
                    options.append("-cl-fp32-correctly-rounded-divide-sqrt")
                with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                    program = cl.Program(self.context, source).build(options)
                self._kernels[source] = cl.Kernel(program, "fill")
            return self._kernels[source]

    def empty(self, shape: tuple[int, ...], dtype: np.dtype, nbytes: int) -> DeviceArray:
        if os.getpid() != self._process:
            raise WarpmillError("OpenCL does not survive a fork: start workers with `spawn`")
        padded = nbytes + 2 * SLACK_BYTES
        try:
            if padded > self.device.max_buffer:
                raise MemoryError
            with self.lock:
                if self._pool.alloc_size(self._pool.bin_number(padded)) <= self.device.max_buffer:
                    return DeviceArray(self, self._pool.allocate(padded), shape, dtype, nbytes)
            buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, padded)  # the pool rounds up
            return DeviceArray(self, buffer, shape, dtype, nbytes)
        except (MemoryError, cl.MemoryError) as error:
            raise WarpmillError(
                f"an array of {nbytes / 1e9:,.2f} GB does not fit on {self.device.name}, whose"
                f" largest buffer is {self.device.max_buffer / 1e9:,.2f} GB: use --backend cpu"
            ) from error

    def resident(self, array: Any) -> DeviceArray:
        """The array itself if it is on this device, and otherwise a copy."""
        if isinstance(array, DeviceArray) and array.session is self:
            return array
        array = np.asarray(array)
        result = self.empty(array.shape, array.dtype, array.nbytes)
        channel, data = self._channel(), _bytes(np.ascontiguousarray(array))
        in_flight: list[Any] = []
        for number, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
            if len(in_flight) == 2:
                in_flight.pop(0).wait()
            part = data[start : start + _CHUNK_BYTES]
            chunk = channel.chunks[number % 2, : len(part)]
            chunk[:] = part
            place = {"dst_offset": SLACK_BYTES + start, "is_blocking": False}
            in_flight.append(cl.enqueue_copy(channel.queue, result.buffer, chunk, **place))
        channel.queue.finish()
        return result

    def download(self, array: DeviceArray, out: np.ndarray) -> None:
        channel, data = self._channel(), _bytes(out)

        def fetch(start: int) -> tuple[Any, np.ndarray]:
            chunk = channel.chunks[start // _CHUNK_BYTES % 2, : len(data) - start]
            place = {"src_offset": SLACK_BYTES + start, "is_blocking": False}
            return cl.enqueue_copy(channel.queue, chunk, array.buffer, **place), chunk

        starts = range(0, len(data), _CHUNK_BYTES)
        in_flight = [fetch(start) for start in starts[:2]]
        for start in starts:
            event, chunk = in_flight.pop(0)
            event.wait()
            data[start : start + len(chunk)] = chunk
            if start + 2 * _CHUNK_BYTES in starts:
                in_flight.append(fetch(start + 2 * _CHUNK_BYTES))

    def _channel(self) -> _Channel:
        """This thread's, waiting for the kernels so far: they may still use a recycled buffer."""
        if not hasattr(self._local, "channel"):
            self._local.channel = _Channel(self.context)
        so_far = cl.enqueue_marker(self.queue)
        self.queue.flush()
        cl.enqueue_barrier(self._local.channel.queue, [so_far])
        return self._local.channel


def _bytes(array: np.ndarray) -> np.ndarray:
    return np.asarray(array).reshape(-1).view(np.uint8)
