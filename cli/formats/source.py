"""Opening a file to read, and turning whatever goes wrong inside it into a message."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from ...ops.errors import WarpmillError

Source = str | os.PathLike[str] | bytes  # a path, or the bytes of standard input


@contextmanager
def named(source: Source) -> Iterator[None]:
    """Start each message with the name of the file that it is about."""
    try:
        yield
    except WarpmillError as error:
        name = "standard input" if isinstance(source, bytes) else os.fspath(source)
        raise WarpmillError(f"{name}: {error}") from error


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """A seekable file, even over a pipe."""
    with named(source):
        try:
            with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
                yield file if file.seekable() else io.BytesIO(file.read())
        except OSError as error:
            raise WarpmillError(f"cannot be read ({error.strerror})") from error
        except MemoryError as error:
            raise WarpmillError("there is not enough memory to read it") from error


@contextmanager
def decoding(format: str) -> Iterator[None]:
    """Codec libraries raise nearly any exception on bad bytes; each means a damaged file."""
    try:
        yield
    except WarpmillError, MemoryError:
        raise
    except Exception as error:
        raise damaged(format, str(error) or type(error).__name__) from error


def damaged(format: str, reason: str) -> WarpmillError:
    return WarpmillError(f"damaged or truncated {format.upper()} file ({reason})")


def size_of(file: BinaryIO) -> int:
    position = file.tell()
    size = file.seek(0, os.SEEK_END)
    file.seek(position)
    return size


def read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    """Exactly `count` bytes. A count from a header is checked before it is allocated."""
    if count > io.DEFAULT_BUFFER_SIZE and offset + count > size_of(file):
        raise EOFError("it ends early")
    file.seek(offset)
    data = file.read(count)
    if len(data) != count:
        raise EOFError("it ends early")
    return data


def read_whole(file: BinaryIO) -> bytes:
    return read_at(file, 0, size_of(file))


def read_text(file: BinaryIO, limit: int, what: str) -> str:
    if size_of(file) > limit:
        raise WarpmillError(f"it is larger than {limit >> 20} MB, the limit for {what}")
    # Bytes of another encoding can stand only in comments and names, which are not used.
    return read_whole(file).decode("utf-8-sig", errors="replace")
