"""Where a pooling window lies along one axis."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from .arguments import per_axis, per_side
from .borders import discarded_outside
from .engine.dtypes import FLAG
from .engine.expr import Expr, below, clamp, const, maximum, minimum, param, shortcut
from .errors import WarpmillError
from .tensors import Tensor

# Pads could make hours of work from a tiny input. The taps of all the windows of a plane may number
# so many, or so many times those of the same kernel cut to the input and centred on each pixel.
MAX_TAPS = 2**20
MAX_PADDING_FACTOR = 256
_COMPILED_IN = 16  # longer windows are a run-time parameter


@dataclass(frozen=True)
class Window:
    size: int  # of the input
    extent: Expr
    taps: int
    stride: int
    dilation: int
    before: int
    after: int
    count: int  # of windows
    touches_input: bool = False  # slide a window that misses the input until it does not

    @property
    def span(self) -> int:
        return self.dilation * (self.taps - 1) + 1

    @property
    def overhangs(self) -> bool:
        return self.before > 0 or (self.count - 1) * self.stride + self.span > self.size

    @cached_property
    def tap_count(self) -> Expr:
        return const(self.taps) if self.taps <= _COMPILED_IN else param(self.taps)

    @cached_property
    def _before(self) -> Expr:
        return param(self.before) if self.before else const(0)

    @cached_property
    def some_are_empty(self) -> bool:
        """Whether any window holds nothing but padding."""
        ends = [0, self.count - 1]
        windows = np.arange(min(self.count, 2**22)) if self.dilation > self.size else np.array(ends)
        starts = windows * self.stride - self.before
        first_inside = np.where(starts < 0, starts % self.dilation, starts)
        return bool((first_inside >= np.minimum(self.size, starts + self.span)).any())

    def start(self, index: Expr) -> Expr:
        start = (index * self.stride if self.count > 1 else const(0)) - self._before
        if not self.touches_input:
            return start
        slid = clamp(start, 1 - self.span, self.extent - 1)
        return shortcut(slid.equals(start), start, slid)

    def position(self, index: Expr, tap: Expr) -> tuple[Expr, Expr]:
        """Where a tap reads, and whether that is in the input."""
        position = self.start(index) + tap * self.dilation
        if not self.overhangs:
            return position, const(True, FLAG)
        return discarded_outside(position, self.extent), below(position, self.extent)

    def divisor(self, index: Expr, count_pad: bool) -> Expr:
        """How many taps count in an average. What ceil mode adds past the pads never does."""
        if not self.overhangs:
            return self.tap_count
        start, step = self.start(index), self.dilation
        end = self.extent + param(self.after) if count_pad else self.extent
        skipped = 0 if count_pad else maximum((step - 1 - start) // step, 0)
        return maximum(minimum((end - start + (step - 1)) // step, self.tap_count) - skipped, 1)


def windows_for(
    src: Tensor, kernel: Any, stride: Any, pad: Any, dilation: Any, ceil: bool, keep_last: bool
) -> dict[str, Window]:
    axes = src.spatial
    whole_input = [src.size(axis) for axis in axes]
    taps = per_axis(whole_input if kernel == "global" else kernel, axes, "kernel")
    strides = taps if stride is None else per_axis(stride, axes, "stride")
    dilations = per_axis(dilation, axes, "dilation")
    named = pad in ("same", "same-lower", "valid")
    pads = per_side(0 if named else pad, axes, "pad")
    windows = {}
    for axis in axes:
        size, step = src.size(axis), strides[axis]
        span = dilations[axis] * (taps[axis] - 1) + 1
        before, after = pads[axis]
        if named and pad != "valid":
            total = max(0, (-(-size // step) - 1) * step + span - size)
            before = total // 2 if pad == "same" else total - total // 2
            after = total - before
        room = size + before + after - span
        count = (-(-room // step) if ceil and not named else room // step) + 1
        if ceil and not named and not keep_last and (count - 1) * step >= size + before:
            count -= 1
        if count < 1:
            raise WarpmillError(
                f"the window spans {span} along {axis}, which has only {room + span}"
                + (" with its pads" if before + after else "")
            )
        if max(span, room + span) > 2**30:
            raise WarpmillError(f"the window and pads along {axis} are past the limit of {2**30:,}")
        windows[axis] = Window(
            size, src.extent(axis), taps[axis], step, dilations[axis], before, after, count
        )
    _check_work(windows.values())
    return windows


def _check_work(windows: Collection[Window]) -> None:
    taps = prod(each.count * each.taps for each in windows)
    unpadded = prod(each.size * min(each.taps, each.size) for each in windows)
    if taps > max(MAX_TAPS, MAX_PADDING_FACTOR * unpadded):
        raise WarpmillError(
            f"these windows hold {taps:,} elements, nearly all of them padding:"
            " use a smaller kernel or smaller pads"
        )
