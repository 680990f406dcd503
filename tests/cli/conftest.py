"""Running the command in an empty folder: in this process, or in one of its own."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from warpmill.cli.main import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def here(tmp_path, monkeypatch):
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def warpmill(here, capsys):
    """Takes a command line, then any words that are awkward to quote. numpy compiles nothing."""

    def run(line, *words, backend="numpy"):
        status = main(["--backend", backend, *shlex.split(line), *words])
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def start(here):
    """Starts a process, which first runs the Python in `before`."""
    started = []

    def start(line, before="", **options):
        code = f"import sys\n{before}\nfrom warpmill.cli.main import main\nsys.exit(main())"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", code, *shlex.split(line)]
        started.append(subprocess.Popen(command, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def spawn(start):
    """Runs a process to its end. Its standard output stays bytes."""

    def run(line, before="", input=b"", **options):
        process = start(line, before, **options)
        out, err = process.communicate(input, timeout=120)
        return Ran(process.returncode, out, (err or b"").decode())

    return run


@pytest.fixture
def make(here):
    """Writes random bytes as an image or an .npy, and returns them."""
    random = np.random.default_rng(0)

    def make(name, shape=(6, 8, 3), **options):
        pixels = random.integers(0, 256, shape, np.uint8)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".npy"):
            np.save(name, pixels)
        else:
            Image.fromarray(pixels).save(name, **options)
        return pixels

    return make


@pytest.fixture
def read():
    def read(name):
        if name.endswith(".npy"):
            return np.load(name)
        with Image.open(name) as image:
            return np.asarray(image)

    return read


@pytest.fixture
def tree(here):
    """Every file below a folder, hidden ones too, with its bytes."""

    def tree(folder="."):
        paths = (Path(root, name) for root, _, names in os.walk(folder) for name in names)
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    return tree


@pytest.fixture
def refused(warpmill, tree, here):
    """Asserts status 2 and that nothing was written, and returns the message."""

    def run(line, *words, **options):
        before = tree(), set(here.rglob("*"))
        ran = warpmill(line, *words, **options)
        assert (ran.status, tree(), set(here.rglob("*"))) == (2, *before), ran.err
        return ran.err

    return run


@pytest.fixture
def shift_map():
    """A map that reads `dx` pixels to the right."""

    def shift_map(dx, height=6, width=8):
        y, x = np.mgrid[:height, :width].astype(np.float32)
        return np.dstack([x + dx, y])

    return shift_map
