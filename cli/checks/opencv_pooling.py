"""Pooling in OpenCV: filter at every pixel, then keep the places where a window starts."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...ops.arguments import per_axis, per_side
from . import reference
from .reference import Expected, NotComparable


class _Axis(NamedTuple):
    """Worked out here afresh, so that a fault in the step's own geometry shows."""

    taps: np.ndarray  # 1 where the window reads
    pads: tuple[int, int]
    overhang: int  # what ceil mode adds past the pads
    starts: slice


def pool(
    images: np.ndarray,
    kind: str,
    kernel: Any,
    stride: Any,
    pad: Any,
    dilation: Any,
    ceil: bool,
    count_pad: bool,
    like: str | None,
) -> Expected:
    reference.require_dtype(images.dtype, reference.BLENDED_DTYPES)
    if like == "mnn":
        raise NotComparable("OpenCV has nothing like MNN's windows past the input")
    sizes = images.shape[1:3]
    kernel = sizes if kernel == "global" else kernel
    stride = kernel if stride is None else stride
    numbers = [per_axis(each, "HW", "window").values() for each in (kernel, stride, dilation)]
    pads = [pad, pad] if isinstance(pad, str) else per_side(pad, "HW", "pad").values()
    rows, columns = map(_axis, sizes, *numbers, pads, (ceil, ceil), strict=True)
    window = np.outer(rows.taps, columns.taps)

    def slide(values: np.ndarray, in_pads: float, beyond: float, call: Callable) -> np.ndarray:
        values = values.astype(np.float64)
        values = np.pad(values, [(0, 0), rows.pads, columns.pads, (0, 0)], constant_values=in_pads)
        overhangs = [(0, 0), (0, rows.overhang), (0, columns.overhang), (0, 0)]
        values = np.pad(values, overhangs, constant_values=beyond)
        filtered = reference.each_image(values, lambda image, *_: call(image, anchor=(0, 0)))
        return filtered[:, rows.starts, columns.starts]

    def greatest(image: np.ndarray, **options: Any) -> np.ndarray:
        return cv2.dilate(image, window, **options)

    def total(image: np.ndarray, **options: Any) -> np.ndarray:
        return cv2.filter2D(image, -1, window.astype(np.float64), **options)

    odd = ~np.isfinite(images)
    finite = np.where(odd, 0, images)
    if kind == "max":
        values = slide(finite, -np.inf, -np.inf, greatest)
        expected = Expected(values.astype(images.dtype), "cv2.dilate")
    else:
        counts = np.rint(slide(np.ones((1, *sizes, 1)), count_pad, 0, total))
        values = reference.stored(slide(finite, 0, 0, total) / counts, images.dtype)
        tolerance = reference.blend_tolerance(reference.FLOAT_WEIGHTS, images)
        expected = Expected(values, "cv2.filter2D", tolerance)
    if odd.any():
        expected.leave_out("windows with NaN or infinity", slide(odd, 0, 0, greatest) > 0)
    return expected


def _axis(size: int, kernel: int, stride: int, dilation: int, pad: Any, ceil: bool) -> _Axis:
    taps = np.zeros((kernel - 1) * dilation + 1, np.uint8)
    taps[::dilation] = 1
    if isinstance(pad, str):
        needed = (math.ceil(size / stride) - 1) * stride + len(taps) - size
        less, more = (0, 0) if pad == "valid" or needed < 0 else (needed // 2, (needed + 1) // 2)
        pad, ceil = (more, less) if pad == "same-lower" else (less, more), False
    room = size + sum(pad) - len(taps)
    last = (math.ceil(room / stride) if ceil else room // stride) * stride
    if ceil and last >= pad[0] + size:
        last -= stride
    return _Axis(taps, pad, max(last - room, 0), slice(0, last + 1, stride))
