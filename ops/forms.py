"""Forms: all that a tensor is but its numbers."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Integral

import numpy as np

from . import layouts
from .engine.dtypes import NAMES, NUMPY
from .engine.shapes import c_strides
from .engine.stage import Computed, Input, Stage
from .errors import WarpmillError


@dataclass(frozen=True, eq=False)
class Form:
    """Tensors of one form share their compiled kernels."""

    stage: Stage
    layout: str | None = None
    alpha: bool = False
    labels: bool = False

    @property
    def names(self) -> str:
        """A letter for each axis, or a digit if the layout is not known."""
        return layouts.axes_of(self.layout) if self.layout else "01234567"[: len(self.stage.shape)]

    @property
    def channels(self) -> int:
        return dict(zip(self.names, self.stage.shape, strict=True)).get("C", 1)

    @cached_property
    def stored(self) -> Stage:
        """The stage as it lies in memory."""
        return layouts.pack(self.stage, self.layout)

    @cached_property
    def result(self) -> Computed:
        """What a back end computes: always a computed stage, with at least one axis."""
        stored = self.stored
        if not stored.shape:
            return Computed([1], stored.dtype, lambda _: stored.read())
        if isinstance(stored, Computed):
            return stored
        return Computed(stored.shape, stored.dtype, stored.read)

    @cached_property
    def as_input(self) -> Form:
        """The form of a chain that starts from this result, once it is computed."""
        shape, dtype = self.stored.shape, NUMPY[self.stage.dtype]
        strides, channels = c_strides(shape, dtype.itemsize), self.channels if self.layout else None
        return input_form(shape, strides, dtype, self.layout, channels, self.alpha, self.labels)


def input_stage(
    slot: int, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: np.dtype
) -> Input:
    """Strides are in bytes; None means C order."""
    if dtype not in NAMES:
        raise WarpmillError(f"dtype {dtype} is not supported: use one of {', '.join(NUMPY)}")
    return Input(slot, shape, NAMES[dtype], strides and [s // dtype.itemsize for s in strides])


@lru_cache(maxsize=256)
def input_form(
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    dtype: np.dtype,
    layout: str | None,
    channels: int | None,
    alpha: bool,
    labels: bool,
) -> Form:
    stage: Stage = input_stage(0, shape, strides, dtype)
    if channels is not None and not isinstance(channels, Integral):
        raise WarpmillError(f"channels takes a whole number, not {channels!r}")
    layout = layout or layouts.usual_layout(shape)
    if layout:
        stage = layouts.unpack(stage, layout, channels and int(channels))
    form = Form(stage, layout, bool(alpha), bool(labels))
    if alpha and form.channels < 2:
        raise WarpmillError("alpha needs a channel axis with at least one other channel")
    return form
