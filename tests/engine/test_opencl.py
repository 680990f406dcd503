"""What is particular to the opencl back end: devices, their limits, and transfers."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from arrays import assert_same

from warpmill import ops
from warpmill.ops.engine.opencl.devices import Device, choose, open_device

DEVICES = [
    Device(index, name, platform, kind, 2**30, 2**28, True, None)
    for index, (name, platform, kind) in enumerate(
        [("GeForce RTX 4090", "NVIDIA CUDA", "GPU"), ("cpu-haswell", "Portable", "CPU")]
    )
]


@pytest.mark.parametrize(
    ("wanted", "index"), [(None, 0), (1, 1), ("1", 1), ("4090", 0), ("nvidia", 0), ("HASWELL", 1)]
)
def test_a_device_is_chosen_by_index_or_name(wanted, index):
    assert choose(DEVICES, wanted).index == index


@pytest.mark.parametrize("wanted", [4, "9", "radeon"])
def test_an_unknown_device_is_refused_with_the_known_ones(wanted):
    with pytest.raises(ops.WarpmillError, match=r"0 \(GeForce RTX 4090\), 1 \(cpu-haswell\)"):
        choose(DEVICES, wanted)


def test_naming_a_device_never_runs_on_the_cpu(opencl):
    with pytest.raises(ops.WarpmillError, match="no OpenCL device matches"):
        ops.flip(ops.tensor(np.zeros((2, 2))), "x").numpy(device="nonesuch")


def test_f64_is_refused_on_a_device_without_it(opencl, monkeypatch):
    session = open_device()
    monkeypatch.setattr(session, "device", replace(session.device, has_f64=False))
    for dtype in (np.float64, np.int32):
        with pytest.raises(ops.WarpmillError, match=r"has no f64.*cast f32"):
            ops.rotate(ops.tensor(np.ones((9, 13), dtype)), 12).numpy(opencl)
    assert ops.rotate(ops.tensor(np.ones((9, 13), np.float16)), 12).numpy(opencl)[4, 6] == 1


def test_work_past_the_largest_buffer_is_refused(opencl, monkeypatch):
    session = open_device()
    monkeypatch.setattr(session, "device", replace(session.device, max_buffer=2**16))
    with pytest.raises(ops.WarpmillError, match="largest buffer"):
        ops.pad(ops.tensor(np.zeros((8, 8), np.uint8)), 200).numpy(opencl)


def test_a_chain_of_several_kernels_goes_up_once_and_comes_down_once(opencl, monkeypatch):
    import pyopencl

    array = np.random.default_rng(0).random((40, 50), np.float32)
    warped = ops.pool(ops.tensor(array), "avg", 7, stride=1)
    t = ops.pool(warped, "max", 7, stride=1)
    assert ops.kernel_numbers([t], opencl)[-1] > 1
    monkeypatch.setattr(pyopencl, "enqueue_copy", copy := Mock(wraps=pyopencl.enqueue_copy))
    assert_same(t.numpy(opencl), t.numpy("numpy"))
    assert copy.call_count == 2


def test_arrays_of_several_pinned_chunks_arrive_whole(opencl):
    array = np.random.default_rng(0).integers(0, 256, (3001, 5003), np.uint8)
    assert_same(ops.flip(ops.tensor(array), "y").numpy(opencl), array[::-1])
