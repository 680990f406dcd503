"""The type of coordinates, and their conversion from normalised ones to pixels."""

import numpy as np

from .engine.dtypes import FLAG, NUMPY
from .engine.expr import (
    Expr,
    clamp,
    const,
    select,
    shortcut,
)
from .taps import is_finite
from .tensors import Tensor
from .values import work_type

F32_SIDE = 2**22  # up to here f32 holds a side, its border's period and their neighbours exactly


def coordinate_type(src: Tensor, *dtypes: str) -> str:
    """The float type for coordinates into src that come from values of these dtypes."""
    wide = any(work_type(dtype) == "f64" for dtype in (src.element, *dtypes))
    return "f64" if wide or max(map(src.size, src.spatial)) > F32_SIDE else "f32"


def unnormalized(value: Expr, size: Expr, align_corners: bool) -> Expr:
    if align_corners:
        return still_finite(value, (value + 1) * ((size - 1) * 0.5))
    return still_finite(value, (value + 1) * (size * 0.5) - 0.5)


def still_finite(given: Expr, scaled: Expr) -> Expr:
    """A huge coordinate follows the border, even if scaling it overflowed."""
    greatest = float(np.finfo(NUMPY[given.dtype]).max)
    finite = select(is_finite(given), clamp(scaled, -greatest, greatest), given)
    return shortcut(const(True, FLAG), scaled, finite)  # neither is interior if they differ
