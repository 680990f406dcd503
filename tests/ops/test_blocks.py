import numpy as np
import pytest
from arrays import DTYPES, assert_same, noise

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=3, opencl=0)

LAYOUTS = {3: "NWC", 4: "NHWC", 5: "NDHWC"}
CASES = [  # the batched shape, the block, and the crops
    ((6, 11, 2), (3,), (1, 2)),
    ((4, 3, 17, 3), (2, 2), (0, 0, 0, 0)),
    ((12, 3, 5, 2), (2, 3), (1, 0, 2, 4)),
    ((2, 4, 5, 1), (1, 1), (1, 1, 0, 2)),
    ((24, 2, 3, 4, 2), (2, 3, 2), (0, 1, 2, 0, 1, 1)),
]


def sources(shape, block, crops):
    """The shape in space, and for each of its pixels the place in the batched tensor."""
    block, before, after = np.array(block), np.array(crops[::2]), np.array(crops[1::2])
    batch = shape[0] // block.prod()
    space = (batch, *(shape[1:-1] * block - before - after))
    places = {}
    for item, *at in np.ndindex(space):
        coarse, offset = divmod(at + before, block)
        places[item, *at] = (np.ravel_multi_index(offset, block) * batch + item, *coarse)
    return (*space, shape[-1]), places


def test_tensorflows_example(backend):
    src = ops.tensor(np.uint8([[[1, 3]], [[2, 4]], [[5, 7]], [[6, 8]]]), "NHW")
    assert ops.batch_to_space(src, 2).numpy(backend).tolist() == [[[1, 2, 3, 4], [5, 6, 7, 8]]]


@pytest.mark.sweep(cpu=5, opencl=1)
@pytest.mark.parametrize("dtype", ["u8", "i64"])
@pytest.mark.parametrize(("shape", "block", "crops"), CASES, ids=str)
def test_batch_to_space(backend, shape, block, crops, dtype):
    batched = noise(shape, dtype)
    space, places = sources(shape, block, crops)
    got = ops.batch_to_space(ops.tensor(batched, LAYOUTS[len(shape)]), block, crops=crops)
    assert_same(got.numpy(backend), np.reshape([batched[at] for at in places.values()], space))


@pytest.mark.parametrize(("shape", "block", "pads"), CASES, ids=str)
def test_space_to_batch(backend, shape, block, pads):
    space, places = sources(shape, block, pads)
    src, expected = noise(space, "u8"), np.full(shape, 128, np.uint8)
    for at, place in places.items():
        expected[place] = src[at]
    got = ops.space_to_batch(ops.tensor(src, LAYOUTS[len(shape)]), block, pad=pads, fill=128)
    assert_same(got.numpy(backend), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_image_is_a_batch_of_one_and_comes_back(backend, dtype):
    image = noise((5, 8, 3), dtype)
    batched = ops.space_to_batch(ops.tensor(image), "3x2", pad=(1, 0, 0, 1))
    assert (batched.layout, batched.shape) == ("NHWC", (6, 3, 3, 3))
    assert_same(ops.batch_to_space(batched, (2, 3), crops=(1, 0, 0, 1)).numpy(backend), image[None])


def test_crops_that_take_a_whole_axis_leave_it_empty(backend):
    got = ops.batch_to_space(ops.tensor(noise((4, 2, 3)), "NHW"), 2, crops=(1, 3, 0, 0))
    assert got.numpy(backend).shape == (1, 0, 6)


@pytest.mark.parametrize(
    ("order", "axes"), [("dcr", (0, 2, 4, 1, 3, 5, 6)), ("crd", (0, 2, 4, 6, 1, 3, 5))]
)
def test_depth_and_space_in_three_dimensions(backend, order, axes):
    volume = noise((1, 4, 6, 10, 3), "i16")
    deep = volume.reshape(2, 2, 3, 2, 5, 2, 3).transpose(axes).reshape(1, 2, 3, 5, 24)
    assert_same(
        ops.space_to_depth(ops.tensor(volume, "NDHWC"), 2, order=order).numpy(backend), deep
    )
    assert_same(
        ops.depth_to_space(ops.tensor(deep, "NDHWC"), 2, order=order).numpy(backend), volume
    )


def test_space_to_depth_gives_a_grey_image_channels(backend):
    got = ops.space_to_depth(ops.tensor(np.uint8([[1, 2], [3, 4]])), 2)
    assert (got.layout, got.numpy(backend).tolist()) == ("HWC", [[[1, 2, 3, 4]]])
