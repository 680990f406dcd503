"""Running a plan on an OpenCL device. Only inputs go up, and only the result comes down."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from ...errors import WarpmillError
from ..dtypes import NUMPY
from ..plan import Kernel, last_uses, plan_for
from ..stage import Computed, Input, Stage, Table
from .session import DeviceArray, Session
from .source import Source
from .tuning import group_shape


class Program:
    def __init__(self, result: Computed, session: Session) -> None:
        kernels = plan_for(result, "opencl") if result.size else []
        self._result, self._session = result, session
        spent = last_uses([kernel.sources for kernel in kernels])
        self._launches = [_Launch(*each, session) for each in zip(kernels, spent, strict=True)]
        sources = [stage for each in spent for stage in each]
        self._inputs = [stage for stage in sources if isinstance(stage, Input)]
        self._tables: dict[Stage, DeviceArray] = {
            stage: session.resident(stage.array) for stage in sources if isinstance(stage, Table)
        }

    def run(self, arrays: Sequence[Any], out: np.ndarray, threads: int | None) -> None:
        self._session.download(self.run_on_device(arrays), out)

    def run_on_device(self, arrays: Sequence[Any]) -> DeviceArray:
        """Returns as soon as the kernels are queued."""
        session = self._session
        if not self._launches:
            return _empty(session, self._result)
        memory = self._tables | {each: session.resident(arrays[each.slot]) for each in self._inputs}
        for launch in self._launches:
            memory[launch.stages[-1]] = _empty(session, launch.stages[-1])
            launch.run([memory[stage].buffer for stage in launch.stages])
            for stage in launch.frees:
                del memory[stage]
        return memory[self._result]


def _empty(session: Session, stage: Stage) -> DeviceArray:
    return session.empty(stage.shape, NUMPY[stage.dtype], stage.nbytes)


class _Launch:
    """One built kernel, with its arguments."""

    def __init__(self, kernel: Kernel, frees: list[Stage], session: Session) -> None:
        device = session.device
        if not device.has_f64 and any(node.dtype == "f64" for node in kernel.nodes):
            raise WarpmillError(
                f"{device.name} has no f64, which this needs (also for blending 32- and 64-bit"
                " integers): add `cast f32` first, or use --backend cpu"
            )
        source = Source(kernel)
        if source.items[2] >= 2**31:
            raise WarpmillError("the result has too many rows for OpenCL: use --backend cpu")
        self.stages, self._arguments, self._session = source.stages, source.arguments, session
        self.frees = frees
        self._kernel = session.kernel(source.text)
        limit = self._kernel.get_work_group_info(
            cl.kernel_work_group_info.WORK_GROUP_SIZE, device.handle
        )
        self._group = group_shape(
            source.items, source.group_width, limit, device.handle.max_work_item_sizes
        )
        self._items = tuple(-(-n // g) * g for n, g in zip(source.items, self._group, strict=True))

    def run(self, buffers: Sequence[Any]) -> None:
        with self._session.lock:
            for place, argument in enumerate((*buffers, self._arguments)):
                self._kernel.set_arg(place, argument)
            cl.enqueue_nd_range_kernel(self._session.queue, self._kernel, self._items, self._group)
