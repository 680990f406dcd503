"""The formats: their names, suffixes, signatures and what each can hold."""

import os
import re
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from ...ops.errors import WarpmillError


class Holds(NamedTuple):
    """The images that a format can store. None means any."""

    dtypes: tuple[str, ...] | None
    channels: tuple[int, ...] | None
    longest_side: int = 2**31 - 1
    frames: bool = False


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    signature: bytes | None = None  # a pattern for the first bytes
    holds: Holds | None = None  # None for the formats that take any array
    writable: bool = True


# A bool image is stored as 0 and 255 wherever u8 is.
_BYTES = ("u8", "bool")
_WORDS = (*_BYTES, "u16")

FORMATS = {
    # libpng reads no side longer than a million.
    "png": Format("png", (".png",), rb"\x89PNG\r\n\x1a\n", Holds(_WORDS, (1, 2, 3, 4), 10**6)),
    "jpeg": Format(
        "jpeg", (".jpg", ".jpeg", ".jpe", ".jfif"), rb"\xff\xd8\xff", Holds(_BYTES, (1, 3), 65500)
    ),
    "tiff": Format(
        "tiff", (".tif", ".tiff"), rb"II[*+]\x00|MM\x00[*+]", Holds(None, None, frames=True)
    ),
    "webp": Format("webp", (".webp",), rb"RIFF....WEBP", Holds(_BYTES, (1, 2, 3, 4), 16383)),
    "bmp": Format("bmp", (".bmp",), rb"BM.{13}\x00{3}", Holds(_BYTES, (1, 2, 3, 4))),
    "gif": Format("gif", (".gif",), rb"GIF8[79]a", writable=False),
    "pbm": Format("pnm", (".pbm",), rb"P[14][\s#]", Holds(_BYTES, (1,))),
    "pgm": Format("pnm", (".pgm",), rb"P[25][\s#]", Holds(_WORDS, (1,))),
    "ppm": Format("pnm", (".ppm",), rb"P[36][\s#]", Holds(_WORDS, (1, 3))),
    "pnm": Format("pnm", (".pnm",), None, Holds(_WORDS, (1, 3))),
    "pfm": Format("pfm", (".pfm",), rb"P[fF]\s", Holds(("f32",), (1, 3))),
    "flo": Format("flo", (".flo",), rb"PIEH", Holds(("f32",), (2,))),
    "npy": Format("npy", (".npy",), rb"\x93NUMPY"),
    "npz": Format("npz", (".npz",), rb"PK\x03\x04|PK\x05\x06"),
    "raw": Format("raw", (".raw", ".bin")),
}
SIGNATURE_BYTES = 18

_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}
WRITABLE_FORMATS = tuple(name for name, format in FORMATS.items() if format.writable)
MAPPABLE_FORMATS = ("npy", "raw")
# Raw bytes can be read only with a shape and a dtype, so their suffixes are kept apart.
RAW_SUFFIXES = frozenset(FORMATS["raw"].suffixes)
READABLE_SUFFIXES = frozenset(_BY_SUFFIX) - RAW_SUFFIXES


def format_of(path: str | os.PathLike[str]) -> str:
    """The format that a file name asks for."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _BY_SUFFIX:
        raise WarpmillError(
            f"the name {os.fspath(path)} tells no format: end a folder's name with /, "
            f"or use a suffix or a --format out of {', '.join(WRITABLE_FORMATS)}"
        )
    return _BY_SUFFIX[suffix]


def suffix_of(format: str) -> str:
    """The usual suffix of a format, with its dot."""
    return FORMATS[format].suffixes[0]


def recognise(start: bytes) -> str | None:
    """The format of a file that begins with these bytes."""
    for name, format in FORMATS.items():
        if format.signature and re.match(format.signature, start, re.DOTALL):
            return name
    return None


def codec(format: str) -> ModuleType:
    """The module with `parse(file, options)` and `write(picture, file, format, options)`."""
    return import_module(f".{FORMATS[format].module}", __package__)
