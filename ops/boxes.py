"""Crops by boxes with corners in 0..1: Arm's crop, and crop-and-resize."""

from typing import Annotated, Any, Literal

import numpy as np

from .arguments import Array, Fill, Numbers, Size, per_axis, require_plane, whole
from .declare import Word, operation
from .engine.expr import Expr, all_of, select
from .engine.resources import require_memory
from .errors import WarpmillError
from .layouts import show
from .movement import flip, shifted
from .sampling import resample
from .tensors import At, Tensor, readable
from .tracing import traced
from .values import fill_for, retyped


@operation("load samples/chart.png crop-box 0.1,0.9,0.6,0.2 save out/box.png")
def crop_box(
    src: Tensor,
    box: Annotated[Numbers, Word("numbers", "Two corners, in 0..1.", "Y0,X0,Y1,X1")],
    *,
    fill: Fill = 0,
) -> Tensor:
    """Crop as Arm Compute Library does: corners are rounded to pixels, and both are included.

    Reversed corners flip the result, and what lies outside is the fill.
    """
    require_plane(src)
    boxes = _boxes(box)
    if len(boxes) != 1:
        raise WarpmillError(f"crop-box takes one box, not {len(boxes)}")
    ends = {
        axis: [whole(int(end[0]), "a corner") for end in _pixel_corners(boxes, src, axis)]
        for axis in "HW"
    }
    corner = {axis: min(pair) for axis, pair in ends.items()}
    sizes = {axis: max(pair) - min(pair) + 1 for axis, pair in ends.items()}
    result = shifted(src, corner, sizes, "constant", fill)
    for letter, (start, end) in zip(("y", "x"), ends.values(), strict=True):
        result = flip(result, letter) if end < start else result
    return result


@operation("load samples/chart.png crop-resize samples/boxes.npy 64x48 save out/boxes.npy", True)
def crop_resize(
    src: Tensor,
    boxes: Annotated[Array, Word("array", "(B,4): y0, x0, y1, x1 in 0..1.", "BOXES")],
    size: Size,
    *,
    index: Annotated[Array, Word("array", "Each box's batch item; 0 unless given.")] = None,
    interp: Annotated[Literal["nearest", "linear"], Word("choice", "The filter.")] = "linear",
    fill: Fill = 0,
    like: Annotated[Literal["tf", "acl"], Word("choice", "Whose convention to follow.")] = "tf",
) -> Tensor:
    """Cut out boxes and scale each to one size, giving (B,h,w,C) f32.

    `tf` samples from corner to corner, as tf.image.crop_and_resize does. `acl` crops whole pixels
    and then resizes from the top left, blending with the fill past the crop's last pixel.
    """
    require_plane(src)
    boxes = _boxes(boxes)
    sizes = per_axis(size, "HW", "size")
    require_memory(len(boxes) * sizes["H"] * sizes["W"] * src.size("C") * 4)
    items = _batch_items(index, len(boxes), src.size("N"))
    nearest = interp == "nearest" or src.labels
    place = _arm_positions if like == "acl" else _tensorflow_positions
    ys, xs = (place(boxes, src, axis, sizes[axis], nearest) for axis in "HW")
    limits = None
    if like == "acl":
        ends = [np.sort(_pixel_corners(boxes, src, axis), axis=0) for axis in "HW"]
        limits = np.array(ends).clip(-1, 2**30).astype(np.int32)
    return _sample_boxes(src, items, ys, xs, limits, interp, fill)


def _boxes(given: Any) -> np.ndarray:
    boxes = readable(given)
    if boxes.dtype.kind not in "iuf" or boxes.ndim not in (1, 2) or boxes.shape[-1] != 4:
        raise WarpmillError(f"a box is four numbers, y0,x0,y1,x1, and this is {show(boxes.shape)}")
    if not (np.abs(boxes.astype(float)) < 1e9).all():
        raise WarpmillError("a box has a corner that is NaN, infinite or huge; corners are in 0..1")
    return boxes.astype(np.float32).reshape(-1, 4)


def _batch_items(index: Any, count: int, batch: int) -> np.ndarray:
    items = np.zeros(count, np.int32) if index is None else readable(index)
    if items.size != count:
        raise WarpmillError(f"the index has {items.size} entries, for {count} boxes")
    if items.dtype.kind not in "iuf" or not np.isin(items, np.arange(batch)).all():
        raise WarpmillError(f"the index must hold whole numbers from 0 to {batch - 1}")
    return items.astype(np.int32).reshape(-1, 1)


def _corners(boxes: np.ndarray, src: Tensor, axis: str) -> np.ndarray:
    """(start, end) by box. The originals scale in f32, and that decides ties."""
    return boxes.T["HW".index(axis) :: 2] * np.float32(src.size(axis) - 1)


def _pixel_corners(boxes: np.ndarray, src: Tensor, axis: str) -> np.ndarray:
    return np.floor(_corners(boxes, src, axis) + np.float32(0.5)).astype(float)


def _tensorflow_positions(
    boxes: np.ndarray, src: Tensor, axis: str, count: int, nearest: bool
) -> np.ndarray:
    """Outside the image a position is NaN, which gives the fill unblended."""
    start, end = _corners(boxes, src, axis)[:, :, None]
    low, high = boxes.T["HW".index(axis) :: 2, :, None]
    last = np.float32(src.size(axis) - 1)
    if count == 1:
        positions = (low + high) * np.float32(0.5) * last
    else:
        step = (high - low) * last / np.float32(count - 1)
        positions = start + np.arange(count, dtype=np.float32) * step
        # TensorFlow lets rounding carry the last position past the box, and loses that row.
        positions = positions.clip(np.minimum(start, end), np.maximum(start, end))
    positions = np.where((positions >= 0) & (positions <= last), positions, np.nan)
    return np.floor(positions + 0.5, dtype=np.float32) if nearest else positions


def _arm_positions(
    boxes: np.ndarray, src: Tensor, axis: str, count: int, nearest: bool
) -> np.ndarray:
    start, end = _pixel_corners(boxes, src, axis)[:, :, None]
    steps = np.arange(count) * (np.abs(end - start) + 1) / count
    steps = np.floor(steps) if nearest else steps
    return (start + np.where(end < start, -steps, steps)).astype(np.float32)


@traced
def _sample_boxes(
    src: Tensor, items: Any, ys: Any, xs: Any, limits: Any, interp: str, fill: Any
) -> Tensor:
    as_floats = retyped(src, "f32", layout="NHWC")
    outside = fill_for(as_floats, fill)

    def element(at: At) -> Expr:
        box = at["N"]
        value = as_floats[at.moved({"N": items.read(box, 0)})]
        if limits is None:
            return value
        in_box = all_of(
            (at[axis] >= limits.read(i, 0, box)) & (at[axis] <= limits.read(i, 1, box))
            for i, axis in enumerate("HW")
        )
        return select(in_box, value, outside[at])

    def locate(at: At) -> dict[str, Expr]:
        return {"H": ys.read(at["N"], at["H"]), "W": xs.read(at["N"], at["W"])}

    per_box = as_floats.derive(element, {"N": items.shape[0]})
    return resample(per_box, {"H": ys.shape[1], "W": xs.shape[1]}, locate, interp, fill=fill)
