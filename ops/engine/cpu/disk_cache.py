"""Compiled kernels kept between runs. Any trouble here costs a compile, and nothing else."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

_MAX_ENTRIES = 2000
_DIGEST_BYTES = 32


def _folder() -> Path:
    """Entries are run as code, so the folder must be this user's alone."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "warpmill")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(folder)
    return folder


def read(name: str) -> bytes | None:
    with suppress(OSError, RuntimeError):  # RuntimeError: no home folder
        entry = (_folder() / name).read_bytes()
        code = entry[_DIGEST_BYTES:]
        if entry[:_DIGEST_BYTES] == _digest(name, code):  # not damaged, and not still being written
            return code
    return None


def write(name: str, code: bytes) -> None:
    with suppress(OSError, RuntimeError):
        folder = _folder()
        (folder / name).write_bytes(_digest(name, code) + code)
        entries = os.listdir(folder)
        if len(entries) > _MAX_ENTRIES:
            oldest_first = sorted(folder.glob("kernel_*"), key=lambda path: path.stat().st_mtime)
            for path in oldest_first[: _MAX_ENTRIES // 2]:
                path.unlink()


def _digest(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
