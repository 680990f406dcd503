"""Lazy tensors: arrays, and a description of what to compute from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import layouts
from .engine.backends import BACKENDS, program_for
from .engine.dtypes import NUMPY
from .engine.expr import Expr, const
from .engine.plan import plan_for
from .engine.resources import allocate
from .engine.stage import Computed, Input, Stage
from .errors import WarpmillError
from .forms import Form, input_form


class At(dict[str, Expr]):
    """A position, by axis letter. An axis that a tensor lacks has length 1, so it is at 0."""

    def __missing__(self, axis: str) -> Expr:
        return const(0)

    def moved(self, changes: Mapping[str, Expr]) -> At:
        return At({**self, **changes})


class Tensor:
    """The result of a chain of operations. Nothing is computed until `numpy` is called.

    Make one with `ops.tensor`. It refers to its arrays and does not copy them.
    """

    __slots__ = ("data", "form")

    def __init__(self, form: Form, data: tuple[Any, ...] = ()) -> None:
        self.form = form
        self.data = data  # by input slot: arrays, device arrays and lazy tensors

    @property
    def shape(self) -> tuple[int, ...]:
        return self.form.stored.shape

    @property
    def dtype(self) -> np.dtype:
        return NUMPY[self.form.stage.dtype]

    @property
    def layout(self) -> str | None:
        return self.form.layout

    @property
    def alpha(self) -> bool:
        """Whether the last channel is straight alpha."""
        return self.form.alpha

    @property
    def labels(self) -> bool:
        """Whether the values are classes, which must not be blended."""
        return self.form.labels

    def __str__(self) -> str:
        return f"{layouts.show(self.shape)} {self.element} ({self.layout or 'no layout'})"

    def __repr__(self) -> str:
        return f"<Tensor {self}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def numpy(
        self,
        backend: str = "auto",
        out: np.ndarray | None = None,
        *,
        threads: int | None = None,
        device: int | str | None = None,
    ) -> np.ndarray:
        """Compute the tensor, into `out` if that is given. All cores work unless `threads` says."""
        result, data = self.form.result, self.data
        if type(backend) is not str or device is not None or threads is not None:
            _check_placement(backend, device, threads)
            threads = threads and int(threads)
        for item in data:
            if type(item) is not np.ndarray:
                backend, device, data = self._gather(backend, device, threads)
                break
        if backend == "auto":
            backend = "cpu" if device is None else "opencl"

        target = out
        if out is not None:
            self._check_out(out)
        if target is None or not _can_fill(target, data):
            target = allocate(self.form.stored.shape, NUMPY[result.dtype], result.nbytes)
        if backend == "cpu" and type(self.form.stored) is Input:
            target[...] = data[0]  # no step at all, so nothing to compile
        elif result.size:
            program = program_for(result, backend, device)
            program.run(data, target if target.ndim else target[None], threads)
        if out is None or out is target:
            return target
        out[...] = target
        return out

    def on_device(self, device: int | str | None = None) -> Tensor:
        """Compute the tensor through OpenCL and keep it there, for use in further chains."""
        _check_placement("opencl", device, None)
        _, device, data = self._gather("opencl", device, None)
        program: Any = program_for(self.form.result, "opencl", device)
        return Tensor(self.form.as_input, (program.run_on_device(data),))

    def _gather(self, backend: str, device: Any, threads: int | None) -> tuple[str, Any, tuple]:
        """Settle where to run, and turn lazy or distant inputs into arrays that it can read."""
        resident = self._resident_device()
        if backend == "auto":
            backend = "cpu" if resident is None and device is None else "opencl"
        if backend == "opencl":
            device = resident if device is None else device
            return backend, device, tuple([
                item.on_device(device).data[0] if isinstance(item, Tensor) else item
                for item in self.data
            ])  # fmt: skip
        return backend, device, tuple([
            item.numpy(backend, threads=threads) if isinstance(item, Tensor) else np.asarray(item)
            for item in self.data
        ])  # fmt: skip

    def _resident_device(self) -> int | None:
        for item in self.data:
            if not isinstance(item, np.ndarray):
                index = item._resident_device() if isinstance(item, Tensor) else item.device.index
                if index is not None:
                    return index
        return None

    def _check_out(self, out: np.ndarray) -> None:
        if not isinstance(out, np.ndarray) or not out.flags.writeable:
            raise WarpmillError("out must be a writable NumPy array")
        if out.shape != self.shape or out.dtype != self.dtype:
            raise WarpmillError(f"out is {layouts.show(out.shape)} {out.dtype}, not {self}")

    # What follows is for writing operations.

    @property
    def element(self) -> str:
        """The dtype's short name, such as u8."""
        return self.form.stage.dtype

    @property
    def axes(self) -> str:
        if self.form.layout is None:
            raise WarpmillError(
                f"the axes of a {layouts.show(self.shape)} array are not known:"
                " name them with --layout, such as `load x.npy --layout NCHW`"
            )
        return layouts.axes_of(self.form.layout)

    @property
    def spatial(self) -> str:
        return "".join(axis for axis in self.axes if axis in layouts.SPATIAL)

    def size(self, axis: str) -> int:
        """The length of an axis, by its letter; 1 if there is no such axis."""
        return self.form.stage.shape[self.axes.index(axis)] if axis in self.axes else 1

    def extent(self, axis: str) -> Expr:
        """The length as a run-time parameter, so that other sizes reuse the kernel."""
        return self.form.stage.extents[self.axes.index(axis)] if axis in self.axes else const(1)

    def __getitem__(self, at: At) -> Expr:
        return self.form.stage.read(*[at[axis] for axis in self.form.names])

    def read(self, *position: Expr | int) -> Expr:
        """One element by its place in the shape, for maps and other operands."""
        return self.form.stage.read(*position)

    def derive(
        self,
        element: Callable[[At], Expr],
        sizes: Mapping[str, int] | None = None,
        dtype: str | None = None,
        keep: bool = False,
        **changes: Any,
    ) -> Tensor:
        """A tensor with element(at) at each position, like this one but for what is given."""
        form = replace(self.form, **changes)
        old = dict(zip(self.form.names, self.form.stage.shape, strict=True))
        names, sizes = form.names, old | dict(sizes or {})
        stage = Computed(
            [sizes.get(axis, 1) for axis in names],
            dtype or self.element,
            lambda *position: element(At(zip(names, position, strict=True))),
            keep,
        )
        return Tensor(replace(form, stage=stage), self.data)

    def reindex(
        self,
        source: Callable[[At], Mapping[str, Expr]],
        sizes: Mapping[str, int] | None = None,
        **changes: Any,
    ) -> Tensor:
        """A movement: source(at) names the axes along which an element comes from elsewhere."""
        return self.derive(lambda at: self[at.moved(source(at))], sizes, **changes)


