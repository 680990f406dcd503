"""A layout changes where the numbers lie, and nothing about what an operation does to them."""

import numpy as np
import pytest
from arrays import assert_same, noise, scattered_map
from loops import in_layout

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=3, opencl=0)

BATCHED = ("NHWC", "NCHW", "NC4HW4", "C4NHW4", "NC16HW16")
POSITIONS = scattered_map((4, 18), (6, 10), margin=2)
STEPS = {
    "remap": lambda t: ops.remap(t, POSITIONS, fill=range(20)),
    "remap onto": lambda t: ops.remap(
        t, POSITIONS, border="transparent", onto=ops.resize(t, (4, 18)).numpy("numpy")
    ),
    "grid-warp": lambda t: ops.grid_warp(t, noise((4, 2, 3)), size=(3, 9)),
    "rotate": lambda t: ops.rotate(t, 20, interp="cubic"),
    "resize": lambda t: ops.resize(t, (9, 4)),
    "pad": lambda t: ops.pad(t, 2, fill=7),
    "pool": lambda t: ops.pool(t, "avg", 3, stride=2, pad=1),
    "batch-to-space": lambda t: ops.batch_to_space(t, 2),
    "space-to-batch": lambda t: ops.space_to_batch(t, 2),
    "depth-to-space": lambda t: ops.depth_to_space(t, 2),
    "space-to-depth": lambda t: ops.space_to_depth(t, 2, order="crd"),
    "normalize": lambda t: ops.normalize(t, mean=range(20), std=3),
}


@pytest.mark.sweep(cpu=8, opencl=1)
@pytest.mark.parametrize("new", BATCHED)
@pytest.mark.parametrize("old", BATCHED)
def test_every_pair_with_several_items_and_blocks(backend, old, new):
    planes = noise((2, 19, 3, 11), "f16")
    src = ops.tensor(in_layout(planes, "NCHW", old), old, channels=19)
    assert_same(ops.layout(src, new).numpy(backend), in_layout(planes, "NCHW", new))


def test_c4_puts_the_channel_block_outside_the_batch(backend):
    planes = ops.tensor(np.arange(1, 11, dtype=np.uint8).reshape(2, 5, 1, 1), "NCHW")
    got = ops.layout(planes, "C4NHW4").numpy(backend)
    assert got.ravel().tolist() == [1, 2, 3, 4, 6, 7, 8, 9, 5, 0, 0, 0, 10, 0, 0, 0]


@pytest.mark.sweep(cpu=8, opencl=1)
@pytest.mark.parametrize("layout", BATCHED[1:])
@pytest.mark.parametrize("step", STEPS)
def test_a_step_keeps_the_layout_and_gives_the_same_numbers(backend, step, layout):
    batch = noise((4, 6, 10, 20), "u8")
    expected = STEPS[step](ops.tensor(batch, "NHWC")).numpy("numpy")
    got = STEPS[step](ops.tensor(in_layout(batch, "NHWC", layout).copy(), layout, channels=20))
    assert got.layout == layout
    assert_same(got.numpy(backend), in_layout(expected, "NHWC", layout))


def test_spare_lanes_come_out_zero_whatever_went_in(backend):
    src = ops.tensor(np.full((1, 1, 1, 2, 4), np.nan, np.float32), "NC4HW4", channels=1)
    assert_same(ops.flip(src, "x").numpy(backend), np.float32([[[[[np.nan, 0, 0, 0]] * 2]]]))


@pytest.mark.parametrize(
    ("old", "shape", "new", "expected"),
    [
        ("HW", (3, 5), "NCDHW", lambda a: a[None, None, None]),
        ("NHWC", (1, 3, 5, 2), "CHW", lambda a: a[0].transpose(2, 0, 1)),
        ("NWC", (2, 5, 3), "NCW", lambda a: a.transpose(0, 2, 1)),
        ("NCDHW", (2, 3, 4, 5, 6), "NDHWC", lambda a: np.moveaxis(a, 1, -1)),
        ("DHW", (1, 3, 5), "NHW", lambda a: a),
    ],
)
def test_axes_of_length_one_come_and_go(backend, old, shape, new, expected):
    array = noise(shape, "u8")
    assert_same(ops.layout(ops.tensor(array, old), new).numpy(backend), expected(array))


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((5, 6), "HW"),
        ((5, 6, 1), "HWC"),
        ((5, 6, 4), "HWC"),
        ((3, 6, 5), None),
        ((1, 5, 6, 3), None),
    ],
    ids=str,
)
def test_a_layout_is_assumed_only_where_there_is_no_doubt(shape, layout):
    assert ops.tensor(noise(shape)).layout == layout
