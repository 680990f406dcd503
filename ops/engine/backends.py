"""Choosing a back end. Each is imported at first use."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..errors import WarpmillError
from .stage import Computed

BACKENDS = ("auto", "cpu", "numpy", "opencl")


class Program(Protocol):
    """A planned and compiled way to compute one stage."""

    def run(self, arrays: Sequence[Any], out: np.ndarray, threads: int | None) -> None:
        """Fill `out`, which is C-contiguous and overlaps no input."""


def program_for(result: Computed, backend: str, device: int | str | None = None) -> Program:
    program = result.programs.get((backend, device))
    if program is None:
        program = result.programs[backend, device] = _prepare(result, backend, device)
    return program


def _prepare(result: Computed, backend: str, device: int | str | None) -> Program:
    if backend == "cpu":
        from .cpu.program import Program as CpuProgram

        return CpuProgram(result)
    if backend == "numpy":
        from .numpy_backend import Program as NumpyProgram

        return NumpyProgram(result)
    if backend == "opencl":
        from .opencl.devices import open_device
        from .opencl.program import Program as OpenClProgram

        return OpenClProgram(result, open_device(device))
    raise WarpmillError(f"no back end is called {backend!r}: choose from {', '.join(BACKENDS)}")
