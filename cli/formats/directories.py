"""Tag directories, the structure that TIFF and EXIF share."""

import struct
from collections.abc import Container
from typing import BinaryIO, NamedTuple, Self

import numpy as np

from .source import read_at

SHORT, LONG, LONG8 = 3, 4, 16
EXIF_POINTER, GPS_POINTER, _INTEROPERABILITY_POINTER = 34665, 34853, 40965
MAKER_NOTE = 37500
# For each type: the bytes in one number, and the numbers in one value (a rational has two).
_TYPES = {
    **dict.fromkeys((1, 2, 6, 7, 129), (1, 1)),
    **dict.fromkeys((3, 8), (2, 1)),
    **dict.fromkeys((4, 9, 11, 13), (4, 1)),
    **dict.fromkeys((5, 10), (4, 2)),
    **dict.fromkeys((12, 16, 17, 18), (8, 1)),
}
_MAX_BYTES = 1 << 24  # of all values together, since entries may all point at the same bytes


class Field(NamedTuple):
    type: int
    data: bytes  # little-endian, whatever the file's order
    offset: int = 0  # where the data was found

    @classmethod
    def of(cls, type: int, number: int) -> Self:
        return cls(type, number.to_bytes(_TYPES[type][0], "little"))

    @property
    def number(self) -> int:
        return int.from_bytes(self.data[: _TYPES[self.type][0]], "little")


Directory = dict[int, "Field | Directory"]


class Dialect(NamedTuple):
    """The byte order, and whether offsets have BigTIFF's eight bytes."""

    order: str = "<"
    big: bool = False

    @property
    def length(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "H"))

    @property
    def offset(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "I"))

    @property
    def entry(self) -> struct.Struct:
        return struct.Struct(self.order + ("HHQ8s" if self.big else "HHI4s"))

    def swapped(self, data: bytes, type: int) -> bytes:
        """Between this order and little-endian, either way."""
        width = _TYPES[type][0]
        if self.order == "<" or width == 1:
            return data
        return np.frombuffer(data, f"u{width}").byteswap().tobytes()


class Reader:
    """Reads a directory and its EXIF and GPS children. An entry that is unreadable is left out."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._budget = _MAX_BYTES
        start = read_at(file, 0, 4)
        if start not in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            raise EOFError("there is no TIFF header")
        self.dialect = Dialect("<" if start.startswith(b"II") else ">", b"+" in start)
        self.first = self._number(self.dialect.offset, self.dialect.offset.size)

    def directory(
        self,
        offset: int,
        wanted: Container[int] = range(2**16),
        children: tuple[int, ...] = (EXIF_POINTER, GPS_POINTER),
    ) -> Directory:
        directory: Directory = {}
        for tag, type, count, value in self.dialect.entry.iter_unpack(self._entries(offset)):
            if tag not in wanted or tag in directory or type not in _TYPES:
                continue
            try:
                field = self._field(type, count, value)
                if tag in children:
                    below = (_INTEROPERABILITY_POINTER,) if tag == EXIF_POINTER else ()
                    directory[tag] = self.directory(field.number, children=below)
                elif tag not in (EXIF_POINTER, GPS_POINTER, _INTEROPERABILITY_POINTER):
                    directory[tag] = field
            except EOFError, OverflowError:
                continue
        return directory

    def following(self, offset: int) -> int:
        """The offset of the next directory in the chain, or 0."""
        end = offset + self.dialect.length.size + len(self._entries(offset))
        return self._number(self.dialect.offset, end)

    def _number(self, form: struct.Struct, offset: int) -> int:
        return form.unpack(read_at(self._file, offset, form.size))[0]

    def _entries(self, offset: int) -> bytes:
        size = self._number(self.dialect.length, offset) * self.dialect.entry.size
        return read_at(self._file, offset + self.dialect.length.size, size)

    def _field(self, type: int, count: int, value: bytes) -> Field:
        width, numbers = _TYPES[type]
        size = width * numbers * count
        if size <= len(value):
            return Field(type, self.dialect.swapped(value[:size], type))
        if size > self._budget:
            raise EOFError("a value is too large")
        (offset,) = self.dialect.offset.unpack(value)
        data = read_at(self._file, offset, size)
        self._budget -= size
        return Field(type, self.dialect.swapped(data, type), offset)


class Writer:
    """Lays out directories in `data`, which is to lie at `base` in its file.

    `pinned` keeps the offset that it had: maker notes hold absolute offsets into themselves.
    """

    def __init__(self, dialect: Dialect, base: int, pinned: Field | None = None) -> None:
        self.data = bytearray()
        self._dialect = dialect
        self._base = self._free = base
        self._pinned = pinned

    def add(self, directory: Directory, following: int = 0) -> int:
        """Place a directory and all that it points to, and return its offset."""
        count, entry, link = self._dialect.length, self._dialect.entry, self._dialect.offset
        offset = self._allocate(count.size + len(directory) * entry.size + link.size)
        entries = (entry.pack(tag, *self._value(directory[tag])) for tag in sorted(directory))
        self._put(offset, count.pack(len(directory)) + b"".join(entries) + link.pack(following))
        return offset

    def _value(self, field: Field | Directory) -> tuple[int, int, bytes]:
        if isinstance(field, dict):
            field = Field.of(LONG8 if self._dialect.big else LONG, self.add(field))
        width, numbers = _TYPES[field.type]
        count = len(field.data) // (width * numbers)
        data = self._dialect.swapped(field.data, field.type)
        if len(data) <= self._dialect.offset.size:
            return field.type, count, data
        offset = field.offset if field is self._pinned else self._allocate(len(data))
        self._put(offset, data)
        return field.type, count, self._dialect.offset.pack(offset)

    def _allocate(self, size: int) -> int:
        offset = self._free + self._free % 2  # offsets are even
        if self._pinned:
            end = self._pinned.offset + len(self._pinned.data)
            if offset < end and offset + size > self._pinned.offset:
                offset = end + end % 2
        self._free = offset + size
        return offset

    def _put(self, offset: int, data: bytes) -> None:
        start = offset - self._base
        self.data += bytes(max(0, start - len(self.data)))
        self.data[start : start + len(data)] = data
