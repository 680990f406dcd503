"""Max and average pooling, one axis at a time: the plan fuses the passes of small windows."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Annotated, Literal

from .arguments import Ints, Result, SizeValue
from .declare import Word, operation
from .engine.dtypes import BYTES, FLAG, FLOATS, value_range
from .engine.expr import (
    Case,
    Expr,
    cast,
    const,
    floor,
    fold,
    fold_start,
    is_nan,
    rint,
    select,
    shortcut,
)
from .errors import WarpmillError
from .tensors import At, Tensor
from .values import narrowed, retyped, widened, work_type
from .windows import Window, windows_for

_FUSED_TAPS = 16  # past this, storing the first pass beats picking a window's columns apart
_F32_TAPS = 1024  # past this along one axis, a running f32 sum loses too much


@operation("load samples/tensor.npy --layout NCHW pool max 3 --stride 2 --pad 1 save out/max.npy")
def pool(
    src: Tensor,
    kind: Annotated[Literal["max", "avg"], Word("choice", "What to take of each window.", "KIND")],
    kernel: Annotated[SizeValue, Word("size", "The window's size.", "KERNEL", ("global",))],
    *,
    stride: Annotated[SizeValue | None, Word("size", "The step; by default the kernel.")] = None,
    pad: Annotated[
        Ints | str,
        Word("pads", "One number, or before,after per axis.", "", ("same", "same-lower", "valid")),
    ] = 0,
    dilation: Annotated[SizeValue, Word("size", "The distance between taps.")] = 1,
    ceil: Annotated[bool, Word("flag", "Round the result's size up.")] = False,
    count_pad: Annotated[bool, Word("flag", "Count the padding in an average.")] = False,
    indices: Annotated[bool, Word("output", "Also give where each maximum lies.")] = False,
    like: Annotated[
        Literal["mnn", "tflite"] | None, Word("choice", "Follow another library's quirk.")
    ] = None,
) -> Result:
    """Take the maximum or the average of each window, over 1 to 3 spatial axes.

    NaN wins a maximum. Indices are i64 positions in the spatial plane, the first on ties. Ceil
    mode drops a window that starts past the input; `mnn` keeps it, with the edge pixel as its
    maximum and 0 as its average. `tflite` rounds integer ties away from zero.
    """
    if src.element == "bool":
        raise WarpmillError("bool values cannot be pooled: add `cast u8` before this step")
    if kind == "avg" and indices:
        raise WarpmillError("only `pool max` has indices")
    if kind == "avg" and src.labels:
        raise WarpmillError("an average of labels would invent classes: use `pool max` or `resize`")
    windows = windows_for(src, kernel, stride, pad, dilation, ceil, keep_last=like == "mnn")
    for axis, window in windows.items():
        if not window.some_are_empty or (kind == "avg" and (count_pad or like == "mnn")):
            continue
        if like != "mnn" or window.dilation > 1:
            raise WarpmillError(f"a window along {axis} holds only padding: use smaller pads")
        windows[axis] = replace(window, touches_input=True)
    if kind == "avg":
        return _average(src, windows, count_pad, ties_away=like == "tflite")

    values = retyped(src, "f32") if src.element == "f16" else src
    greatest = _reduced(values, "max", windows)
    result = retyped(greatest, src.element)
    return (result, _argmax(values, greatest, windows)) if indices else result


def _reduced(src: Tensor, kind: str, windows: Mapping[str, Window]) -> Tensor:
    # A stored pass over short rows that end as one value would leave its vectors half empty.
    short_rows = src.axes[-1] == "W" and windows["W"].count == 1 and src.size("W") <= _FUSED_TAPS
    large = prod(window.taps for window in windows.values()) > _FUSED_TAPS and not short_rows
    for axis, window in windows.items():
        src = _reduced_along(
            src, kind, axis, window, keep=large and axis != "W" and window.taps > 1
        )
    return src


def _reduced_along(src: Tensor, kind: str, axis: str, window: Window, keep: bool) -> Tensor:
    def element(at: At) -> Expr:
        def term(tap: Expr) -> Expr:
            position, inside = window.position(at[axis], tap)
            if kind == "max" and window.dilation == 1:  # where positions are clamped, that will do
                inside = shortcut(const(True, FLAG), inside, const(True, FLAG), Case.USUAL)
            return select(inside, src[at.moved({axis: position})], fold_start(kind, src.element))

        return fold(kind, window.tap_count, term)

    return src.derive(element, {axis: window.count}, keep=keep)


def _average(
    src: Tensor, windows: Mapping[str, Window], count_pad: bool, ties_away: bool
) -> Tensor:
    taps = [window.taps for window in windows.values()]
    if src.element in FLOATS:
        fits_f32 = max(taps) <= _F32_TAPS
    else:  # the sum is then exact, and no quotient near a tie rounds onto it
        fits_f32 = prod(taps) * 256 ** BYTES[src.element] <= 2**23
    work = work_type(src.element) if fits_f32 else "f64"
    sums = _reduced(widened(src, work), "add", windows)

    def element(at: At) -> Expr:
        counts = [cast(w.divisor(at[axis], count_pad), sums.element) for axis, w in windows.items()]
        return sums[at] / _product(counts)

    return narrowed(sums.derive(element), src.element, False, _half_away if ties_away else rint)


def _product(factors: list[Expr]) -> Expr:
    if all(each.op == "const" for each in factors):
        return const(prod(each.attr for each in factors), factors[0].dtype)
    return prod(factors[1:], start=factors[0])  # pyright: ignore


def _half_away(value: Expr) -> Expr:
    whole = floor(abs(value) + 0.5)
    return select(value < 0, 0 - whole, whole)


def _argmax(src: Tensor, greatest: Tensor, windows: Mapping[str, Window]) -> Tensor:
    """The least position in each window that holds its maximum."""
    plane = prod(window.size for window in windows.values())
    dtype = "i32" if plane < 2**31 else "i64"

    def element(at: At) -> Expr:
        def search(axes: str, source: At, place: Expr, inside: Expr) -> Expr:
            if not axes:
                value = src[source]
                found = inside & (value.equals(greatest[at]) | is_nan(value))
                return select(found, place, value_range(dtype)[1])
            axis, window = axes[0], windows[axes[0]]

            def term(tap: Expr) -> Expr:
                position, present = window.position(at[axis], tap)
                further = place * cast(window.extent, dtype) + cast(position, dtype)
                return search(axes[1:], source.moved({axis: position}), further, inside & present)

            return fold("min", window.tap_count, term)

        return cast(search(src.spatial, at, const(0, dtype), const(True, FLAG)), "i64")

    return greatest.derive(element, dtype="i64", alpha=False, labels=False)
