"""No cpu kernel touches memory outside its buffers. A stray access kills, so these run apart."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]

_STRAY_READ = """
import ctypes, resource
from guard_pages import guarded_bytes
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
memory = guarded_bytes(5000, {side!r})
print(memory.sum(), flush=True)
ctypes.string_at(memory.ctypes.data + {offset}, 1)
"""

# Each map reads at and around the first and the last pixel, in whole vectors and in tails.
_CORNERS = """
import numpy as np
from arrays import assert_same, identity_map, noise
from guard_pages import SIDES, guarded_bytes
from warpmill import ops

def guarded(array, side):
    copy = guarded_bytes(array.nbytes, side).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy

for side in SIDES:
    for height, width in [(1, 1), (2, 5), (8, 8), (9, 33), (9, 64)]:
        src = ops.tensor(guarded(noise((height, width, {channels}), {dtype!r}), side))
        maps = [identity_map(height, width), identity_map(height, width)[::-1, ::-1] - 0.25]
        for step in (-1e10, -1, -0.5, 0, 0.5, 1.25, 3.25, np.nan):
            for corner in [(step, step), (width - 1 - step, height - 1 - step)]:
                maps.append(np.full((2, 67, 2), corner, np.float32))
        for positions in maps:
            t = ops.remap(src, guarded(positions, side), interp={interp!r}, border={border!r})
            expected = t.numpy("numpy")
            assert_same(t.numpy("cpu", guarded(np.zeros_like(expected), side)), expected)
"""


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=TESTS, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize(("side", "offset"), [("start", -1), ("end", 5000)])
def test_the_guards_catch_a_read_one_byte_outside(side, offset):
    done = python("-c", _STRAY_READ.format(side=side, offset=offset))
    assert done.stdout == "0\n"
    assert -done.returncode in (signal.SIGSEGV, signal.SIGBUS)


@pytest.mark.parametrize(
    ("dtype", "channels", "interp", "border"),
    [
        ("u8", 1, "nearest", "undefined"),
        ("u8", 3, "linear", "constant"),
        ("u16", 3, "cubic", "reflect"),
        ("f32", 3, "linear", "wrap"),
    ],
)
def test_the_first_and_the_last_pixel(dtype, channels, interp, border):
    script = _CORNERS.format(dtype=dtype, channels=channels, interp=interp, border=border)
    done = python("-X", "faulthandler", "-c", script)
    assert done.returncode == 0, done.stderr


def test_random_chains():
    done = python("fuzz_chains.py", "--seed", "1000", "--cases", "480", "--fillings", "4")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "480 cases of 30 chains agree" in done.stdout
