"""Raw bytes in C order, and the uncompressed body of the formats that put a header before them."""

import io
import math
from collections.abc import Callable
from typing import BinaryIO, Literal

import numpy as np

from ...ops.errors import WarpmillError
from .picture import Header, Parsed, Picture, ReadOptions, WriteOptions, dtype_name, shape_name
from .source import size_of

MAP_FROM_BYTES = 1 << 21
_PIECE_BYTES = 1 << 22


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    if options.shape is None or options.dtype is None:
        raise WarpmillError(
            "raw bytes need both --shape and --dtype; to convert values, add `cast`"
        )
    shape, dtype = tuple(options.shape), np.dtype(options.dtype)
    needed = math.prod(shape) * dtype.itemsize
    if needed != size_of(file):
        raise WarpmillError(
            f"{shape_name(shape)} {dtype_name(dtype)} takes {needed:,} bytes, "
            f"and it has {size_of(file):,}: check --shape and --dtype"
        )
    return Parsed(Header("raw", shape, dtype.newbyteorder("=")), loader(file, 0, shape, dtype))


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    write_values(file, picture.pixels, "<")


def loader(
    file: BinaryIO,
    offset: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    order: Literal["C", "F"] = "C",
) -> Callable[[], np.ndarray]:
    """Check that the file holds these values, and return the call that loads or maps them."""
    needed = check_length(shape, dtype, size_of(file) - offset)
    is_usable_in_place = dtype.isnative and offset % dtype.itemsize == 0

    def load() -> np.ndarray:
        if needed >= MAP_FROM_BYTES and is_usable_in_place and not isinstance(file, io.BytesIO):
            return np.asarray(np.memmap(file, dtype, "r", offset, shape, order))
        file.seek(offset)
        return read_values(file, shape, dtype, order)

    return load


def check_length(shape: tuple[int, ...], dtype: np.dtype, available: int) -> int:
    needed = math.prod(shape) * dtype.itemsize
    if needed > available:
        raise EOFError(f"the header promises {needed:,} bytes, and {max(available, 0):,} follow")
    return needed


def read_values(
    file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype, order: Literal["C", "F"]
) -> np.ndarray:
    """The next values of a stream, in native byte order."""
    values = np.empty(math.prod(shape), dtype.newbyteorder("="))
    target = values.view(np.uint8).data
    for start in range(0, len(target), _PIECE_BYTES):  # a zip member copies what it reads
        piece = target[start : start + _PIECE_BYTES]
        if file.readinto(piece) != len(piece):  # pyright: ignore[reportAttributeAccessIssue]
            raise EOFError("it ends early")
    if not dtype.isnative:
        values.byteswap(inplace=True)
    return values.reshape(shape, order=order)


def write_values(file: BinaryIO, values: np.ndarray, byte_order: Literal["<", ">", "="]) -> None:
    """In C order. Whatever the strides, only a piece is copied at a time."""
    for piece in np.nditer(
        values,
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_flags=["readonly"],
        op_dtypes=[values.dtype.newbyteorder(byte_order)],
        order="C",
        buffersize=_PIECE_BYTES // values.itemsize,
    ):
        file.write(np.ascontiguousarray(piece).view(np.uint8).data)
