"""Middlebury optical flow: an x and a y offset for each pixel."""

import struct
from typing import BinaryIO

import numpy as np

from . import raw
from .picture import Header, Parsed, Picture, ReadOptions, WriteOptions
from .source import read_at

_HEADER = struct.Struct("<4sII")


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    _, width, height = _HEADER.unpack(read_at(file, 0, _HEADER.size))
    shape = (height, width, 2)
    load = raw.loader(file, _HEADER.size, shape, np.dtype("<f4"))
    return Parsed(Header("flo", shape, np.dtype(np.float32)), load)


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    height, width, _ = picture.pixels.shape
    file.write(_HEADER.pack(b"PIEH", width, height))
    raw.write_values(file, picture.pixels, "<")
