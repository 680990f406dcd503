"""Parameters that several operations share, and the checks of their values."""

import math
import re
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Annotated, Any, Literal

import numpy as np

from .declare import Word
from .engine.stage import MAX_SIDE
from .errors import WarpmillError
from .tensors import Tensor

Ints = int | Sequence[int]
Numbers = float | Sequence[float]
SizeValue = int | Sequence[int] | str
Array = Any  # a NumPy array, anything that converts to one, or a Tensor
Result = Any  # a Tensor, or a pair of them when a second output is asked for

Interp = Annotated[Literal["nearest", "linear", "cubic", "lanczos4"], Word("choice", "The filter.")]
Border = Annotated[
    str | Sequence[str], Word("border", "What lies outside the source; X,Y sets one per axis.")
]
Fill = Annotated[Numbers, Word("numbers", "The value outside: one, or one per channel.")]
Onto = Annotated[Array, Word("image", "What a transparent border keeps; shaped like the result.")]
Mask = Annotated[bool, Word("output", "Also give which pixels came from inside the source.")]
Size = Annotated[SizeValue, Word("size", "The result's size.", "SIZE")]


def whole(value: Any, name: str, least: int | None = None) -> int:
    if not isinstance(value, Integral):
        raise WarpmillError(f"{name} takes whole numbers, not {value!r}")
    if least is not None and int(value) < least:
        raise WarpmillError(f"{name} must be at least {least}, not {value}")
    if abs(int(value)) > MAX_SIDE:
        raise WarpmillError(f"{name} {value} is past the limit of {MAX_SIDE:,}")
    return int(value)


def as_float(number: Any) -> float:
    """Like float(), but an integer too large for one gives infinity."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def as_tuple(value: Any) -> tuple[Any, ...]:
    if isinstance(value, np.ndarray) and value.ndim < 2:
        value = value.tolist()
    return tuple(value) if isinstance(value, tuple | list | range) else (value,)


def per_axis(value: Any, axes: str, name: str) -> dict[str, int]:
    """One number for every axis, or a list in axis order, or the text WxH."""
    if isinstance(value, str) and (match := re.fullmatch(r"([0-9]{1,12})x([0-9]{1,12})", value)):
        value = (int(match[2]), int(match[1]))
    values = [whole(each, name, 1) for each in as_tuple(value)]
    if len(values) not in (1, len(axes)):
        raise WarpmillError(
            f"{name} has {len(values)} numbers: give one, or one for each of {', '.join(axes)}"
        )
    return dict(zip(axes, values * len(axes) if len(values) == 1 else values, strict=True))


def per_side(value: Any, axes: str, name: str) -> dict[str, tuple[int, int]]:
    """One number for every side, or before,after for each axis."""
    values = [whole(each, name, 0) for each in as_tuple(value)]
    if len(values) == 1:
        values *= 2 * len(axes)
    if len(values) != 2 * len(axes):
        raise WarpmillError(
            f"{name} has {len(values)} numbers: give one, or before,after for each of"
            f" {', '.join(axes)} ({2 * len(axes)} in all)"
        )
    return {axis: (values[2 * i], values[2 * i + 1]) for i, axis in enumerate(axes)}


def channel_numbers(value: Any, src: Tensor, name: str) -> tuple[Any, ...]:
    """One number, or one for each channel."""
    values = as_tuple(value)
    if not all(isinstance(each, Real) for each in values):
        raise WarpmillError(f"{name} takes numbers, not {value!r}")
    if len(values) != 1 and len(values) != src.size("C"):
        raise WarpmillError(
            f"{name} has {len(values)} numbers: give one, or one for each of the"
            f" {src.size('C')} channels"
        )
    return values


def require_plane(src: Tensor) -> None:
    if src.spatial != "HW":
        raise WarpmillError(f"this step works on H and W alone, and the layout is {src.layout}")
