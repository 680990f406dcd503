"""Warps by a matrix: affine, perspective and rotate. No map is stored."""

import math
from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from .arguments import (
    Array,
    Border,
    Fill,
    Interp,
    Mask,
    Onto,
    Result,
    SizeValue,
    per_axis,
    require_plane,
)
from .coordinates import F32_SIDE, coordinate_type
from .declare import Word, operation
from .engine.expr import Expr, cast, fma
from .errors import WarpmillError
from .forms import Form
from .sampling import resample
from .tensors import At, Tensor, readable
from .tracing import traced

Matrix = tuple[float, ...]  # 3x3, by rows; plain floats are much quicker than NumPy at this size

OutputSize = Annotated[
    SizeValue | None, Word("size", "The result's size; by default the source's.")
]
Inverse = Annotated[bool, Word("flag", "The transform maps output to source.")]
Expand = Annotated[bool, Word("flag", "Size and shift the result to hold the whole source.")]


@operation("load samples/chart.png affine 1,0.3,0,0,1,0 --expand save out/shear.png", True)
def affine(
    src: Tensor,
    matrix: Annotated[Array, Word("matrix", "A 2x3 matrix by rows, or its file.", "A,B,C,D,E,F")],
    *,
    interp: Interp = "linear",
    border: Border = "constant",
    fill: Fill = 0,
    onto: Onto = None,
    mask: Mask = False,
    size: OutputSize = None,
    inverse: Inverse = False,
    expand: Expand = False,
) -> Result:
    """Move the source pixel (x, y) to (Ax + By + C, Dx + Ey + F), like cv2.warpAffine."""
    numbers = _numbers(matrix)
    if len(numbers) != 6 and numbers[6:] != (0, 0, 1):
        raise WarpmillError(f"an affine matrix has 6 numbers, and this has {len(numbers)}")
    sampling = (interp, border, fill, onto, mask)
    return _transform(src, (*numbers[:6], 0, 0, 1), size, inverse, expand, *sampling)


@operation("load samples/chart.png perspective 1,0.2,0,0,1,0,0,0.002,1 save out/tilt.png", True)
def perspective(
    src: Tensor,
    matrix: Annotated[Array, Word("matrix", "A 3x3 matrix by rows, or its file.", "NINE")],
    *,
    interp: Interp = "linear",
    border: Border = "constant",
    fill: Fill = 0,
    onto: Onto = None,
    mask: Mask = False,
    size: OutputSize = None,
    inverse: Inverse = False,
    expand: Expand = False,
) -> Result:
    """Apply a homography from source to output, like cv2.warpPerspective."""
    numbers = _numbers(matrix)
    if len(numbers) != 9:
        raise WarpmillError(f"a perspective matrix has 9 numbers, and this has {len(numbers)}")
    # A homography's scale is free: this power of two keeps its inverse within the range of f32.
    scale = 2.0 ** (math.frexp(max(map(abs, numbers[6:])))[1] - 1)
    if scale != 1:
        numbers = tuple([each / scale for each in numbers])
    return _transform(src, numbers, size, inverse, expand, interp, border, fill, onto, mask)


@operation("load samples/chart.png rotate 30 --expand save out/turned.png", True)
def rotate(
    src: Tensor,
    degrees: Annotated[float, Word("number", "The angle, anticlockwise.", "DEGREES")],
    *,
    interp: Interp = "linear",
    border: Border = "constant",
    fill: Fill = 0,
    onto: Onto = None,
    mask: Mask = False,
    size: OutputSize = None,
    inverse: Inverse = False,
    expand: Expand = False,
) -> Result:
    """Turn anticlockwise about the centre, which stays the centre. Right angles are exact."""
    numbers = _numbers(degrees)
    if len(numbers) != 1:
        raise WarpmillError(f"the angle is one number, and this is {len(numbers)}")
    angle = -numbers[0] if inverse else numbers[0]
    cos, sin = math.cos(math.radians(angle % 360)), math.sin(math.radians(angle % 360))
    if angle % 90 == 0:
        cos, sin = round(cos), round(sin)
    height, width = _output_size(src, size)
    y, x = [(side - 1) / 2 for side in _plane_size(src.form)]
    matrix = (
        *(cos, sin, (width - 1) / 2 - cos * x - sin * y),
        *(-sin, cos, (height - 1) / 2 + sin * x - cos * y),
        *(0, 0, 1),
    )
    return _transform(src, matrix, size, False, expand, interp, border, fill, onto, mask)


def _numbers(matrix: Any) -> Matrix:
    array = readable(matrix)
    if array.dtype.kind not in "iuf" or array.shape == (3, 2):
        raise WarpmillError(f"expected numbers, or a matrix in rows of 3, not {matrix!r}")
    if array.size > 9:
        raise WarpmillError(f"a transform has at most 9 numbers, and this has {array.size:,}")
    numbers = tuple(array.ravel().tolist())
    if not all(map(math.isfinite, numbers)):
        raise WarpmillError("NaN and infinity make no transform")
    return numbers


def _output_size(src: Tensor, size: Any) -> tuple[int, ...]:
    own = _plane_size(src.form)
    return own if size is None else tuple(per_axis(size, "HW", "size").values())


@lru_cache(maxsize=256)
def _plane_size(form: Form) -> tuple[int, int]:
    require_plane(src := Tensor(form))
    return src.size("H"), src.size("W")


