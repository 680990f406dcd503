"""Running whole processes as a user would."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

WARPMILL = str(Path(sys.executable).with_name("warpmill"))
# An installed package has its bytecode, so a checkout may write it too.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


@contextmanager
def scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def warpmill_words(threads: int, chain: str) -> list[str]:
    return [WARPMILL, "--quiet", "--threads", str(threads), *shlex.split(chain)]


def python_words(threads: int, script: str) -> list[str]:
    return [
        sys.executable,
        "-c",
        f"import cv2, numpy as np\ncv2.setNumThreads({threads})\n{script}",
    ]


def run(words: list[str], result: str = "", **environment: str) -> str:
    """Returns `result`, the name of what the command wrote."""
    subprocess.run(words, check=True, env=ENVIRONMENT | environment)
    return result
