"""Values that are more than numbers: colours under an alpha, and classes."""

import loops
import numpy as np
import pytest
from arrays import (
    DTYPES,
    assert_rounded_from,
    assert_same,
    blend_error,
    identity_map,
    noise,
    row_map,
    scattered_map,
)

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=3, opencl=0)

RED_BESIDE_CLEAR_GREEN = np.uint8([[(255, 0, 0, 255), (0, 255, 0, 0)]])
HALVINGS = {
    "remap": lambda t: ops.remap(t, row_map([0.5])),
    "grid-warp": lambda t: ops.grid_warp(t, row_map([0])),
    "affine": lambda t: ops.affine(t, [1, 0, -0.5, 0, 1, 0], size=1),
    "resize": lambda t: ops.resize(t, 1),
    "pool": lambda t: ops.pool(t, "avg", "global"),
}
CAMERA = ops.Camera([[20, 0, 15], [0, 20, 6], [0, 0, 1]], [-0.2, 0.05, 0, 0, 0])
WARPS = {
    "remap": lambda t, **o: ops.remap(t, noise((5, 33, 2)) * 12, like="opencv4", **o),
    "grid-warp": lambda t, **o: ops.grid_warp(t, noise((5, 33, 2)), padding="reflection", **o),
    "rotate": lambda t, **o: ops.rotate(t, 20, **o),
    "perspective": lambda t, **o: ops.perspective(t, [1, 0.2, 0, 0, 1, 0, 0, 0.01, 1], **o),
    "undistort": lambda t, **o: ops.undistort(t, CAMERA, **o),
    "resize": lambda t, **o: ops.resize(t, (5, 41), **o),
    "crop-resize": lambda t, **o: ops.crop_resize(t, [0.1, 0.2, 0.9, 0.7], 9, **o),
}


@pytest.mark.sweep(cpu=5, opencl=1)
@pytest.mark.parametrize(
    ("dtype", "full", "half"), [("u8", 255, 128), ("u16", 65535, 32768), ("f32", 1, 0.5)]
)
@pytest.mark.parametrize("step", HALVINGS)
def test_opaque_red_beside_clear_green_gives_half_clear_red(backend, step, dtype, full, half):
    image = (RED_BESIDE_CLEAR_GREEN // 255).astype(DTYPES[dtype]) * full
    got = HALVINGS[step](ops.tensor(image, alpha=True))
    assert got.alpha
    assert got.numpy(backend).tolist() == [[[full, 0, 0, half]]]


@pytest.mark.parametrize("step", HALVINGS)
def test_the_channels_of_an_array_are_just_numbers(backend, step):
    got = HALVINGS[step](ops.tensor(RED_BESIDE_CLEAR_GREEN))
    assert got.numpy(backend).tolist() == [[[128, 128, 0, 128]]]


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("dtype", ["u8", "u16", "f32"])
def test_blending_is_premultiplied(backend, dtype, channels):
    image, positions = noise((6, 9, channels), dtype), scattered_map((5, 35), (6, 9), margin=2)
    got = ops.remap(ops.tensor(image, alpha=True), positions, border="wrap").numpy(backend)
    alpha = image[..., -1:].astype(float)
    weight = loops.sample(alpha, positions, border="wrap")
    colour = loops.sample(image[..., :-1] * alpha, positions, border="wrap") / weight
    error = blend_error(got.dtype, 10)  # two blends, a product and a quotient
    assert_rounded_from(got, np.dstack([colour, weight]), error)


def test_the_default_fill_is_clear_and_darkens_no_edge(backend):
    got = ops.remap(ops.tensor(RED_BESIDE_CLEAR_GREEN, alpha=True), row_map([-0.75, -5]))
    assert got.numpy(backend).tolist() == [[[255, 0, 0, 64], [0, 0, 0, 0]]]


def test_movement_and_nearest_keep_the_colour_under_alpha_zero(backend):
    src = ops.flip(ops.tensor(RED_BESIDE_CLEAR_GREEN, alpha=True), "x")
    got = ops.remap(src, row_map([0.3]), interp="nearest")
    assert got.numpy(backend).tolist() == [[[0, 255, 0, 0]]]


@pytest.mark.parametrize("dtype", ["u8", "u16", "f16", "f32"])
@pytest.mark.parametrize("interp", loops.FILTERS)
def test_an_identity_map_keeps_every_colour(backend, interp, dtype):
    image = noise((9, 40, 4), dtype)
    image[::2, ::3, 3] = 0
    got = ops.remap(ops.tensor(image, alpha=True), identity_map(9, 40), interp=interp)
    assert_same(got.numpy(backend), image)


@pytest.mark.parametrize("step", WARPS)
def test_labels_are_sampled_with_nearest(backend, step):
    classes = noise((13, 30), "u8") // 64 * 50
    got = WARPS[step](ops.tensor(classes, labels=True))
    assert got.labels
    expected = WARPS[step](ops.tensor(classes), interp="nearest").numpy("numpy")
    assert_same(got.numpy(backend), expected)
    assert np.isin(expected, classes).all()
