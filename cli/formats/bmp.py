"""BMP. Pillow reads true colour, RLE and OS/2 files; it writes no alpha or profile."""

import struct
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from ...ops.errors import WarpmillError
from . import raw
from .colour import fitting_profile, grey_as_rgb, pack_palette, palette_table
from .picture import Header, Metadata, Parsed, Picture, ReadOptions, WriteOptions
from .source import damaged, read_at

_FILE_HEADER = struct.Struct("<2sI4xI")
_INFO_HEADER = struct.Struct("<IiiHHIIiiII")
_V5_EXTENSION = struct.Struct("<4I4s48xIII4x")  # masks, colour space, intent, profile's place
_V5_BYTES = _INFO_HEADER.size + _V5_EXTENSION.size
_EXTENSION_AT = _FILE_HEADER.size + _INFO_HEADER.size
_PLAIN, _BIT_FIELDS, _ALPHA_BIT_FIELDS = 0, 3, 6
_BGRA_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
_EMBEDDED_PROFILE, _SRGB = b"DEBM", b"BGRs"
_PERCEPTUAL = 4
_PIXELS_PER_METRE = 3780  # 96 dpi


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    info_bytes = int.from_bytes(read_at(file, _FILE_HEADER.size, 4), "little")
    metadata = Metadata(icc=_profile(file) if info_bytes >= _V5_BYTES else None)
    if info_bytes >= _INFO_HEADER.size:
        info = _INFO_HEADER.unpack(read_at(file, _FILE_HEADER.size, _INFO_HEADER.size))
        _, width, height, _, bits, compression, *_, used, _ = info
        if compression == _PLAIN and bits in (1, 4, 8):
            start = _FILE_HEADER.size + info_bytes
            colours, offset = _palette_and_offset(file, start, used or 1 << bits)
            return _parse_indexed(file, offset, width, height, bits, colours, metadata, options)
        if compression in (_BIT_FIELDS, _ALPHA_BIT_FIELDS) and bits in (16, 32):
            count = 4 if info_bytes >= 56 or compression == _ALPHA_BIT_FIELDS else 3
            masks = struct.unpack(f"<{count}I", read_at(file, _EXTENSION_AT, 4 * count))
            return _parse_bit_fields(file, width, height, bits, masks, metadata)
    from . import pillow

    return pillow.parse(file, options, "bmp", metadata)


def _profile(file: BinaryIO) -> bytes | None:
    *_, space, _, offset, size = _V5_EXTENSION.unpack(
        read_at(file, _EXTENSION_AT, _V5_EXTENSION.size)
    )
    return read_at(file, _FILE_HEADER.size + offset, size) if space == _EMBEDDED_PROFILE else None


def _pixels_at(file: BinaryIO) -> int:
    return _FILE_HEADER.unpack(read_at(file, 0, _FILE_HEADER.size))[-1]


def _palette_and_offset(file: BinaryIO, start: int, count: int) -> tuple[np.ndarray, int]:
    """Rows of R, G, B, and where the pixels are."""
    if count > 256:
        raise damaged("bmp", f"its palette has {count} colours")
    colours = np.frombuffer(read_at(file, start, 4 * count), np.uint8).reshape(-1, 4)[:, 2::-1]
    offset = _pixels_at(file)
    # Some writers leave the palette out of the offset.
    return colours, start + 4 * count if offset in (0, start) else offset


def _parse_indexed(
    file: BinaryIO,
    offset: int,
    width: int,
    height: int,
    bits: int,
    colours: np.ndarray,
    metadata: Metadata,
    options: ReadOptions,
) -> Parsed:
    """Pillow drops a grey palette, and then misreads indices of fewer than 8 bits."""
    load = raw.loader(file, offset, (abs(height), _row_bytes(width, bits)), np.dtype(np.uint8))
    palette = pack_palette(colours)
    is_ramp = (colours == np.arange(len(colours))[:, None]).all()
    is_grey = is_ramp or colours.tolist() == [[0] * 3, [255] * 3]
    if options.labels and not is_ramp:
        metadata = replace(metadata, palette=palette)
    channels = 1 if is_grey or options.labels else 3
    header = Header.of_image("bmp", abs(height), width, channels, metadata=metadata)

    def decode() -> np.ndarray:
        rows = load()[:: -1 if height > 0 else 1]
        shifts = np.arange(8 - bits, -1, -bits, dtype=np.uint8)
        indices = (rows[..., None] >> shifts & (1 << bits) - 1).reshape(len(rows), -1)[:, :width]
        if is_ramp or options.labels:
            return indices
        return palette_table(palette, 256)[:, :channels][indices].reshape(header.shape)

    return Parsed(header, decode)


