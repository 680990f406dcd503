import numpy as np
import pytest
from arrays import DTYPES, assert_rounded_from, assert_same, assert_within, blend_error, noise
from PIL import Image

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=2, opencl=0)

PILLOW = {"linear": Image.Resampling.BILINEAR, "cubic": Image.Resampling.BICUBIC}


def along_each_axis(array, sizes, weights):
    """weights(old, new) gives a new x old matrix, whose rows are then normalised."""
    for axis, new in enumerate(sizes):
        matrix = weights(array.shape[axis], new)
        matrix = matrix / matrix.sum(axis=1, keepdims=True)
        array = np.moveaxis(np.tensordot(matrix, array.astype(float), (1, axis)), 0, axis)
    return array


@pytest.mark.sweep(cpu=5, opencl=1)
@pytest.mark.parametrize("size", [(35, 20), (17, 11), (3, 2), (1, 1), (69, 41), (100, 9)], ids=str)
@pytest.mark.parametrize("interp", PILLOW)
def test_shrinking_matches_pillow(backend, interp, size):
    """Pillow sums in f64. We round each tap of each pass, and those errors mostly cancel."""
    image = noise((41, 70))
    got = ops.resize(ops.tensor(image), size[::-1], interp=interp).numpy(backend)
    expected = np.asarray(Image.fromarray(image).resize(size, PILLOW[interp]))
    assert_within(got, expected, blend_error(np.float32, 8))


def test_shrinking_bytes_matches_pillow(backend):
    """Pillow rounds between its two passes as well as after them."""
    image = noise((41, 70, 3), "u8")
    got = ops.resize(ops.tensor(image), "23x13").numpy(backend)
    assert_within(got, np.asarray(Image.fromarray(image).resize((23, 13), PILLOW["linear"])), 1)


@pytest.mark.parametrize("dtype", ["u8", "i32", "f16", "f64"])
def test_lanczos4_widens_with_the_scale(backend, dtype):
    def weights(old, new):
        d = (np.arange(old) + 0.5) * new / old - (np.arange(new)[:, None] + 0.5)
        return np.where(abs(d) < 4, np.sinc(d) * np.sinc(d / 4), 0)

    image = noise((30, 47), dtype)
    got = ops.resize(ops.tensor(image), (11, 20), interp="lanczos4").numpy(backend)
    exact = along_each_axis(image, (11, 20), weights)
    assert_rounded_from(got, exact, blend_error(got.dtype, 22 + 19))  # one for each tap


@pytest.mark.parametrize("sizes", [(2, 20, 5), (7, 3, 13), (1, 1, 1)], ids=str)
def test_area_is_the_overlap_weighted_mean_even_if_some_axes_grow(backend, sizes):
    def weights(old, new):
        return np.repeat(np.eye(old), new, axis=0).reshape(new, old, old).sum(axis=1)

    volume = noise((5, 9, 13))
    got = ops.resize(ops.tensor(volume, "DHW"), sizes, interp="area").numpy(backend)
    assert_rounded_from(got, along_each_axis(volume, sizes, weights), blend_error(got.dtype, 8))


@pytest.mark.parametrize("size", [(3, 5), (12, 45), (4, 1), (9, 27)], ids=str)
@pytest.mark.parametrize("dtype", DTYPES)
def test_nearest_reads_under_each_centre(backend, dtype, size):
    image = noise((6, 30), dtype)
    rows, columns = (
        [int((i + 0.5) * old / new) for i in range(new)]
        for old, new in zip(image.shape, size, strict=True)
    )
    got = ops.resize(ops.tensor(image), size, interp="nearest").numpy(backend)
    assert_same(got, image[rows][:, columns])


@pytest.mark.parametrize("interp", ["linear", "cubic", "lanczos4", "area"])
def test_the_same_size_is_exact(backend, interp):
    image = noise((5, 9), "i64")
    assert_same(ops.resize(ops.tensor(image), "9x5", interp=interp).numpy(backend), image)


@pytest.mark.parametrize(("interp", "spoilt"), [("area", [2]), ("linear", [1, 2])])
def test_nan_reaches_only_the_outputs_that_weigh_it(backend, interp, spoilt):
    row = np.ones((1, 25), np.float32)
    row[0, 10] = np.nan
    got = ops.resize(ops.tensor(row), (1, 5), interp=interp).numpy(backend)
    assert np.flatnonzero(np.isnan(got)).tolist() == spoilt
