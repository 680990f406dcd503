"""Running a plan on the CPU."""

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...errors import WarpmillError
from ..dtypes import NUMPY
from ..plan import last_uses, plan_for
from ..resources import CACHE_LINE, address, allocate, core_count
from ..stage import Computed, Input, Stage, Table
from . import driver, jit
from .jobs import SLACK_BYTES, Pass, passes_for
from .target import Target, host
from .team import share_out

_WORK_PER_THREAD = 2**19  # below this, a helper costs more than it saves
_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
_BYTES = np.dtype(np.uint8)

_compiled: dict[tuple, int] = {}


class Program:
    def __init__(self, result: Computed) -> None:
        with jit.lock:
            target = host()
        self._result = result
        passes = passes_for(plan_for(result, "cpu"), target)
        spent = last_uses([each.buffers for each in passes])
        self._launches = [_Launch(*each, target) for each in zip(passes, spent, strict=True)]
        self._tables = {
            stage: _with_slack(stage)
            for each in spent
            for stage in each
            if isinstance(stage, Table)
        }

    def run(self, arrays: Sequence[np.ndarray], out: np.ndarray, threads: int | None) -> None:
        memory: dict[Stage, tuple[int, Any]] = {**self._tables, self._result: (address(out), out)}
        for launch in self._launches:
            for stage, slot, below in launch.inputs:
                memory[stage] = address(arrays[slot]) - below, arrays[slot]
            if launch.output not in memory:
                memory[launch.output] = _with_slack(launch.output)
            launch.run([memory[stage][0] for stage in launch.buffers], threads or core_count())
            for stage in launch.frees:
                del memory[stage]


def _with_slack(stage: Stage) -> tuple[int, np.ndarray]:
    nbytes = stage.nbytes + 2 * SLACK_BYTES
    memory = allocate((nbytes,), _BYTES, nbytes)
    if isinstance(stage, Table):
        memory[:] = 0
        memory[SLACK_BYTES:-SLACK_BYTES] = stage.array.reshape(-1).view(np.uint8)
    return address(memory), memory


class _Launch:
    """One compiled kernel, with its arguments."""

    def __init__(self, description: Pass, frees: list[Stage], target: Target) -> None:
        job = description.job
        self.buffers, self.output, self.frees = description.buffers, job.kernel.output, frees
        self.inputs = [
            (stage, stage.slot, stage.span[0] * NUMPY[stage.dtype].itemsize)
            for stage in self.buffers
            if isinstance(stage, Input)
        ]
        if not target.has_halves and any(stage.dtype == "f16" for stage in job.slots):
            raise WarpmillError("this processor cannot convert f16: use --backend numpy")
        key = target, job.key()
        if key not in _compiled:
            source = partial(driver.module_for, job, target)
            (_compiled[key],) = jit.load(key, source, target, driver.ENTRY)
        self._entry = _compiled[key]
        self._function = _PROTOTYPE(self._entry)

        tiling = driver.tiling_numbers(list(job.shape), description.tile)
        numbers = [(each, "i64") for each in tiling] + job.numbers()
        numbers += job.feeder.numbers() if job.feeder else []
        words = [NUMPY[dtype].type(value).tobytes().ljust(8, b"\0") for value, dtype in numbers]
        self._constants = b"".join(words)
        self._scratch_bytes = -(-description.scratch_bytes // CACHE_LINE) * CACHE_LINE
        self._useful_threads = max(min(tiling[0], int(description.work // _WORK_PER_THREAD)), 1)

    def run(self, addresses: list[int], threads: int) -> None:
        shares, scratch = min(threads, self._useful_threads), 0
        if self._scratch_bytes:
            memory = np.empty(shares * self._scratch_bytes + CACHE_LINE, _BYTES)
            scratch = -(-address(memory) // CACHE_LINE) * CACHE_LINE
        block = ctypes.c_int64 * driver.call_words(len(addresses), shares)
        call = block(shares, scratch, self._scratch_bytes, *addresses)
        if shares == 1:
            self._function(self._constants, call, 0)
        else:
            share_out(self._entry, self._constants, call, shares)
