"""Resize: one weighted window along each axis in turn."""

import math
from functools import cache
from typing import Annotated, Literal

import numpy as np

from .arguments import Size, per_axis
from .declare import Word, operation
from .engine.dtypes import FLOATS
from .engine.expr import Expr, fold, param
from .engine.resources import require_memory
from .engine.stage import Table
from .filters import FILTERS, Filter, cubic
from .taps import unless_nan, weighted_sum
from .tensors import At, Tensor
from .values import narrowed, widened

_CHUNK = 2**16  # weights worked out at a time
_GROUP = 4  # long windows go in groups of taps, so that any length shares one compiled kernel


@operation("load samples/chart.png resize 160x120 save out/small.png")
def resize(
    src: Tensor,
    size: Size,
    *,
    interp: Annotated[
        Literal["nearest", "linear", "cubic", "lanczos4", "area"], Word("choice", "The filter.")
    ] = "linear",
    antialias: Annotated[
        bool, Word("flag", "Shrink without widening the filter, as cv2.resize does.")
    ] = True,
) -> Tensor:
    """Scale to a size, with pixel centres half a pixel from the edges.

    Shrinking is antialiased as in Pillow: the filter widens with the scale, and cubic takes
    Pillow's a = -0.5. Nearest reads floor((i + 0.5) * n / m). Area is the overlap-weighted mean.
    """
    sizes = per_axis(size, src.spatial, "size")
    sizes = {axis: new for axis, new in sizes.items() if new != src.size(axis)}
    if interp == "nearest" or src.labels or not sizes:
        picks = {axis: _nearest_table(src.size(axis), new) for axis, new in sizes.items()}
        return src.reindex(lambda at: {a: t.read(at[a]) for a, t in picks.items()}, sizes)

    antialias = antialias and any(new < src.size(axis) for axis, new in sizes.items())
    result, longest = widened(src), 1  # a long sum's rounding errors may add up to an overshoot
    for axis, new in _in_order(src, sizes):
        windows = _Windows(src.size(axis), new, interp, antialias)
        longest = max(longest, windows.taps)
        result = _filtered(result, axis, windows, has_nan=src.element in FLOATS)
    return narrowed(result, src.element, overshoots=interp in ("cubic", "lanczos4") or longest > 16)


def _in_order(src: Tensor, sizes: dict[str, int]) -> list[tuple[str, int]]:
    """The costly pass along W goes where there are fewest rows, and shrinking precedes growing."""
    shrinking = [(axis, new) for axis, new in sizes.items() if new < src.size(axis)]
    return [*shrinking, *[each for each in reversed(sizes.items()) if each not in shrinking]]


def _nearest_table(old: int, new: int) -> Table:
    return Table([new], "i32", lambda: (2 * np.arange(new, dtype=np.int64) + 1) * old // (2 * new))


class _Windows:
    """For each output index along an axis: the first source index, and the weights from there."""

    def __init__(self, old: int, new: int, interp: str, antialias: bool) -> None:
        self.old, self.new, self.interp, self.antialias = old, new, interp, antialias
        self.stretch = max(old / new, 1) if antialias else 1
        if interp == "area":
            self.reach = old // new if old % new == 0 else math.ceil(old / new) + 1
        else:
            self.reach = math.ceil(FILTERS[interp].taps * self.stretch)
        taps = min(self.reach, old)
        self.taps = taps if taps <= _GROUP else -(-taps // _GROUP) * _GROUP
        self.tables = cache(self._tables)

    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        require_memory(8 * (self.taps + 1) * self.new)
        first, table = np.empty(self.new, np.int32), np.zeros((self.taps, self.new))
        step = max(_CHUNK // self.reach, 1)
        for start in range(0, self.new, step):
            outputs = np.arange(start, min(start + step, self.new), dtype=np.int64)
            indices, weights = (self._area if self.interp == "area" else self._filter)(outputs)
            if self.antialias:  # Pillow leaves out what lies past the edge; OpenCV replicates it
                weights = np.where((indices >= 0) & (indices < self.old), weights, 0)
            indices = indices.clip(0, self.old - 1)
            first[outputs] = indices[0].clip(0, max(self.old - self.taps, 0))
            np.add.at(table, (indices - first[outputs], outputs), weights / weights.sum(axis=0))
        return first, table

    def _area(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start = outputs * self.old  # in units of 1 / new pixels
        indices = start // self.new + np.arange(self.reach)[:, None]
        low = np.maximum(indices * self.new, start)
        return indices, (np.minimum((indices + 1) * self.new, start + self.old) - low).clip(0)

    def _filter(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kernel = FILTERS[self.interp]
        if self.interp == "cubic" and self.antialias:
            kernel = Filter(4, lambda t: cubic(t, a=-0.5))
        elif self.interp == "lanczos4" and self.stretch > 1:
            kernel = Filter(8, _plain_lanczos4)
        centres = ((2 * outputs + 1) * self.old - self.new) / (2 * self.new)
        first = np.floor(centres - kernel.taps / 2 * self.stretch).astype(np.int64) + 1
        indices = first + np.arange(self.reach)[:, None]
        return indices, _weight_at((indices - centres) / self.stretch, kernel)


def _plain_lanczos4(t: np.ndarray) -> list[np.ndarray]:
    """Not normalised: a stretched window's taps each have their own t, so that would bend it."""
    distances = [t - tap for tap in range(-3, 5)]
    return [np.where(t == 0, d == 0, np.sinc(d) * np.sinc(d / 4)) for d in distances]


def _weight_at(distance: np.ndarray, kernel: Filter) -> np.ndarray:
    """A filter's weight for a tap this far to the right of the position."""
    steps = np.ceil(distance)
    tap = steps.astype(np.int64) + kernel.before
    weights = np.choose(tap, kernel.weights(steps - distance), mode="clip")
    return np.where((tap >= 0) & (tap < kernel.taps), weights, 0)


def _filtered(src: Tensor, axis: str, windows: _Windows, has_nan: bool) -> Tensor:
    first = Table([windows.new], "i32", lambda: windows.tables()[0])
    weights = Table([windows.taps, windows.new], src.element, lambda: windows.tables()[1])
    group = min(windows.taps, _GROUP)
    groups = param(windows.taps // group) if windows.taps > group else 1
    overhangs = windows.taps > windows.old  # then the spare taps read anything, even NaN

    def element(at: At) -> Expr:
        def tap(index: Expr) -> tuple[Expr, Expr]:
            value = src[at.moved({axis: first.read(at[axis]) + index})]
            return weights.read(index, at[axis]), value

        def total(skip_zeros: bool) -> Expr:
            return fold(
                "add",
                groups,
                lambda i: weighted_sum(group, lambda j: tap(i * group + j), skip_zeros),
            )

        if overhangs:
            return total(skip_zeros=True)
        return unless_nan(total(False), total(True)) if has_nan else total(False)

    return src.derive(element, {axis: windows.new})
