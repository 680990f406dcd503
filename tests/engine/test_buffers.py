"""Where results go, and what may stand as an input."""

import numpy as np
import pytest
from arrays import assert_same, identity_map, noise, scattered_map

from warpmill import ops

pytestmark = pytest.mark.sweep(opencl=2)


def misaligned(array):
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


VIEWS = {
    "plain": lambda a: a,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1],
    "strided": lambda a: a.repeat(2, axis=1)[:, ::2],
    "misaligned": misaligned,
}
INPUTS = VIEWS | {
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "big-endian": lambda a: a.astype(">f4"),
    "read-only": read_only,
    "lists": lambda a: a.tolist(),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_any_array_is_a_source_or_a_map(backend, kind):
    image = INPUTS[kind](noise((6, 35)))
    positions = INPUTS[kind](scattered_map((4, 37), (6, 35), margin=0).round())
    x, y = np.array(positions).astype(int).transpose(2, 0, 1)
    got = ops.remap(ops.tensor(image), positions, interp="nearest").numpy(backend)
    assert_same(got, np.array(image)[y, x].astype(float if kind == "lists" else np.float32))


@pytest.mark.parametrize("kind", VIEWS)
def test_out_is_filled_and_returned(backend, kind):
    image, out = noise((6, 35)), VIEWS[kind](np.zeros((6, 35), np.float32))
    assert ops.flip(ops.tensor(image), "x").numpy(backend, out) is out
    assert_same(out, image[:, ::-1])


def test_out_within_a_larger_array_leaves_the_rest_alone(backend):
    image, canvas = noise((6, 35)), np.zeros((8, 37), np.float32)
    ops.flip(ops.tensor(image), "x").numpy(backend, canvas[1:-1, 1:-1])
    assert_same(canvas, np.pad(image[:, ::-1], 1))


@pytest.mark.parametrize("shift", [0, 1])
def test_out_may_overlap_the_source(backend, shift):
    memory = noise((301, 200))
    image = memory[:300].copy()
    ops.flip(ops.tensor(memory[:300]), "xy").numpy(backend, memory[shift : 300 + shift])
    assert_same(memory[shift : 300 + shift], image[::-1, ::-1])


def test_out_may_be_the_map(backend):
    image, positions = noise((5, 40, 2)), identity_map(5, 40)[::-1].copy()
    ops.remap(ops.tensor(image), positions, interp="nearest").numpy(backend, positions)
    assert_same(positions, image[::-1])


def test_a_chain_of_no_steps_gives_a_copy(backend):
    image = noise((6, 35))
    got = ops.tensor(image[::-1]).numpy(backend)
    assert_same(got, image[::-1])
    assert not np.shares_memory(got, image)


@pytest.mark.parametrize("shape", [(0, 4), (0,)], ids=str)
def test_an_empty_array_passes_through(backend, shape):
    assert ops.tensor(np.zeros(shape)).numpy(backend).shape == shape


def test_a_tensor_reads_its_array_when_it_is_computed(backend):
    image = noise((6, 35))
    flipped = ops.flip(ops.tensor(image), "x")
    for _ in range(2):
        image += 1
        assert_same(flipped.numpy(backend), image[:, ::-1])


def test_lazy_tensors_are_maps_and_canvases(backend):
    image, positions = noise((6, 35, 2)), scattered_map((6, 35), (6, 35), margin=2)
    src, options = ops.tensor(image), {"interp": "nearest", "border": "transparent"}
    expected = ops.remap(src, positions[::-1], onto=image[::-1], **options).numpy("numpy")
    lazy_map, lazy_canvas = ops.flip(ops.tensor(positions), "y"), ops.flip(src, "y")
    assert_same(ops.remap(src, lazy_map, onto=lazy_canvas, **options).numpy(backend), expected)
    plain_map = ops.tensor(positions[::-1])
    assert_same(ops.remap(src, plain_map, onto=image[::-1], **options).numpy(backend), expected)


def test_numpy_functions_take_a_tensor():
    image = noise((6, 35))
    assert_same(np.asarray(ops.flip(ops.tensor(image), "x")), image[:, ::-1])


@pytest.mark.parametrize("backend", ["auto", "numpy", "cpu", "opencl"])
def test_tensors_kept_on_the_device_serve_any_back_end(opencl, backend):
    image, positions = noise((6, 35, 2)), identity_map(6, 35)
    src, kept = (ops.flip(ops.tensor(each), "y").on_device() for each in (image, positions))
    assert (src.shape, src.layout) == (image.shape, "HWC")
    assert_same(ops.remap(src, kept, interp="nearest").numpy(backend), image)
