"""Bytes to arrays and back. Every codec library is imported at its first use.

Readers raise only `WarpmillError`, and its message starts with the file's name. Writers raise it
for a picture that the format cannot hold, and let the `OSError` of a full disk through.
"""

from .cameras import CAMERA_SUFFIXES, read_camera, write_camera
from .catalog import (
    MAPPABLE_FORMATS,
    RAW_SUFFIXES,
    READABLE_SUFFIXES,
    WRITABLE_FORMATS,
    format_of,
    suffix_of,
)
from .maps import read_map
from .numbers import read_numbers
from .picture import DEFAULT_MAX_PIXELS, Header, Metadata, Picture, ReadOptions, WriteOptions
from .reading import has_palette, probe, read
from .writable import check_writable
from .writing import create_mapped, write

__all__ = [
    "CAMERA_SUFFIXES",
    "DEFAULT_MAX_PIXELS",
    "MAPPABLE_FORMATS",
    "RAW_SUFFIXES",
    "READABLE_SUFFIXES",
    "WRITABLE_FORMATS",
    "Header",
    "Metadata",
    "Picture",
    "ReadOptions",
    "WriteOptions",
    "check_writable",
    "create_mapped",
    "format_of",
    "has_palette",
    "probe",
    "read",
    "read_camera",
    "read_map",
    "read_numbers",
    "suffix_of",
    "write",
    "write_camera",
]