def _parse_bit_fields(
    file: BinaryIO, width: int, height: int, bits: int, masks: tuple[int, ...], metadata: Metadata
) -> Parsed:
    """Pillow knows only a few sets of masks."""
    masks = masks if masks[-1] else masks[:3]
    if not all(0 < mask < 1 << bits for mask in masks):
        raise damaged("bmp", "a colour mask is wrong")
    dtype = np.uint8 if max(mask.bit_count() for mask in masks) <= 8 else np.uint16
    stored_shape = (abs(height), _row_bytes(width, bits) * 8 // bits)
    load = raw.loader(file, _pixels_at(file), stored_shape, np.dtype(f"<u{bits // 8}"))
    header = Header.of_image(
        "bmp", abs(height), width, len(masks), dtype, alpha=len(masks) == 4, metadata=metadata
    )

    def decode() -> np.ndarray:
        words = load()[:: -1 if height > 0 else 1, :width]
        pixels = np.empty(header.shape, dtype)
        full = np.iinfo(dtype).max
        for channel, mask in enumerate(masks):
            shift = (mask & -mask).bit_length() - 1
            values = (words & mask) >> shift
            if mask >> shift != full:
                values = values.astype(np.uint64) * full // (mask >> shift)
            pixels[..., channel] = values
        return pixels

    return Parsed(header, decode)


def _row_bytes(width: int, bits: int) -> int:
    return (width * bits + 31) // 32 * 4


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    pixels, palette = picture.pixels, b""
    if pixels.shape[2] == 1:
        greys = pack_palette(np.arange(256)[:, None])
        table = palette_table(picture.metadata.palette or greys, 256)
        palette = np.pad(table[:256, 2::-1], ((0, 0), (0, 1))).tobytes()
    else:
        pixels = grey_as_rgb(pixels)
    height, width, channels = pixels.shape
    row_bytes = _row_bytes(width, 8 * channels)
    data_bytes = height * row_bytes
    icc = fitting_profile(picture.metadata.icc, grey=False) or b""
    if channels == 1 and not picture.metadata.palette:
        icc = b""
    info_bytes = _V5_BYTES if icc or channels == 4 else _INFO_HEADER.size
    offset = _FILE_HEADER.size + info_bytes + len(palette)
    if offset + data_bytes + len(icc) >= 2**32:
        raise WarpmillError("BMP holds 4 GB, and the picture is larger: save as TIFF or .npy")

    file.write(_FILE_HEADER.pack(b"BM", offset + data_bytes + len(icc), offset))
    coding = (8 * channels, _BIT_FIELDS if channels == 4 else _PLAIN, data_bytes)
    density = (_PIXELS_PER_METRE, _PIXELS_PER_METRE)
    file.write(
        _INFO_HEADER.pack(info_bytes, width, height, 1, *coding, *density, len(palette) // 4, 0)
    )
    if info_bytes == _V5_BYTES:
        place = (offset + data_bytes - _FILE_HEADER.size, len(icc)) if icc else (0, 0)
        space = _EMBEDDED_PROFILE if icc else _SRGB
        file.write(_V5_EXTENSION.pack(*_BGRA_MASKS, space, _PERCEPTUAL, *place))
    rows = np.zeros((height, row_bytes), np.uint8)
    for stored, channel in enumerate((0,) if channels == 1 else (2, 1, 0, 3)[:channels]):
        rows[::-1, stored : width * channels : channels] = pixels[..., channel]
    file.writelines((palette, rows.data, icc))
