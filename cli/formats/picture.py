"""What a file holds, and the options for reading and writing it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

DEFAULT_MAX_PIXELS = 1_000_000_000


@dataclass(frozen=True)
class Metadata:
    """What travels with the pixels. A writer leaves out whatever no longer fits them."""

    icc: bytes | None = None
    exif: bytes | None = None  # a TIFF structure, without JPEG's "Exif" prefix
    palette: bytes | None = None  # R, G, B, A for each index; only when read as labels
    png_colour: tuple[tuple[bytes, bytes], ...] = ()  # gAMA and its kin, as (name, body)
    maxval: int | None = None  # PNM's white level
    key: str | None = None  # the array's name in an .npz

    def shared_with(self, other: Self) -> Self:
        """What is true of both pictures."""
        theirs = vars(other)
        return type(self)(**{k: v for k, v in vars(self).items() if v == theirs[k]})


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels in native byte order. An image is C-contiguous; an array may be a read-only map."""

    pixels: np.ndarray
    layout: str | None = None  # HW, HWC, NHW or NHWC for an image, None for an array
    alpha: bool = False  # the last channel is straight alpha
    metadata: Metadata = Metadata()


@dataclass(frozen=True)
class Header:
    """What reading a file would give, known without decoding it."""

    format: str
    shape: tuple[int, ...]
    dtype: np.dtype
    layout: str | None = None
    alpha: bool = False
    metadata: Metadata = Metadata()

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @classmethod
    def of_image(
        cls,
        format: str,
        height: int,
        width: int,
        channels: int,
        dtype: np.dtype | type = np.uint8,
        *,
        frames: int = 1,
        alpha: bool = False,
        metadata: Metadata | None = None,
    ) -> Self:
        """An image has an N or a C axis only when that axis is longer than one."""
        sizes = {"N": frames, "H": height, "W": width, "C": channels}
        layout = "".join(axis for axis, size in sizes.items() if axis in "HW" or size != 1)
        shape = tuple(sizes[axis] for axis in layout)
        return cls(format, shape, np.dtype(dtype), layout, alpha, metadata or Metadata())


class Parsed(NamedTuple):
    """A format's answer: the header as stored, and the decoding, put off until limits are met."""

    header: Header
    decode: Callable[[], np.ndarray]
    frames: int = 1  # in the file, however many were asked for


@dataclass(frozen=True)
class ReadOptions:
    key: str | None = None  # which array of an .npz
    shape: tuple[int, ...] | None = None  # with dtype, the file is raw bytes
    dtype: np.dtype | None = None
    frame: int | None = None  # from 0; of an array, an index on its first axis
    orient: Literal["auto", "raw"] = "auto"
    labels: bool = False  # keep palette indices, and the palette in the metadata
    max_pixels: int = DEFAULT_MAX_PIXELS


@dataclass(frozen=True)
class WriteOptions:
    quality: int | None = None  # 1..100; None is 95 for JPEG and lossless for WebP
    compression: int | None = None  # 0..9 for PNG, TIFF and .npz; None is the fast way
    strip: bool = False


def dtype_name(dtype: np.dtype) -> str:
    """Spelled as u8, f32 or bool, also where the steps refuse it: a file may hold u64."""
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def shape_name(shape: tuple[int, ...]) -> str:
    """With commas, as `--shape` takes it and as a map's (H,W,2) is written."""
    return f"({','.join(map(str, shape))})"
