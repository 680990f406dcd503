"""JPEG. The segments are read here; simplejpeg decodes, as it alone reports a cut scan."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import simplejpeg

from ...ops.errors import WarpmillError
from . import exif
from .colour import fitting_profile, rgb_from_inverted_cmyk
from .picture import Header, Metadata, Parsed, Picture, ReadOptions, WriteOptions
from .source import damaged, read_at, read_whole

DEFAULT_QUALITY = 95
_APP1, _APP2, _START_OF_SCAN = 0xE1, 0xE2, 0xDA
_START_OF_FRAME = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_ICC_PREFIX = b"ICC_PROFILE\0"
_ICC_PIECE = 65533 - len(_ICC_PREFIX) - 2
_COLOUR_SPACES = {1: "GRAY", 3: "RGB", 4: "CMYK"}


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    frame, tags, profile = None, None, []
    for marker, body in _segments(file):
        if marker in _START_OF_FRAME:
            frame = frame or struct.unpack_from(">BHHB", body)
        elif marker == _APP1 and body.startswith(exif.PREFIX):
            tags = tags or body.removeprefix(exif.PREFIX)
        elif marker == _APP2 and body.startswith(_ICC_PREFIX):
            profile.append(body.removeprefix(_ICC_PREFIX))  # its number, their count, the piece
    if frame is None:
        raise damaged("jpeg", "it has no frame header")
    bits, height, width, components = frame
    if bits != 8 or components not in _COLOUR_SPACES:
        raise WarpmillError(
            f"a JPEG of {components} components with {bits} bits is not supported: "
            "convert it to PNG or TIFF"
        )
    is_whole = all(piece[1:2] == bytes([len(profile) % 256]) for piece in profile)
    icc = b"".join(piece[2:] for piece in sorted(profile)) if is_whole else None

    def decode() -> np.ndarray:
        pixels = _decode(read_whole(file), _COLOUR_SPACES[components])
        if components == 4:
            return rgb_from_inverted_cmyk(pixels)
        return pixels[..., 0] if components == 1 else pixels

    metadata = Metadata(icc, tags)
    header = Header.of_image("jpeg", height, width, min(components, 3), metadata=metadata)
    return Parsed(header, decode)


def _segments(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    offset = 2
    while True:
        lead, marker, length = struct.unpack(">BBH", read_at(file, offset, 4))
        if lead != 0xFF or length < 2:
            raise damaged("jpeg", f"there is no segment at byte {offset}")
        if marker == _START_OF_SCAN:
            return
        if marker == 0xFF:  # a fill byte
            offset += 1
        else:
            yield marker, read_at(file, offset + 4, length - 2)
            offset += 2 + length


def _decode(data: bytes, colour_space: str) -> np.ndarray:
    try:
        return simplejpeg.decode_jpeg(data, colour_space, strict=True)
    except ValueError as error:
        if "subsampling" in str(error):
            raise WarpmillError(
                "its kind of colour subsampling is not supported: convert it to PNG or TIFF"
            ) from error
        # Webcams pad the scan with zeros. Any other spare bytes mean the decoder lost its place.
        spare = re.search(r"(\d+) extraneous bytes before marker 0xd9", str(error))
        if spare is None or bytes(int(spare[1])) + b"\xff\xd9" not in data:
            raise
        return simplejpeg.decode_jpeg(data, colour_space, strict=False)


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    import imagecodecs  # simplejpeg's encoder always takes the inexact DCT, 0.6 dB worse

    grey = picture.pixels.shape[2] == 1
    quality = options.quality or DEFAULT_QUALITY
    segments = _metadata_segments(picture.metadata, grey)
    # Above the default, halved colour would be the largest error left.
    subsampling = "444" if grey or quality > DEFAULT_QUALITY else "420"
    data = imagecodecs.jpeg8_encode(picture.pixels, quality, subsampling=subsampling)
    after_jfif = 4 + int.from_bytes(data[4:6])
    file.write(data[:after_jfif] + segments)
    file.write(memoryview(data)[after_jfif:])


def _metadata_segments(metadata: Metadata, grey: bool) -> bytes:
    segments = []
    if metadata.exif:
        if len(metadata.exif) > exif.MAX_JPEG_BYTES:
            raise WarpmillError("JPEG holds 64 KB of EXIF, and there is more: add --strip")
        segments.append((_APP1, exif.PREFIX + metadata.exif))
    icc = fitting_profile(metadata.icc, grey=grey) or b""
    starts = range(0, len(icc), _ICC_PIECE)
    for number, start in enumerate(starts, 1):
        piece = icc[start : start + _ICC_PIECE]
        segments.append((_APP2, _ICC_PREFIX + bytes([number, len(starts)]) + piece))
    return b"".join(
        struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments
    )
