"""Coordinate maps, in each of the forms that other programs save them."""

from dataclasses import replace
from typing import BinaryIO

import numpy as np

from ...ops.errors import WarpmillError
from .picture import DEFAULT_MAX_PIXELS, ReadOptions, dtype_name, shape_name
from .reading import format_in, read, read_file
from .source import Source, decoding, named, opened

_UNKNOWN_FLOW = 1e9
_FIXED_POINT_STEPS = 32
_PAIRED_LETTERS = (("x", "y"), ("u", "v"), ("0", "1"), ("1", "2"))


def read_map(
    path: Source,
    map_y: Source | None = None,
    kitti: bool = False,
    max_pixels: int = DEFAULT_MAX_PIXELS,
) -> tuple[np.ndarray, bool]:
    """An (H,W,2) array in x,y order, perhaps strided, and whether its format means offsets."""
    options = ReadOptions(orient="raw", max_pixels=max_pixels)
    with opened(path) as file:
        format = format_in(file)
        if format == "npz" and map_y is None and not kitti:
            arrays = _archived(file, options)
        else:
            arrays = [read_file(file, options).pixels]
    if map_y is not None:
        arrays.append(read(map_y, options).pixels)
    with named(path):
        if map_y is not None and (kitti or format == "flo"):
            raise WarpmillError("a flow file holds both x and y: leave out --map-y")
        if len(arrays) == 2:
            return _from_pair(*arrays), False
        if kitti:
            return _from_kitti(arrays[0]), True
        if format == "flo":
            return _from_middlebury(arrays[0]), True
        return _from_single(arrays[0]), False


def _archived(file: BinaryIO, options: ReadOptions) -> list[np.ndarray]:
    from . import npz

    with decoding("npz"):
        keys = npz.keys(file)
    if len(keys) < 2:
        return [read_file(file, options).pixels]
    pairs = [(x, y) for x in keys[:100] for y in keys[:100] if _are_named_as_pair(x, y)]
    if len(pairs) == 1:
        return [read_file(file, replace(options, key=key)).pixels for key in pairs[0]]
    if len(keys) == 2:  # a fixed-point pair is told by its types, whatever the names
        arrays = [read_file(file, replace(options, key=key)).pixels for key in keys]
        arrays.sort(key=np.ndim, reverse=True)
        if _is_fixed_point(*arrays):
            return arrays
    raise WarpmillError(
        f"its arrays ({', '.join(keys)}) are not plainly one map: "
        "save one array, or two named map_x and map_y"
    )


def _are_named_as_pair(first: str, second: str) -> bool:
    """The names differ in one letter, as map_x and map_y or map1 and map2 do."""
    if len(first) != len(second):
        return False
    letters = zip(first.lower(), second.lower(), strict=False)
    differences = [(a, b) for a, b in letters if a != b]
    return len(differences) == 1 and differences[0] in _PAIRED_LETTERS


def _is_fixed_point(whole: np.ndarray, fractions: np.ndarray) -> bool:
    return (
        whole.dtype == np.int16
        and fractions.dtype in (np.uint16, np.int16)
        and fractions.ndim == 2
        and whole.shape == (*fractions.shape, 2)
    )


def _from_pair(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = (_plane(array) for array in (first, second))
    if _is_fixed_point(first, second):
        if second.min() < 0 or second.max() >= _FIXED_POINT_STEPS**2:
            raise WarpmillError("the fractions of a fixed-point pair lie in 0..1023; these do not")
        y, x = np.divmod(second, _FIXED_POINT_STEPS)
        return first + np.stack([x, y], axis=-1) / np.float32(_FIXED_POINT_STEPS)
    if first.ndim != 2 or first.shape != second.shape:
        raise WarpmillError(
            "a pair is two (H,W) planes of one size, or OpenCV's (H,W,2) i16 with (H,W) u16; "
            f"this is {_described(first)} with {_described(second)}"
        )
    return np.stack([first, second], axis=-1)


def _plane(array: np.ndarray) -> np.ndarray:
    return array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array


def _is_like_kitti(array: np.ndarray) -> bool:
    return array.dtype == np.uint16 and array.shape[2:] == (3,)


def _from_kitti(pixels: np.ndarray) -> np.ndarray:
    if not _is_like_kitti(pixels):
        raise WarpmillError(f"KITTI flow is a 16-bit RGB PNG, and this is {_described(pixels)}")
    flow = (pixels[..., :2] - np.float32(2**15)) / 64
    flow[pixels[..., 2] == 0] = np.nan
    return flow


def _from_middlebury(flow: np.ndarray) -> np.ndarray:
    is_large = np.abs(flow) > _UNKNOWN_FLOW
    if not is_large.any():
        return flow
    return np.where(is_large.any(axis=2, keepdims=True), np.float32(np.nan), flow)


def _from_single(array: np.ndarray) -> np.ndarray:
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 3 and array.shape[2] == 2:
        return array
    if array.ndim == 3 and len(array) == 2:
        return np.moveaxis(array, 0, -1)
    hint = ""
    if array.ndim == 2:
        hint = ": if it is the x plane, give the y plane with --map-y"
    elif _is_like_kitti(array):
        hint = ": if it is KITTI flow, add --kitti"
    raise WarpmillError(f"a map is (H,W,2) or (2,H,W), and this is {_described(array)}{hint}")


def _described(array: np.ndarray) -> str:
    return f"{shape_name(array.shape)} {dtype_name(array.dtype)}"
