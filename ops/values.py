"""Element values: rounding, saturation, per-channel numbers, and alpha while blending."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arguments import as_float, channel_numbers
from .engine.dtypes import FLOATS, NUMPY, in_expressions, value_range
from .engine.expr import (
    Expr,
    bitcast,
    cast,
    clamp,
    const,
    is_nan,
    maximum,
    minimum,
    param,
    rint,
    select,
)
from .engine.stage import Computed, Table
from .errors import WarpmillError
from .forms import Form
from .tensors import At, Tensor

Rounding = Callable[[Expr], Expr]

# Clear pixels count this much, so that a blend of clear pixels alone keeps their colour. In a float
# image, which blends in f64, it is too little to show even beside a zero of f32.
_FAINTEST = {"f32": 2.0**-60, "f64": 2.0**-600}


def work_type(dtype: str) -> str:
    """The float type that holds a dtype's values while they are blended."""
    return "f64" if dtype in ("u32", "i32", "i64", "f64") else "f32"


def converted(value: Expr, dtype: str, rounding: Rounding = rint) -> Expr:
    """A number in another type. Integers round and saturate, and NaN gives 0."""
    if value.dtype == dtype:
        return value
    if value.dtype == "f16":
        value = cast(value, "f32")
    if dtype == "bool":
        return select(value.equals(0), const(0, "u8"), 1)
    if dtype == "f16":
        return cast(_as_f32_without_ties(value), "f16")
    if dtype in FLOATS:
        return cast(value, dtype)
    low, high = value_range(dtype)
    if value.dtype not in FLOATS:
        least, greatest = value_range(value.dtype)
        value = maximum(value, low) if least < low else value
        return cast(minimum(value, high) if greatest > high else value, dtype)
    if low < 0:
        value = select(is_nan(value), 0, value)  # clamp() would give the least value
    if high < 2 ** (np.finfo(NUMPY[value.dtype]).nmant + 1):
        return cast(rounding(clamp(value, low, high)), dtype)
    # The float type cannot hold the greatest value, only the power of two above it.
    return select(value >= high + 1, high, cast(rounding(maximum(value, low)), dtype))


def _as_f32_without_ties(value: Expr) -> Expr:
    """Round to odd, so that going on to f16 is as if rounded once."""
    if work_type(value.dtype) == "f32":
        return cast(value, "f32")
    exact = cast(value, "f64")
    near = cast(exact, "f32")
    back = cast(near, "f64")
    bits = bitcast(near, "i32")
    odd = select(abs(back) > abs(exact), bits - 1, bits) | 1
    return select(back.equals(exact), near, bitcast(odd, "f32"))


def retyped(src: Tensor, dtype: str, **changes: Any) -> Tensor:
    return src.derive(lambda at: converted(src[at], dtype), dtype=dtype, **changes)


def by_channel(numbers: Sequence[Any], dtype: str) -> Tensor:
    """A tensor that has only a channel axis. A single number serves every channel."""
    if len(numbers) > 1:
        return Tensor(Form(Table([len(numbers)], dtype, lambda: numbers), "C"))
    number = param(numbers[0], in_expressions(dtype))
    return Tensor(Form(Computed([1], dtype, lambda _: number), "C"))


def fill_for(src: Tensor, fill: Any) -> Tensor:
    """The fill, as values of the source's dtype."""
    given = channel_numbers(fill, src, "fill")
    numbers = [_stored(each, src.element) for each in given]
    if src.labels and src.element not in FLOATS and numbers != list(given):
        raise WarpmillError(
            f"{src.element} labels cannot hold a fill of {fill}, which would become another class:"
            " add a `cast` before this step"
        )
    values = by_channel(numbers, src.element)
    return values.derive(values.__getitem__, {"C": src.size("C")}, alpha=src.alpha)


def _stored(number: Any, dtype: str) -> Any:
    if dtype in FLOATS:
        with np.errstate(over="ignore"):
            return NUMPY[dtype].type(as_float(number)).item()
    if number != number:
        raise WarpmillError(f"{dtype} cannot hold a fill of NaN: add `cast f32` before this step")
    low, high = value_range(dtype)
    return int(number != 0) if dtype == "bool" else round(max(min(number, high), low))


def widened(src: Tensor, work: str | None = None) -> Tensor:
    """Values ready for blending: floats, with colours multiplied by their alpha."""
    if src.element == "bool":
        raise WarpmillError("bool values cannot be blended: add `cast u8` before this step")
    # For floats, only f64 holds colour times alpha exactly enough to divide it out again.
    work = "f64" if src.alpha and src.element in FLOATS else work or work_type(src.element)

    def element(at: At) -> Expr:
        value = converted(src[at], work)
        if not src.alpha:
            return value
        last = const(src.size("C") - 1)
        alpha = converted(src[at.moved({"C": last})], work)
        alpha = maximum(_FAINTEST[work], alpha)
        return select(at["C"].equals(last), alpha, value * alpha)

    return src.derive(element, dtype=work)


def narrowed(blend: Tensor, dtype: str, overshoots: bool, rounding: Rounding = rint) -> Tensor:
    """Undo `widened`. Only negative weights overshoot; other blends need no saturating."""
    in_range = not overshoots and dtype in ("u8", "i8", "u16", "i16")

    def element(at: At) -> Expr:
        value = blend[at]
        if blend.alpha:
            last = const(blend.size("C") - 1)
            alpha = blend[at.moved({"C": last})]
            colour = select(alpha.equals(0), 0, value / alpha)
            if dtype in FLOATS:
                alpha = select(abs(alpha) < 16 * _FAINTEST[blend.element], 0, alpha)
            value = select(at["C"].equals(last), alpha, colour)
        return cast(rounding(value), dtype) if in_range else converted(value, dtype, rounding)

    return blend.derive(element, dtype=dtype)