def _inverted(matrix: Matrix) -> Matrix:
    a, b, c, d, e, f, g, h, i = matrix
    adjugate = (
        *(e * i - f * h, c * h - b * i, b * f - c * e),
        *(f * g - d * i, a * i - c * g, c * d - a * f),
        *(d * h - e * g, b * g - a * h, a * e - b * d),
    )
    terms = (a * adjugate[0], b * adjugate[3], c * adjugate[6])
    determinant = sum(terms)
    if not abs(determinant) > 1e-14 * sum(map(abs, terms)):  # nothing left but rounding error
        raise WarpmillError("the matrix is singular: it flattens the picture, so it has no inverse")
    return tuple([each / determinant for each in adjugate])


def _expanded(src: Tensor, forward: Matrix) -> tuple[Matrix, tuple[int, ...]]:
    """Centre the source's outline in the least whole size that holds it."""
    bottom, right = [side - 0.5 for side in _plane_size(src.form)]
    matrix = np.reshape(forward, (3, 3))
    with np.errstate(all="ignore"):
        corners = matrix @ [[-0.5, right, right, -0.5], [-0.5, -0.5, bottom, bottom], [1, 1, 1, 1]]
        points = corners[:2] / corners[2]
    if len(set(np.sign(corners[2]))) > 1 or not (np.abs(points) < 2**40).all():
        raise WarpmillError("the source reaches the horizon, so --expand has no end: give --size")
    low, high = points.min(axis=1), points.max(axis=1)
    size = np.maximum(np.ceil(high - low - 1e-6), 1)
    shift = np.eye(3)
    shift[:2, 2] = (size - 1 - low - high) / 2
    return tuple((shift @ matrix).ravel().tolist()), (int(size[1]), int(size[0]))


def _transform(
    src: Tensor, matrix: Matrix, size: Any, inverse: bool, expand: bool, interp: str, *sampling: Any
) -> Result:
    if expand and size is not None:
        raise WarpmillError("--expand chooses the size: give it or --size, not both")
    size = _output_size(src, size)
    other = _inverted(matrix)
    forward, back = (other, matrix) if inverse else (matrix, other)
    if expand:
        forward, size = _expanded(src, forward)
        back = _inverted(forward)
    rows = 2 if back[6:] == (0, 0, 1) else 3
    if rows == 2 and not any(each % 1 for each in back):
        if _only_reorders(src, back, size) and _are_defaults(*sampling):
            return _reordered(src, back[0] == 0, back[2] != 0, back[5] != 0)
        interp = "nearest"  # every filter gives the same at whole pixels, and this one is exact
    dtype = np.float64 if _needs_f64(src.form, size) else np.float32
    with np.errstate(over="ignore"):
        numbers = np.array(back[: 3 * rows], dtype).reshape(rows, 3)
    return _warp(src, numbers, size, interp, *sampling)


def _are_defaults(border: Any, fill: Any, onto: Any, mask: bool) -> bool:
    plain = onto is None and (type(border), type(fill)) == (str, int)
    return plain and (border, fill, mask) == ("constant", 0, False)


def _only_reorders(src: Tensor, back: Matrix, size: tuple[int, ...]) -> bool:
    """Whether this is a quarter turn or a mirror image of the whole source."""
    a, b, c, d, e, f = back[:6]
    height, width = _plane_size(src.form)
    if (abs(a), abs(b), abs(d), abs(e), *size) not in (
        (1, 0, 0, 1, height, width),
        (0, 1, 1, 0, width, height),
    ):
        return False
    return (c, f) == ((width - 1) * (a + b < 0), (height - 1) * (d + e < 0))


@traced
def _reordered(src: Tensor, transposes: bool, reverses_x: bool, reverses_y: bool) -> Tensor:
    origins = {"W": "H", "H": "W"} if transposes else {"W": "W", "H": "H"}
    reverses = {"W": reverses_x, "H": reverses_y}

    def source(at: At) -> dict[str, Expr]:
        return {
            axis: src.extent(axis) - 1 - at[origin] if reverses[axis] else at[origin]
            for axis, origin in origins.items()
        }

    return src.reindex(source, {origin: src.size(axis) for axis, origin in origins.items()})


@lru_cache(maxsize=256)
def _needs_f64(form: Form, size: tuple[int, ...]) -> bool:
    return coordinate_type(Tensor(form)) == "f64" or max(size) > F32_SIDE


@traced
def _warp(src: Tensor, back: Any, size: tuple[int, ...], *sampling: Any) -> Result:
    def locate(at: At) -> dict[str, Expr]:
        x, y = project(back, cast(at["W"], back.element), cast(at["H"], back.element))
        return {"H": y, "W": x}

    return resample(src, dict(zip("HW", size, strict=True)), locate, *sampling)


def transformed(matrix: Tensor, x: Expr, y: Expr) -> list[Expr]:
    """matrix @ (x, y, 1)."""
    rows = [[matrix.read(i, j) for j in range(3)] for i in range(matrix.shape[0])]
    return [fma(a, x, fma(b, y, c)) for a, b, c in rows]


def project(matrix: Tensor, x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """Apply a 2x3 or a 3x3 matrix to a point."""
    x, y, *depth = transformed(matrix, x, y)
    return (x / depth[0], y / depth[0]) if depth else (x, y)
