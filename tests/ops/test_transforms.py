import numpy as np
import pytest
from arrays import assert_same, noise

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=2, opencl=0)


@pytest.mark.parametrize("dtype", ["i64", "f32"])
@pytest.mark.parametrize("interp", ["linear", "lanczos4"])
@pytest.mark.parametrize("turns", [-1, 0, 1, 2, 3, 401])
def test_right_angles_are_exact_and_anticlockwise(backend, turns, interp, dtype):
    image = noise((6, 19, 3), dtype)
    got = ops.rotate(ops.tensor(image), 90 * turns, interp=interp, expand=True)
    assert_same(got.numpy(backend), np.rot90(image, turns))


def test_rotating_into_another_size_keeps_the_centre(backend):
    image = noise((5, 9), "u8")
    got = ops.rotate(ops.tensor(image), 90, size="7x11", inverse=True).numpy(backend)
    assert_same(got, np.pad(np.rot90(image, -1), 1))


def test_a_matrix_moves_the_source(backend):
    src = ops.tensor(np.uint8([[1, 2, 3], [4, 5, 6]]))
    assert ops.affine(src, [1, 0, 1, 0, 1, 0]).numpy(backend).tolist() == [[0, 1, 2], [0, 4, 5]]
    back = ops.affine(src, [1, 0, 1, 0, 1, 0], inverse=True)
    assert back.numpy(backend).tolist() == [[2, 3, 0], [5, 6, 0]]


@pytest.mark.parametrize("inverse", [False, True])
def test_expand_holds_the_whole_source(backend, inverse):
    image = noise((4, 7), "u8")
    matrix = np.array([[3.0, 0, -100], [0, 2, 55], [0, 0, 1]])
    matrix = np.linalg.inv(matrix) if inverse else matrix
    got = ops.affine(ops.tensor(image), matrix, interp="nearest", expand=True, inverse=inverse)
    assert_same(got.numpy(backend), image.repeat(2, axis=0).repeat(3, axis=1))


def test_expand_takes_the_least_size():
    assert ops.rotate(ops.tensor(noise((10, 20))), 30, expand=True).shape == (19, 23)


def test_a_zero_denominator_gives_the_fill(backend):
    src = ops.tensor(np.full((1, 4), 9, np.uint8))
    got = ops.perspective(src, [1, 0, 0, 0, 1, 0, -0.5, 0, 1], inverse=True, border="wrap", fill=3)
    assert got.numpy(backend).tolist() == [[9, 9, 3, 9]]


@pytest.mark.parametrize("scale", [-1, 2.0**-70, 2.0**140, 2.0**-400, 2.0**400])
@pytest.mark.parametrize("inverse", [False, True])
def test_the_scale_of_a_homography_changes_nothing(backend, inverse, scale):
    src = ops.tensor(noise((9, 20), "u8"))
    matrix = np.array([[1.1, 0.2, -3.3], [-0.1, 0.9, 2.7], [0.004, -0.003, 1]])
    expected = ops.perspective(src, matrix, inverse=inverse).numpy("numpy")
    assert_same(ops.perspective(src, matrix * scale, inverse=inverse).numpy(backend), expected)


def test_nothing_is_seen_behind_the_lens(backend):
    backwards = ops.Camera(
        [[9, 0, 4], [0, 9, 4], [0, 0, 1]], [0] * 5, None, None, np.diag([-1, 1, -1])
    )
    got = ops.undistort(ops.tensor(np.ones((9, 9), np.uint8)), backwards, border="wrap", fill=7)
    assert (got.numpy(backend) == 7).all()
