"""Crop, pad and flip: every output element is a source element or the fill."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from .arguments import Border, Fill, Ints, Numbers, per_side, whole
from .borders import BORDERS, borders_by_axis, discarded_outside
from .declare import Word, operation
from .engine.expr import Expr, all_of, below, param, select, shortcut
from .errors import WarpmillError
from .tensors import At, Tensor
from .values import fill_for

_GEOMETRY = Word("geometry", "The size, and the top left corner; centred without.", "WxH+X+Y")
_PART = Word("part", "")


@operation("load samples/chart.png crop 200x120+40+30 save out/part.png")
def crop(
    src: Tensor,
    width: Annotated[int, _GEOMETRY],
    height: Annotated[int, _PART],
    x: Annotated[int | None, _PART] = None,
    y: Annotated[int | None, _PART] = None,
    *,
    border: Annotated[
        str | tuple[str, ...] | None,
        Word("border", "Allow reaching outside, and say what lies there; X,Y sets one per axis."),
    ] = None,
    fill: Annotated[
        Numbers | None, Word("numbers", "Allow reaching outside, and fill that part with this.")
    ] = None,
) -> Tensor:
    """Cut out a rectangle. Reaching outside is an error unless a border or a fill is given."""
    sizes = {"H": whole(height, "height", 1), "W": whole(width, "width", 1)}
    if "H" not in src.axes and (height, y or 0) != (1, 0):
        raise WarpmillError(f"{src.layout} has no rows, so the height must be 1 and y must be 0")
    corner = {
        axis: (src.size(axis) - sizes[axis]) // 2 if given is None else whole(given, name)
        for axis, name, given in (("H", "y", y), ("W", "x", x))
    }
    if border is None and fill is None and _overhanging(src, corner, sizes):
        raise WarpmillError(
            f"{width}x{height}{corner['W']:+}{corner['H']:+} reaches outside"
            f" {src.size('W')}x{src.size('H')}: give --border or --fill to allow that"
        )
    return shifted(src, corner, sizes, border or "constant", 0 if fill is None else fill)


@operation("load samples/chart.png pad 20,20,60,60 --border reflect save out/padded.png")
def pad(
    src: Tensor,
    pads: Annotated[Ints, Word("pads", "One number, or before,after for each axis.", "PADS")],
    *,
    border: Border = "constant",
    fill: Fill = 0,
) -> Tensor:
    """Add a margin. In two dimensions the pads are top,bottom,left,right."""
    return padded(src, per_side(pads, src.spatial, "pads"), border, fill)


@operation("load samples/chart.png flip x save out/mirrored.png")
def flip(
    src: Tensor,
    axis: Annotated[Literal["x", "y", "z", "xy"], Word("choice", "What to reverse.", "AXIS")],
) -> Tensor:
    """Reverse an axis. x mirrors left and right: out[y, x] = src[y, width - 1 - x]."""
    axes = ["WHD"["xyz".index(letter)] for letter in axis]
    if not set(axes) <= set(src.axes):
        raise WarpmillError(f"{src.layout} has no {axis[-1]} axis")
    return src.reindex(lambda at: {each: src.extent(each) - 1 - at[each] for each in axes})


def padded(src: Tensor, pads: Mapping[str, tuple[int, int]], border: Any, fill: Any) -> Tensor:
    corner = {axis: -before for axis, (before, _) in pads.items()}
    sizes = {axis: src.size(axis) + sum(sides) for axis, sides in pads.items()}
    return shifted(src, corner, sizes, border, fill)


def _overhanging(src: Tensor, corner: Mapping[str, int], sizes: Mapping[str, int]) -> list[str]:
    return [axis for axis in corner if not 0 <= corner[axis] <= src.size(axis) - sizes[axis]]


def shifted(
    src: Tensor, corner: Mapping[str, int], sizes: Mapping[str, int], border: Any, fill: Any
) -> Tensor:
    """A box of these sizes whose first element is at `corner`, which may be outside."""
    borders = borders_by_axis(border, src.spatial)
    if "transparent" in borders.values():
        raise WarpmillError("a transparent border needs --onto, which only the warps have")
    outside = fill_for(src, fill)
    overhanging = _overhanging(src, corner, sizes)

    def element(at: At) -> Expr:
        source = {axis: at[axis] + param(start) for axis, start in corner.items()}
        present = []
        for axis in overhanging:
            index, size = source[axis], src.extent(axis)
            if borders[axis] == "constant":
                present.append(below(index, size))
                source[axis] = discarded_outside(index, size)
            else:
                general = BORDERS[borders[axis]].stand_in(index, size)
                source[axis] = shortcut(below(index, size), index, general)
        return select(all_of(present), src[at.moved(source)], outside[at])

    return src.derive(element, sizes)
