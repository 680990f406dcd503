"""The command line's side of OpenCL."""

import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from warpmill import ops


@pytest.mark.parametrize("line", ["devices", "--backend opencl load a.png flip x save b.png"])
def test_without_pyopencl_there_is_advice_and_no_fallback(spawn, make, line):
    make("a.png")
    ran = spawn(line, "sys.modules['pyopencl'] = None")
    assert (ran.status, "pip install" in ran.err, os.listdir()) == (2, True, ["a.png"])


def test_devices_are_listed(warpmill, opencl):
    (first, *_) = warpmill("devices --json").json
    assert first["index"] == 0
    assert first["name"] in warpmill("devices").out


def test_a_device_means_opencl(warpmill, refused, make, opencl):
    make("a.png")
    assert warpmill("--device 0 load a.png flip x save b.png", backend="auto").status == 0
    assert "99" in refused("--device 99 load a.png flip x save c.png", backend="auto")


def test_a_shared_map_is_uploaded_once(warpmill, make, read, shift_map, monkeypatch, opencl):
    inputs = [make(f"in/{i}.png", (100, 100, 3)) for i in range(4)]
    np.save("m.npy", shift_map(1, 100, 100))
    uploads, upload = [], ops.Tensor.on_device
    monkeypatch.setattr(
        ops.Tensor, "on_device", lambda t, device: uploads.append(t.shape) or upload(t, device)
    )
    assert warpmill("load in remap m.npy --border wrap save out/", backend=opencl).status == 0
    assert uploads == [(100, 100, 2)]
    for i, pixels in enumerate(inputs):
        assert_array_equal(read(f"out/{i}.png"), np.roll(pixels, -1, axis=1))


def test_arrays_whose_values_a_step_reads_stay_on_the_host(warpmill, make, read, opencl):
    make("a.png")
    np.save("boxes.npy", np.tile([0.0, 0, 1, 1], (3000, 1)))
    ran = warpmill("load a.png crop-resize boxes.npy 2 save b.npy", backend=opencl)
    assert (ran.status, ran.err) == (0, "wrote b.npy\n")
