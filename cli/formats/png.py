"""PNG. Chunks are read and written here, ISA-L does the deflating, and libpng unpacks the rows."""

import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from ...ops.errors import WarpmillError
from . import exif
from .colour import MAX_PROFILE_BYTES, fitting_profile, pack_palette, palette_table
from .picture import Header, Metadata, Parsed, Picture, ReadOptions, WriteOptions
from .source import damaged, read_at, read_whole

# libpng warns about every interlaced file.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_IHDR = struct.Struct(">IIBBBBB")
_INDEXED = 3
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channel count
_CHANNELS = {colour: channels for channels, colour in _COLOUR_TYPES.items()} | {_INDEXED: 3}
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_USED_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"iCCP", b"eXIf", b"acTL", *_COLOUR_CHUNKS)
_NO_FILTER, _UP_FILTER = 0, 2
_BAND_BYTES = 1 << 18  # filtered and deflated while it is still in the cache


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    chunks = _used_chunks(file)
    width, height, depth, colour, *_ = _IHDR.unpack(chunks.get(b"IHDR", b""))
    if colour not in _CHANNELS or (colour == _INDEXED and b"PLTE" not in chunks):
        raise damaged("png", "its colour type is wrong")
    metadata = Metadata(
        icc=_inflated_profile(chunks[b"iCCP"]) if b"iCCP" in chunks else None,
        exif=chunks.get(b"eXIf", b"").removeprefix(exif.PREFIX) or None,
        png_colour=tuple((name, chunks[name]) for name in _COLOUR_CHUNKS if name in chunks),
    )
    if b"acTL" in chunks and not 0 < int.from_bytes(chunks[b"acTL"][:4]) < 2**31:
        raise damaged("png", "its frame count is wrong")
    if b"acTL" in chunks and depth <= 8:
        from . import pillow

        return pillow.parse(file, options, "png", metadata)
    if int.from_bytes(chunks.get(b"acTL", b"")[:4]) > 1:
        raise WarpmillError("animated 16-bit PNG is not supported: split it into frames first")
    if colour == _INDEXED and options.labels:
        colours = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
        metadata = replace(metadata, palette=pack_palette(colours, chunks.get(b"tRNS", b"")))
        header = Header.of_image("png", height, width, 1, metadata=metadata)
        return Parsed(header, lambda: _decode_indices(read_whole(file), chunks[b"PLTE"], depth))
    channels = _CHANNELS[colour]
    if channels % 2 and _has_transparency(chunks, colour):
        channels += 1
    dtype = np.uint16 if depth == 16 else np.uint8
    header = Header.of_image(
        "png", height, width, channels, dtype, alpha=channels % 2 == 0, metadata=metadata
    )
    return Parsed(header, lambda: _decode(read_whole(file)))


def _used_chunks(file: BinaryIO) -> dict[bytes, bytes]:
    """The walk goes on to the end, as EXIF may follow the pixels and a cut file has no IEND."""
    chunks: dict[bytes, bytes] = {}
    offset = len(_SIGNATURE)
    while True:
        length, name = struct.unpack(">I4s", read_at(file, offset, 8))
        if name in _USED_CHUNKS or name == b"IEND":
            stored = read_at(file, offset, length + 12)
            if stored != _chunk(name, stored[8:-4]):
                raise damaged("png", f"the checksum of {name.decode()} is wrong")
            chunks.setdefault(name, stored[8:-4])
        if name == b"IEND":
            return chunks
        offset += length + 12


def _has_transparency(chunks: dict[bytes, bytes], colour: int) -> bool:
    """libpng passes over a tRNS chunk of the wrong length."""
    length = len(chunks.get(b"tRNS", b""))
    if colour == _INDEXED:
        return 0 < length <= len(chunks[b"PLTE"]) // 3
    return length == 2 * _CHANNELS[colour]


def _inflated_profile(body: bytes) -> bytes | None:
    inflater = zlib.decompressobj()
    icc = inflater.decompress(body.partition(b"\0")[2][1:], MAX_PROFILE_BYTES)
    return icc if inflater.eof else None


def _decode(data: bytes) -> np.ndarray:
    import imagecodecs

    return imagecodecs.png_decode(_uncompressed(data))


