"""What OpenCV says that a step should give, and how closely. All images here are NHWC."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from ...ops.engine.dtypes import NAMES

VERSION = tuple(int(part) for part in cv2.__version__.split(".")[:2])

FILTER_FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos4": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}
BORDER_FLAGS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
    "transparent": cv2.BORDER_TRANSPARENT,
    "undefined": cv2.BORDER_REPLICATE,
}
BLENDED_DTYPES = ("u8", "u16", "i16", "f32", "f64")
MOVED_DTYPES = (*BLENDED_DTYPES, "i8", "i32")

# Errors of f32 arithmetic, as shares of the values' range.
FLOAT_WEIGHTS = 1e-6
TABLE_WEIGHTS = 2e-6  # OpenCV's, on its 1/32 pixel steps
PER_PIXEL_OF_SIDE = 2.5e-7  # when coordinates are computed too


class NotComparable(Exception):
    """The message says why OpenCV is no judge of this case."""


@dataclass
class Expected:
    values: np.ndarray
    method: str
    tolerance: float = 0
    changes: dict[str, Any] = field(default_factory=dict)  # arguments that both sides get instead
    left_out: dict[str, np.ndarray] = field(default_factory=dict)  # by reason; broadcast to values

    def leave_out(self, reason: str, places: np.ndarray) -> None:
        if places.any():
            self.left_out[reason] = self.left_out.get(reason, False) | places

    def leave_out_spread_nan(self) -> None:
        self.leave_out("NaN, which OpenCV spreads through zero weights", ~np.isfinite(self.values))


def require_dtype(dtype: np.dtype, accepted: Sequence[str]) -> None:
    if NAMES[dtype] not in accepted:
        raise NotComparable(f"OpenCV cannot do this in {NAMES[dtype]}, only {', '.join(accepted)}")


def value_range(*values: np.ndarray) -> float:
    """Of the finite values. It includes 0, as rounding errors grow with magnitude."""
    finite = [each[np.isfinite(each)] for each in values]
    high = max(float(each.max(initial=0)) for each in finite)
    return high - min(float(each.min(initial=0)) for each in finite)


def blend_tolerance(share: float, images: np.ndarray, *others: np.ndarray) -> float:
    """Integers may differ by 1 more, as the least error can tip the rounding."""
    error = share * value_range(images, *others)
    return error if images.dtype.kind == "f" else int(error) + 1


def stored(values: Any, dtype: np.dtype) -> np.ndarray:
    """Rounded and saturated."""
    if dtype.kind != "f":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(dtype)


def channel_fills(fill: Any, images: np.ndarray) -> np.ndarray:
    """OpenCV would give a single number to the first channel alone."""
    return np.broadcast_to(stored(np.array(fill, float), images.dtype), images.shape[-1:])


def each_image(
    images: np.ndarray, call: Callable[[np.ndarray, int, slice], np.ndarray]
) -> np.ndarray:
    """Gather call(HWC image, its batch item, its channels).

    Beyond four channels OpenCV refuses some filters and repeats the fill, so they go one by one.
    """
    count = images.shape[-1]
    groups = [slice(0, count)] if count <= 4 else [slice(c, c + 1) for c in range(count)]

    def result(item: int, channels: slice) -> np.ndarray:
        return np.atleast_3d(
            call(np.ascontiguousarray(images[item, ..., channels]), item, channels)
        )

    return np.array([np.dstack([result(n, each) for each in groups]) for n in range(len(images))])
