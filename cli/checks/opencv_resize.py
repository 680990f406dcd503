"""Resize in OpenCV."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from ...ops.arguments import per_axis
from . import reference
from .reference import Expected, NotComparable


def resize(images: np.ndarray, size: Any, interp: str, antialias: bool) -> Expected:
    new, old = tuple(per_axis(size, "HW", "size").values()), images.shape[1:3]
    shrinks, grows = np.less(new, old).any(), np.greater(new, old).any()
    nearest = interp == "nearest"
    reference.require_dtype(
        images.dtype, reference.MOVED_DTYPES if nearest else reference.BLENDED_DTYPES
    )
    if interp == "area" and shrinks and grows:
        raise NotComparable("OpenCV's area is wrong when one axis shrinks and the other grows")
    if antialias and shrinks and interp not in ("nearest", "area"):
        raise NotComparable("OpenCV does not antialias: add --no-antialias, or use --interp area")

    flag = cv2.INTER_NEAREST_EXACT if nearest else reference.FILTER_FLAGS[interp]
    values = reference.each_image(
        images, lambda image, *_: cv2.resize(image, new[::-1], interpolation=flag)
    )
    expected = Expected(values, "cv2.resize")
    if nearest:
        expected.leave_out("near a tie", _on_either_axis(_near_tie, old, new))
        return expected
    share = max(reference.PER_PIXEL_OF_SIDE * max(*old, *new), reference.FLOAT_WEIGHTS)
    if interp == "area":
        share = reference.FLOAT_WEIGHTS
        if shrinks:
            expected.leave_out("slivers that OpenCV drops", _on_either_axis(_has_sliver, old, new))
        else:
            expected.leave_out("pixels that OpenCV misplaces", _on_either_axis(_slips, old, new))
    expected.tolerance = reference.blend_tolerance(share, images)
    expected.leave_out_spread_nan()
    return expected


def _on_either_axis(
    test: Callable[[int, int], np.ndarray], old: Sequence[int], new: Sequence[int]
) -> np.ndarray:
    rows, columns = map(test, old, new, strict=True)
    return (rows[:, None] | columns)[..., None]


def _near_tie(old: int, new: int) -> np.ndarray:
    """OpenCV steps in 16-bit fixed point, so its position drifts along the axis."""
    index = np.arange(new)
    position = (index + 0.5) * old / new
    return np.abs(position - np.rint(position)) <= (index + 2) / 2**17


def _has_sliver(old: int, new: int) -> np.ndarray:
    """OpenCV takes an overlap of up to a thousandth of a pixel for none."""
    past = np.arange(new + 1) * old % new
    thin = (past > 0) & (np.minimum(past, new - past) * 1000 <= new)
    return thin[:-1] | thin[1:]


def _slips(old: int, new: int) -> np.ndarray:
    """Growing by area, OpenCV takes the pixel before if a whole start is rounded downwards."""
    index = np.arange(new)
    return np.floor(index * (1 / (new / old))) != index * old // new