def _uncompressed(data: bytes) -> bytearray:
    """The file with its pixels in stored blocks, as ISA-L inflates far faster than zlib."""
    width, height, *_ = _IHDR.unpack_from(data, len(_SIGNATURE) + 8)
    room = (8 * width + 8) * (height + 8)  # more than any depth or interlacing needs
    result, deflated = _split(data)
    inflater, header, checksum = isal_zlib.decompressobj(), b"\x78\x01", 1
    for start in range(0, len(deflated), _BAND_BYTES):
        if room > 0 and not inflater.eof:
            rows = inflater.decompress(deflated[start : start + _BAND_BYTES], room)
            room, checksum = room - len(rows), isal_zlib.adler32(rows, checksum)
            result += _chunk(b"IDAT", b"".join([header, *_stored_blocks(memoryview(rows))]))
            header = b""
    if room > 0 and not inflater.eof:
        raise damaged("png", "its pixels end early")
    result += _chunk(b"IDAT", b"\x01\0\0\xff\xff" + checksum.to_bytes(4)) + _chunk(b"IEND", b"")
    return result


def _split(data: bytes) -> tuple[bytearray, memoryview]:
    """All that comes before the pixels, and their stream. What follows does not change them."""
    view, offset = memoryview(data), len(_SIGNATURE)
    before, bodies = bytearray(_SIGNATURE), []
    while (name := data[offset + 4 : offset + 8]) not in (b"IEND", b""):
        chunk = view[offset : offset + 12 + int.from_bytes(view[offset : offset + 4])]
        offset += len(chunk)
        if name == b"IDAT":
            if isal_zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
                raise damaged("png", "the checksum of IDAT is wrong")
            bodies.append(chunk[8:-4])
        elif not bodies:
            before += chunk
    return before, memoryview(b"".join(bodies))


def _stored_blocks(rows: memoryview) -> Iterator[bytes | memoryview]:
    for start in range(0, len(rows), 0xFFFF):
        block = rows[start : start + 0xFFFF]
        yield struct.pack("<BHH", 0, len(block), len(block) ^ 0xFFFF)
        yield block


def _decode_indices(data: bytes, palette: bytes, depth: int) -> np.ndarray:
    """libpng always looks the colours up, so it is given a palette where each is its own index."""
    identity = np.arange(1 << min(depth, 8), dtype=np.uint8).repeat(3).tobytes()
    return _decode(data.replace(_chunk(b"PLTE", palette), _chunk(b"PLTE", identity), 1))[..., 0]


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    pixels, metadata = picture.pixels, picture.metadata
    height, width, channels = pixels.shape
    colour = _INDEXED if metadata.palette else _COLOUR_TYPES[channels]
    file.write(_SIGNATURE)
    file.write(_chunk(b"IHDR", _IHDR.pack(width, height, 8 * pixels.itemsize, colour, 0, 0, 0)))
    icc = fitting_profile(metadata.icc, grey=_CHANNELS[colour] < 3)
    if icc:
        file.write(_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(icc)))
    for name, body in metadata.png_colour:
        if not (icc and name == b"sRGB"):  # the two exclude each other
            file.write(_chunk(name, body))
    if metadata.palette:
        table = palette_table(metadata.palette, int(pixels.max()) + 1)[:256]
        file.write(_chunk(b"PLTE", table[:, :3].tobytes()))
        if alphas := table[:, 3].tobytes().rstrip(b"\xff"):
            file.write(_chunk(b"tRNS", alphas))
    if metadata.exif:
        file.write(_chunk(b"eXIf", metadata.exif))
    if options.compression is None:
        file.writelines(_chunk(b"IDAT", part) for part in _deflate_quickly(pixels) if part)
    else:
        file.write(_libpng_data_chunks(pixels, options.compression))
    file.write(_chunk(b"IEND", b""))


def _chunk(name: bytes, body: bytes) -> bytes:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(name))
    return b"".join((len(body).to_bytes(4), name, body, checksum.to_bytes(4)))


def _deflate_quickly(pixels: np.ndarray) -> Iterator[bytes]:
    """The Up filter is one subtraction of whole rows, and ISA-L is several times zlib's speed."""
    big_endian = pixels.astype(pixels.dtype.newbyteorder(">"), copy=False)
    rows = big_endian.reshape(len(pixels), -1).view(np.uint8)
    deflater = isal_zlib.compressobj(1)
    yield deflater.compress(bytes([_NO_FILTER]) + rows[0].tobytes())
    band = np.empty((max(1, _BAND_BYTES // rows.shape[1]), 1 + rows.shape[1]), np.uint8)
    band[:, 0] = _UP_FILTER
    for top in range(1, len(rows), len(band)):
        count = min(len(band), len(rows) - top)
        np.subtract(rows[top : top + count], rows[top - 1 : top - 1 + count], out=band[:count, 1:])
        yield deflater.compress(band[:count].data)
    yield deflater.flush()


def _libpng_data_chunks(pixels: np.ndarray, level: int) -> memoryview:
    """libpng chooses a filter for each row, which is slower and smaller."""
    import imagecodecs

    data = imagecodecs.png_encode(pixels, level)
    return memoryview(data)[data.index(b"IDAT", len(_SIGNATURE) + 12 + _IHDR.size) - 4 : -12]
