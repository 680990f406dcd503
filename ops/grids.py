"""grid-warp: sampling at normalised coordinates, from a grid or a theta."""

from typing import Annotated, Literal

from .arguments import (
    Array,
    SizeValue,
    per_axis,
)
from .coordinates import coordinate_type, unnormalized
from .declare import Word, operation
from .engine.dtypes import FLOATS
from .engine.expr import (
    Case,
    Expr,
    cast,
    floor,
    fma,
    fmod,
    minimum,
    param,
    select,
    shortcut,
)
from .errors import WarpmillError
from .layouts import show
from .sampling import resample
from .tensors import At, Tensor
from .values import converted


@operation("load samples/tensor.npy --layout NCHW grid-warp samples/grid.npy save out/warped.npy")
def grid_warp(
    src: Tensor,
    grid: Annotated[Array, Word("array", "(N,H,W,2) or (N,D,H,W,3); or a theta.", "GRID")],
    *,
    interp: Annotated[
        Literal["nearest", "linear", "cubic"], Word("choice", "The filter.")
    ] = "linear",
    padding: Annotated[
        Literal["zeros", "border", "reflection"], Word("choice", "What lies outside the source.")
    ] = "zeros",
    align_corners: Annotated[
        bool, Word("flag", "-1 and 1 are the corner pixels' centres, not their outer edges.")
    ] = False,
    size: Annotated[
        SizeValue | None, Word("size", "The result's size. GRID is then (N,2,3) or (N,3,4).")
    ] = None,
) -> Tensor:
    """Sample at a grid of coordinates in -1..1, like grid_sample of Paddle, PyTorch and ONNX.

    The grid's last axis is x, y and then z. With a size, the grid is a theta as in affine_grid,
    and no grid is stored. A grid with N = 1, or with no N axis, serves the whole batch.

        zeros        0 0 0 | a b c d | 0 0 0
        border       a a a | a b c d | d d d
        reflection   c b a | a b c d | d c b
          aligned    d c b | a b c d | c b a
    """
    axes = src.spatial
    batched = _check_grid(src, grid, is_theta=size is not None)
    dtype = coordinate_type(src, grid.element)
    if size is None:
        sizes = dict(zip(axes, grid.shape[-1 - len(axes) : -1], strict=True))
    else:
        sizes = per_axis(size, axes, "size")
    reflection = "reflect101" if align_corners else "reflect"
    border = {"zeros": "constant", "border": "replicate", "reflection": reflection}[padding]

    def number(at: At, *position: Expr | int) -> Expr:
        batch = (at["N"] if grid.shape[0] > 1 else 0,) if batched else ()
        return converted(grid.read(*batch, *position), dtype)

    def from_theta(at: At, row: int) -> Expr:
        value = number(at, row, len(axes))
        for axis in axes:
            base = _base(at[axis], sizes[axis], align_corners, dtype)
            value = fma(number(at, row, axes[::-1].index(axis)), base, value)
        return value

    def locate(at: At) -> dict[str, Expr]:
        point = {}
        for row, axis in enumerate(axes[::-1]):
            value = number(at, *map(at.get, axes), row) if size is None else from_theta(at, row)  # pyright: ignore[reportArgumentType]
            extent = cast(src.extent(axis), dtype)
            point[axis] = unnormalized(value, extent, align_corners)
            if (interp == "nearest" or src.labels) and border == "reflect":
                point[axis] = _mirrored(point[axis], extent)
        return point

    return resample(src, sizes, locate, interp, border)


def _check_grid(src: Tensor, grid: Tensor, is_theta: bool) -> bool:
    """Returns whether the grid has a batch axis."""
    rank = len(src.spatial)
    if rank == 1:
        raise WarpmillError(f"grid-warp needs 2 or 3 spatial axes, and the layout is {src.layout}")
    if not isinstance(grid, Tensor) or grid.element not in FLOATS:
        raise WarpmillError("the grid must be an array of floats")
    ends = (rank, rank + 1) if is_theta else (rank,)
    item_rank = 2 if is_theta else rank + 1
    if grid.shape[-len(ends) :] != ends or len(grid.shape) - item_rank not in (0, 1):
        expected = f"theta must be Nx{rank}x{rank + 1}"
        if not is_theta:
            expected = f"grid must be Nx{'x'.join(src.spatial)}x{rank} (a theta needs --size)"
        raise WarpmillError(f"the {expected}, and it is {show(grid.shape)}")
    batched = len(grid.shape) > item_rank
    if batched and grid.shape[0] not in (1, src.size("N")):
        raise WarpmillError(f"the grid's batch is {grid.shape[0]}, and the input's {src.size('N')}")
    return batched


def _base(index: Expr, size: int, align_corners: bool, dtype: str) -> Expr:
    """An output index in -1..1. A single aligned pixel is at 0."""
    span = max(size - 1, 1) if align_corners else size
    return cast(2 * index - param(size - 1), dtype) / param(span, dtype)


def _mirrored(x: Expr, size: Expr) -> Expr:
    """The frameworks reflect a coordinate before they round it, which decides ties."""
    distance, period = abs(x + 0.5), 2 * size
    usual = distance - floor(distance / period) * period
    rest = select(distance < 2**22, usual, fmod(distance, period))
    rest = shortcut(distance < 2**22, usual, rest, Case.USUAL)
    inside = (x >= 0) & (x <= size - 1)
    return shortcut(inside, x, select(inside, x, minimum(rest, period - rest) - 0.5))
