"""Crop, pad and flip in OpenCV. They must agree exactly."""

from typing import Any

import cv2
import numpy as np

from ...ops.arguments import per_side
from ...ops.borders import borders_by_axis
from . import reference
from .reference import Expected, NotComparable

_WIDEST_GAP = 4096  # between a crop and its source, all of which OpenCV has to fill


def flip(images: np.ndarray, axis: str) -> Expected:
    reference.require_dtype(images.dtype, reference.MOVED_DTYPES)
    code = {"x": 1, "y": 0, "xy": -1}[axis]
    values = reference.each_image(images, lambda image, *_: cv2.flip(image, code))
    return Expected(values, "cv2.flip")


def pad(images: np.ndarray, pads: Any, border: Any, fill: Any) -> Expected:
    (top, bottom), (left, right) = per_side(pads, "HW", "pads").values()
    height, width = images.shape[1] + top + bottom, images.shape[2] + left + right
    return crop(images, width, height, -left, -top, border, fill)


def crop(
    images: np.ndarray,
    width: int,
    height: int,
    x: int | None,
    y: int | None,
    border: Any,
    fill: Any,
) -> Expected:
    reference.require_dtype(images.dtype, reference.MOVED_DTYPES)
    rows, columns = map(int, images.shape[1:3])
    x = (columns - width) // 2 if x is None else x
    y = (rows - height) // 2 if y is None else y
    if max(-x - width, x - columns, -y - height, y - rows) > _WIDEST_GAP:
        raise NotComparable("the crop lies too far outside for cv2.copyMakeBorder")
    top, bottom = max(-y, 0), max(y + height - rows, 0)
    left, right = max(-x, 0), max(x + width - columns, 0)
    borders = borders_by_axis(border or "constant", "HW")
    fills = reference.channel_fills(0 if fill is None else fill, images)

    def call(image: np.ndarray, item: int, channels: slice) -> np.ndarray:
        for axis, sides in (("H", (top, bottom, 0, 0)), ("W", (0, 0, left, right))):
            flag = reference.BORDER_FLAGS[borders[axis]]
            image = cv2.copyMakeBorder(image, *sides, flag, value=fills[channels].tolist())
        return image[y + top :, x + left :][:height, :width]

    expected = Expected(reference.each_image(images, call), "cv2.copyMakeBorder and a slice")
    places = {"H": np.arange(y, y + height)[:, None, None], "W": np.arange(x, x + width)[:, None]}
    for (axis, index), size in zip(places.items(), (rows, columns), strict=True):
        if borders[axis] == "undefined":
            expected.leave_out("the undefined border", (index < 0) | (index >= size))
    return expected
