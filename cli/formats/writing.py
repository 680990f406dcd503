"""Writing any format: bring the pixels and the metadata to the form that a codec takes."""

import errno
import math
import os
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from . import exif
from .catalog import FORMATS, codec
from .picture import Metadata, Picture, WriteOptions
from .writable import check_writable, image_sizes


def write(
    picture: Picture, file: BinaryIO, format: str, options: WriteOptions | None = None
) -> None:
    """Encode to a buffered binary file, which need not be seekable."""
    options = options or WriteOptions()
    pixels = picture.pixels
    check_writable(format, pixels.shape, pixels.dtype, picture.layout, picture.alpha, options)
    holds = FORMATS[format].holds
    if holds is not None:
        picture = _as_image(picture, options.strip, holds.frames)
    codec(format).write(picture, file, format, options)


def create_mapped(
    path: str | os.PathLike[str], format: str, shape: tuple[int, ...], dtype: DTypeLike
) -> np.memmap:
    """A writable array over a new file of one of the `MAPPABLE_FORMATS`; fill it and flush it.

    The disk space is reserved first: a full disk is an `OSError` here, not a SIGBUS later.
    """
    dtype = np.dtype(dtype)
    with open(path, "w+b") as file:
        if format == "npy":
            codec(format).write_header(file, shape, dtype)
            file.flush()
        offset = file.tell()
        _reserve(file, offset + math.prod(shape) * dtype.itemsize)
        return np.memmap(file, dtype, "r+", offset, shape)


def _reserve(file: BinaryIO, size: int) -> None:
    if hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):  # ZFS cannot reserve
                raise
    file.truncate(size)


def _as_image(picture: Picture, strip: bool, has_frames: bool) -> Picture:
    """Contiguous HWC pixels, or NHWC for a format with frames, and metadata that is still true."""
    frames, height, width, channels = image_sizes(picture.pixels.shape, picture.layout)
    pixels = np.ascontiguousarray(picture.pixels).reshape(frames, height, width, channels)
    metadata = picture.metadata
    if channels != 1 or pixels.dtype != np.uint8:
        metadata = replace(metadata, palette=None)
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if strip:
        # These two give the values their meaning, and tell nothing about the picture's origin.
        metadata = Metadata(palette=metadata.palette, maxval=metadata.maxval)
    elif metadata.exif:
        metadata = replace(metadata, exif=exif.resized(metadata.exif, width, height))
    if has_frames:
        return Picture(pixels, "NHWC", picture.alpha, metadata)
    return Picture(pixels[0], "HWC", picture.alpha, metadata)
