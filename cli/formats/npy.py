"""NumPy's .npy. Only arrays of plain numbers are read, so nothing is ever unpickled."""

import re
from typing import BinaryIO, Literal, NamedTuple

import numpy as np

from ...ops.errors import WarpmillError
from . import raw
from .picture import Header, Parsed, Picture, ReadOptions, WriteOptions

_MAX_HEADER_BYTES = 1 << 16
_MAX_RANK = 32


class Stored(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    order: Literal["C", "F"]

    def header(self, format: str) -> Header:
        return Header(format, self.shape, self.dtype.newbyteorder("="))


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    stored = read_header(file)
    return Parsed(stored.header("npy"), raw.loader(file, *stored))


def read_header(file: BinaryIO) -> Stored:
    """By patterns: NumPy's reader takes in a header of up to 4 GB before it checks the length."""
    major, _ = np.lib.format.read_magic(file)
    length = int.from_bytes(file.read(2 if major == 1 else 4), "little")
    if not 1 <= major <= 3 or length > _MAX_HEADER_BYTES:
        raise ValueError("its header is unreadable")
    text = file.read(length).decode("latin-1").replace('"', "'").replace(" ", "")
    descr = re.search(r"'descr':(?:'([^']*)'|\[)", text)
    fortran = re.search(r"'fortran_order':(True|False)", text)
    sizes = re.search(r"'shape':\(((?:\d+L?,)*(?:\d+L?)?)\)", text)
    if not (descr and fortran and sizes):
        raise ValueError("its header is unreadable")
    code = descr[1] or "records"
    if "O" in code:
        raise WarpmillError("it holds pickled objects, which could run code: save plain numbers")
    if not re.fullmatch(r"[<>|=]?(b1|[iu][1248]|f[248])", code):
        raise WarpmillError(f"its dtype ({code}) is not supported: save integers, floats or bools")
    shape = tuple(map(int, re.findall(r"\d+", sizes[1])))
    if len(shape) > _MAX_RANK:
        raise WarpmillError(f"it has {len(shape)} axes, and the limit is {_MAX_RANK}")
    return Stored(file.tell(), shape, np.dtype(code), "F" if fortran[1] == "True" else "C")


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    write_header(file, picture.pixels.shape, picture.pixels.dtype)
    raw.write_values(file, picture.pixels, "=")


def write_header(file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype) -> None:
    descr = dtype.newbyteorder("=").str
    header = {"descr": descr, "fortran_order": False, "shape": tuple(map(int, shape))}
    np.lib.format.write_array_header_1_0(file, header)
