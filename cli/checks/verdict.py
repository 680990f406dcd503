"""Running one step on both sides, from the same input, and judging the results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import cv2
import numpy as np

from ... import ops
from ...ops.declare import OPERATIONS
from ...ops.layouts import is_blocked, show
from ..settings import Settings
from . import opencv_conversion, opencv_movement, opencv_pooling, opencv_resize, opencv_warps
from .measure import Tolerance, measure
from .reference import Expected, NotComparable

Result = Literal["agrees", "differs", "not compared"]

_REFERENCES: dict[str, Callable[..., Expected]] = {
    "remap": opencv_warps.remap,
    "grid-warp": opencv_warps.grid_warp,
    "affine": opencv_warps.affine,
    "perspective": opencv_warps.perspective,
    "rotate": opencv_warps.rotate,
    "undistort": opencv_warps.undistort,
    "resize": opencv_resize.resize,
    "crop": opencv_movement.crop,
    "pad": opencv_movement.pad,
    "flip": opencv_movement.flip,
    "pool": opencv_pooling.pool,
    "cast": opencv_conversion.cast,
    "normalize": opencv_conversion.normalize,
}
_IMAGE_AXES = "NHWC"


@dataclass(frozen=True)
class Verdict:
    step: str
    case: str
    result: Result
    how: str  # the method, or the reason for not comparing
    compared: int = 0  # values
    bad: int = 0
    largest_error: float | None = None
    index: tuple[int, ...] | None = None  # of the largest error, in the step's own result
    tolerance: float | None = None
    left_out: dict[str, int] = field(default_factory=dict)  # values, by reason


def judge(
    step: str, case: str, src: ops.Tensor, given: Mapping[str, Any], settings: Settings
) -> Verdict:
    """`src` is an array with no steps, and `given` the step's arguments by name."""
    parameters = OPERATIONS[step].parameters
    second_outputs = [each.name for each in parameters if each.word.kind == "output"]
    arguments = {each.name: given.get(each.name, each.default) for each in parameters}
    notes = [f"--{name} not compared" for name in second_outputs if arguments.pop(name)]
    if src.labels and "interp" in arguments:
        arguments["interp"] = "nearest"
    if src.alpha and (arguments.get("interp", "nearest") != "nearest" or step == "pool"):
        src = ops.tensor(src.data[0], src.layout)
        notes.append("alpha as a plain channel for both, as OpenCV does not premultiply")
    OPERATIONS[step].function(src, **arguments)  # refuses what the references take for granted
    try:
        expected = _expected(step, src, arguments, settings)
    except NotComparable as reason:
        return Verdict(step, case, "not compared", str(reason))
    result = OPERATIONS[step].function(src, **arguments | expected.changes)
    verdict = Verdict(step, case, "differs", "; ".join([expected.method, *notes]))
    return _judged(verdict, settings.compute(result), expected, _axes_for(step, src))


def _axes_for(step: str, src: ops.Tensor) -> str | None:
    """None if the step's reference takes the array as it is."""
    if step == "cast" or (step == "normalize" and "C" not in (src.layout or "")):
        return None
    if is_blocked(src.layout) or src.spatial != "HW":
        raise NotComparable(f"OpenCV works on plain 2-D images, and the layout is {src.layout}")
    return src.axes


def _expected(
    step: str, src: ops.Tensor, arguments: Mapping[str, Any], settings: Settings
) -> Expected:
    if step not in _REFERENCES:
        raise NotComparable("OpenCV has no image operation like it")
    axes = _axes_for(step, src)
    arguments = {
        name: settings.compute(value) if isinstance(value, ops.Tensor) else value
        for name, value in arguments.items()
    }
    if arguments.get("onto") is not None:
        arguments["onto"] = _as_images(arguments["onto"], axes)
    used_ipp = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)  # Intel's routines round in their own ways
    try:
        return _REFERENCES[step](_as_images(src.data[0], axes), **arguments)
    except cv2.error as error:
        raise NotComparable(f"OpenCV refuses it: {error.err}") from error
    finally:
        cv2.ipp.setUseIPP(used_ipp)


def _as_images(array: np.ndarray, axes: str | None) -> np.ndarray:
    if axes is None:
        return np.atleast_1d(array)
    every = axes + "".join(axis for axis in _IMAGE_AXES if axis not in axes)
    return array[(..., *[None] * (len(every) - len(axes)))].transpose(
        [every.index(axis) for axis in _IMAGE_AXES]
    )


def _judged(verdict: Verdict, result: np.ndarray, expected: Expected, axes: str | None) -> Verdict:
    ours, theirs = _as_images(result, axes), expected.values
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        forms = [f"{show(each.shape)} {each.dtype}" for each in (ours, theirs)]
        return replace(verdict, how="warpmill gives {} and OpenCV {}".format(*forms))

    skipped, left_out = np.zeros(ours.shape, bool), {}
    for reason, places in expected.left_out.items():
        if count := int(np.count_nonzero(places & ~skipped)):
            left_out[reason] = count
        skipped |= places
    if skipped.all():
        reason = f"every value is left out: {'; '.join(left_out) or 'there are none'}"
        return replace(verdict, result="not compared", how=reason)

    found = measure(np.where(skipped, theirs, ours), theirs, Tolerance(expected.tolerance))
    index = found.index
    if index and axes:
        index = tuple(index[_IMAGE_AXES.index(axis)] for axis in axes)
    return replace(
        verdict,
        result="differs" if found.bad else "agrees",
        compared=ours.size - sum(left_out.values()),
        bad=found.bad,
        largest_error=found.largest,
        index=index,
        tolerance=expected.tolerance,
        left_out=left_out,
    )
