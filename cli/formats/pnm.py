"""PBM, PGM and PPM, plain or binary. Values are kept as stored, whatever the white level."""

import math
import re
from typing import BinaryIO

import numpy as np

from ...ops.errors import WarpmillError
from . import raw
from .colour import grey_as_rgb
from .picture import Header, Metadata, Parsed, Picture, ReadOptions, WriteOptions
from .source import damaged, size_of

_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|" + _COMMENT + rb")++(\d++)"
_END = rb"(?:" + _COMMENT + rb")?\s"
_MAX_HEADER_BYTES = 1 << 16


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    start = file.read(_MAX_HEADER_BYTES)
    kind = int(start[1:2])
    format = ("ppm", "pbm", "pgm")[kind % 3]
    found = re.match(b"P." + _NUMBER * (2 if format == "pbm" else 3) + _END, start)
    if found is None:
        raise damaged(format, "its header is unreadable")
    width, height = int(found[1]), int(found[2])
    maxval = 255 if format == "pbm" else int(found[3])
    if not 0 < maxval < 2**16:
        raise damaged(format, f"its white level is {maxval}")
    dtype = np.min_scalar_type(maxval)
    metadata = Metadata(maxval=None if maxval in (255, 65535) else maxval)
    channels = 3 if format == "ppm" else 1
    header = Header.of_image(format, height, width, channels, dtype, metadata=metadata)
    offset = found.end()
    if kind <= 3:
        return Parsed(header, lambda: _decode_plain(file, offset, header, maxval))
    if format == "pbm":
        load = raw.loader(file, offset, (height, (width + 7) // 8), dtype)
        return Parsed(header, lambda: _from_ink(np.unpackbits(load(), axis=1, count=width)))
    # A header written as text on Windows ends in two bytes.
    is_longer = size_of(file) - offset == header.nbytes + 1
    if is_longer and start[offset - 1 : offset + 1] == b"\r\n":
        offset += 1
    return Parsed(header, raw.loader(file, offset, header.shape, dtype.newbyteorder(">")))


def _decode_plain(file: BinaryIO, offset: int, header: Header, maxval: int) -> np.ndarray:
    file.seek(offset)
    words = re.sub(_COMMENT, b"", file.read()).split()
    if header.format == "pbm":  # its digits need no spaces between them
        values, maxval = np.frombuffer(b"".join(words), np.uint8) - ord("0"), 1
    else:
        values = np.fromiter(map(int, words), np.uint16)
    if values.size != math.prod(header.shape) or values.max() > maxval:
        raise damaged(header.format, "the values do not match the header")
    pixels = values.astype(header.dtype).reshape(header.shape)
    return _from_ink(pixels) if header.format == "pbm" else pixels


def _from_ink(bits: np.ndarray) -> np.ndarray:
    return (bits == 0) * np.uint8(255)


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    pixels = grey_as_rgb(picture.pixels) if format == "ppm" else picture.pixels
    height, width, channels = pixels.shape
    if format == "pbm":
        if np.any((pixels != 0) & (pixels != 255)):
            raise WarpmillError("PBM holds only 0 and 255: add `cast bool`, or save as PGM")
        file.write(f"P4\n{width} {height}\n".encode())
        file.write(np.packbits(pixels[..., 0] == 0, axis=1).data)
        return
    maxval = picture.metadata.maxval
    if maxval is None or np.min_scalar_type(maxval) != pixels.dtype or pixels.max() > maxval:
        maxval = np.iinfo(pixels.dtype).max
    file.write(f"P{6 if channels == 3 else 5}\n{width} {height}\n{maxval}\n".encode())
    raw.write_values(file, pixels, ">")
