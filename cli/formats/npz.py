"""NumPy's .npz: a zip archive of .npy files."""

import math
import zipfile
from dataclasses import replace
from typing import BinaryIO, cast

import numpy as np

from ...ops.errors import WarpmillError
from . import npy, raw
from .limits import check_pixels
from .picture import Metadata, Parsed, Picture, ReadOptions, WriteOptions


def keys(file: BinaryIO) -> list[str]:
    names = zipfile.ZipFile(file).namelist()
    return [name.removesuffix(".npy") for name in names if name.endswith(".npy")]


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    archive = zipfile.ZipFile(file)
    key = _chosen_key(keys(file), options.key)
    entry = archive.getinfo(key + ".npy")
    # The other methods expand without bound in a single read.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise WarpmillError("its compression is not NumPy's: save it with numpy.savez_compressed")
    member = cast(BinaryIO, archive.open(entry))
    stored = npy.read_header(member)
    check_pixels(math.prod(stored.shape), options)
    raw.check_length(stored.shape, stored.dtype, entry.file_size - stored.offset)

    def decode() -> np.ndarray:
        values = raw.read_values(member, stored.shape, stored.dtype, stored.order)
        if member.read(1):  # the checksum is tested only at the end
            raise ValueError("the array is longer than its header says")
        return values

    return Parsed(replace(stored.header("npz"), metadata=Metadata(key=key)), decode)


def _chosen_key(names: list[str], key: str | None) -> str:
    if not names:
        raise WarpmillError("it is a zip archive with no .npy arrays: save with numpy.savez")
    if key is None and len(names) == 1:
        return names[0]
    if key is None or key not in names:
        problem = "it holds several arrays" if key is None else f"it has no array {key!r}"
        raise WarpmillError(f"{problem}: choose one of {', '.join(names)} with --key")
    return key


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    key = None if options.strip else picture.metadata.key
    method = zipfile.ZIP_DEFLATED if options.compression else zipfile.ZIP_STORED
    with (
        zipfile.ZipFile(file, "w", method, compresslevel=options.compression) as archive,
        archive.open(f"{key or 'arr_0'}.npy", "w", force_zip64=True) as member,
    ):
        npy.write(picture, cast(BinaryIO, member), "npy", options)
