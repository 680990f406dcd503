"""A repeated call reuses the traced form, and never the wrong one."""

import numpy as np
import pytest
from arrays import assert_same, noise

from warpmill import ops

CALLS = {
    "remap": lambda t, seed: ops.remap(t, noise((5, 9, 2), seed=seed) * 9, fill=[1, 2, 3]),
    "grid": lambda t, seed: ops.grid_warp(t, noise((1, 5, 9, 2), seed=seed)),
    "theta": lambda t, seed: ops.grid_warp(t, noise((1, 2, 3), seed=seed), size=(5, 9)),
    "affine": lambda t, seed: ops.affine(t, np.eye(2, 3) + noise((2, 3), seed=seed) / 9),
    "perspective": lambda t, seed: ops.perspective(t, np.eye(3) + noise((3, 3), seed=seed) / 99),
    "rotate": lambda t, seed: ops.rotate(t, 10 + seed),
    "crop-resize": lambda t, seed: ops.crop_resize(t, noise((2, 4), seed=seed), 6),
}


@pytest.mark.parametrize("name", CALLS)
def test_new_maps_and_matrices_share_the_form_and_keep_their_numbers(name):
    image = noise((8, 11, 3), "u8")
    first = ops.flip(CALLS[name](ops.tensor(image), 1), "x")
    before = first.numpy("numpy")
    second = ops.flip(CALLS[name](ops.tensor(image.copy()), 2), "x")
    assert second.form is first.form
    assert not np.array_equal(second.numpy("numpy"), before)
    assert_same(first.numpy("numpy"), before)


def test_equal_cameras_share_the_form():
    src = ops.tensor(noise((8, 11)))
    cameras = [ops.Camera([[9, 0, 5], [0, 9, 4], [0, 0, 1]], [0.1] * 5) for _ in range(2)]
    assert ops.undistort(src, cameras[0]).form is ops.undistort(src, cameras[1]).form


def test_a_repeated_call_prepares_no_second_program():
    image = noise((8, 11))
    programs = []
    for _ in range(2):
        flipped = ops.flip(ops.tensor(image.copy()), "x")
        flipped.numpy("cpu")
        programs.append(flipped.form.result.programs["cpu", None])
    assert programs[0] is programs[1]


def test_true_is_not_taken_for_one():
    src = ops.tensor(np.uint8([[255]]))
    got = [ops.cast(src, "f32", scale=scale).numpy("numpy").item() for scale in (1, True, 1.0)]
    assert got == [255, 1, 255]


def test_a_refused_call_leaves_nothing_in_the_cache():
    blocks = np.zeros((1, 1, 3, 7, 4), np.uint8)
    with pytest.raises(ops.WarpmillError, match="whole number"):
        ops.tensor(blocks, "NC4HW4", channels=3.0)
    planes = ops.layout(ops.tensor(blocks, "NC4HW4", channels=3), "NCHW")
    assert planes.numpy("numpy").shape == (1, 3, 3, 7)


def test_one_source_starts_two_chains():
    image = noise((4, 6))
    src, everywhere = ops.tensor(image), np.ones((1, 1, 2), np.float32)
    one, other = ops.remap(src, everywhere), ops.remap(src, everywhere * 2)
    assert (one.numpy("numpy").item(), other.numpy("numpy").item()) == (image[1, 1], image[2, 2])
