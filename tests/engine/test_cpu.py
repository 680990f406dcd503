"""What is particular to the cpu back end: vector widths, huge buffers, and reuse of code."""

import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from arrays import assert_same, noise
from chains import Chain
from numpy.lib.stride_tricks import as_strided

from warpmill import ops
from warpmill.ops.engine.cpu import jit


@pytest.mark.parametrize("register_bytes", [16, 32])
@pytest.mark.parametrize("seed", range(1000, 1012))
def test_narrower_vectors_give_the_same(register_bytes, seed, monkeypatch):
    monkeypatch.setenv("WARPMILL_VECTOR_BYTES", str(register_bytes))
    chain = Chain(seed)
    chain.result.form.result.programs.clear()
    assert_same(chain.run("cpu"), chain.result.numpy("numpy"), str(chain))


@pytest.mark.parametrize("dtype", ["u8", "u16", "f32", "f64"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_lanes_sorted_in_half_registers_end_in_order(dtype, channels, monkeypatch):
    monkeypatch.setenv("WARPMILL_VECTOR_BYTES", "32")
    pixels = noise((6, 202, channels), dtype)
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1))
    windows = np.lib.stride_tricks.sliding_window_view(planes, (3, 3), (1, 2))
    for got, expected in (
        (ops.flip(ops.tensor(pixels), "x"), pixels[:, ::-1]),
        (ops.layout(ops.tensor(planes, "CHW"), "HWC"), pixels),
        (ops.pool(ops.tensor(planes, "CHW"), "max", 3, stride=1), windows.max((3, 4))),
        (ops.pool(ops.tensor(planes, "CHW"), "max", 3, stride=2), windows.max((3, 4))[:, ::2, ::2]),
    ):
        assert_same(got.numpy("cpu"), expected)


@pytest.mark.parametrize("interp", ["nearest", "linear", "lanczos4"])
def test_offsets_past_32_bits(interp, tmp_path):
    rows, step = 20, 2**28  # a sparse file of 5 GB, of which a few pages are touched
    memory = np.memmap(tmp_path / "sparse", np.uint8, "w+", shape=rows * step)
    far = as_strided(memory, (rows, 50, 3), (step, 3, 1))
    rng = np.random.default_rng(0)
    far[...] = rng.integers(0, 256, far.shape)
    y, x = np.mgrid[-2:22:0.5, -2:52:0.75]
    points = np.stack([x, y], axis=-1).astype(np.float32)
    got, expected = (ops.remap(ops.tensor(a), points, interp=interp) for a in (far, far.copy()))
    assert_same(got.numpy("cpu"), expected.numpy("numpy"))


def test_other_sizes_and_numbers_compile_nothing_new(monkeypatch):
    def run(height, width, angle):
        t = ops.rotate(ops.tensor(np.zeros((height, width, 3), np.uint8)), angle, fill=angle)
        return ops.pool(ops.crop(t, width - 20, height - 10, angle, 3), "avg", 2).numpy("cpu")

    run(100, 200, 5)
    monkeypatch.setattr(jit, "load", load := Mock(wraps=jit.load))
    assert run(90, 150, 7).shape == (40, 65, 3)
    assert run(128, 128, 11).shape == (59, 54, 3)
    assert not load.called


_FLIP = """
import numpy as np
from warpmill import ops
from warpmill.ops.engine.cpu import jit
compile_object = jit.compile_object
jit.compile_object = lambda *args: print("compiled") or compile_object(*args)
print(ops.flip(ops.tensor(np.array([[1, 2, 3]])), "x").numpy().tolist())
"""


def flip_in_new_process(cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    *notes, result = subprocess.check_output(
        [sys.executable, "-c", _FLIP], env=environment, text=True
    ).splitlines()
    assert result == "[[3, 2, 1]]"
    return notes


def test_the_disk_cache_is_private_is_used_and_survives_damage(tmp_path):
    assert flip_in_new_process(tmp_path) == ["compiled"]
    assert (tmp_path / "warpmill").stat().st_mode & 0o777 == 0o700
    assert flip_in_new_process(tmp_path) == []
    (entry,) = (tmp_path / "warpmill").iterdir()
    entry.write_bytes(entry.read_bytes()[:-40] + b"\xcc" * 40)
    assert flip_in_new_process(tmp_path) == ["compiled"]
    assert flip_in_new_process(tmp_path) == []


def test_a_cache_that_others_can_write_is_not_run(tmp_path):
    flip_in_new_process(tmp_path)
    (tmp_path / "warpmill").chmod(0o777)
    assert flip_in_new_process(tmp_path) == ["compiled"]
