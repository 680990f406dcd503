"""GIF, read only. Frames come as they are shown, each drawn over the last."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from PIL import GifImagePlugin

from . import pillow
from .limits import check_pixels
from .picture import Metadata, Parsed, ReadOptions
from .source import damaged, read_at, read_whole

# Frames stay indexed for as long as they share a palette, so labels can be animated.
GifImagePlugin.LOADING_STRATEGY = GifImagePlugin.LoadingStrategy.RGB_AFTER_DIFFERENT_PALETTE_ONLY

_HAS_PALETTE, _PALETTE_SIZE = 0x80, 0x07


class _Frame(NamedTuple):
    flags_at: int  # its own palette, if it has one, follows this byte
    palette: bytes


class _EveryPalette(GifImagePlugin.GifImageFile):
    """Pillow drops a palette that is a grey ramp, and then gives its frame another's colours."""

    def _is_palette_needed(self, p: bytes) -> bool:
        return True


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    width, height = struct.unpack("<HH", read_at(file, 6, 4))
    check_pixels(width * height, options)
    shared = _palette(file, flags_at=10, start=13)
    frames = list(_frames(file, 13 + len(shared), options))
    palettes = {frame.palette or shared for frame in frames}
    if len(palettes) < 2 or all(map(_is_ramp, palettes)):
        return pillow.parse(file, options, "gif", Metadata())
    # Pillow sees a change of palette only in a frame that has its own.
    if frames[0].palette and (lacking := next((f for f in frames if not f.palette), None)):
        data = bytearray(read_whole(file))
        data[lacking.flags_at] &= ~_PALETTE_SIZE
        data[lacking.flags_at] |= data[10] & (_HAS_PALETTE | _PALETTE_SIZE)
        data[lacking.flags_at + 1 : lacking.flags_at + 1] = shared
        file = io.BytesIO(data)
    file.seek(0)
    return pillow.parse_image(_EveryPalette(file), options, "gif", Metadata())


def _frames(file: BinaryIO, offset: int, options: ReadOptions) -> Iterator[_Frame]:
    """Pillow takes a cut file for a shorter animation, and allocates whatever a frame claims."""
    while (kind := read_at(file, offset, 1)) != b";":
        if kind == b",":
            x, y, width, height = struct.unpack("<4H", read_at(file, offset + 1, 8))
            check_pixels((x + width) * (y + height), options)
            palette = _palette(file, flags_at=offset + 9, start=offset + 10)
            yield _Frame(offset + 9, palette)
            offset += 11 + len(palette)
        elif kind == b"!":
            offset += 2
        elif kind != b"\0":  # some encoders leave a spare terminator
            raise damaged("gif", f"there is no block at byte {offset}")
        while length := read_at(file, offset, 1)[0]:
            offset += 1 + length
        offset += 1


def _palette(file: BinaryIO, flags_at: int, start: int) -> bytes:
    (flags,) = read_at(file, flags_at, 1)
    return read_at(file, start, 6 << (flags & _PALETTE_SIZE)) if flags & _HAS_PALETTE else b""


def _is_ramp(palette: bytes) -> bool:
    return all(value == index // 3 for index, value in enumerate(palette))
