"""Changing how a tensor is stored: layout, cast and normalize."""

import math
from numbers import Real
from typing import Annotated, Any

from .arguments import Numbers, as_float, channel_numbers
from .declare import Word, operation
from .engine.dtypes import FLOATS, NAMES, NUMPY, value_range
from .engine.expr import Expr, param
from .errors import WarpmillError
from .layouts import Layout, axes_of
from .tensors import At, Tensor
from .values import by_channel, converted, retyped, work_type


@operation("load samples/chart.png layout NCHW save out/planes.npy")
def layout(
    src: Tensor, name: Annotated[Layout, Word("choice", "The new layout.", "NAME")]
) -> Tensor:
    """Reorder the axes. Axes of length 1 may be added or dropped."""
    for axis in src.axes:
        if axis not in axes_of(name) and src.size(axis) != 1:
            raise WarpmillError(f"{name} has no {axis} axis, and this one is {src.size(axis)} long")
    return src.derive(src.__getitem__, layout=name)


@operation("load samples/chart.png cast f32 --scale save out/floats.npy")
def cast(
    src: Tensor,
    dtype: Annotated[Any, Word("dtype", "u8 or uint8, f32 or float32, and so on.", "DTYPE")],
    *,
    scale: Annotated[
        float | bool, Word("scale", "Multiply by a factor; with none, map one range to the other.")
    ] = False,
) -> Tensor:
    """Change the dtype, keeping values. Integers round half to even and saturate; NaN gives 0.

    A scale without a factor maps full range to full range: the greatest value of an integer type
    stands for 1.0, so u8 255 becomes u16 65535 or f32 1.0.
    """
    dtype = parse_dtype(dtype)
    if scale is False or scale is None:
        return retyped(src, dtype)
    if not isinstance(scale, Real) or not math.isfinite(as_float(scale)):
        raise WarpmillError(f"the scale must be a finite number, not {scale!r}")
    work = "f64" if "f64" in (work_type(src.element), work_type(dtype)) else "f32"
    work = work if _fit_f32(scale) else "f64"

    def element(at: At) -> Expr:
        value = converted(src[at], work)
        if scale is not True:
            return converted(value * param(float(scale), work), dtype)
        old, new = _full_scale(src.element), _full_scale(dtype)
        return converted(value * (new / old) if new > old else value / (old / new), dtype)

    return src.derive(element, dtype=dtype, labels=False)


def _fit_f32(*numbers: Any) -> bool:
    return all(each == 0 or 2.0**-126 <= abs(as_float(each)) < 2.0**127 for each in numbers)


def parse_dtype(dtype: Any) -> str:
    """The short name of a dtype, given by that name or in any way that NumPy knows."""
    if isinstance(dtype, str):  # NumPy's own short codes count bytes: its "u8" is 64 bits
        known = {name: name for name in NUMPY} | {str(full): name for full, name in NAMES.items()}
        name = known.get(dtype)
    else:
        name = next(
            (name for name, full in NUMPY.items() if dtype is not None and full == dtype), None
        )
    if name is None:
        raise WarpmillError(f"dtype is one of {', '.join(NUMPY)}, not {dtype!r}")
    return name


def _full_scale(dtype: str) -> float:
    return 1 if dtype in FLOATS or dtype == "bool" else value_range(dtype)[1]


@operation("load samples/chart.png normalize --mean 124,116,104 --std 58,57,57 save out/input.npy")
def normalize(
    src: Tensor,
    *,
    mean: Annotated[Numbers, Word("numbers", "One, or one per channel.")] = 0,
    std: Annotated[Numbers, Word("numbers", "One, or one per channel.")] = 1,
) -> Tensor:
    """Give (value - mean) / std as f32. Both are in the input's own units."""
    means, spreads = channel_numbers(mean, src, "mean"), channel_numbers(std, src, "std")
    means, spreads = [*map(as_float, means)], [*map(as_float, spreads)]
    if not all(map(math.isfinite, means + spreads)) or 0 in spreads:
        raise WarpmillError("mean and std must be finite, and std must not be 0")
    work = work_type(src.element) if _fit_f32(*means, *spreads) else "f64"
    centre, spread = by_channel(means, work), by_channel(spreads, work)
    return src.derive(
        lambda at: converted((converted(src[at], work) - centre[at]) / spread[at], "f32"),
        dtype="f32",
        alpha=False,
        labels=False,
    )
