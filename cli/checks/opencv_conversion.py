"""Cast and normalize in OpenCV. They take each value alone, so the arrays may have any axes."""

from typing import Any

import cv2
import numpy as np

from ...ops.conversion import parse_dtype
from ...ops.engine.dtypes import NUMPY
from . import reference
from .reference import Expected

_DEPTHS = {
    **{"u8": cv2.CV_8U, "i8": cv2.CV_8S, "u16": cv2.CV_16U, "i16": cv2.CV_16S},
    **{"i32": cv2.CV_32S, "f32": cv2.CV_32F, "f64": cv2.CV_64F},
}


def _row(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(np.broadcast_to(values, shape), np.float64).reshape(1, -1)


def _white(dtype: np.dtype) -> float:
    return 1 if dtype.kind == "f" else np.iinfo(dtype).max


def cast(values: np.ndarray, dtype: Any, scale: float | bool | None) -> Expected:
    name = parse_dtype(dtype)
    dtype = NUMPY[name]
    for each in (values.dtype, dtype):
        reference.require_dtype(each, reference.MOVED_DTYPES)
    is_scaled = scale is not False and scale is not None
    factor = _white(dtype) / _white(values.dtype) if scale is True else scale if is_scaled else 1
    operands = _row(values, values.shape), _row(factor, values.shape)
    result, exact = (
        cv2.multiply(*operands, dtype=depth).reshape(values.shape)
        for depth in (_DEPTHS[name], cv2.CV_64F)
    )
    expected = Expected(result, "cv2.multiply")
    if dtype.kind == "f":
        expected.tolerance = is_scaled * reference.FLOAT_WEIGHTS * reference.value_range(result)
        return expected
    with np.errstate(invalid="ignore"):
        expected.leave_out("NaN or beyond i32, where OpenCV wraps", ~(np.abs(exact) < 2**31 - 1))
        if is_scaled:
            rounding = np.finfo(np.result_type(values, dtype, np.float32)).eps * 2 * np.abs(exact)
            expected.leave_out("near a tie", np.abs(exact % 1 - 0.5) <= rounding)
    return expected


def normalize(values: np.ndarray, mean: Any, std: Any) -> Expected:
    """The channels are the last axis."""
    reference.require_dtype(values.dtype, reference.MOVED_DTYPES)
    centred = cv2.subtract(_row(values, values.shape), _row(mean, values.shape))
    result = cv2.divide(centred, _row(std, values.shape), dtype=cv2.CV_32F).reshape(values.shape)
    reach = reference.value_range(result, np.atleast_1d(np.divide(mean, std)))
    return Expected(result, "cv2.subtract, cv2.divide", reference.FLOAT_WEIGHTS * reach)
