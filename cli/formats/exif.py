"""EXIF blocks. Each is rebuilt from its tags, so no thumbnail can show what a crop cut off."""

import io
import re

from .directories import (
    EXIF_POINTER,
    LONG,
    MAKER_NOTE,
    SHORT,
    Dialect,
    Directory,
    Field,
    Reader,
    Writer,
)

PREFIX = b"Exif\0\0"
MAX_JPEG_BYTES = 65533 - len(PREFIX)
ORIENTATION, X_RESOLUTION, Y_RESOLUTION = 274, 282, 283
_PIXEL_WIDTH, _PIXEL_HEIGHT = 40962, 40963
_HEADER_BYTES = 8
# How the old pixels were stored; then XMP and Photoshop's block, which carry previews.
_STALE = (256, 257, 258, 259, 262, 273, 277, 278, 279, 284, 324, 325, 330, 513, 514, 700, 34377)
_SUBJECT_POSITIONS = (37396, 41492)
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]")


def unpack(block: bytes) -> tuple[Directory, str]:
    """The tags of the main picture and their byte order. An unreadable block has no tags."""
    try:
        reader = Reader(io.BytesIO(block))
        return reader.directory(reader.first), reader.dialect.order
    except EOFError, OverflowError:
        return {}, "<"


def pack(tags: Directory, order: str) -> bytes | None:
    if not tags:
        return None
    dialect = Dialect(order)
    note = _details(tags).get(MAKER_NOTE)
    if not (isinstance(note, Field) and _HEADER_BYTES <= note.offset < MAX_JPEG_BYTES):
        note = None
    writer = Writer(dialect, _HEADER_BYTES, pinned=note)
    first = writer.add(tags)
    return (b"II*\0" if order == "<" else b"MM\0*") + dialect.offset.pack(first) + writer.data


def take_orientation(block: bytes) -> tuple[bytes | None, int]:
    """The block as it is for upright pixels, and the orientation, 1 to 8, that it had."""
    tags, order = unpack(block)
    field = tags.get(ORIENTATION)
    if not isinstance(field, Field) or not 2 <= field.number <= 8:
        return block, 1
    tags[ORIENTATION] = Field.of(SHORT, 1)
    if field.number >= 5 and X_RESOLUTION in tags and Y_RESOLUTION in tags:
        tags[X_RESOLUTION], tags[Y_RESOLUTION] = tags[Y_RESOLUTION], tags[X_RESOLUTION]
    return pack(tags, order), field.number


def resized(block: bytes, width: int, height: int) -> bytes | None:
    """The block for new pixels: with their size, and with nothing that shows the old ones."""
    tags, order = unpack(block)
    for tag in _STALE:
        tags.pop(tag, None)
    details = _details(tags)
    for tag in _SUBJECT_POSITIONS:
        details.pop(tag, None)
    for tag, size in ((_PIXEL_WIDTH, width), (_PIXEL_HEIGHT, height)):
        if tag in details:
            details[tag] = Field.of(LONG, size)
    for directory in (tags, details):
        for tag, field in directory.items():
            if isinstance(field, Field):
                directory[tag] = _without_preview(field)
    return pack(tags, order)


def _details(tags: Directory) -> Directory:
    details = tags.get(EXIF_POINTER)
    return details if isinstance(details, dict) else {}


def _without_preview(field: Field) -> Field:
    """Some makers keep a JPEG in their note. Zeros in its place leave the note's offsets true."""
    found = _JPEG_START.search(field.data)
    if found is None:
        return field
    start, last = found.start(), field.data.rfind(b"\xff\xd9")
    end = last + 2 if last > start else len(field.data)
    return field._replace(data=field.data[:start] + bytes(end - start) + field.data[end:])
