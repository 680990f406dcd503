"""Reading a tensor between its pixels: the core of every warp."""

from collections.abc import Callable, Mapping
from typing import Any

from . import layouts
from .borders import borders_by_axis
from .engine.dtypes import FLOATS
from .engine.expr import (
    Expr,
    all_of,
    cast,
    const,
    floor,
    rint,
    select,
)
from .errors import WarpmillError
from .filters import FILTERS
from .forms import Form
from .taps import Taps, is_finite
from .tensors import At, Tensor
from .values import Rounding, fill_for, narrowed, widened

Locate = Callable[[At], Mapping[str, Expr]]  # from an output position to source coordinates


def resample(
    src: Tensor,
    sizes: Mapping[str, int],
    locate: Locate,
    interp: str = "linear",
    border: Any = "constant",
    fill: Any = 0,
    onto: Tensor | None = None,
    mask: bool = False,
    *,
    nearest: Rounding = rint,
    rounding: Rounding = rint,
    work: str | None = None,
) -> Any:
    """A tensor of these sizes that shows src at the located coordinates; and its mask, if asked.

    `nearest` picks the pixel for a coordinate, and `rounding` the integer for a blend.
    """
    borders = borders_by_axis(border, src.spatial)
    if ("transparent" in borders.values()) != (onto is not None):
        raise WarpmillError("--border transparent and --onto go together: give both or neither")
    blends = interp != "nearest" and not src.labels
    outside = fill_for(src, fill)

    def points(at: At) -> dict[str, Expr]:
        return {axis: x if blends else nearest(x) for axis, x in locate(at).items()}

    def inside(at: At, axes: str) -> Expr:
        point = points(at)
        last = {axis: cast(src.extent(axis) - 1, point[axis].dtype) for axis in axes}
        return all_of((point[axis] >= 0) & (point[axis] <= last[axis]) for axis in axes)

    picker = Taps(src, outside, FILTERS["nearest"], borders, has_nan=False)
    if blends:
        values, has_nan = widened(src, work), src.element in FLOATS
        taps = Taps(values, widened(outside, work), FILTERS[interp], borders, has_nan)
        blend = values.derive(lambda at: taps.sample(at, points(at)), sizes)
        result = blend = narrowed(blend, src.element, interp != "linear", rounding)
        if src.element == "i64" or (src.alpha and src.element == "f64"):

            def exact_on_pixels(at: At) -> Expr:  # as no float type is wide enough for these
                on_pixel = all_of(x.equals(floor(x)) for x in points(at).values())
                return select(on_pixel, picker.sample(at, points(at)), blend[at])

            result = blend.derive(exact_on_pixels)
    else:
        result = src.derive(lambda at: picker.sample(at, points(at)), sizes)
    if onto is not None:
        sampled, canvas = result, _canvas(onto, result)
        clear = "".join(axis for axis, name in borders.items() if name == "transparent")

        def composite(at: At) -> Expr:
            finite = all_of(map(is_finite, points(at).values()))
            return select(inside(at, clear) | ~finite, sampled[at], canvas[at])

        result = sampled.derive(composite)
    if not mask:
        return result
    return result, result.derive(
        lambda at: select(inside(at, src.spatial), const(1, "u8"), 0),
        dtype="bool",
        layout="NHW" if "N" in src.axes else "HW",
        alpha=False,
        labels=False,
    )


def _canvas(onto: Tensor, result: Tensor) -> Tensor:
    if not isinstance(onto, Tensor):
        raise WarpmillError(f"--onto must be an array shaped like the result, which is {result}")
    if (onto.shape, onto.element) != (result.shape, result.element):
        raise WarpmillError(
            f"--onto is {layouts.show(onto.shape)} {onto.element}, and the result is {result}"
        )
    assert result.layout is not None
    stage = layouts.unpack(onto.form.stage, result.layout, result.size("C"))
    return Tensor(Form(stage, result.layout))
