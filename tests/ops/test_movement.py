import numpy as np
import pytest
from arrays import DTYPES, assert_same, noise

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=3, opencl=0)

NUMPY_MODES = {"replicate": "edge", "reflect": "symmetric", "reflect101": "reflect", "wrap": "wrap"}


@pytest.mark.sweep(cpu=11, opencl=1)
@pytest.mark.parametrize("dtype", DTYPES)
def test_movement_is_exact(backend, dtype):
    image = noise((9, 77, 3), dtype)
    got = ops.pad(ops.flip(ops.crop(ops.tensor(image), 70, 5, 3, 2), "x"), (1, 0, 2, 3), fill=1)
    expected = np.pad(image[2:7, 72:2:-1], [(1, 0), (2, 3), (0, 0)], constant_values=1)
    assert_same(got.numpy(backend), expected)


@pytest.mark.parametrize(("axis", "places"), [("x", 2), ("y", 1), ("z", 0), ("xy", (1, 2))])
def test_flip(backend, axis, places):
    volume = noise((3, 4, 35), "u16")
    assert_same(ops.flip(ops.tensor(volume, "DHW"), axis).numpy(backend), np.flip(volume, places))


def test_a_crop_without_a_corner_is_centred(backend):
    image = noise((7, 10), "u8")
    assert_same(ops.crop(ops.tensor(image), 4, 2).numpy(backend), image[2:4, 3:7])


def test_a_fill_of_zero_lets_a_crop_reach_outside(backend):
    got = ops.crop(ops.tensor(np.uint8([[1, 2], [3, 4]])), 3, 2, -1, 1, fill=0)
    assert got.numpy(backend).tolist() == [[0, 3, 4], [0, 0, 0]]


@pytest.mark.parametrize("width", [1, 2, 7, 33])
@pytest.mark.parametrize("border", NUMPY_MODES)
def test_a_crop_far_outside_follows_the_border(backend, border, width):
    image = noise((3, width), "i32")
    got = ops.crop(ops.tensor(image), 150, 20, -80, -9, border=border).numpy(backend)
    assert_same(got, np.pad(image, 80, NUMPY_MODES[border])[71:91, :150])


def test_a_crop_wholly_outside_is_the_fill_of_each_channel(backend):
    got = ops.crop(ops.tensor(noise((4, 5, 3), "u8")), 40, 2, 2**29, -(2**29), fill=(1, 2, 3))
    assert_same(got.numpy(backend), np.tile(np.uint8([1, 2, 3]), (2, 40, 1)))


def test_pads_are_in_axis_order_and_borders_in_x_y_z_order(backend):
    volume = noise((2, 3, 4), "u8")
    got = ops.pad(ops.tensor(volume, "DHW"), (1, 2, 3, 4, 5, 6), border="wrap,replicate,constant")
    expected = np.pad(volume, [(0, 0), (0, 0), (5, 6)], "wrap")
    expected = np.pad(expected, [(0, 0), (3, 4), (0, 0)], "edge")
    assert_same(got.numpy(backend), np.pad(expected, [(1, 2), (0, 0), (0, 0)]))


def test_one_spatial_axis(backend):
    signals = noise((2, 3, 40))
    got = ops.pad(ops.crop(ops.tensor(signals, "NCW"), 30, 1, 4, 0), (2, 1), border="wrap")
    assert_same(got.numpy(backend), np.pad(signals[..., 4:34], [(0, 0), (0, 0), (2, 1)], "wrap"))