def _check_placement(backend: Any, device: Any, threads: Any) -> None:
    if not isinstance(backend, str):
        raise WarpmillError(f"the back end is one of {', '.join(BACKENDS)}, not {backend!r}")
    if device is not None and not isinstance(device, int | str):
        raise WarpmillError(f"a device is given by its index or its name, not {device!r}")
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise WarpmillError(f"threads must be at least 1, and a whole number, not {threads!r}")


def _can_fill(out: np.ndarray, data: Sequence[Any]) -> bool:
    flags = out.flags
    for item in data:
        if isinstance(item, np.ndarray) and np.may_share_memory(out, item):
            return False
    return flags.c_contiguous and flags.aligned


def tensor(
    array: ArrayLike,
    layout: str | None = None,
    *,
    channels: int | None = None,
    alpha: bool = False,
    labels: bool = False,
) -> Tensor:
    """Start a chain from an array, which may be any view.

    `channels` is the true count for a blocked layout. `alpha` says that the last channel is
    straight alpha, and `labels` that values are classes, to be sampled with nearest.
    """
    array = readable(array)
    try:
        form = input_form(array.shape, array.strides, array.dtype, layout, channels, alpha, labels)
    except TypeError:
        require_hashable(layout, channels, alpha, labels)
        raise
    return Tensor(form, (array,))


def require_hashable(*options: Any) -> None:
    """Explain a failed cache look-up. Checking beforehand would slow every call."""
    for option in options:
        try:
            hash(option)
        except TypeError:
            raise WarpmillError(f"expected a number or a name, not {option!r}") from None


def readable(values: Any) -> np.ndarray:
    """An array that kernels can read in place: aligned, in native byte order."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise WarpmillError(f"expected an array of numbers: {error}") from error
    if array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def kernel_numbers(chain: Sequence[Tensor], backend: str = "auto") -> list[int | None]:
    """For each tensor on the way to the last, which kernel computes it: 1 for the first to run.

    The last number is how many kernels the chain takes. None means that a tensor is just an input.
    """
    numbers: dict[Stage, int] = {}
    for number, kernel in enumerate(plan_for(chain[-1].form.result, backend), 1):
        numbers = dict.fromkeys(kernel.fused, number) | numbers
    return [numbers.get(each.form.stage) for each in chain]
