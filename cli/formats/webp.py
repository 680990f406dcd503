"""WebP. The container is read and written here; libwebp, through imagecodecs, has the pixels."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs

from . import exif
from .colour import fitting_profile, grey_as_rgb
from .limits import check_pixels
from .picture import Header, Metadata, Parsed, Picture, ReadOptions, WriteOptions
from .source import damaged, read_at, read_whole, size_of

_ANIMATED, _EXIF, _ALPHA, _ICC = 0x02, 0x08, 0x10, 0x20


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    places = {name: (offset, length) for name, offset, length in _chunks(file)}

    def body(name: bytes) -> bytes:
        return read_at(file, *places[name]) if name in places else b""

    metadata = Metadata(body(b"ICCP") or None, body(b"EXIF").removeprefix(exif.PREFIX) or None)
    width, height, flags = _canvas(read_at(file, 12, 4), read_at(file, 20, 10))
    if flags & _ANIMATED:
        from . import pillow

        check_pixels(width * height, options)  # opening it allocates the canvas
        return pillow.parse(file, options, "webp", metadata)
    alpha = bool(flags & _ALPHA) or b"ALPH" in places
    header = Header.of_image("webp", height, width, 3 + alpha, alpha=alpha, metadata=metadata)
    return Parsed(header, lambda: imagecodecs.webp_decode(read_whole(file), hasalpha=alpha))


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The name of each, and the offset and length of its body."""
    end = 8 + int.from_bytes(read_at(file, 4, 4), "little")
    if end > size_of(file):
        raise damaged("webp", "it ends early")
    offset = 12
    while offset < end:
        name, length = struct.unpack("<4sI", read_at(file, offset, 8))
        yield name, offset + 8, length
        offset += 8 + length + length % 2


def _canvas(name: bytes, start: bytes) -> tuple[int, int, int]:
    """Width, height and flags, from the first chunk."""
    if name == b"VP8X":
        sides = int.from_bytes(start[4:], "little")
        return (sides & 0xFFFFFF) + 1, (sides >> 24) + 1, start[0]
    if name == b"VP8L":
        bits = int.from_bytes(start[1:5], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1, _ALPHA * (bits >> 28 & 1)
    if name == b"VP8 ":
        width, height = struct.unpack("<6xHH", start)
        return width & 0x3FFF, height & 0x3FFF, 0
    raise damaged("webp", "it has no picture")


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    pixels, tags = grey_as_rgb(picture.pixels), picture.metadata.exif
    height, width, channels = pixels.shape
    data = imagecodecs.webp_encode(pixels, options.quality, lossless=options.quality is None)
    icc = fitting_profile(picture.metadata.icc, grey=False)
    # The flag keeps an alpha channel that is all opaque, which the encoder leaves out.
    flags = _ALPHA * (channels == 4) | _ICC * bool(icc) | _EXIF * bool(tags)
    if not flags:
        file.write(data)
        return
    canvas = flags.to_bytes(4, "little") + (width - 1 | height - 1 << 24).to_bytes(6, "little")
    coded = [
        (name, data[offset : offset + length])
        for name, offset, length in _chunks(io.BytesIO(data))
        if name != b"VP8X"
    ]
    chunks = [(b"VP8X", canvas), (b"ICCP", icc), *coded, (b"EXIF", tags)]
    content = b"".join(_chunk(name, body) for name, body in chunks if body)
    file.write(_chunk(b"RIFF", b"WEBP" + content))


def _chunk(name: bytes, body: bytes | bytearray) -> bytes:
    return b"".join((name, len(body).to_bytes(4, "little"), body, bytes(len(body) % 2)))
