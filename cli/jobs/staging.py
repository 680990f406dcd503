"""Atomic writes: a job's files are made under hidden names, and renamed once all are whole."""

import os
import re
import stat
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import BinaryIO, Self

from ...ops.errors import WarpmillError
from ..chain.steps import STANDARD_STREAM

_TEMPORARY = re.compile(r"\.warpmill-(?P<owner>(?P<host>\w{8})-(?P<pid>\d{1,9})-\w{8})-\w+\.tmp")
_ABANDONED_SECONDS = 24 * 3600


def _host() -> str:
    name = os.uname().nodename if os.name == "posix" else ""
    return f"{zlib.crc32(os.fsencode(name)):08x}"


def new_owner() -> str:
    """A run's mark, from which a later run can tell whether it is still going."""
    return f"{_host()}-{os.getpid()}-{os.urandom(4).hex()}"


def is_stream(path: str) -> bool:
    """Standard output, a pipe or a device, which is written to and never replaced."""
    if path == STANDARD_STREAM:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


class Staging:
    """Leaving the block puts every file in its place; leaving it by an exception, none.

    `durable` waits for the disk first, so that a power cut cannot take the only copy.
    """

    def __init__(self, owner: str, durable: bool = False) -> None:
        self._owner, self._durable = owner, durable
        self._targets: dict[str, str] = {}  # by temporary name

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._commit()
        finally:
            for temporary in self._targets:
                with suppress(OSError):
                    os.unlink(temporary)

    @contextmanager
    def temporary(self, path: str) -> Iterator[str]:
        """The name of a new, empty file that will become `path`."""
        with _writing(path):
            target = os.path.realpath(path)  # a link stays a link
            folder = os.path.dirname(target)
            with suppress(FileExistsError):  # if it is a file, opening below it says so better
                os.makedirs(folder)
            name = os.path.join(folder, f".warpmill-{self._owner}-{os.urandom(6).hex()}.tmp")
            self._targets[name] = target
            # The contents of a private file must not be readable on the way.
            mode = 0o600 if os.path.exists(target) else 0o666
            os.close(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
            yield name

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        if path == STANDARD_STREAM:
            with _writing("standard output"):
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
        elif is_stream(path):
            with _writing(path), open(path, "wb") as file:
                yield file
        else:
            with self.temporary(path) as name, open(name, "r+b") as file:
                yield file

    def _commit(self) -> None:
        for temporary, target in list(self._targets.items()):
            with _writing(target):
                if self._durable:
                    with open(temporary, "r+b") as file:
                        os.fsync(file.fileno())
                _inherit_access(temporary, target)
                os.replace(temporary, target)
            del self._targets[temporary]


def _inherit_access(temporary: str, target: str) -> None:
    with suppress(OSError):  # there is no old file, or the file system has no permissions
        old = os.stat(target)
        os.chmod(temporary, stat.S_IMODE(old.st_mode) & 0o777)
        if os.name == "posix":
            os.chown(temporary, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarpmillError(f"{name}: cannot be written ({error.strerror or error})") from error


def sweep(folders: Iterable[str], finished_owner: str | None = None) -> None:
    """Remove what killed runs left in these folders, and nothing of a run that is still going."""
    for folder in folders:
        with suppress(OSError):  # no such folder yet
            for match in filter(None, map(_TEMPORARY.fullmatch, os.listdir(folder))):
                path = os.path.join(folder, match[0])
                with suppress(OSError):  # another run swept it first
                    if match["owner"] == finished_owner or _is_abandoned(path, match):
                        os.unlink(path)


def _is_abandoned(path: str, match: re.Match[str]) -> bool:
    if os.name == "posix" and match["host"] == _host():
        try:
            os.kill(int(match["pid"]), 0)  # no signal is sent: this only looks the process up
        except ProcessLookupError:
            return True
    return time.time() - os.stat(path).st_mtime > _ABANDONED_SECONDS
