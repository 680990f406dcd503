"""remap: sampling where a map says."""

from typing import Annotated, Literal

from .arguments import (
    Array,
    Border,
    Fill,
    Interp,
    Mask,
    Onto,
    Result,
    require_plane,
)
from .coordinates import coordinate_type, still_finite, unnormalized
from .declare import Word, operation
from .engine.expr import (
    Expr,
    cast,
    floor,
    rint,
    select,
)
from .errors import WarpmillError
from .layouts import show
from .sampling import resample
from .tensors import At, Tensor
from .values import converted


@operation("load samples/chart.png remap samples/lens.npy --border reflect save out/lens.png")
def remap(
    src: Tensor,
    map_xy: Annotated[Array, Word("map", "(H,W,2) in x,y order, or the x plane.", "MAP")],
    *,
    interp: Interp = "linear",
    border: Border = "constant",
    fill: Fill = 0,
    onto: Onto = None,
    mask: Mask = False,
    map_y: Annotated[Array, Word("map", "The y plane, when MAP is the x plane.")] = None,
    coords: Annotated[
        Literal["pixel", "offset", "normalized", "st"],
        Word("choice", "What the map's numbers mean. Flow files hold offsets."),
    ] = "pixel",
    like: Annotated[
        Literal["opencv4", "acl"] | None, Word("choice", "Round as another library does.")
    ] = None,
) -> Result:
    """Read each output pixel from where a map says: out[y, x] = src[map_y[y, x], map_x[y, x]].

    Coordinates are `pixel` positions, an `offset` from the output pixel, `normalized` (-1 and 1
    are the outer edges) or `st` (0 and 1 are the outer edges, with t = 0 at the bottom).
    `opencv4` snaps coordinates to 1/32 pixel. `acl` rounds nearest ties up and truncates integer
    results. Batch and channels share the map.
    """
    require_plane(src)
    height, width = _map_size(map_xy, map_y)
    if coords in ("st", "normalized") and map_xy.dtype.kind != "f":
        # An ST map in a 16-bit picture means value / 65535, and would be read as far outside.
        raise WarpmillError(
            f"--coords {coords} needs fractions, and the map holds whole numbers:"
            " scale it first, as in `load MAP cast f32 --scale save map.npy`"
        )
    dtype = coordinate_type(src, map_xy.element, (map_y or map_xy).element)
    snaps = like == "opencv4" and interp != "nearest" and not src.labels

    def locate(at: At) -> dict[str, Expr]:
        y, x = at["H"], at["W"]
        if map_y is None:
            given = {"H": map_xy.read(y, x, 1), "W": map_xy.read(y, x, 0)}
        else:
            given = {"H": map_y.read(y, x), "W": map_xy.read(y, x)}
        point = {
            axis: _in_pixels(converted(value, dtype), coords, at, src, axis)
            for axis, value in given.items()
        }
        return {axis: _snapped(value) for axis, value in point.items()} if snaps else point

    arm = {"nearest": _half_up, "rounding": _truncated, "work": "f64"} if like == "acl" else {}
    sizes = {"H": height, "W": width}
    return resample(src, sizes, locate, interp, border, fill, onto, mask, **arm)


def _map_size(map_xy: Tensor, map_y: Tensor | None) -> tuple[int, ...]:
    for each in (map_xy,) if map_y is None else (map_xy, map_y):
        if not isinstance(each, Tensor) or each.element == "bool":
            raise WarpmillError("a map must be an array of numbers, (H,W,2) or two of (H,W)")
    if map_y is None and (len(map_xy.shape) != 3 or map_xy.shape[2] != 2):
        raise WarpmillError(
            f"the map is {show(map_xy.shape)}: it must be HxWx2, or HxW beside --map-y"
        )
    if map_y is not None and (len(map_xy.shape) != 2 or map_xy.shape != map_y.shape):
        raise WarpmillError(
            f"the map's planes are {show(map_xy.shape)} and {show(map_y.shape)}:"
            " they must both be HxW"
        )
    return map_xy.shape[:2]


def _in_pixels(value: Expr, coords: str, at: At, src: Tensor, axis: str) -> Expr:
    size = cast(src.extent(axis), value.dtype)
    if coords == "offset":
        return value + cast(at[axis], value.dtype)
    if coords == "normalized":
        return unnormalized(value, size, align_corners=False)
    if coords == "st":
        return still_finite(value, (value if axis == "W" else 1 - value) * size - 0.5)
    return value


def _snapped(value: Expr) -> Expr:
    return select(abs(value) < 2**40, rint(value * 32) / 32, value)


def _half_up(value: Expr) -> Expr:
    """The nearest whole number, ties upwards."""
    below = floor(value)
    return select(value - below < 0.5, below, below + 1)


def _truncated(value: Expr) -> Expr:
    # The nudge outweighs the sum's rounding error, so that a flat area keeps its value.
    whole = floor(abs(value) * (1 + 2.0**-48))
    return select(value < 0, 0 - whole, whole)
