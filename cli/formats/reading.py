"""Reading any format: recognise it, check its header, decode it and turn it upright."""

import math
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from ...ops.errors import WarpmillError
from . import exif
from .catalog import SIGNATURE_BYTES, codec, recognise
from .colour import fitting_profile
from .limits import check_pixels, chosen_frames
from .picture import Header, Parsed, Picture, ReadOptions, shape_name
from .source import Source, damaged, decoding, opened

_PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


def read(source: Source, options: ReadOptions | None = None) -> Picture:
    """Decode a path or bytes. The format is found from the content, not from the name."""
    with opened(source) as file:
        return read_file(file, options or ReadOptions())


def probe(source: Source, options: ReadOptions | None = None) -> Header:
    """What `read` would give, from the headers alone."""
    with opened(source) as file:
        return _parse(file, options or ReadOptions()).header


def has_palette(source: Source, options: ReadOptions) -> bool:
    """Whether the file stores indices, which only `labels` reads as they are."""
    return bool(probe(source, replace(options, labels=True)).metadata.palette)


def read_file(file: BinaryIO, options: ReadOptions) -> Picture:
    header, decode, _ = _parse(file, options)
    with decoding(header.format):
        return Picture(decode(), header.layout, header.alpha, header.metadata)


def format_in(file: BinaryIO) -> str | None:
    return recognise(_start(file))


def _start(file: BinaryIO) -> bytes:
    file.seek(0)
    start = file.read(SIGNATURE_BYTES)
    file.seek(0)
    return start


def _parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    is_raw = options.shape is not None or options.dtype is not None
    format = "raw" if is_raw else format_in(file)
    if format is None:
        raise _unrecognised(_start(file))
    with decoding(format):
        parsed: Parsed = codec(format).parse(file, options)
    if any(size < 1 for size in parsed.header.shape):
        raise WarpmillError(f"it holds no values: its shape is {shape_name(parsed.header.shape)}")
    if parsed.header.layout is None:
        return _as_array(parsed, options)
    return _as_image(parsed, options)


def _unrecognised(start: bytes) -> WarpmillError:
    if not start:
        return WarpmillError("it is empty")
    if start.startswith(_PICKLES):
        return WarpmillError("it is a pickle, which could run code: save the array with numpy.save")
    return WarpmillError(
        "it is not an image or array of a known format; for raw bytes, give --shape and --dtype"
    )


def _as_array(parsed: Parsed, options: ReadOptions) -> Parsed:
    header, decode, _ = parsed
    if options.frame is None:
        return parsed
    if header.format == "flo" or len(header.shape) < 2:
        chosen_frames(1, options)
        return parsed
    (frame,) = chosen_frames(header.shape[0], options)
    return Parsed(replace(header, shape=header.shape[1:]), lambda: decode()[frame])


def _as_image(parsed: Parsed, options: ReadOptions) -> Parsed:
    stored = parsed.header
    layout = stored.layout or ""
    chosen_frames(parsed.frames, options)
    channels = stored.shape[-1] if "C" in layout else 1
    # Each four channels count as a pixel, so that a header cannot hide its size in them.
    check_pixels(math.prod(stored.shape) // channels * math.ceil(channels / 4), options)

    tags, orientation = stored.metadata.exif, 1
    if tags and options.orient == "auto":
        tags, orientation = exif.take_orientation(tags)
    # Profiles of other colour spaces go here, as CMYK pixels have become RGB.
    icc = fitting_profile(stored.metadata.icc, grey=channels < 3 and not stored.metadata.palette)
    y = layout.index("H")
    x = y + 1
    transposed = orientation >= 5
    mirrored = {2: (x,), 3: (y, x), 4: (y,), 6: (x,), 7: (y, x), 8: (y,)}.get(orientation, ())
    shape = list(stored.shape)
    if transposed:
        shape[y], shape[x] = shape[x], shape[y]

    def decode() -> np.ndarray:
        pixels = parsed.decode()
        if (pixels.shape, pixels.dtype) != (stored.shape, stored.dtype):
            raise damaged(stored.format, "the pixels do not match the header")
        if orientation == 1:
            return np.ascontiguousarray(pixels)
        whole = _whole_pixels(pixels, channels)
        turned = np.flip(whole.swapaxes(y, x) if transposed else whole, mirrored)
        return turned.copy().view(pixels.dtype).reshape(shape)

    metadata = replace(stored.metadata, icc=icc, exif=tags)
    return Parsed(replace(stored, shape=tuple(shape), metadata=metadata), decode)


def _whole_pixels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """Each pixel as one element, which NumPy moves faster than a short last axis."""
    if channels == 1:
        return pixels
    return np.ascontiguousarray(pixels).view(f"V{channels * pixels.itemsize}")[..., 0]
