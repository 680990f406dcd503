"""Portable float maps. Rows run from the bottom up; the sign of the scale is the byte order."""

import re
from typing import BinaryIO

import numpy as np

from . import raw
from .picture import Header, Parsed, Picture, ReadOptions, WriteOptions
from .source import damaged

_HEADER = re.compile(rb"P([fF])\s+(\d+)\s+(\d+)\s+(\S+)(?: *\r?\n|\s)")


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    found = _HEADER.match(file.read(256))
    if found is None:
        raise damaged("pfm", "its header is unreadable")
    channels = 3 if found[1] == b"F" else 1
    header = Header.of_image("pfm", int(found[3]), int(found[2]), channels, np.float32)
    dtype = np.dtype("<f4" if float(found[4]) < 0 else ">f4")
    load = raw.loader(file, found.end(), header.shape, dtype)
    return Parsed(header, lambda: load()[::-1])


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    height, width, channels = picture.pixels.shape
    file.write(f"P{'F' if channels == 3 else 'f'}\n{width} {height}\n-1.0\n".encode())
    raw.write_values(file, picture.pixels[::-1], "<")
